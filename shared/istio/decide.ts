/** Istio's order of evaluation: CUSTOM, then DENY, then ALLOW. */
import { describeObject } from "../cluster/object.ts";
import type { Mesh } from "./mesh.ts";
import { afterAuthorizer, type Observed } from "./observed.ts";
import type { Action, Policy } from "./policy.ts";
import { ruleMatches } from "./rule.ts";
import { isUnknown } from "./truth.ts";

/** `external`: the request passes if, and only if, an external authorizer agrees. */
export type Outcome = "allow" | "deny" | "external";
export type Verdict = Outcome | "unknown";

export interface RuleMatch {
  readonly policy: Policy;
  /** The index in `spec.rules`. */
  readonly rule: number;
}

export interface Decision {
  readonly verdict: Verdict;
  readonly cause:
    | "allow-rule"
    | "no-allow-policy" // allowed because no ALLOW policy applies: nothing protects this request
    | "custom-rule"
    | "deny-rule"
    | "no-rule-matched"
    | "unusable-provider" // Istio denies what CUSTOM rules match when it cannot tell whom to ask
    | "undecided";
  /** The verdict, or for `unknown` each one that the missing facts leave open. */
  readonly possible: readonly Outcome[];
  /** The rules that certainly match, CUSTOM ones first, then DENY, then ALLOW. */
  readonly matches: readonly RuleMatch[];
  /** The external authorizers that are asked. */
  readonly providers: readonly string[];
  /** Why the verdict is `unknown`, or why the provider is unusable. Otherwise empty. */
  readonly reasons: readonly string[];
}

export type Stages = Readonly<Record<Action, readonly Policy[]>>;

interface Stage {
  readonly matches: RuleMatch[];
  /** Why the stage may match although no rule certainly does. */
  readonly doubts: string[];
}

export function decide(stages: Stages, request: Observed, mesh: Mesh): Decision {
  const unusable = providerProblem(stages.CUSTOM, mesh);
  const custom = evaluate(unusable || request.http ? stages.CUSTOM : onTcp(stages.CUSTOM, mesh), request);
  const later = mayMatch(custom) ? afterAuthorizer(request) : request;
  const deny = evaluate(stages.DENY, later);
  const allow = evaluate(stages.ALLOW, later);
  const matches = [...custom.matches, ...deny.matches, ...allow.matches];
  const providers = unusable ? [] : providersOf(custom.matches.map(({ policy }) => policy));
  const decided = (verdict: Outcome, cause: Decision["cause"], reasons: string[] = []): Decision => ({
    verdict,
    cause,
    possible: [verdict],
    matches,
    providers,
    reasons,
  });

  if (unusable && custom.matches.length > 0) return decided("deny", "unusable-provider", [unusable]);
  if (deny.matches.length > 0) return decided("deny", "deny-rule");
  if (!mayMatch(allow) && stages.ALLOW.some(({ doubt }) => !doubt)) return decided("deny", "no-rule-matched");

  // Unless an ALLOW rule matches, it also matters whether a doubtful ALLOW policy is in force at all.
  const inForce = allow.matches.length > 0 ? [] : stages.ALLOW.flatMap((p) => (p.doubt ? [about(p, p.doubt)] : []));
  const mayDeny = [...deny.doubts, ...allow.doubts, ...inForce];
  // A doubtful CUSTOM policy may name a second provider, which turns every CUSTOM rule into a denial.
  if (mayMatch(custom)) mayDeny.push(...stages.CUSTOM.flatMap((p) => (p.doubt ? [about(p, p.doubt)] : [])));
  if (unusable) mayDeny.push(...custom.doubts);
  const reasons = [...new Set([...custom.doubts, ...mayDeny])];
  if (reasons.length === 0) {
    if (custom.matches.length > 0) return decided("external", "custom-rule");
    return decided("allow", allow.matches.length > 0 ? "allow-rule" : "no-allow-policy");
  }

  const possible: Outcome[] = [];
  if (custom.matches.length === 0) possible.push("allow");
  if (mayDeny.length > 0) possible.push("deny");
  if (mayMatch(custom) && !unusable) possible.push("external");
  return { verdict: "unknown", cause: "undecided", possible, matches, providers, reasons };
}

function evaluate(policies: readonly Policy[], request: Observed): Stage {
  const matches: RuleMatch[] = [];
  const doubts: string[] = [];
  for (const policy of policies) {
    for (const [index, rule] of policy.rules.entries()) {
      const truth = ruleMatches(rule, policy.action === "ALLOW", request);
      if (truth === false) continue;
      if (policy.doubt) doubts.push(about(policy, policy.doubt));
      else if (isUnknown(truth)) doubts.push(about(policy, `rules[${index}] may match, but ${truth.unknown}`));
      else matches.push({ policy, rule: index });
    }
  }
  return { matches, doubts: matches.length > 0 ? [] : doubts };
}

const mayMatch = (stage: Stage) => stage.matches.length > 0 || stage.doubts.length > 0;
const about = (policy: Policy, what: string) => `${describeObject(policy.object)}: ${what}`;

function providersOf(policies: readonly Policy[]): string[] {
  return [...new Set(policies.flatMap(({ provider }) => provider ?? []))].sort();
}

function providerProblem(custom: readonly Policy[], mesh: Mesh): string | undefined {
  const named = providersOf(custom.filter(({ doubt }) => !doubt));
  if (named.length > 1) return `the workload's CUSTOM policies name several providers: ${named.join(", ")}`;
  const [provider] = named;
  if (provider && mesh.providers?.has(provider) === false) return `the mesh declares no provider ${provider}`;
  return undefined;
}

/** Only a gRPC authorizer is asked about raw TCP. Istio ignores the policies of an HTTP one there. */
function onTcp(custom: readonly Policy[], { providers }: Mesh): readonly Policy[] {
  if (providers) return custom.filter(({ provider }) => !provider || providers.get(provider) !== "http");
  const doubt = "it applies to raw TCP only if its provider speaks gRPC, which is not known";
  return custom.map((policy) => ({ ...policy, doubt: policy.doubt ?? doubt }));
}
