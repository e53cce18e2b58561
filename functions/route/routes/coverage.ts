/** The requests that a generated object protects, read back from its spec: enough to tell who takes over from whom. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { labelSelector } from "../../../shared/cluster/selector.ts";

/** In each list, empty means any. Values are compared only with those of the same kind of object. */
export interface Coverage {
  labels: Map<string, string>;
  hosts: readonly string[];
  ports: readonly string[];
  /** The prefix of the paths. */
  path: string;
  /** This narrows the hosts further, in a way that can only be compared with itself. */
  hostPattern?: string;
}

/** What an object counts as once someone has edited it out of recognition. */
const EVERYTHING: Coverage = { labels: new Map(), hosts: [], ports: [], path: "" };

const labels = labelSelector.shape.matchLabels.transform((map = {}) => new Map(Object.entries(map)));
const texts = z.array(z.string()).default([]);

const operation = z.object({ hosts: texts, ports: texts, paths: texts });
const policySpec = z.object({
  selector: z.object({ matchLabels: labels }),
  rules: z.tuple([z.object({ to: z.tuple([z.object({ operation })]).optional() })]),
});

export function policyCoverage({ spec }: KubeObject): Coverage {
  const policy = policySpec.safeParse(spec).data;
  if (!policy) return EVERYTHING;
  const { hosts = [], ports = [], paths = [] } = policy.rules[0].to?.[0].operation ?? {};
  return { labels: policy.selector.matchLabels, hosts, ports, path: paths[0]?.replace(/\*$/, "") ?? "" };
}

const header = z.object({ string_match: z.object({ safe_regex: z.object({ regex: z.string() }) }) });
const gateAction = z.object({ descriptor_value: z.string().optional(), headers: z.array(header) });
const action = z.object({ header_value_match: gateAction.optional() });
const virtualHost = z.object({ rate_limits: z.array(z.object({ actions: z.array(action) })) });
const filterSpec = z.object({
  workloadSelector: z.object({ labels }),
  configPatches: z.tuple([z.object({ patch: z.object({ value: virtualHost }) })]),
});

/** The last action of a descriptor names the policy, and says which requests are the Route's. */
function findGate(filter: z.output<typeof filterSpec>) {
  return filter.configPatches[0].patch.value.rate_limits[0]?.actions.at(-1)?.header_value_match;
}

/** The `namespace/name` of the RateLimitPolicy that a Route's filter names in its descriptors. */
export function readDescribedPolicy({ spec }: KubeObject): string | undefined {
  const filter = filterSpec.safeParse(spec).data;
  return filter && findGate(filter)?.descriptor_value;
}

export function filterCoverage({ spec }: KubeObject): Coverage {
  const filter = filterSpec.safeParse(spec).data;
  if (!filter) return EVERYTHING;
  const gate = findGate(filter);
  const [authority = "", path = ""] = gate?.headers.map(({ string_match }) => string_match.safe_regex.regex) ?? [];
  // Only a list of literal hosts is taken apart. A domain's `[^.]*` could overlap any host.
  const literals = /^\(\?i\)\(\?:((?:\\.|[^\\[)])*)\)/.exec(authority)?.[1];
  return {
    labels: filter.workloadSelector.labels,
    hosts: literals?.split("|") ?? [],
    ports: [],
    path: path.replace(/\.\*$|\(\?:\[\/\?\]\.\*\)\?$/, ""),
    hostPattern: literals === undefined && authority !== ".*" ? authority : undefined,
  };
}

/** Whether some request may be in both. Two selectors can share a pod unless they disagree on a label. */
export function overlap(a: Coverage, b: Coverage): boolean {
  const meet = (x: readonly string[], y: readonly string[]) =>
    x.length === 0 || y.length === 0 || x.some((value) => y.includes(value));
  return (
    (a.path.startsWith(b.path) || b.path.startsWith(a.path)) &&
    [...a.labels].every(([key, value]) => (b.labels.get(key) ?? value) === value) &&
    meet(a.ports, b.ports) &&
    meet(a.hosts, b.hosts)
  );
}

/** Whether every request in `part` is certainly in `whole`. */
export function includes(whole: Coverage, part: Coverage): boolean {
  const holds = (x: readonly string[], y: readonly string[]) =>
    x.length === 0 || (y.length > 0 && y.every((value) => x.includes(value)));
  return (
    (whole.hostPattern === undefined || whole.hostPattern === part.hostPattern) &&
    (whole.path === "" || whole.path === part.path) &&
    [...whole.labels].every(([key, value]) => part.labels.get(key) === value) &&
    holds(whole.ports, part.ports) &&
    holds(whole.hosts, part.hosts)
  );
}
