/**
 * Keeps an account closed once it has had a TrafficTarget.
 *
 * Istio allows everything to a Pod that no ALLOW policy selects, and Kubernetes deletes a target's policy with the
 * target. So each destination also gets an ALLOW policy with no rules and no owner, which grants nothing and outlives
 * the target: https://istio.io/latest/docs/concepts/security/#implicit-enablement
 *
 *     TrafficTarget cart   ->  smi-cart          the grants; deleted with the target
 *       (destination: api) ->  smi.closed-api    no rules; stays until the account is gone, or a user deletes it
 */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { isLabelValue } from "../../../shared/cluster/selector.ts";
import { type Ensure, ensure, type Finding, warning } from "../../../shared/reconcile/plan.ts";
import { CLOSED_ACCOUNT_LABEL } from "../labels.ts";
import { type Coverage, closingPolicy, readClosedCoverage, readCoverage, WHOLE_NAMESPACE } from "./policies.ts";

export interface AccountState {
  namespace: string;
  defaultDeny: boolean;
  /** The accounts that targets name now, each with one of those targets. */
  destinations: ReadonlyMap<Coverage, KubeObject | undefined>;
  /** Our stored policies. */
  existing: readonly KubeObject[];
  isInUse(account: Coverage): boolean;
}

/** Returns the write of each account's closing policy. */
export function planClosedAccounts(state: AccountState, findings: Finding[]): Map<Coverage, Ensure> {
  const { namespace, defaultDeny, destinations, existing, isInUse } = state;
  const writes = new Map<Coverage, Ensure>();
  const close = (account: Coverage) =>
    writes.set(account, ensure(closingPolicy(namespace, account), { subject: destinations.get(account) }));

  // Default deny already closes every account, so it needs no new closing policy. Those that exist stay.
  if (!defaultDeny) for (const account of destinations.keys()) close(account);

  for (const policy of existing) {
    const closedAccount = readClosedCoverage(policy);
    // A target's policy counts too, for a target that leaves an account which has no closing policy yet.
    const account = closedAccount ?? (defaultDeny ? undefined : readCoverage(policy));
    if (!account || account === WHOLE_NAMESPACE || !isLabelValue(account)) continue;
    if (!destinations.has(account) && !isInUse(account)) continue;
    close(account);
    if (closedAccount && !destinations.has(account) && !defaultDeny) {
      findings.push(warning(policy, "AccountClosed", explainClosedAccount(namespace, account)));
    }
  }
  return writes;
}

function explainClosedAccount(namespace: string, account: Coverage): string {
  return (
    `The account ${account} has no TrafficTarget any more, so it stays closed to every caller. ` +
    "Give it a TrafficTarget, or open it to all traffic with: " +
    `kubectl delete authorizationpolicy --namespace ${namespace} --selector ${CLOSED_ACCOUNT_LABEL}=${account}`
  );
}
