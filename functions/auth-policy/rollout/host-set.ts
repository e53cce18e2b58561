import { isWildcard, wildcardsOver } from "../../../shared/mesh/routing/hostnames.ts";
import { cached } from "../../../shared/runtime/collections.ts";

/** Hostnames, each added for some policy. A question costs as much as its hostname has labels, whatever the size. */
export class HostSet {
  readonly #at = new Map<string, Set<string>>();
  readonly #under = new Map<string, Set<string>>();

  add(hosts: readonly string[], source: string): void {
    for (const host of hosts) {
      cached(this.#at, host, () => new Set<string>()).add(source);
      // To Authorino, a domain's wildcard spans the domain too.
      for (const wider of [`*.${host}`, ...wildcardsOver(host)]) {
        cached(this.#under, wider, () => new Set<string>()).add(source);
      }
    }
  }

  /** Whether one of the hosts overlaps any that was added, leaving aside those of the policy `except`. */
  overlaps(hosts: readonly string[], except?: string): boolean {
    const hasOther = (sources?: ReadonlySet<string>) =>
      sources !== undefined && (sources.size > 1 || except === undefined || !sources.has(except));
    return hosts.some(
      (host) =>
        [host, `*.${host}`, ...wildcardsOver(host)].some((name) => hasOther(this.#at.get(name))) ||
        (isWildcard(host) && hasOther(this.#under.get(host))),
    );
  }
}
