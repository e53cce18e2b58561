/** Gateway API's hostnames: an exact name, a wildcard such as `*.a.com`, or `*` where none is given. */

export const ANY_HOST = "*";

export function isWildcard(host: string): boolean {
  return host.startsWith("*");
}

/** Whether `outer` covers every name that `host` does. A wildcard spans any number of labels, but at least one. */
export function isUnder(host: string, outer: string): boolean {
  return host === outer || (isWildcard(outer) && host.endsWith(outer.slice(1)));
}

export function overlaps(a: string, b: string): boolean {
  return isUnder(a, b) || isUnder(b, a);
}

/** What two lists have in common: the narrower of each overlapping pair, in the order of the first list. */
export function intersectHosts(hosts: readonly string[], limits: readonly string[]): string[] {
  const narrower = (a: string, b: string) => (isUnder(a, b) ? a : isUnder(b, a) ? b : []);
  return [...new Set(hosts.flatMap((host) => limits.flatMap((limit) => narrower(host, limit))))];
}

/** The wildcards that are wider than the host, nearest first: `*.b.com`, `*.com` and `*` for `a.b.com`. */
export function wildcardsOver(host: string): string[] {
  const labels = host.split(".");
  return labels.map((_, index) => ["*", ...labels.slice(index + 1)].join(".")).filter((wider) => wider !== host);
}
