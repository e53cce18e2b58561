/** The EnvoyFilters and AuthorizationPolicies of one guard. */
import { fitName, shortHash } from "../../../shared/cluster/generated-names.ts";
import { describeObject, type KubeObject, type ObjectMeta, qualifiedName } from "../../../shared/cluster/object.ts";
import { authorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { type ConfigPatch, envoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { CUSTOM_RULES, DENY_RULES, emitGuardPatches, emitRoutePatch } from "../../../shared/mesh/istio/guard.ts";
import { GATEWAY_GROUP } from "../../../shared/mesh/routing/kinds.ts";
import type { GatewayPods, RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { formatGuardLabel, GUARD_LABEL, ROUTE_ANNOTATION, SOURCES_ANNOTATION, type Source } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";
import type { Guard } from "./guards.ts";
import type { RoutePatch } from "./route-patches.ts";

/** A third of what etcd takes, which leaves room for the API server's own fields. */
const MAX_FILTER_BYTES = 512 * 1024;

/** Istio applies EnvoyFilters of a higher priority later. So ours win over those with none, and our check comes first. */
const PRIORITY = 10;

export const GUARD_NAME_PREFIX = "guard-";

export interface RouteFilter {
  object: KubeObject;
  route: RouteNode;
  sources: readonly Source[];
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
  const baseName = formatBaseName(pods);
  const metadata = (objectName: string): ObjectMeta => ({
    name: fitName(objectName),
    namespace: pods.namespace,
    labels: { [GUARD_LABEL]: formatGuardLabel(pods) },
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
    routeFilters: [...byRoute].flatMap(([route, own]) => {
      const title = describeObject(route.object);
      return splitBySize(own).map((page, index) => {
        const sources = listSources(page.map(({ patch }) => patch));
        const annotations = { [ROUTE_ANNOTATION]: title, [SOURCES_ANNOTATION]: JSON.stringify(sources) };
        const pageMetadata = { ...metadata(formatRouteFilterName(pods, route.object, index)), annotations };
        const object = buildFilter(
          pageMetadata,
          pods,
          page.map(({ emitted }) => emitted),
          isInRoot,
        );
        const close = ({ patch }: { patch: RoutePatch }) => emitRoutePatch({ ...patch, access: { type: "closed" } });
        return {
          object,
          route,
          sources,
          buildClosed: () => buildFilter(pageMetadata, pods, page.map(close), isInRoot),
        };
      });
    }),
  };
}

function formatBaseName({ source: { kind, name } }: GatewayPods): string {
  return `${GUARD_NAME_PREFIX}${name}${kind === "Gateway" ? "" : "-service"}`;
}

/** The hash keeps apart the routes and gateways whose names would join to the same text. */
export function formatRouteFilterName(pods: GatewayPods, route: KubeObject, page = 0): string {
  const baseName = formatBaseName(pods);
  const hash = shortHash(`${baseName} ${pods.source.kind} ${describeObject(route)}`);
  return fitName(`${baseName}-${route.metadata.name}-${hash}${page > 0 ? `-${page + 1}` : ""}`);
}

/** Istio ignores `targetRefs` in an EnvoyFilter before 1.27, and would then apply it to every gateway of the namespace. */
function buildFilter(
  metadata: ObjectMeta,
  pods: GatewayPods,
  patches: readonly ConfigPatch[],
  namesNamespace: boolean,
) {
  const proxy = { metadata: { NAMESPACE: pods.namespace } };
  return envoyFilter(metadata, {
    workloadSelector: { labels: pods.selector },
    priority: PRIORITY,
    configPatches: namesNamespace ? patches.map((patch) => ({ ...patch, match: { ...patch.match, proxy } })) : patches,
  });
}

function listSources(patches: readonly RoutePatch[]): Source[] {
  const sources = patches.flatMap((patch) => patch.sources);
  return [...new Map(sources.map((source) => [qualifiedName(source), source])).values()];
}

function splitBySize(patches: readonly RoutePatch[]) {
  const pages: { patch: RoutePatch; emitted: ConfigPatch }[][] = [];
  let room = 0;
  for (const patch of patches) {
    const emitted = emitRoutePatch(patch);
    const size = JSON.stringify(emitted).length;
    if (size > room) {
      pages.push([]);
      room = MAX_FILTER_BYTES;
    }
    pages.at(-1)?.push({ patch, emitted });
    room -= size;
  }
  return pages;
}
