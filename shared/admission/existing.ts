/** Runs a webhook's handlers on objects that are stored already, when an event or a ping arrives. */
import * as z from "zod";
import type { Selection } from "../cluster/cluster.ts";
import { Namespace } from "../cluster/core-kinds.ts";
import { fitLabelValue } from "../cluster/generated-names.ts";
import { type Kind, resourceName } from "../cluster/kind.ts";
import { kindResolver } from "../cluster/kind-resolver.ts";
import { isTerminating, type KubeObject } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { equalJson } from "../patch/json.ts";
import { edit, invalid, type Plan } from "../reconcile/plan.ts";
import { defineReconciler, type Reconciler } from "../reconcile/reconciler.ts";
import { commaList, type Env, readSettings } from "../runtime/settings.ts";
import { ruleCovers } from "./dispatch.ts";
import { excludedNamespaces } from "./matching.ts";
import type { Registration } from "./registration.ts";
import { reviewStored, type StoredReview } from "./review-stored.ts";
import type { Webhook } from "./webhook.ts";

/** A kind as settings name it, such as `apps/v1/Deployment`. */
export const typeName = z
  .string()
  .regex(
    /^(?:[a-z0-9.-]+\/)?v\d[a-z0-9]*\/[A-Z][A-Za-z0-9]*$/,
    "expected kinds such as v1/ConfigMap,apps/v1/Deployment",
  )
  .transform((text) => ({
    apiVersion: text.slice(0, text.lastIndexOf("/")),
    kind: text.slice(text.lastIndexOf("/") + 1),
  }));

/** One reconciler for each kind in `MESHWRIGHT_ADMIT_EXISTING` whose updates the webhook is registered for. */
export function existingObjectReconcilers(name: string, webhook: Webhook, runtime: Runtime, env: Env): Reconciler[] {
  const named = readSettings(env, { MESHWRIGHT_ADMIT_EXISTING: commaList(typeName) }).MESHWRIGHT_ADMIT_EXISTING;
  const excluded = excludedNamespaces(env, runtime.settings);
  const resolve = kindResolver([...webhook.reads, ...webhook.handlers.map(({ kind }) => kind)], []);
  const kinds = new Map(named.map(resolve).map((kind) => [resourceName(kind), kind]));

  return [...kinds.values()].flatMap((kind) => {
    const entries = entriesFor(kind, webhook);
    if (entries.length === 0) return [];
    const needsNamespace = kind.namespaced && entries.some(({ namespaceSelector }) => namespaceSelector);
    return defineReconciler({
      name: fitLabelValue(`${name}.${resourceName(kind)}`),
      scope: "object",
      sensitive: true,
      watches: [
        { kind, seeds: commonSelection(entries) },
        ...webhook.policyKinds.map((policyKind) => ({ kind: policyKind, scopes: () => "all" as const })),
      ],
      reads: needsNamespace ? [Namespace, ...webhook.reads] : webhook.reads,
      edits: [{ kind }],
      async observe(reader, { scope, signal }) {
        const { namespace, name: objectName } = scope;
        if (objectName === undefined || (namespace && excluded.includes(namespace))) return undefined;
        const object = await reader.get(kind, { namespace, name: objectName });
        if (!object || isTerminating(object)) return undefined;
        const parentNamespace =
          needsNamespace && namespace ? await reader.get(Namespace, { name: namespace }) : undefined;
        const matching = { excludedNamespaces: excluded, namespaceLabels: parentNamespace?.metadata.labels };
        const log = runtime.log.with({ function: name });
        return { object, ...(await reviewStored(webhook, object, matching, { ...runtime, log }, { reader, signal })) };
      },
      plan: planFor,
    });
  });
}

function planFor(observed: (StoredReview & { object: KubeObject }) | undefined): Plan {
  if (!observed) return { writes: [] };
  const { object, patch, problems } = observed;
  return {
    writes: patch ? [edit(object, patch)] : [],
    findings: problems.map(({ reason, message }) => invalid(object, reason, message)),
  };
}

function entriesFor({ group, versions, kind }: Kind, { registrations }: Webhook): Registration[] {
  const update = { operation: "UPDATE", kind: { group, version: versions[0], kind } } as const;
  return registrations.filter(({ rules }) => rules.some((rule) => ruleCovers(rule, update)));
}

/** A sweep costs a read for each object, so it leaves out those that lack a label which every entry demands. */
function commonSelection(entries: readonly Registration[]): Selection {
  const [labels, ...others] = entries.map(({ objectSelector }) => objectSelector?.matchLabels);
  if (!labels || !others.every((other) => equalJson(other, labels))) return {};
  const terms = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return { labelSelector: terms.join(",") };
}
