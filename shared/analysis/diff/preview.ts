/** A live cluster before and after some files are applied to it. Every write goes to a copy in memory. */
import { admit } from "../../admission/admit.ts";
import { excludedNamespaces } from "../../admission/matching.ts";
import { createApp, type MeshApp } from "../../app/app.ts";
import type { FunctionFactory } from "../../app/function.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { Namespace } from "../../cluster/core-kinds.ts";
import { isKind, type Kind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject, objectKey } from "../../cluster/object.ts";
import { ifServed } from "../../cluster/reader.ts";
import { byPlace, type Diagnostic, listSweepDiagnostics, type OriginOf } from "../../offline/diagnostic.ts";
import { type Item, takeInventory } from "../../offline/manifests/inventory.ts";
import type { Input } from "../../offline/manifests/read.ts";
import { declaredKinds, quietly } from "../../offline/simulate.ts";
import { Snapshot } from "../../offline/snapshot.ts";
import { equalJson } from "../../patch/json.ts";
import { settle } from "../../reconcile/settle.ts";
import type { Env } from "../../runtime/settings.ts";
import { isGatewayRoute, listModelKinds } from "../kinds.ts";
import { type LoadedChange, listAll } from "../load.ts";
import { buildModel } from "../model.ts";
import { applied } from "./applied.ts";

export async function preview(
  live: Cluster,
  factories: readonly FunctionFactory[],
  input: Input,
  { namespace, ungated, env = process.env }: { namespace: string; ungated?: boolean; env?: Env },
): Promise<LoadedChange> {
  const cluster = new Snapshot(live);
  const open = () => createApp(factories, { cluster, env, offline: true, dryRun: true });
  const apps = [open(), open()] as const;
  try {
    const [first, second] = apps;
    const { functions } = first;
    const modelKinds = listModelKinds(functions);
    const { items, diagnostics } = takeInventory(input, {
      namespace,
      kinds: [...modelKinds, ...declaredKinds(first.functions)],
    });
    const originOf: OriginOf = (object) => items.get(objectKey(object))?.origin;
    const others = [...items.values()].filter(({ object }) => !modelKinds.some((kind) => isKind(object, kind)));
    const read = async () => {
      const named = await Promise.all(others.map(({ kind, object }) => ifServed(cluster.get(kind, object.metadata))));
      return [...(await listAll(cluster, modelKinds)), ...named.filter((object) => object !== undefined)];
    };
    const before = await read();

    // A webhook caches its policies, so the app that admits the rest first reads them once they are written.
    const policyKinds = first.functions.flatMap(({ webhook }) => webhook?.policyKinds ?? []);
    // A function whose policies' CRDs are missing is not installed, so its webhook sees no write.
    const isServed = async (kind: Kind) => (await ifServed(cluster.list(kind))) !== undefined;
    const installed = new Set<string>();
    for (const { name, webhook } of functions) {
      if ((await Promise.all((webhook?.policyKinds ?? []).map(isServed))).every(Boolean)) installed.add(name);
    }
    const rank = ({ object }: Item) =>
      policyKinds.some((kind) => isKind(object, kind)) ? 0 : isKind(object, Namespace) ? 1 : 2;
    for (const item of [...items.values()].sort((a, b) => rank(a) - rank(b))) {
      diagnostics.push(...(await apply(rank(item) === 0 ? first : second, cluster, item, { ungated, env, installed })));
    }
    const report = await settle(second.functions, quietly(second.runtime));

    // What was wrong with other people's objects before is no fault of these files.
    const found = listSweepDiagnostics(report, originOf).filter(({ origin, reason }) => origin || reason === "Failed");
    return {
      before: buildModel(before, { offline: false, functions, env }),
      after: buildModel(await read(), { offline: false, functions, originOf, env }),
      diagnostics: [...diagnostics, ...found].sort(byPlace),
    };
  } finally {
    await Promise.all(apps.map((app) => app.close()));
  }
}

interface ApplyOptions {
  ungated?: boolean;
  env: Env;
  /** The names of the functions whose webhooks are asked. */
  installed: ReadonlySet<string>;
}

async function apply(
  app: MeshApp,
  cluster: Cluster,
  item: Item,
  { ungated, env, installed }: ApplyOptions,
): Promise<Diagnostic[]> {
  const { kind, origin } = item;
  const { namespace } = item.object.metadata;
  const about = { origin, subject: describeObject(item.object) };
  const stored = await ifServed(cluster.get(kind, item.object.metadata).then((object) => ({ object })));
  if (!stored) {
    return [
      { ...about, severity: "warning", reason: "Skipped", message: "left out: the cluster does not serve its kind" },
    ];
  }

  const oldObject = stored.object;
  const object = oldObject ? applied(item.object, oldObject) : item.object;
  const namespaceLabels = namespace ? (await cluster.get(Namespace, { name: namespace }))?.metadata.labels : undefined;
  const write = { object, namespaceLabels, ...(oldObject && ({ operation: "UPDATE", oldObject } as const)) };
  const admitting = { excludedNamespaces: excludedNamespaces(env, app.runtime.settings), ungated };
  const admission = await admit(
    app.functions.filter(({ name }) => installed.has(name)),
    quietly(app.runtime),
    write,
    admitting,
  );
  if (!admission.allowed) {
    const { webhook, message } = admission.denial;
    return [{ ...about, severity: "error", reason: "Denied", message: `denied by ${webhook}: ${message}` }];
  }

  await (oldObject ? cluster.update(kind, admission.object) : cluster.create(kind, admission.object));
  if (isStale(oldObject, admission.object))
    await cluster.patch(kind, object.metadata, { status: null }, { subresource: "status" });
  return [];
}

/** A gateway's verdict on a route is about the spec that it saw. */
function isStale(before: KubeObject | undefined, after: KubeObject): boolean {
  return before !== undefined && isGatewayRoute(before) && !equalJson(before.spec, after.spec);
}
