/** Istio's order of evaluation: CUSTOM, then DENY, then ALLOW. */
import { once, unique } from "../../runtime/collections.ts";
import type { Mesh } from "./mesh.ts";
import { afterAuthorizer, type Observed } from "./observed.ts";
import type { Action, Policy } from "./policy.ts";
import { type Evaluation, type RuleMatch, type Stage, stageOf } from "./stage.ts";

/** `external`: the request passes if, and only if, an external authorizer agrees. */
export type Outcome = "allow" | "deny" | "external";
export type Verdict = Outcome | "unknown";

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

/** Takes all the policies at one workload. */
export function decider(policies: readonly Policy[], mesh: Mesh): (request: Observed) => Decision {
  const stage = (action: Action) => stageOf(policies.filter((policy) => policy.action === action));
  const stages = { CUSTOM: stage("CUSTOM"), DENY: stage("DENY"), ALLOW: stage("ALLOW") };
  const unusable = providerProblem(stages.CUSTOM, mesh);
  const customOnTcp = once(() => stageOf(onTcp(stages.CUSTOM.policies, mesh)));
  const isClosed = stages.ALLOW.policies.some(({ doubt }) => !doubt);

  return (request) => {
    const custom = (unusable || request.http ? stages.CUSTOM : customOnTcp()).evaluate(request);
    const later = mayMatch(custom) ? afterAuthorizer(request) : request;
    const deny = stages.DENY.evaluate(later);
    const allow = stages.ALLOW.evaluate(later);
    const decided = (verdict: Verdict, cause: Decision["cause"], reasons: string[], possible: Outcome[]): Decision => ({
      verdict,
      cause,
      possible,
      get matches() {
        return [custom, deny, allow].flatMap(({ matches }) => matches());
      },
      providers: unusable ? [] : custom.providers,
      reasons,
    });
    const surely = (verdict: Outcome, cause: Decision["cause"], reasons: string[] = []) =>
      decided(verdict, cause, reasons, [verdict]);

    if (unusable && custom.matched) return surely("deny", "unusable-provider", [unusable]);
    if (deny.matched) return surely("deny", "deny-rule");
    if (!mayMatch(allow) && isClosed) return surely("deny", "no-rule-matched");

    const mayDeny = [
      ...deny.doubts,
      ...allow.doubts,
      // Unless an ALLOW rule matches, it also matters whether a doubtful ALLOW policy is in force at all.
      ...(allow.matched ? [] : stages.ALLOW.doubts),
      // A doubtful CUSTOM policy may name a second provider, which turns every CUSTOM rule into a denial.
      ...(mayMatch(custom) ? stages.CUSTOM.doubts : []),
      ...(unusable ? custom.doubts : []),
    ];
    const reasons = unique([...custom.doubts, ...mayDeny]);
    if (reasons.length === 0) {
      if (custom.matched) return surely("external", "custom-rule");
      return surely("allow", allow.matched ? "allow-rule" : "no-allow-policy");
    }

    const possible: Outcome[] = [];
    if (!custom.matched) possible.push("allow");
    if (mayDeny.length > 0) possible.push("deny");
    if (mayMatch(custom) && !unusable) possible.push("external");
    return decided("unknown", "undecided", reasons, possible);
  };
}

const mayMatch = ({ matched, doubts }: Evaluation) => matched || doubts.length > 0;

function providerProblem({ providers }: Stage, mesh: Mesh): string | undefined {
  if (providers.length > 1) return `the workload's CUSTOM policies name several providers: ${providers.join(", ")}`;
  const [provider] = providers;
  if (provider && mesh.providers?.has(provider) === false) return `the mesh declares no provider ${provider}`;
  return undefined;
}

/** Only a gRPC authorizer is asked about raw TCP. Istio ignores the policies of an HTTP one there. */
function onTcp(custom: readonly Policy[], { providers }: Mesh): readonly Policy[] {
  if (providers) return custom.filter(({ provider }) => !provider || providers.get(provider) !== "http");
  const doubt = "it applies to raw TCP only if its provider speaks gRPC, which is not known";
  return custom.map((policy) => ({ ...policy, doubt: policy.doubt ?? doubt }));
}
