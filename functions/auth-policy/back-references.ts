/** The annotations that point from targets to policies. They are recomputed whole, and no decision reads them. */
import { isKind } from "../../shared/cluster/kind.ts";
import { byName, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import type { GatewayObjects } from "../../shared/mesh/routing/topology.ts";
import { type Edit, edit, type Write } from "../../shared/reconcile/plan.ts";
import { append } from "../../shared/runtime/collections.ts";
import { AFFECTED_ANNOTATION, OWNER_ANNOTATION } from "./labels.ts";
import { listGateways, type ResolvedPolicy } from "./targets.ts";

/** The edits that are needed. One that names a new owner follows the writes that put that policy in force. */
export function planBackReferences(
  { gateways, routes }: GatewayObjects,
  resolved: readonly ResolvedPolicy[],
  listWrites: (policy: ResolvedPolicy) => readonly Write[],
): Edit[] {
  const owners = new Map(resolved.map((each) => [each.target?.object, each]));
  const affecting = new Map<KubeObject, KubeObject[]>();
  for (const each of resolved) {
    for (const { object } of listGateways(each)) append(affecting, object, each.policy.object);
  }

  const httpRoutes = routes.filter((route) => isKind(route, HTTPRoute));
  return [...httpRoutes, ...gateways].flatMap((object) => {
    const stored = object.metadata.annotations ?? {};
    const owner = owners.get(object);
    const policies = affecting.get(object) ?? [];
    const listed = policies
      .sort(byName)
      .map(({ metadata }) => ({ Namespace: metadata.namespace, Name: metadata.name }));
    const hasList = object.kind === "Gateway" && (listed.length > 0 || AFFECTED_ANNOTATION in stored);
    const wanted = {
      [OWNER_ANNOTATION]: owner?.policy.key ?? null,
      ...(hasList ? { [AFFECTED_ANNOTATION]: JSON.stringify(listed) } : {}),
    };
    if (Object.entries(wanted).every(([key, value]) => (stored[key] ?? null) === value)) return [];
    const after = owner && stored[OWNER_ANNOTATION] !== owner.policy.key ? listWrites(owner) : [];
    return edit(object, { metadata: { annotations: wanted } }, { after, subject: owner?.policy.object });
  });
}

/** The keys of the policies that an object's annotations name now. */
export function listPoliciesNamedOn({ metadata: { annotations = {} } }: KubeObject): string[] {
  const listed = [...(annotations[AFFECTED_ANNOTATION] ?? "").matchAll(/"Namespace":"([^"]*)","Name":"([^"]*)"/g)];
  return [
    ...listed.map(([, namespace, name = ""]) => qualifiedName({ namespace, name })),
    ...[annotations[OWNER_ANNOTATION] ?? []].flat(),
  ];
}
