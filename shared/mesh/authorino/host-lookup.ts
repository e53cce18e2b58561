/** How Authorino picks one AuthConfig for a request's `Host`. Case counts, and a port is part of the last label. */
import { wildcardsOver } from "../routing/hostnames.ts";

/** The entry for the exact name, else for the nearest wildcard, else the same again without the port. */
export function lookUpHost<Entry>(index: ReadonlyMap<string, Entry>, host: string): Entry | undefined {
  // Unlike Gateway API's, Authorino's `*.a.com` also answers for `a.com`.
  const key = [host, `*.${host}`, ...wildcardsOver(host)].find((candidate) => index.has(candidate));
  if (key !== undefined) return index.get(key);
  return host.includes(":") ? lookUpHost(index, withoutPort(host)) : undefined;
}

export function withoutPort(host: string): string {
  return host.replace(/:.*/, "");
}
