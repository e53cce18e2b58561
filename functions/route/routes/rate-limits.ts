/** Decides which Routes get descriptors. What is gone takes them away; what is merely broken leaves them as they are. */
import { type KubeObject, type ObjectName, qualifiedName } from "../../../shared/cluster/object.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import { type Address, readAddress } from "../inputs/limitador.ts";
import { readPolicyName } from "../labels.ts";
import { usableActions } from "../policy/actions.ts";
import { readPolicy } from "../policy/schema.ts";
import { DESCRIPTORS_PREFIX, type Descriptors, descriptorsFilter } from "./descriptors.ts";
import type { RateLimitInputs } from "./observe.ts";
import type { Existing, Outcome } from "./outputs.ts";
import type { ResolvedRoute } from "./resolve.ts";

interface Fault {
  state: "gone" | "broken";
  reason: string;
  cause: string;
}

type Input<Value> = { state: "usable"; value: Value } | Fault;

export interface RateLimitOutcome extends Outcome {
  /** Absent when the Limitador is gone or broken. */
  address?: Address;
}

export function planRateLimits(
  routes: readonly ResolvedRoute[],
  existing: Existing,
  inputs: RateLimitInputs | undefined,
  limitadorName: ObjectName,
): RateLimitOutcome {
  const outcome: Outcome = { wanted: [], kept: [], findings: [] };
  if (!inputs) return outcome;
  const limitador = limitadorInput(inputs, limitadorName);
  const policies = new Map<string, Input<Descriptors>>();

  for (const resolved of routes) {
    const { route, backends = [] } = resolved;
    const policyName = readPolicyName(route);
    if (policyName === undefined) continue;
    const policy = policies.get(policyName) ?? policyInput(inputs, policyName);
    policies.set(policyName, policy);

    const faults = [policy, limitador].filter((input) => input.state !== "usable");
    const gone = faults.some(({ state }) => state === "gone");
    outcome.findings.push(...faults.map((fault) => findingOn(route, fault, gone)));
    if (gone) continue;

    const usable = policy.state === "usable" && limitador.state === "usable";
    const kept = usable ? existing.unresolved(resolved, DESCRIPTORS_PREFIX) : existing.of(route);
    outcome.kept.push(...kept.map((object) => ({ route, object })));
    for (const { name, match } of backends) {
      if (usable && match) outcome.wanted.push({ route, object: descriptorsFilter(route, name, match, policy.value) });
    }
  }
  return { ...outcome, address: limitador.state === "usable" ? limitador.value : undefined };
}

function findingOn(route: KubeObject, { state, reason, cause }: Fault, gone: boolean): Finding {
  const consequence = gone ? "This Route has no rate limits." : "This Route's rate limits stay as they were.";
  return (state === "broken" ? invalid : warning)(route, reason, `${cause}. ${consequence}`);
}

function limitadorInput({ limitador }: RateLimitInputs, name: ObjectName): Input<Address> {
  const subject = `Limitador ${qualifiedName(name)}`;
  if (!limitador.object) {
    const cause = limitador.served ? `${subject} does not exist` : "The Limitador CRD is not installed";
    return { state: "gone", reason: "LimitadorNotFound", cause };
  }
  const address = readAddress(limitador.object);
  if (!address.ok) return { state: "broken", reason: "InvalidLimitador", cause: `${subject}: ${address.problem}` };
  return { state: "usable", value: address.value };
}

function policyInput({ policies }: RateLimitInputs, name: string): Input<Descriptors> {
  const subject = `RateLimitPolicy ${JSON.stringify(name)}`;
  const policy = policies?.get(name);
  if (!policy) {
    const cause = policies ? `${subject} does not exist in this namespace` : "The RateLimitPolicy CRD is not installed";
    return { state: "gone", reason: "PolicyNotFound", cause };
  }
  const spec = readPolicy(policy);
  if (!spec.ok) return { state: "broken", reason: "InvalidPolicy", cause: `${subject}: ${spec.problem}` };

  const { stages, problems } = usableActions(spec.value);
  if (stages.length > 0) return { state: "usable", value: { policy: qualifiedName(policy.metadata), stages } };
  if (problems.length > 0) return { state: "broken", reason: "InvalidPolicy", cause: `${subject} has no valid action` };
  return { state: "gone", reason: "NoActions", cause: `${subject} has no action in spec.rateLimits` };
}
