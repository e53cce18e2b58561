/** Which AuthorizationPolicies and Pod labels a namespace should have. */
import { readSwitch } from "../../../shared/cluster/near-miss.ts";
import { isTerminating, type KubeObject } from "../../../shared/cluster/object.ts";
import { accountLabel } from "../../../shared/desired/smi.ts";
import {
  type Edit,
  type Ensure,
  ensure,
  type Finding,
  invalid,
  type Plan,
  warning,
} from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { type Access, resolveAccesses } from "../access/access.ts";
import { quote } from "../access/warnings.ts";
import { DEFAULT_DENY_LABEL, hasDefaultDeny } from "../labels.ts";
import { labelFor, relabel } from "../pod-label/label.ts";
import type { SmiObjects } from "../smi/observe.ts";
import { checkAmbientMode } from "./ambient.ts";
import { planClosedAccounts } from "./closed-accounts.ts";
import { handOver, updateInPlace } from "./handover.ts";
import {
  type Coverage,
  closed,
  defaultDenyPolicy,
  metadataFor,
  PolicyIndex,
  readCoverage,
  targetPolicy,
  WHOLE_NAMESPACE,
} from "./policies.ts";
import { buildRules } from "./rules.ts";

export interface Observed extends SmiObjects {
  /** Files need not hold the Namespace. */
  namespace: KubeObject | undefined;
  pods: KubeObject[];
  /** The accounts that exist or are in use, as values of the Pod label. */
  accounts: ReadonlySet<Coverage>;
}

export interface PolicySettings {
  narrow: boolean;
  istioRootNamespace: string;
}

const IN_ROOT = "A policy in Istio's root namespace would apply to the whole mesh, so none is written.";

const DEFAULT_ALLOW =
  "Accounts in this namespace that have never had a TrafficTarget accept all traffic. " +
  `Label the namespace ${DEFAULT_DENY_LABEL}=true to close them.`;

export function planPolicies(observed: Observed, context: PlanContext, settings: PolicySettings): Plan {
  const { namespace, targets, accounts } = observed;
  const { existing, offline } = context;
  const { namespace: namespaceName = "" } = context.scope;
  const labels = relabel(observed.pods);
  const defaultDeny = namespace !== undefined && hasDefaultDeny(namespace);
  if (namespaceName === settings.istioRootNamespace) {
    const findings = targets.map((target) => invalid(target, "InvalidDestination", IN_ROOT));
    if (defaultDeny) findings.push(warning(namespace, "DefaultDenyIgnored", IN_ROOT));
    return { writes: labels, findings };
  }

  const findings: Finding[] = [];
  const accesses = resolveAccesses(observed, settings.narrow, findings);
  const stored = new PolicyIndex(existing);
  const targetPolicies = accesses.flatMap((access) => planTargetPolicy(access, stored) ?? []);
  const destinations = listDestinations(accesses, targetPolicies);
  // Files may leave out an account that a cluster has, so offline no account counts as gone.
  const isInUse = (account: Coverage) => offline || accounts.has(account);
  const state = { namespace: namespaceName, defaultDeny, destinations, existing, isInUse };
  const closedAccounts = planClosedAccounts(state, findings);
  const wanted = interleave(closedAccounts.writes, targetPolicies);
  if (defaultDeny || stillNeedsDefaultDeny(wanted, labels, existing)) {
    wanted.unshift(ensure(defaultDenyPolicy(namespaceName, closedAccounts.recorded), { subject: namespace }));
  }

  if (namespace && isTerminating(namespace)) {
    return { writes: [...updateInPlace(wanted, context, findings), ...labels], findings };
  }
  findings.push(...checkDefaultDenyLabel(namespace), ...checkDestinations(accesses, accounts, defaultDeny));
  findings.push(...checkAmbientMode(namespace, targetPolicies));
  return { writes: [...handOver(wanted, context, findings), ...labels], findings };
}

/** Bad input never takes protection away: an invalid target's policy stays on its Pods, and loses its rules. */
export function planTargetPolicy(access: Access, stored: PolicyIndex): Ensure | undefined {
  const { target, valid, account, grant, warn } = access;
  const options = { subject: target };
  const previous = valid ? undefined : stored.findCounterpart({ metadata: metadataFor(target) });
  if (previous) return ensure(closed(previous, metadataFor(target)), options);
  if (!account) return undefined;
  return ensure(targetPolicy(target, account, grant ? buildRules(grant, warn) : []), options);
}

/** An invalid target may have two destinations: the account that its policy stays on, and the one that it now names. */
function listDestinations(accesses: readonly Access[], targetPolicies: readonly Ensure[]) {
  const destinations = new Map<Coverage, KubeObject | undefined>();
  for (const { object, subject } of targetPolicies) {
    const account = readCoverage(object);
    if (account !== undefined) destinations.set(account, subject);
  }
  for (const { account, target } of accesses) if (account) destinations.set(accountLabel(account), target);
  return destinations;
}

/** Each account is closed just before its grants are written, so that a burst does not cut its callers off for long. */
function interleave(closingWrites: ReadonlyMap<Coverage, Ensure>, targetPolicies: readonly Ensure[]): Ensure[] {
  const pairs = targetPolicies.flatMap((write) => [
    closingWrites.get(readCoverage(write.object) ?? "") ?? write,
    write,
  ]);
  return [...new Set([...pairs, ...closingWrites.values()])];
}

/** Default deny outlasts its label until every Pod that a target protects is selected by a policy of its own. */
function stillNeedsDefaultDeny(wanted: readonly Ensure[], labels: readonly Edit[], existing: readonly KubeObject[]) {
  if (!existing.some((policy) => readCoverage(policy) === WHOLE_NAMESPACE)) return false;
  const stored = new PolicyIndex(existing);
  if (wanted.some(({ object }) => !stored.agreesWith(object))) return true;
  const accounts = new Set(wanted.map(({ object }) => readCoverage(object)));
  return labels.some(({ object }) => accounts.has(labelFor(object.spec)));
}

function checkDefaultDenyLabel(namespace: KubeObject | undefined): Finding[] {
  const label = namespace && readSwitch(namespace.metadata, DEFAULT_DENY_LABEL);
  if (!namespace || label?.state !== "unclear") return [];
  return [
    invalid(namespace, "InvalidLabel", `${label.problem}. The namespace denies by default until it is corrected.`),
  ];
}

function* checkDestinations(
  accesses: readonly Access[],
  accounts: ReadonlySet<Coverage>,
  defaultDeny: boolean,
): Generator<Finding> {
  for (const { target, valid, account } of accesses) {
    if (!valid || !account) continue;
    if (!defaultDeny) yield warning(target, "DefaultAllow", DEFAULT_ALLOW);
    // Every namespace of a cluster has the account `default`. Files with no account at all say nothing about them.
    if (accounts.size > 0 && !accounts.has(accountLabel(account))) {
      const message = `The destination ${quote(account)} matches no ServiceAccount or workload in this namespace, so this target applies to no Pod. Check its spelling.`;
      yield warning(target, "DestinationNotFound", message);
    }
  }
}
