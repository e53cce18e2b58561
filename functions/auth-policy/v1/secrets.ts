/**
 * Authorino reads a rule's Secrets from the namespace of its AuthConfig, so the rules in force choose that namespace.
 * Rules that need different ones cannot be merged: a gateway's rule would otherwise trust a tenant's Secrets.
 */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { AuthPolicy } from "../../../shared/mesh/kuadrant/kinds.ts";
import type { Problem } from "../../../shared/mesh/kuadrant/status.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { type Part, SECRETS_ANNOTATION, type V1Policy } from "./read.ts";

const grantSpec = z.object({
  from: z.array(z.object({ group: z.string(), kind: z.string(), namespace: z.string() })),
  to: z.array(z.object({ group: z.string(), kind: z.string(), name: z.string().nullish() })),
});

/** `grants` are the ReferenceGrants of the Secret's namespace. */
function isGranted(grants: readonly KubeObject[], policyNamespace: string, secret: string): boolean {
  return grants.some(({ spec }) => {
    const { from = [], to = [] } = grantSpec.safeParse(spec).data ?? {};
    return (
      from.some(
        ({ group, kind, namespace }) =>
          group === AuthPolicy.group && kind === AuthPolicy.kind && namespace === policyNamespace,
      ) && to.some(({ group, kind, name }) => group === "" && kind === "Secret" && (name ?? secret) === secret)
    );
  });
}

export interface HeldPart {
  policy: V1Policy;
  part: Part;
}

export function chooseNamespace(parts: readonly HeldPart[], shared: string, grants: readonly KubeObject[]) {
  const problems: (Problem & { policy: V1Policy })[] = [];
  const needs = parts.flatMap(({ policy, part: { field, secrets } }) => {
    if (!secrets || (secrets.selects !== "locally" && secrets.names.length === 0)) return [];
    const own = policy.object.metadata.namespace ?? "";
    const namespace = policy.usesOwnSecrets ? own : shared;
    // A rule that selects Secrets only verifies what a caller presents. One that names a Secret can send it anywhere.
    for (const secret of secrets.names.filter((name) => namespace !== own && !isGranted(grants, own, name))) {
      const problem = `${field} names the Secret ${shared}/${secret}, and no ReferenceGrant there lets the AuthPolicies of ${own} use it. Add one, or keep the Secret in ${own} and annotate the policy ${SECRETS_ANNOTATION}: own`;
      problems.push({ policy, reason: "RefNotPermitted", problem });
    }
    return { policy, field, namespace };
  });

  const namespaces = unique(needs.map(({ namespace }) => namespace));
  for (const { policy, field, namespace } of namespaces.length > 1 ? needs : []) {
    const others = namespaces.filter((other) => other !== namespace).join(" and ");
    const problem = `${field} needs the Secrets of ${namespace}, but is merged with rules that need those of ${others}`;
    if (policy.usesOwnSecrets) problems.push({ policy, reason: "SecretNamespaceConflict", problem });
  }
  return { namespace: namespaces[0] ?? shared, problems };
}
