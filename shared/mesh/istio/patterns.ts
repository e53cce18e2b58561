/** How Istio reads each kind of value in a rule. */
import { BlockList, isIP } from "node:net";
import type { Truth } from "../predicate/truth.ts";
import type { Mesh } from "./mesh.ts";
import { isTemplate, templateMatcher } from "./path.ts";

export type Matcher = (actual: string) => Truth;

/** Exact, `prefix*`, `*suffix`, or `*` for anything. Only one star counts, the leading one first. */
export function textMatcher(pattern: string): (actual: string) => boolean {
  if (pattern.startsWith("*")) return (actual) => actual.endsWith(pattern.slice(1));
  if (pattern.endsWith("*")) return (actual) => actual.startsWith(pattern.slice(0, -1));
  return (actual) => actual === pattern;
}

export function hostMatcher(pattern: string): Matcher {
  const matches = textMatcher(pattern.toLowerCase());
  return (host) => matches(host.toLowerCase());
}

export function pathMatcher(pattern: string): Matcher {
  return isTemplate(pattern) ? templateMatcher(pattern) : textMatcher(pattern);
}

/** `cluster.local`, the mesh's trust domain and each of its aliases stand for all of the latter two. */
export function principalMatcher(pattern: string, mesh: Mesh): Matcher {
  const [domain = "", ...identity] = pattern.split("/");
  const own = [mesh.trustDomain, ...mesh.trustDomainAliases];
  const named = own.filter(textMatcher(domain));
  if (identity.length !== 4 || domain === "*" || (named.length === 0 && domain !== "cluster.local")) {
    return textMatcher(pattern);
  }
  const domains = own.map((alias) => (domain.startsWith("*") && named.includes(alias) ? domain : alias));
  const matchers = domains.map((alias) => textMatcher([alias, ...identity].join("/")));
  return (principal) => matchers.some((matches) => matches(principal));
}

/** Istio looks for the namespace anywhere in the principal, and its stars cross slashes: `*a` matches `…/sa/…`. */
export function namespaceMatcher(pattern: string): Matcher {
  const parts = `/ns/${pattern}/`.split("*");
  return (principal) => {
    let from = 0;
    for (const part of parts) {
      const at = principal.indexOf(part, from);
      if (at < 0) return false;
      from = at + part.length;
    }
    return true;
  };
}

/** `name` or `namespace/name`, in any trust domain. */
export function accountMatcher(pattern: string, policyNamespace: string): Matcher {
  const [namespace, name] = pattern.includes("/") ? pattern.split("/") : [policyNamespace, pattern];
  return (principal) => principal.endsWith(`/ns/${namespace}/sa/${name}`);
}

export function trustDomainMatcher(pattern: string, mesh: Mesh): Matcher {
  const own = [mesh.trustDomain, ...mesh.trustDomainAliases];
  const matches = own.includes(pattern) ? (domain: string) => own.includes(domain) : textMatcher(pattern);
  return (principal) => matches(principal.split("/", 1)[0] ?? "");
}

/** `issuer/subject`. The two are matched apart, split at the pattern's last slash, since an issuer may be a URL. */
export function tokenMatcher(pattern: string): (issuer: string, subject: string) => boolean {
  const slash = pattern.lastIndexOf("/");
  const [first, second] = slash < 0 ? [pattern, ""] : [pattern.slice(0, slash), pattern.slice(slash + 1)];
  if (pattern.startsWith("*")) {
    return (issuer, subject) =>
      slash < 0 ? textMatcher(pattern)(subject) : textMatcher(first)(issuer) && subject === second;
  }
  if (pattern.endsWith("*")) {
    return (issuer, subject) =>
      slash < 0 ? textMatcher(pattern)(issuer) : issuer === first && subject.startsWith(second.slice(0, -1));
  }
  return (issuer, subject) => issuer === first && subject === second;
}

const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");

export function isAddressBlock(pattern: string): boolean {
  const [, address = "", bits = "0"] = /^([^/]+)(?:\/(\d+))?$/.exec(pattern) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 6 ? 128 : 32);
}

export function addressMatcher(pattern: string): Matcher {
  const [address = "", bits] = pattern.split("/");
  const family = familyOf(address);
  const block = new BlockList();
  if (bits === undefined) block.addAddress(address, family);
  else block.addSubnet(address, Number(bits), family);
  return (actual) => familyOf(actual) === family && block.check(actual, family);
}
