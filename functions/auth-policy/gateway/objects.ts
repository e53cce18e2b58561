/** The EnvoyFilters and AuthorizationPolicies of one guard. */

import { fitName } from "../../../shared/cluster/generated-names.ts";
import { describeObject, type KubeObject, type ObjectMeta, qualifiedName } from "../../../shared/cluster/object.ts";
import { authorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import type { ConfigPatch } from "../../../shared/desired/envoy-filter.ts";
import {
  buildGatewayFilter,
  formatPatchKey,
  formatPodsLabel,
  namePodsFilter,
  nameRouteFilter,
  splitBySize,
} from "../../../shared/mesh/istio/gateway-filter.ts";
import { CUSTOM_RULES, DENY_RULES, emitGuardPatches, emitRoutePatch } from "../../../shared/mesh/istio/guard.ts";
import { ROUTE_ANNOTATION, SOURCES_ANNOTATION, type Source } from "../../../shared/mesh/kuadrant/sources.ts";
import { GATEWAY_GROUP } from "../../../shared/mesh/routing/kinds.ts";
import type { GatewayPods, RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { groupBy, once, unique } from "../../../shared/runtime/collections.ts";
import { GUARD_LABEL } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";
import type { Guard } from "./guards.ts";
import type { RoutePatch } from "./route-patches.ts";

/** Istio applies EnvoyFilters of a higher priority later. So ours win over those with none, and our check comes first. */
const PRIORITY = 10;

export const GUARD_NAME_PREFIX = "guard-";

export interface RouteFilter {
  object: KubeObject;
  route: RouteNode;
  sources: readonly Source[];
  /** The lookup keys that its patches give to Authorino. */
  keys: readonly string[];
  /** Finds the patch that this filter or another of its guard is to have, by `formatPatchKey`. */
  findPatch(key: string): RoutePatch | undefined;
  /** The same object with every route closed. */
  buildClosed(): KubeObject;
}

export interface GuardObjects {
  guard: Guard;
  filter: KubeObject;
  custom: KubeObject;
  deny: KubeObject;
  routeFilters: readonly RouteFilter[];
}

export function buildGuardObjects(
  guard: Guard,
  patches: readonly RoutePatch[],
  { rechecks }: { rechecks: boolean },
  settings: AuthSettings,
): GuardObjects {
  const { pods, opensVirtualServices } = guard;
  const { kind, name } = pods.source;
  const baseName = namePodsFilter(GUARD_NAME_PREFIX, pods);
  const metadata = (objectName: string): ObjectMeta => ({
    name: fitName(objectName),
    namespace: pods.namespace,
    labels: { [GUARD_LABEL]: formatPodsLabel(pods) },
  });
  const selection =
    kind === "Gateway"
      ? { targetRefs: [{ group: GATEWAY_GROUP, kind, name }] }
      : { selector: { matchLabels: pods.selector } };

  // In Istio's root namespace a selector also picks the pods of other namespaces. A policy with `targetRefs` does not,
  // but one with a selector does, and where that DENY policy reaches, the guard's own filter has to reach too.
  const isInRoot = pods.namespace === settings.rootNamespace;
  const guardPatches = emitGuardPatches({ opensVirtualServices, rechecks });
  const byRoute = groupBy(patches, ({ route }) => route);
  const indexPatches = once(
    () => new Map(patches.map((each) => [formatPatchKey(each.virtualHost, each.routeName), each])),
  );
  return {
    guard,
    filter: buildFilter(metadata(baseName), pods, guardPatches, isInRoot && kind === "Gateway"),
    custom: authorizationPolicy(metadata(baseName), {
      ...selection,
      action: "CUSTOM",
      provider: { name: settings.provider },
      rules: CUSTOM_RULES,
    }),
    deny: authorizationPolicy(metadata(`${baseName}-deny`), { ...selection, action: "DENY", rules: DENY_RULES }),
    routeFilters: [...byRoute].flatMap(([route, own]) =>
      splitBySize(own, emitRoutePatch).map(({ patches, emitted }, page) => {
        const sources = listSources(patches);
        const annotations = {
          [ROUTE_ANNOTATION]: describeObject(route.object),
          [SOURCES_ANNOTATION]: JSON.stringify(sources),
        };
        const pageMetadata = { ...metadata(formatRouteFilterName(pods, route.object, page)), annotations };
        const close = (patch: RoutePatch) => emitRoutePatch({ ...patch, access: { type: "closed" } });
        return {
          object: buildFilter(pageMetadata, pods, emitted, isInRoot),
          route,
          sources,
          keys: unique(patches.flatMap(({ access }) => (access.type === "protected" ? access.key : []))),
          findPatch: (key: string) => indexPatches().get(key),
          buildClosed: () => buildFilter(pageMetadata, pods, patches.map(close), isInRoot),
        };
      }),
    ),
  };
}

export function formatRouteFilterName(pods: GatewayPods, route: KubeObject, page = 0): string {
  return fitName(nameRouteFilter(GUARD_NAME_PREFIX, pods, route, page));
}

function buildFilter(
  metadata: ObjectMeta,
  pods: GatewayPods,
  patches: readonly ConfigPatch[],
  namesNamespace: boolean,
) {
  return buildGatewayFilter(metadata, pods, patches, { priority: PRIORITY, namesNamespace });
}

function listSources(patches: readonly RoutePatch[]): Source[] {
  const sources = patches.flatMap((patch) => patch.sources);
  return [...new Map(sources.map((source) => [qualifiedName(source), source])).values()];
}
