/**
 * Keeps an account closed once it has had a TrafficTarget.
 *
 * Istio allows everything to a Pod that no ALLOW policy selects, and Kubernetes deletes a target's policy with the
 * target. So each destination also gets an ALLOW policy with no rules and no owner, which grants nothing and outlives
 * the target: https://istio.io/latest/docs/concepts/security/#implicit-enablement
 *
 *     TrafficTarget cart   ->  smi-cart          the grants; deleted with the target
 *       (destination: api) ->  smi.closed-api    no rules; stays until the account is gone, or a user deletes it
 *
 * Under default deny that would double the objects, so `smi.default-deny` lists the destinations in an annotation
 * instead. An account moves from that list to a policy of its own when its last target goes, or default deny does.
 */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { isLabelValue } from "../../../shared/cluster/selector.ts";
import { type Ensure, ensure, type Finding, warning } from "../../../shared/reconcile/plan.ts";
import { CLOSED_ACCOUNT_LABEL } from "../labels.ts";
import {
  type Coverage,
  closingPolicy,
  readClosedCoverage,
  readCoverage,
  readRecordedAccounts,
  WHOLE_NAMESPACE,
} from "./policies.ts";

/** An object's annotations may hold 256 KiB, and an account takes up to 64 bytes. Further accounts get a policy at once. */
const MAX_RECORDED = 2000;

export interface AccountState {
  namespace: string;
  defaultDeny: boolean;
  /** The accounts that targets name now, each with one of those targets. */
  destinations: ReadonlyMap<Coverage, KubeObject | undefined>;
  /** Our stored policies. */
  existing: readonly KubeObject[];
  isInUse(account: Coverage): boolean;
}

export interface ClosedAccounts {
  /** The write of each account's closing policy. */
  writes: Map<Coverage, Ensure>;
  /** What the default-deny policy lists: the destinations, and each former one until its closing policy is stored. */
  recorded: Coverage[];
}

export function planClosedAccounts(state: AccountState, findings: Finding[]): ClosedAccounts {
  const { namespace, defaultDeny, destinations, existing, isInUse } = state;
  const accounts = new Set(destinations.keys());
  const withPolicy = new Set<Coverage>();

  for (const policy of existing) {
    const closedAccount = readClosedCoverage(policy);
    // A target's policy counts too, for a target that leaves an account which has no closing policy yet.
    const named =
      closedAccount === WHOLE_NAMESPACE ? readRecordedAccounts(policy) : [closedAccount ?? readCoverage(policy)];
    for (const account of named) {
      if (!account || !isLabelValue(account)) continue;
      if (!destinations.has(account) && !isInUse(account)) continue;
      accounts.add(account);
      if (account !== closedAccount) continue;
      withPolicy.add(account);
      if (!destinations.has(account) && !defaultDeny) {
        findings.push(warning(policy, "AccountClosed", explainClosedAccount(namespace, account)));
      }
    }
  }

  const toRecord = [...accounts].filter((account) => destinations.has(account) || !withPolicy.has(account));
  const recorded = toRecord.sort().slice(0, MAX_RECORDED);
  const needsNoPolicy = (account: Coverage) => defaultDeny && destinations.has(account) && !withPolicy.has(account);
  const onlyRecorded = new Set(recorded.filter(needsNoPolicy));
  const writes = new Map<Coverage, Ensure>();
  for (const account of accounts) {
    if (onlyRecorded.has(account)) continue;
    writes.set(account, ensure(closingPolicy(namespace, account), { subject: destinations.get(account) }));
  }
  return { writes, recorded };
}

function explainClosedAccount(namespace: string, account: Coverage): string {
  return (
    `The account ${account} has no TrafficTarget any more, so it stays closed to every caller. ` +
    "Give it a TrafficTarget, or open it to all traffic with: " +
    `kubectl delete authorizationpolicy --namespace ${namespace} --selector ${CLOSED_ACCOUNT_LABEL}=${account}`
  );
}
