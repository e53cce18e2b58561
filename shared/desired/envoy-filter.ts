/** Istio's EnvoyFilter. A patch's `value` is Envoy's own configuration, which no API server checks. */
import { defineKind, typeMeta } from "../cluster/kind.ts";
import type { KubeObject, ObjectMeta } from "../cluster/object.ts";
import type { JsonObject } from "../patch/json.ts";
import type { Owned } from "../reconcile/reconciler.ts";
import { ownedIstioKind } from "./istio.ts";

export const EnvoyFilter = defineKind({
  group: "networking.istio.io",
  versions: ["v1alpha3"],
  kind: "EnvoyFilter",
  plural: "envoyfilters",
});

export interface ConfigPatch {
  applyTo: "CLUSTER" | "HTTP_FILTER" | "HTTP_ROUTE" | "VIRTUAL_HOST";
  match: {
    context: "GATEWAY" | "SIDECAR_INBOUND" | "SIDECAR_OUTBOUND";
    proxy?: { metadata: Record<string, string> };
    listener?: JsonObject;
    routeConfiguration?: JsonObject;
  };
  patch:
    | { operation: "ADD" | "INSERT_AFTER" | "INSERT_BEFORE" | "INSERT_FIRST" | "MERGE"; value: JsonObject }
    | { operation: "REMOVE" };
}

export interface EnvoyFilterSpec {
  /** With neither this nor `targetRefs`, the filter applies to every sidecar in the namespace. */
  workloadSelector?: { labels: Record<string, string> };
  targetRefs?: { group: string; kind: string; name: string }[];
  /** Lower numbers are applied first. */
  priority?: number;
  configPatches: readonly ConfigPatch[];
}

export function envoyFilter(metadata: ObjectMeta, { priority, ...spec }: EnvoyFilterSpec): KubeObject {
  return { ...typeMeta(EnvoyFilter), metadata, spec: priority ? { ...spec, priority } : spec };
}

export function ownedEnvoyFilters(sourceOf: Owned["sourceOf"]): Owned {
  return ownedIstioKind(EnvoyFilter, sourceOf);
}
