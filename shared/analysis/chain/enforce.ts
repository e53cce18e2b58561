/** A request at one proxy: Istio's decision, and Authorino's where Istio asks for it. */

import { describeObject } from "../../cluster/object.ts";
import { MARK_CONDITION } from "../../mesh/authorino/route-keys.ts";
import type { Decision, Enforcer, Limit, MeshRequest, Policy, RuleMatch } from "../../mesh/istio/index.ts";
import { unique } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import { doubtAt, type Workload } from "../workloads.ts";
import { askAuthorino } from "./authorino.ts";
import { ends, inSeries, type Link, type Passage } from "./passage.ts";
import type { Http } from "./request.ts";

export interface Arrival extends MeshRequest {
  readonly http?: Http;
}

export function enforce(model: Model, workload: Workload, request: Arrival): Passage {
  const enforcer = model.enforcer(workload);
  const doubt = doubtAt(workload, request.port);
  if (doubt && enforcer.policies.length > 0) {
    return ends("unknown", `the workload's policies may not be enforced: ${doubt}`);
  }
  const decision = enforcer.judge(request);
  const { verdict, providers } = decision;
  const istio: Passage = {
    verdict,
    summary: summaryOf(model, decision, enforcer),
    unprotected: decision.cause === "no-allow-policy",
    checks: verdict === "deny" ? [] : [...providers, ...(verdict === "unknown" ? decision.possible : [])],
    links: () => linksOf(model, decision, enforcer, request),
  };
  const { http } = request;
  if (verdict === "deny" || !http || !providers.includes(model.settings.provider)) return istio;
  // What was external is now Authorino's to say, which may be that it lets the request through.
  const rest: Passage = verdict === "external" ? { ...istio, verdict: "allow", checks: [] } : istio;
  return inSeries(rest, () => askAuthorino(model, http));
}

function nameOf(model: Model, { object }: Policy): string {
  return describeObject(model.sourceOf(object) ?? object);
}

function deciding({ matches, cause }: Decision): RuleMatch[] {
  const actions = { "deny-rule": ["DENY"], "no-rule-matched": [], "unusable-provider": ["CUSTOM"] };
  const shown: readonly string[] | undefined = new Map(Object.entries(actions)).get(cause);
  const relevant = matches.filter(({ policy }) => shown?.includes(policy.action) ?? true);
  return relevant.filter(({ policy }, index) => relevant[index - 1]?.policy !== policy);
}

function summaryOf(model: Model, decision: Decision, { policies }: Enforcer): string {
  const by = () => unique(deciding(decision).map(({ policy }) => nameOf(model, policy))).join(" and ");
  switch (decision.cause) {
    case "allow-rule":
      return `granted by ${by()}`;
    case "deny-rule":
      return `refused by ${by()}`;
    case "no-allow-policy":
      return `nothing protects this: no policy ${policies.length > 0 ? "covers the request" : "selects the workload"}`;
    case "no-rule-matched":
      return "no rule grants it";
    case "custom-rule":
      return `the authorizer ${decision.providers.join(", ")} decides`;
    case "unusable-provider":
    case "undecided":
      return decision.reasons.join("; ");
  }
}

function linksOf(model: Model, decision: Decision, enforcer: Enforcer, request: Arrival): Link[] {
  const sourceLink = ({ object }: Policy): Link[] => {
    const source = model.sourceOf(object);
    return source ? [{ stage: "policy", object: source, text: "" }] : [];
  };
  const ruleLinks = (stage: Link["stage"], { policy, rule }: RuleMatch, details: string[]): Link[] => [
    ...sourceLink(policy),
    { stage, object: policy.object, text: `${policy.action} rules[${rule}]`, details },
  ];
  if (decision.cause !== "no-rule-matched") {
    return deciding(decision).flatMap((match) => ruleLinks("rule", match, describeRule(match)));
  }

  const nearest = enforcer.nearest(request);
  if (nearest) {
    const missed = nearest.missed.map((limit) => `${describeLimit(limit)}, but ${describeFact(limit, request)}`);
    return ruleLinks("nearest", nearest, missed);
  }
  return enforcer.policies
    .filter(({ action }) => action === "ALLOW")
    .flatMap((policy) => [
      ...sourceLink(policy),
      { stage: "rule", object: policy.object, text: "ALLOW with no rules, which closes the workload" },
    ]);
}

const VALUES_SHOWN = 6;

function describeLimit({ field, attribute, values, negated }: Limit): string {
  if (attribute === MARK_CONDITION) return `route check: ${negated ? "not " : ""}${values.join(" or ")}`;
  const name = field.startsWith("when") ? `${attribute}${negated ? " not" : ""}` : field.replace(/.*\./, "");
  const rest = values.length > VALUES_SHOWN ? ` and ${values.length - VALUES_SHOWN} more` : "";
  return `${name}: ${values.slice(0, VALUES_SHOWN).map(shortPrincipal).join(", ")}${rest}`;
}

function describeRule({ policy, rule: index }: RuleMatch): string[] {
  const { sources = [], operations = [], conditions = [] } = policy.rules[index] ?? {};
  const lines = [sources, operations, [conditions]].flatMap((alternatives) =>
    alternatives.flatMap((limits, at) =>
      limits.map((limit, i) => (at > 0 && i === 0 ? "or " : "") + describeLimit(limit)),
    ),
  );
  return lines.length > 0 ? lines : ["every request"];
}

function describeFact({ attribute, httpOnly }: Limit, { principal, port, http }: Arrival): string {
  if (attribute === "destination.port") return `the port is ${port}`;
  if (!httpOnly) return principal ? `the caller is ${shortPrincipal(principal)}` : "the caller has no identity";
  if (!http) return "raw TCP has no such field";
  if (attribute.startsWith("request.auth")) return "it has no token";
  const facts = { "request.method": http.method, "request.path": http.path, "request.host": http.host };
  const fact = new Map(Object.entries(facts)).get(attribute);
  if (fact !== undefined) return `the ${attribute.slice("request.".length)} is ${fact}`;
  const sent = new Map(Object.entries(http.headers)).get(attribute.slice("request.headers[".length, -1).toLowerCase());
  return sent === undefined ? "it is not sent" : `it is ${sent}`;
}

/** `shop/web` for an account of this mesh. */
export function shortPrincipal(principal: string): string {
  return principal.replace(/^cluster\.local\/ns\/([^/]+)\/sa\/([^/]+)$/, "$1/$2");
}
