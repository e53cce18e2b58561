/** The annotations that point from targets to policies. They are recomputed whole, and no decision reads them. */
import { byName, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import type { GatewayObjects } from "../../shared/mesh/routing/topology.ts";
import { type Edit, edit, type Write } from "../../shared/reconcile/plan.ts";
import { append } from "../../shared/runtime/collections.ts";
import { AFFECTED_ANNOTATION, OWNER_ANNOTATION } from "./marks.ts";
import type { Standing } from "./standing.ts";

/** The edits that are needed. Each follows `writesOf` the policies that it adds. */
export function backReferences(
  { gateways, routes }: GatewayObjects,
  standings: readonly Standing[],
  writesOf: (standing: Standing) => readonly Write[],
): Edit[] {
  const owners = new Map(standings.map((standing) => [standing.target, standing]));
  const affecting = new Map<KubeObject, KubeObject[]>();
  for (const { gateways, policy } of standings) {
    for (const { object } of gateways) append(affecting, object, policy.object);
  }

  return [...routes, ...gateways].flatMap((object) => {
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
    const after = owner && stored[OWNER_ANNOTATION] !== owner.policy.key ? writesOf(owner) : [];
    return edit(object, { metadata: { annotations: wanted } }, { after, subject: owner?.policy.object });
  });
}

/** The keys of the policies that an object's annotations name now. */
export function policiesNamedOn({ metadata: { annotations = {} } }: KubeObject): string[] {
  const listed = [...(annotations[AFFECTED_ANNOTATION] ?? "").matchAll(/"Namespace":"([^"]*)","Name":"([^"]*)"/g)];
  return [
    ...listed.map(([, namespace, name = ""]) => qualifiedName({ namespace, name })),
    ...[annotations[OWNER_ANNOTATION] ?? []].flat(),
  ];
}
