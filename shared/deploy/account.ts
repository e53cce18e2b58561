/** A ServiceAccount, and the roles that give it exactly a list of rights. */
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { groupBy } from "../runtime/collections.ts";
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount } from "./kinds.ts";
import { type FunctionInstall, installLabels, installMetadata, roleName } from "./names.ts";
import type { Right } from "./rights.ts";

export function account(install: FunctionInstall, name: string, rights: readonly Right[]): KubeObject[] {
  // Knative checks a source's rights without the account's groups, so it has to be bound by name.
  const subjects = [{ kind: ServiceAccount.kind, name, namespace: install.namespace }];
  const roles = [...groupBy(rights, ({ namespace }) => namespace)].flatMap(([namespace, held]) => {
    const [role, binding] = namespace ? [Role, RoleBinding] : [ClusterRole, ClusterRoleBinding];
    const metadata = { name: roleName(name), ...(namespace && { namespace }), labels: installLabels(install) };
    const roleRef = { apiGroup: role.group, kind: role.kind, name: metadata.name };
    return [
      { ...typeMeta(role), metadata, rules: buildRules(held) },
      { ...typeMeta(binding), metadata, roleRef, subjects },
    ];
  });
  return [{ ...typeMeta(ServiceAccount), metadata: installMetadata(install, name) }, ...roles];
}

/** Rights are not merged, so that what a component adds is a rule of its own, which a patch can append. */
function buildRules(rights: readonly Right[]) {
  const rules = rights.map(({ group, resource, verbs, name }) => ({
    apiGroups: [group],
    resources: [resource],
    ...(name && { resourceNames: [name] }),
    verbs,
  }));
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
}
