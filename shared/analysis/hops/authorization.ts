/**
 * Istio's AuthorizationPolicies at one proxy, as three hops in Istio's own order: CUSTOM, DENY and ALLOW.
 * https://istio.io/latest/docs/concepts/security/#implicit-enablement
 *
 * It assumes that no EnvoyFilter alters authorization.
 */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { CUSTOM_RULE_CONDITION, SENT_TO_PROVIDER } from "../../mesh/authorino/route-keys.ts";
import type { Enforcer } from "../../mesh/istio/attributes.ts";
import type { Mesh } from "../../mesh/istio/mesh.ts";
import { findNearestRule } from "../../mesh/istio/nearest.ts";
import type { Action, PlacedRule, Policy } from "../../mesh/istio/policy.ts";
import { IS_HTTP, isLayer4, listMatchers } from "../../mesh/istio/rule.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import type { FactChanges, Facts } from "../../mesh/predicate/fields.ts";
import { all, any, not, type Predicate, present, unknownCondition } from "../../mesh/predicate/predicate.ts";
import { indexPredicates } from "../../mesh/predicate/prefixes.ts";
import { isUnknown, unknown } from "../../mesh/predicate/truth.ts";
import { once, unique } from "../../runtime/collections.ts";
import { describeMiss, describeRule } from "./describe-rule.ts";
import { allow, type Case, deny, firstMatch, type Hop, type TraceStep } from "./hop.ts";

/** Gives the hop that stands for an authorizer, if more is known of it than its name. `asked` is the requests that it gets. */
export type FindAuthorizer = (provider: string, asked: Predicate) => Hop | undefined;

/** Gives the input that a generated policy was made for. */
export type FindSource = (generated: KubeObject) => KubeObject | undefined;

const AFTER_AUTHORIZER: FactChanges = {
  header: unknown("the external authorizer may set the header"),
  [`metadata ${CUSTOM_RULE_CONDITION}`]: SENT_TO_PROVIDER,
};
const AFTER_SIGN_IN: FactChanges = { ...AFTER_AUTHORIZER, token: unknown("the external authorizer may add a token") };

export interface ProxyOptions {
  enforcer?: Enforcer;
  /** All the policies that select the pod, of which ztunnel is given only a part. */
  selecting?: readonly Policy[];
  /** The proxy verifies tokens, which it does after it has asked the authorizer. */
  verifiesTokens?: boolean;
}

/** The policies are read once. The result is called for each route, since a route may pick its own authorizer's rules. */
export function authorizationHops(
  policies: readonly Policy[],
  mesh: Mesh,
  findSource: FindSource,
  { enforcer = "Envoy", selecting = policies, verifiesTokens = false }: ProxyOptions = {},
): (findAuthorizer?: FindAuthorizer) => Hop[] {
  const collect = (action: Action) =>
    collectRules(
      policies.filter((policy) => policy.action === action),
      findSource,
    );
  const [custom, denying, allowing] = [collect("CUSTOM"), collect("DENY"), collect("ALLOW")];

  const notes = enforcer === "ztunnel" ? () => selecting.flatMap(noteBeyondZtunnel) : undefined;
  const denyHop = firstMatch([
    { ...denying.matched, notes, next: deny((facts) => `refused by ${denying.name(facts)}`) },
  ]);
  const unprotected = `nothing protects this: no policy ${selecting.length > 0 ? "covers the request" : "selects the workload"}`;
  const allowHop = firstMatch([
    { ...allowing.matched, notes, next: allow((facts) => `granted by ${allowing.name(facts)}`) },
    // One ALLOW policy closes everything that none grants.
    {
      when: any(allowing.policies.map(isInForce)),
      next: deny("no rule grants it"),
      steps: (facts) => traceMiss(allowing.policies, facts, findSource, enforcer),
      notes,
      explainUnknown: () => listUnknownPolicies(allowing.policies),
    },
    { when: true, notes, next: allow(unprotected, { byDefault: true }) },
  ]);
  if (custom.policies.length === 0) return () => [denyHop, allowHop];
  const customHop = prepareCustomHop(custom, mesh, verifiesTokens);
  return (findAuthorizer) => [customHop(findAuthorizer), denyHop, allowHop];
}

function noteBeyondZtunnel({ object, action, rules }: Policy): string[] {
  const start = `${describeObject(object)} needs a waypoint: ztunnel`;
  if (action === "CUSTOM") return [`${start} ignores a CUSTOM policy.`];
  if (rules.flatMap(listMatchers).every(isLayer4)) return [];
  const dropped =
    action === "ALLOW"
      ? "the rules that have HTTP fields"
      : "the HTTP fields of its rules. A source, operation or condition that has no other field matches nothing";
  return [`${start} reads no HTTP, and drops ${dropped}.`];
}

function prepareCustomHop(
  { policies, matched }: RuleSet,
  mesh: Mesh,
  verifiesTokens: boolean,
): (findAuthorizer?: FindAuthorizer) => Hop {
  const certain = policies.filter(({ unknownBecause }) => !unknownBecause);
  const providers = unique(certain.flatMap(({ provider }) => provider ?? [])).sort();
  const problem = findProviderProblem(providers, mesh);
  if (problem) return once(() => firstMatch([{ ...matched, next: deny(problem) }]));

  const [provider = policies[0]?.provider ?? ""] = providers;
  // A policy that cannot be relied on may name a second provider, which turns every CUSTOM rule into a denial.
  const secondProvider: Case = {
    when: any(policies.filter((policy) => !certain.includes(policy)).map(isInForce)),
    next: deny("the workload's CUSTOM policies name several providers"),
    explainUnknown: () => listUnknownPolicies(policies),
  };
  const decides = allow(`the authorizer ${provider} decides`, {
    credentials: "required",
    checks: [{ id: `provider ${provider}` }],
  });

  // Only a gRPC authorizer is asked about raw TCP. Istio ignores the policies of an HTTP one there.
  const protocol = mesh.providers?.get(provider);
  const tcpReason = "it applies to raw TCP only if its provider speaks gRPC, which is not known";
  const asked = all([matched.when, any([IS_HTTP, protocol ? protocol === "grpc" : unknownCondition(tcpReason)])]);
  const explainUnknown: Case["explainUnknown"] = (facts, reason) =>
    reason === tcpReason
      ? policies.map((policy) => about(policy, reason))
      : (matched.explainUnknown?.(facts, reason) ?? []);

  const assumes = () => (mesh.providers ? [] : [`the mesh declares the provider ${provider}`]);

  return (findAuthorizer) => {
    const authorizer = firstMatch(() => {
      const known = findAuthorizer?.(provider, matched.when);
      return [secondProvider, ...(known ? [{ when: IS_HTTP, next: [known] }] : []), { when: true, next: decides }];
    });
    // The authorizer itself sees the headers as they were sent. Only the hops after it may see others.
    const asking = {
      when: asked,
      steps: matched.steps,
      assumes,
      explainUnknown,
      next: [authorizer],
      changes: AFTER_AUTHORIZER,
    };
    const mayGetToken = { ...asking, when: all([asked, IS_HTTP, not(present("token"))]), changes: AFTER_SIGN_IN };
    return firstMatch(verifiesTokens ? [mayGetToken, asking] : [asking]);
  };
}

/** Istio denies what CUSTOM rules match when it cannot tell whom to ask. */
function findProviderProblem(providers: readonly string[], mesh: Mesh): string | undefined {
  if (providers.length > 1) return `the workload's CUSTOM policies name several providers: ${providers.join(", ")}`;
  const [provider] = providers;
  return provider && mesh.providers?.has(provider) === false ? `the mesh declares no provider ${provider}` : undefined;
}

/** The rules of all the policies of one action. They form one case, so their order and their names do not count. */
interface RuleSet {
  policies: readonly Policy[];
  matched: Case;
  /** Names the policies that match the request. */
  name(facts: Facts): string;
}

function collectRules(policies: readonly Policy[], findSource: FindSource): RuleSet {
  const rules = policies.flatMap((policy) => {
    const inForce = isInForce(policy);
    return policy.rules.map(({ when }, rule) => ({ policy, rule, when: all([inForce, when]) }));
  });
  const index = once(() => indexPredicates(rules, ({ when }) => when));
  const evaluateRules = (facts: Facts) =>
    index()
      .forRequest(facts)
      .map((each) => ({ ...each, truth: evaluate(each.when, facts) }));
  /** Returns the first rule of each policy that certainly matches. */
  const findMatches = (facts: Facts): PlacedRule[] =>
    evaluateRules(facts)
      .filter(({ truth }) => truth === true)
      .filter(({ policy }, at, matches) => matches[at - 1]?.policy !== policy);

  return {
    policies,
    matched: {
      when: any(rules.map(({ when }) => when)),
      steps: (facts) => findMatches(facts).flatMap((each) => traceRule("rule", each, describeRule(each), findSource)),
      explainUnknown: (facts) =>
        evaluateRules(facts).flatMap(({ policy, rule, truth }) =>
          isUnknown(truth)
            ? about(policy, policy.unknownBecause ?? `rules[${rule}] may match, but ${truth.unknown}`)
            : [],
        ),
    },
    name: (facts) =>
      unique(findMatches(facts).map(({ policy: { object } }) => describeObject(findSource(object) ?? object))).join(
        " and ",
      ),
  };
}

/** What a policy that cannot be relied on does is not known, so any edit of it may matter. */
function isInForce({ unknownBecause, object }: Policy): Predicate {
  return (
    unknownBecause === undefined ||
    unknownCondition(
      unknownBecause,
      JSON.stringify([unknownBecause, object.metadata.labels?.["istio.io/rev"], object.spec]),
    )
  );
}

function listUnknownPolicies(policies: readonly Policy[]): string[] {
  return policies.flatMap((policy) => (policy.unknownBecause ? about(policy, policy.unknownBecause) : []));
}

const about = (policy: Policy, what: string) => `${describeObject(policy.object)}: ${what}`;

function traceSource({ object }: Policy, findSource: FindSource): TraceStep[] {
  const source = findSource(object);
  return source ? [{ stage: "policy", object: source, text: "" }] : [];
}

function traceRule(
  stage: string,
  { policy, rule }: PlacedRule,
  details: string[],
  findSource: FindSource,
): TraceStep[] {
  return [
    ...traceSource(policy, findSource),
    { stage, object: policy.object, text: `${policy.action} rules[${rule}]`, details },
  ];
}

function traceMiss(policies: readonly Policy[], facts: Facts, findSource: FindSource, enforcer: Enforcer): TraceStep[] {
  const nearest = findNearestRule(policies, facts, enforcer);
  if (nearest) {
    const details = nearest.missed.map((matcher) => describeMiss(matcher, facts, enforcer));
    return traceRule("nearest", nearest, details, findSource);
  }
  return policies
    .filter(({ rules }) => rules.length === 0)
    .flatMap((policy) => [
      ...traceSource(policy, findSource),
      { stage: "rule", object: policy.object, text: "ALLOW with no rules, which closes the workload" },
    ]);
}
