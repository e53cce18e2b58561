/** Just enough of Authorino: which AuthConfig a host leads to, and whose keys that one then accepts. */

import { objectKey } from "../../../shared/cluster/object.ts";
import type { KubeObject } from "../../../shared/index.ts";

export const ANYONE = "anyone";

export interface Attributes {
  "request.host": string;
  "request.method": string;
  "request.url_path": string;
  /** Empty, unless the route names what to look up in place of the `Host`. */
  "context.context_extensions.host": string;
}

/** The first AuthConfig to claim a host keeps it. A later one is tried again only when it changes. */
export class Authorino {
  readonly #holders = new Map<string, KubeObject>();
  #seen = new Map<string, KubeObject>();

  observe(configs: readonly KubeObject[]): void {
    const current = new Map(configs.map((config) => [objectKey(config), config]));
    for (const [host, holder] of this.#holders) {
      const now = current.get(objectKey(holder));
      if (now?.spec.hosts.includes(host)) this.#holders.set(host, now);
      else this.#holders.delete(host);
    }
    for (const [key, config] of current) {
      if (this.#seen.get(key) === config) continue;
      for (const host of config.spec.hosts) if (!this.#holders.has(host)) this.#holders.set(host, config);
    }
    this.#seen = current;
  }

  /** The keys that get through, or `ANYONE`. */
  admits(request: Attributes): string[] {
    const spec = lookUpHost(this.#holders, request["context.context_extensions.host"] || request["request.host"])?.spec;
    if (!spec) return [];
    const holds = (conditions = []) => conditions.every((condition) => isMet(condition, request));
    if (!holds(spec.when)) return [ANYONE];

    const applying = (rules) => Object.values(rules ?? {}).filter(({ when }) => holds(when));
    if (!applying(spec.authorization).every(({ patternMatching }) => holds(patternMatching.patterns))) return [];
    if (!spec.authentication) return [ANYONE];
    return applying(spec.authentication).map(({ apiKey }) => apiKey?.selector.matchLabels.key ?? ANYONE);
  }
}

function isMet({ any, all, selector, operator, value }, request: Attributes): boolean {
  if (any) return any.some((condition) => isMet(condition, request));
  if (all) return all.every((condition) => isMet(condition, request));
  const actual = request[selector];
  if (actual === undefined) throw new Error(`${selector} is not modelled`);
  if (operator !== "matches") return (actual === value) === (operator === "eq");
  return new RegExp(value.replace("(?i)", ""), value.startsWith("(?i)") ? "i" : "").test(actual);
}

/** The entry for the exact name, else for the nearest wildcard, else the same again without the port. */
function lookUpHost<Entry>(index: ReadonlyMap<string, Entry>, host: string): Entry | undefined {
  const labels = host.split(".");
  const wildcards = [...labels, ""].map((_, at) => ["*", ...labels.slice(at)].join("."));
  const key = [host, ...wildcards].find((candidate) => index.has(candidate));
  if (key !== undefined) return index.get(key);
  return host.includes(":") ? lookUpHost(index, host.replace(/:.*/, "")) : undefined;
}
