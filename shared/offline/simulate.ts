/** Takes files through the real webhooks and the real engine, on an in-memory cluster. Every offline command starts here. */
import { createApp, type MeshApp } from "../app/app.ts";
import type { FunctionFactory, MeshFunction } from "../app/function.ts";
import type { Kind } from "../cluster/kind.ts";
import { MemoryCluster } from "../cluster/memory/memory-cluster.ts";
import { type KubeObject, objectKey } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { equalJson } from "../patch/json.ts";
import { listKinds } from "../reconcile/reconciler.ts";
import { settle } from "../reconcile/settle.ts";
import { once } from "../runtime/collections.ts";
import { createLogger, type Logger } from "../runtime/logger.ts";
import type { Env } from "../runtime/settings.ts";
import { type AdmissionOptions, admitAll } from "./admit-all.ts";
import { changesBetween, inApplyOrder, type ObjectChange } from "./changes.ts";
import { byPlace, type Diagnostic, listSweepDiagnostics, type OriginOf } from "./diagnostic.ts";
import { type Item, takeInventory } from "./manifests/inventory.ts";
import type { Input } from "./manifests/read.ts";
import { portable } from "./portable.ts";

export interface SimulationOptions extends Omit<AdmissionOptions, "old"> {
  /** The namespace of the objects that name none. The default is `default`. */
  namespace?: string;
  /** The objects before an UPDATE. */
  old?: Input;
  log?: Logger;
  /** A simulation of earlier files. These files are applied to its cluster, and what they no longer hold is deleted. */
  base?: Simulation;
}

export interface Simulation {
  /** The functions, on the settled cluster. Close it when done. */
  app: MeshApp;
  cluster: MemoryCluster;
  /** What the files hold, by `objectKey`, denied objects included. */
  items: ReadonlyMap<string, Item>;
  /** The objects of the files, as the webhooks let them into the cluster. */
  admitted: readonly KubeObject[];
  originOf: OriginOf;
  /** Every object, portable and in apply order. */
  objects: KubeObject[];
  /** How the objects differ from the files. Denied objects are not among these changes. */
  readonly changes: ObjectChange[];
  diagnostics: Diagnostic[];
}

/**
 * @example
 * const { changes, diagnostics, app } = await simulate([trafficTarget], await readManifests(["policies/"]));
 */
export async function simulate(
  factories: readonly FunctionFactory[],
  input: Input,
  options: SimulationOptions = {},
): Promise<Simulation> {
  const { namespace = "default", env = process.env, log, base } = options;
  const { app, cluster } = createOfflineApp(factories, env, log, base?.cluster);
  const placing = { namespace, kinds: declaredKinds(app.functions) };
  const inventory = takeInventory(input, placing);
  const old = options.old && takeInventory(options.old, placing);
  const { items } = inventory;

  // Admission has a cluster of its own, where references find every object of the files, whatever their order.
  const stage = createOfflineApp(factories, env, log);
  const admission = await admitAll(stage.app.functions, quietly(stage.app.runtime), stage.cluster, items, {
    ...options,
    old: old?.items,
  }).finally(() => stage.app.close());

  if (base) await replaceInputs(base, admission.stored);
  else cluster.load(admission.stored);
  const report = await settle(app.functions, quietly(app.runtime));

  const originOf: OriginOf = (object) => items.get(objectKey(object))?.origin;
  const given = [...items].filter(([key]) => !admission.leftOut.has(key)).map(([, { object }]) => object);
  const objects = portable(cluster.objects(), given).sort(inApplyOrder);
  const changes = once(() => changesBetween(portable(given, given), objects));
  const diagnostics = [inventory, old, admission].flatMap((step) => step?.diagnostics ?? []);
  return {
    app,
    cluster,
    items,
    admitted: admission.stored,
    originOf,
    objects,
    get changes() {
      return changes();
    },
    diagnostics: [...diagnostics, ...listSweepDiagnostics(report, originOf)].sort(byPlace),
  };
}

/** What the functions generated for the earlier files stays, because some protection outlasts the input that asked for it. */
async function replaceInputs({ cluster, items, admitted }: Simulation, inputs: readonly KubeObject[]): Promise<void> {
  const earlier = new Map(admitted.map((object) => [objectKey(object), object]));
  const wanted = new Set(inputs.map(objectKey));
  for (const [key, { kind, object }] of items) {
    if (wanted.has(key) || !(await cluster.get(kind, object.metadata))) continue;
    // No controller runs here to release the finalizers that the files name.
    await cluster.patch(kind, object.metadata, { metadata: { finalizers: null } });
    if (await cluster.get(kind, object.metadata)) await cluster.delete(kind, object.metadata);
  }
  // An unchanged object keeps what the functions wrote into it, as the Limitador keeps its entries.
  const stored = new Set(cluster.objects().map(objectKey));
  cluster.load(
    inputs.filter((input) => !stored.has(objectKey(input)) || !equalJson(earlier.get(objectKey(input)), input)),
  );
}

function createOfflineApp(
  factories: readonly FunctionFactory[],
  env: Env,
  log?: Logger,
  cluster = new MemoryCluster(),
) {
  return { cluster, app: createApp(factories, { cluster, env, log, offline: true, dryRun: true }) };
}

/** Silences the log unless someone is debugging, because the offline commands report the outcome themselves. */
export function quietly(runtime: Runtime): Runtime {
  return runtime.log.enabled("debug") ? runtime : { ...runtime, log: createLogger("silent") };
}

export function declaredKinds(functions: readonly MeshFunction[]): Kind[] {
  return functions.flatMap(({ reconcilers = [], webhook }) => [
    ...reconcilers.flatMap(listKinds),
    ...(webhook?.policyKinds ?? []),
    ...(webhook?.handlers.map(({ kind }) => kind) ?? []),
  ]);
}
