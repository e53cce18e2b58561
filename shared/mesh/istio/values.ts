/**
 * How Istio reads each kind of value in a rule:
 * https://istio.io/latest/docs/reference/config/security/authorization-policy/#Rule
 */
import { escapeRegex } from "../../runtime/regex.ts";
import { matchAccounts } from "../predicate/callers.ts";
import { matchesPattern } from "../predicate/evaluate.ts";
import {
  ANY_VALUE,
  exact,
  exactPath,
  hostname,
  ignoringCase,
  type Pattern,
  prefix,
  routerHostname,
  suffix,
} from "../predicate/patterns.ts";
import { type Mesh, shortPrincipal } from "./mesh.ts";

/**
 * A value is exact, `prefix*`, `*suffix`, or `*` for anything. Only one star counts, and the leading one comes first.
 * `sampleStart` is put before a suffix to make an example of it.
 */
export function textPattern(value: string, sampleStart?: string): Pattern {
  if (value === "*") return ANY_VALUE;
  if (value.startsWith("*")) return suffix(value.slice(1), sampleStart);
  return value.endsWith("*") ? prefix(value.slice(0, -1)) : exact(value);
}

/** For a path that is no template. */
export function pathPattern(value: string): Pattern {
  if (value === "/*") return ANY_VALUE;
  const pattern = textPattern(value, "/x");
  return pattern.form?.type === "exact" ? exactPath(value) : pattern;
}

/**
 * Istio compares the whole `Host`, port included, in any case. A name that is listed both bare and as `name:*` becomes
 * the pattern that a gateway uses for that name, so that a report speaks of one host. With a final dot as well, it
 * becomes the pattern of OpenShift's router.
 */
export function hostPatterns(values: readonly string[]): Pattern[] {
  const listed = new Set(values);
  const isOnAnyPort = (name: string) => listed.has(name) && listed.has(`${name}:*`);
  return values.map((value) => {
    const name = value.replace(/\.?(?::\*)?$/, "");
    const isHostname = /^[a-z0-9.-]*[a-z0-9]$/.test(name) && isOnAnyPort(name);
    if (isHostname && isOnAnyPort(`${name}.`)) return routerHostname(name);
    if (isHostname && !value.startsWith(`${name}.`)) return hostname(name);
    if (value === "*") return ANY_VALUE;
    return { ...ignoringCase(textPattern(value.toLowerCase())), name: listed.has(name) ? name : value };
  });
}

/**
 * `cluster.local`, the mesh's trust domain and each of its aliases stand for all of the latter two:
 * https://istio.io/latest/docs/tasks/security/authorization/authz-td-migration/
 */
export function principalPatterns(value: string, mesh: Mesh): Pattern[] {
  const [domain = "", ...identity] = value.split("/");
  const ownDomains = [mesh.trustDomain, ...mesh.trustDomainAliases];
  const named = ownDomains.filter((own) => matchesText(domain, own));
  const isExpanded = identity.length === 4 && domain !== "*" && (named.length > 0 || domain === "cluster.local");
  const domains = ownDomains.map((own) => (domain.startsWith("*") && named.includes(own) ? domain : own));
  const principals = isExpanded ? domains.map((each) => [each, ...identity].join("/")) : [value];
  return principals.map((principal) => principalPattern(principal, mesh));
}

export function principalPattern(value: string, { trustDomain }: Mesh): Pattern {
  if (value === "*") return ANY_VALUE;
  const sampleStart = value.startsWith("*/ns/") ? trustDomain : `${trustDomain}/ns/any/sa/x`;
  return { ...textPattern(value, sampleStart), name: shortPrincipal(value, trustDomain) };
}

/** Envoy looks for the namespace anywhere in the principal, and its stars cross slashes: `*a` matches `…/sa/…`. */
export function namespacePattern(value: string, { trustDomain }: Mesh): Pattern {
  return matchAccounts(value, trustDomain, value.split("*").map(escapeRegex).join(".*"));
}

/** ztunnel matches the namespace's own name, as it does any other text. */
export function plainNamespacePattern(value: string, { trustDomain }: Mesh): Pattern {
  const parts = value.startsWith("*") ? ["", value.slice(1)] : value.split(/\*$/);
  return matchAccounts(value, trustDomain, parts.map(escapeRegex).join("[^/]*"));
}

/** The value is `name` or `namespace/name`, and matches in any trust domain. */
export function accountPattern(value: string, policyNamespace: string, { trustDomain }: Mesh): Pattern {
  const account = value.includes("/") ? value : `${policyNamespace}/${value}`;
  return { ...suffix(`/ns/${account.replace("/", "/sa/")}`, trustDomain), name: account };
}

export function trustDomainPatterns(value: string, mesh: Mesh): Pattern[] {
  const ownDomains = [mesh.trustDomain, ...mesh.trustDomainAliases];
  return (ownDomains.includes(value) ? ownDomains : [value]).map((domain) => ({
    regex: `^${domain.split("*").map(escapeRegex).join("[^/]*")}(?:/|$)`,
    name: `any account of ${domain}`,
    sample: `${domain.replace("*", "x")}/ns/any/sa/anyone`,
  }));
}

export function matchesText(value: string, actual: string): boolean {
  return matchesPattern(textPattern(value), actual) === true;
}
