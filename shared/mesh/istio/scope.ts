/**
 * Which proxies an AuthorizationPolicy or a RequestAuthentication applies to. See `ShouldAttachPolicy` in
 * https://github.com/istio/istio/blob/1.29.6/pilot/pkg/model/policyattachment.go
 */
import { byName, type KubeObject } from "../../cluster/object.ts";
import { append, unique } from "../../runtime/collections.ts";
import { scopeSchema } from "./schema.ts";
import { GATEWAY_LABEL, hasLabels, isWaypoint, WAYPOINT_CLASS, type Workload } from "./workload.ts";

/** The workloads with all these labels, or the proxies that serve these targets. Only waypoints serve Services and classes. */
export type Scope =
  | { readonly labels: Readonly<Record<string, string>> }
  | { readonly gateways: readonly string[]; readonly services: readonly string[]; readonly classes: readonly string[] };

export interface Scoped {
  readonly object: KubeObject;
  readonly namespace: string;
  readonly scope: Scope;
}

/** `service` is the Service for which a waypoint got the request. */
export type FindScoped<Item> = (workload: Workload, service?: { namespace?: string; name: string }) => Item[];

/** A scope that cannot be read is the widest. */
export function readScope(spec: unknown): Scope {
  const { selector, targetRef, targetRefs } = scopeSchema.safeParse(spec).data ?? {};
  const targets = targetRefs?.length ? targetRefs : targetRef ? [targetRef] : [];
  if (targets.length === 0) return { labels: selector?.matchLabels ?? {} };
  if (selector) return { labels: {} };
  const listNames = (wantedGroup: string, wantedKind: string) =>
    unique(
      targets.flatMap(({ group, kind, name }) =>
        (group || "core") === wantedGroup && kind === wantedKind ? name : [],
      ),
    );
  return {
    gateways: listNames("gateway.networking.k8s.io", "Gateway"),
    services: listNames("core", "Service"),
    classes: listNames("gateway.networking.k8s.io", "GatewayClass"),
  };
}

const labelKey = (namespace: string, [key, value]: [string, string]) => `${namespace} ${key}=${value}`;
const targetKey = (namespace: string | undefined, kind: string, name: string) => `${namespace} ${kind} ${name}`;

function labelKeys({ namespace, scope }: Scoped): string[] {
  return "labels" in scope ? Object.entries(scope.labels).map((label) => labelKey(namespace, label)) : [];
}

/** The result finds a proxy's items, sorted by namespace and name, without looking at those of others. */
export function indexByScope<Item extends Scoped>(items: readonly Item[], rootNamespace: string): FindScoped<Item> {
  if (items.length === 0) return () => [];
  const uses = new Map<string, number>();
  for (const key of items.flatMap(labelKeys)) uses.set(key, (uses.get(key) ?? 0) + 1);

  // A selector is filed under its rarest label, so that a label which all selectors share gathers none of them.
  const listKeys = (item: Item): string[] => {
    const { namespace, scope } = item;
    if ("gateways" in scope) {
      return [
        ...scope.gateways.map((name) => targetKey(namespace, "gateway", name)),
        ...scope.services.map((name) => targetKey(namespace, "service", name)),
        ...scope.classes.map((name) => targetKey(namespace, "class", name)),
      ];
    }
    const [rarest] = labelKeys(item).sort((a, b) => (uses.get(a) ?? 0) - (uses.get(b) ?? 0));
    return [rarest ?? namespace];
  };
  const filed = new Map<string, Item[]>();
  for (const item of items) for (const key of listKeys(item)) append(filed, key, item);

  return (workload, service) => {
    const { namespace, labels = {} } = workload;
    const listSelectorKeys = (home: string) => [home, ...Object.entries(labels).map((label) => labelKey(home, label))];
    const keys = isWaypoint(workload)
      ? [
          targetKey(rootNamespace, "class", WAYPOINT_CLASS),
          ...(service ? [targetKey(service.namespace, "service", service.name)] : []),
        ]
      : unique([namespace, rootNamespace]).flatMap(listSelectorKeys);
    const gateway = labels[GATEWAY_LABEL];
    if (gateway !== undefined) keys.push(targetKey(namespace, "gateway", gateway));
    return unique(keys.flatMap((key) => filed.get(key) ?? []))
      .filter(({ scope }) => "gateways" in scope || hasLabels(workload, scope.labels))
      .sort((a, b) => byName(a.object, b.object));
  };
}
