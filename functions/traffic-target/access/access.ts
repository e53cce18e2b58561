/** The meaning of each target in a namespace. Both outputs start from here. */
import { isTerminating, type KubeObject, parseVersion } from "../../../shared/cluster/object.ts";
import { type Finding, invalid } from "../../../shared/reconcile/plan.ts";
import type { SmiObjects } from "../smi/observe.ts";
import { readTarget, salvageDestination } from "../smi/target.ts";
import { buildGrant, type Grant } from "./grant.ts";
import { indexRoutes } from "./route-index.ts";
import { destinationAccount } from "./subjects.ts";
import { quote, type Warn, warnAbout } from "./warnings.ts";

export interface Access {
  target: KubeObject;
  /** Whether the target is in force. One that is not grants nothing. */
  valid: boolean;
  /** The destination. It may be known even when the rest of the target cannot be read. */
  account?: string;
  grant?: Grant;
  warn: Warn;
}

/** Adds its errors and warnings to `findings`, as does each access's `warn`. */
export function resolveAccesses(objects: SmiObjects, alwaysNarrow: boolean, findings: Finding[]): Access[] {
  const routes = indexRoutes(objects, findings);

  return objects.targets.map((target) => {
    const { namespace = "" } = target.metadata;
    const warn = warnAbout(target, findings);
    // A deleted target grants nothing, even while a finalizer holds it. It is given no account either, so that a policy
    // which the garbage collector has taken is not created again.
    if (isTerminating(target)) return { target, valid: false, warn };

    const parsed = readTarget(target);
    if (!parsed.ok) {
      findings.push(invalid(target, "InvalidTarget", `It cannot be read, so it grants nothing: ${parsed.problem}`));
      const destination = salvageDestination(target);
      const account = destination && destinationAccount(destination, namespace);
      return { target, valid: false, account: account?.ok ? account.value : undefined, warn };
    }

    const { destination } = parsed.value;
    const account = destinationAccount(destination, namespace);
    if (!account.ok) {
      const message = `The destination ${quote(destination.name)} ${account.problem}. Nothing is granted.`;
      findings.push(invalid(target, "InvalidDestination", message));
      return { target, valid: false, warn };
    }

    // v1alpha1 targets were written for an adapter that matched paths exactly.
    const reading = alwaysNarrow || parseVersion(target.apiVersion) === "v1alpha1" ? "narrow" : "smi";
    const grant = buildGrant(parsed.value, { namespace, routes, reading, warn });
    return { target, valid: true, account: account.value, grant, warn };
  });
}
