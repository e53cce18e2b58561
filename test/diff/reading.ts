/** Reads the names in a finding as a reviewer would, apart from the search's own patterns. */

import { parseUrl } from "../../shared/analysis/query.ts";
import { isPlainHost } from "../../shared/analysis/solver/domains.ts";
import { templateRegex } from "../../shared/mesh/istio/path.ts";

/** Ordered, so that `Math.min` is "and" and `Math.max` is "or". */
export const [NO, PERHAPS, YES] = [0, 1, 2];
const surely = (holds) => (holds ? YES : NO);

const textMatcher = (name) => (text) =>
  name[0] === "*"
    ? text.endsWith(name.slice(1))
    : name.at(-1) === "*"
      ? text.startsWith(name.slice(0, -1))
      : text === name;
const namespaceMatcher = (name) => (principal) => new RegExp(`/ns/${name.replaceAll("*", ".*")}/`).test(principal);

const READERS = {
  source(name, principal) {
    const [, namespace] = /^any account in (.*)/.exec(name) ?? [];
    if (namespace) return surely(namespaceMatcher(namespace)(principal));
    const [, trustDomain] = /^any account of (.*)/.exec(name) ?? [];
    if (trustDomain) return surely(textMatcher(trustDomain)(principal.replace(/\/.*/, "")));
    const [, domain, account] = /^(.*)\/ns\/(.*\/sa\/.*)$/.exec(principal) ?? [];
    if (textMatcher(name)(principal)) return YES;
    if (!account || name[0] === "*" || !textMatcher(name)(account.replace("/sa/", "/"))) return NO;
    // `serviceAccounts` names an account in any trust domain.
    return domain === "cluster.local" ? YES : PERHAPS;
  },
  host(name, host) {
    const matches = textMatcher(name.toLowerCase());
    // A Route's wildcard spans one label, and an HTTPRoute's any number.
    const isDeep = name[0] === "*" && host.split(".").length > name.split(".").length;
    if (matches(host)) return isPlainHost(host) && !isDeep ? YES : PERHAPS;
    // To Authorino, `*.a.test` is also `a.test`.
    const spellings = [host, host.replace(/:.*/, ""), host.replace(/\.?(:.*)?$/, ""), `.${host}`];
    return spellings.some((each) => matches(each.toLowerCase())) ? PERHAPS : NO;
  },
  path(name, path, isUrl) {
    if (name.startsWith("~")) return surely(new RegExp(`^(?:${name.slice(1)})$`).test(path));
    if (name.endsWith(" (exactly)")) return surely(name === `${path} (exactly)`);
    if (name.includes("{")) return surely(new RegExp(templateRegex(name)).test(path));
    return surely(textMatcher(name)(path) || (isUrl && path.startsWith(name.replace(/\/?$/, "/"))));
  },
};

function valuesOf({ url, from, port, method, path, headers = {} }) {
  const [bare, query] = (url ? parseUrl(url).path : path)?.split("?") ?? [];
  const source = from?.replace(/^([^/:]+)\/(.*)/, "cluster.local/ns/$1/sa/$2").replace("spiffe://", "");
  return {
    source: from === "outside" ? undefined : source,
    port: port?.toString(),
    host: headers.host,
    method,
    path: bare,
    ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [`header ${name}`, value])),
    "query v": query?.slice("v=".length),
  };
}

/** Whether the finding's words take in the request. */
export function speaksOf({ valueSets }, question) {
  const values = valuesOf(question);
  let truth = YES;
  for (const [field, { only, except, absent }] of valueSets) {
    const value = values[field];
    const read = (name, text = value) => {
      const [, whole] = /^some (?:like|of) (.*)/.exec(name) ?? [];
      if (!whole && name.includes(" within "))
        return Math.min(...name.split(" within ").map((part) => read(part, text)));
      if (whole) return name.startsWith("some like") ? PERHAPS : Math.min(PERHAPS, read(whole, text));
      return READERS[field]?.(name, text, "url" in question) ?? surely(textMatcher(name)(text));
    };
    if (value === undefined) {
      truth = Math.min(truth, absent === undefined ? PERHAPS : surely(absent));
      continue;
    }
    const excepted = Math.max(NO, ...except.map((name) => read(name)));
    // A name within an exception, or across one, may be an exception to it.
    const left = (name) => {
      const isInner = (outer) => read(outer) === NO || name.length > outer.length;
      return excepted === YES && except.every(isInner) ? PERHAPS : YES - excepted;
    };
    truth = Math.min(
      truth,
      only ? Math.max(NO, ...only.map((name) => Math.min(read(name), left(name)))) : YES - excepted,
    );
  }
  return truth;
}
