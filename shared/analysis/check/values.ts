/**
 * Finds values in a rule that no request has. Istio accepts them all without a word, so a DENY rule with one protects
 * nothing: https://istio.io/latest/docs/reference/config/security/authorization-policy/#Rule
 */
import { qualifiedName } from "../../cluster/object.ts";
import { shortPrincipal } from "../../mesh/istio/mesh.ts";
import type { Policy } from "../../mesh/istio/policy.ts";
import { listMatchers, type Matcher } from "../../mesh/istio/rule.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { findTypo } from "../../runtime/spelling.ts";
import { listProxies } from "../gateway-proxies.ts";
import { type Model, perModel } from "../model.ts";
import { formatAccount } from "../workloads.ts";
import type { Fault } from "./finding.ts";

type Problem = Pick<Fault, "severity" | "code"> & { why: string };
type CheckValue = (value: string, model: Model, policy: Policy) => Problem | undefined;

const impossible = (why: string): Problem => ({ severity: "error", code: "impossible-value", why });
const unlikely = (why: string): Problem => ({ ...impossible(why), severity: "warning" });

/** Only a star at the start, or else one at the end, is a wildcard. */
const hasLiteralStar = (value: string) => value.replace(value.startsWith("*") ? /^\*/ : /\*$/, "").includes("*");
const LITERAL_STAR = "only one star, at the start or at the end, is a wildcard";
const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE"];

const VALUE_CHECKS: Readonly<Record<string, CheckValue>> = {
  "request.method"(value) {
    if (/[a-z]/.test(value)) return impossible(`methods are compared by case; write ${value.toUpperCase()}`);
    if (/[\s,|]/.test(value)) return impossible("each method needs an entry of its own");
    const meant = METHODS.includes(value) || value.includes("*") ? undefined : findTypo(value, METHODS);
    return meant ? unlikely(`did you mean ${meant}?`) : undefined;
  },
  "request.path"(value) {
    if (!/^[/*]/.test(value)) return impossible("every path starts with a slash");
    if (value.includes("?")) return impossible("a path is compared without its query");
    if (hasLiteralStar(value.replace(/\{\*\*?\}/g, "")))
      return impossible(`${LITERAL_STAR}; {*} stands for one segment`);
    return value.endsWith(".*") ? unlikely("it is no regular expression, so the dot must be in the path") : undefined;
  },
  "request.host"(value) {
    if (value.includes("/")) return impossible("a host has no scheme and no path");
    return hasLiteralStar(value) ? impossible(LITERAL_STAR) : undefined;
  },
  "source.principal"(value, model) {
    if (value.includes("://")) return impossible("a principal is written without its scheme");
    if (hasLiteralStar(value)) return impossible(LITERAL_STAR);
    if (value.includes("*")) return undefined;
    const { trustDomain, trustDomainAliases } = model.mesh;
    const [domain = ""] = value.split("/");
    const isOwn = ["cluster.local", trustDomain, ...trustDomainAliases].includes(domain);
    if (/^[^/]+\/ns\/[^/]+\/sa\/[^/]+$/.test(value))
      return isOwn ? checkAccount(shortPrincipal(value, domain), model) : undefined;
    // Another trust domain may name its callers in any way.
    return isOwn || !domain.includes(".")
      ? impossible(`a principal has the form ${trustDomain}/ns/NAMESPACE/sa/ACCOUNT`)
      : undefined;
  },
  "source.serviceAccount": (value, model, { namespace }) =>
    checkAccount(value.includes("/") ? value : `${namespace}/${value}`, model),
  "source.namespace"(value, model) {
    const known = indexAccounts(model);
    const meant = value.includes("*") || known.has(value) ? undefined : findTypo(value, known.keys());
    return meant ? { severity: "warning", code: "unknown-caller", why: `did you mean ${meant}?` } : undefined;
  },
};

/** The names of the accounts that are known to exist, by namespace. */
const indexAccounts = perModel((model) => {
  const proxies = [...model.topology.gateways.values()].flatMap((gateway) => listProxies(model, gateway));
  const accounts = unique([
    ...model.workloads.accounts(),
    ...proxies.map(({ workload }) => formatAccount(workload)),
    ...model.objects.filter(({ kind }) => kind === "ServiceAccount").map(({ metadata }) => qualifiedName(metadata)),
  ]);
  const byNamespace = groupBy(accounts, (account) => account.replace(/\/.*/, ""));
  return new Map(
    [...byNamespace].map(([namespace, names]) => [namespace, new Set(names.map((each) => each.replace(/.*\//, "")))]),
  );
});

/** Files may be a part of a cluster, so they say nothing of a namespace in which they have no account. */
function checkAccount(account: string, model: Model): Problem | undefined {
  const [namespace = "", name = ""] = account.split("/");
  const known = indexAccounts(model).get(namespace);
  if (known ? known.has(name) : model.offline) return undefined;
  const meant = findTypo(name, known ?? []);
  return {
    severity: "warning",
    code: "unknown-caller",
    why: `no known workload runs as ${account}${meant ? `; did you mean ${namespace}/${meant}?` : ""}`,
  };
}

/** Returns the faults of each rule, in the order of the rules. */
export function checkValues(model: Model, policy: Policy): Fault[][] {
  const isGenerated = model.isGenerated(policy.object);
  const checkMatcher = ({ attribute, values, field }: Matcher, index: number) =>
    values.flatMap((value): Fault[] => {
      const problem = VALUE_CHECKS[attribute]?.(value, model, policy);
      if (!problem || (isGenerated && problem.code !== "unknown-caller")) return [];
      const { why, ...kind } = problem;
      const verb = kind.severity === "error" ? "matches nothing" : "may match nothing";
      const message = isGenerated ? why : `rules[${index}].${field}: ${JSON.stringify(value)} ${verb}: ${why}`;
      return [{ ...kind, object: policy.object, about: [attribute, value], message }];
    });
  return policy.rules.map((rule, index) => listMatchers(rule).flatMap((matcher) => checkMatcher(matcher, index)));
}
