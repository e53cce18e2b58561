/** The descriptors that a sidecar sends for a request, and the limits that count it, read from the generated objects. */

import * as z from "zod";
import { byAge } from "../../cluster/object.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { hasLabels } from "../../mesh/istio/workload.ts";
import { type Entry, ourEntries, policyOf } from "../../mesh/limitador/entries.ts";
import { Limitador, RateLimitPolicy } from "../../mesh/limitador/kinds.ts";
import { STAGES, type Stage } from "../../mesh/limitador/stages.ts";
import { type Facts, headerField } from "../../mesh/predicate/fields.ts";
import { every, isUnknown, type Truth, type Unknown, unknown } from "../../mesh/predicate/truth.ts";
import { compileRe2 } from "../../mesh/re2.ts";
import { groupBy } from "../../runtime/collections.ts";
import { type Layer, type Model, perModel } from "../model.ts";
import type { Workload } from "../workloads.ts";
import { always, type TraceStep } from "./hop.ts";

type Descriptor = Map<string, string | Unknown>;

const key = z.object({ key: z.string() });
const matcher = z.object({ name: z.string(), string_match: z.object({ safe_regex: z.object({ regex: z.string() }) }) });
const action = z.object({
  generic_key: z.object({ descriptor_key: z.string().optional(), descriptor_value: z.string() }).optional(),
  request_headers: z.object({ descriptor_key: z.string(), header_name: z.string() }).optional(),
  remote_address: z.object({}).optional(),
  metadata: z.object({ descriptor_key: z.string(), metadata_key: z.object({ path: z.array(key) }) }).optional(),
  header_value_match: z
    .object({ descriptor_key: z.string(), descriptor_value: z.string(), headers: z.array(matcher) })
    .optional(),
});
const rateLimitList = z.array(z.object({ stage: z.int(), actions: z.array(action) }));
export const filterSpec = z.object({
  priority: z.int().default(0),
  workloadSelector: z.object({ labels: z.record(z.string(), z.string()) }),
  configPatches: z.tuple([z.object({ patch: z.object({ value: z.object({ rate_limits: rateLimitList }) }) })]),
});
const limitadorSpec = z.object({ limits: z.array(z.unknown()) });

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const EXPRESSION = new RegExp(String.raw`^descriptors\[0\]\[(${QUOTED})\](?: ([=!]=) (${QUOTED}))?$`);

/** A request is counted before authorization, and again after it. Limits never change a verdict. */
export function rateLimitLayer(domain: Stage["domain"]): Layer {
  return {
    hopsAt(model, { workload, gateway }) {
      const steps = (facts: Facts) => (facts("method") === null ? [] : traceLimits(model, workload, domain, facts));
      return gateway || workload.mesh.mode !== "sidecar" ? [] : [{ ...always({ steps }), onlyReports: true }];
    },
  };
}

/** The filters that send descriptors, by namespace, in the order in which Istio applies them. */
const indexFilters = perModel((model) => {
  const filters = [...model.ofKind(EnvoyFilter)].sort(byAge).flatMap(({ metadata, spec }) => {
    const { data } = filterSpec.safeParse(spec);
    return data ? { ...data, namespace: metadata.namespace } : [];
  });
  filters.sort((a, b) => a.priority - b.priority);
  return groupBy(filters, ({ namespace }) => namespace);
});

export const listLimitEntries = perModel((model) =>
  model.ofKind(Limitador).flatMap(({ spec }) => ourEntries(limitadorSpec.safeParse(spec).data?.limits ?? [])),
);

function traceLimits(model: Model, workload: Workload, domain: Stage["domain"], facts: Facts): TraceStep[] {
  const stageNumber = STAGES.find((stage) => stage.domain === domain)?.number;
  const rateLimits = (indexFilters(model).get(workload.namespace) ?? [])
    .filter(({ workloadSelector }) => hasLabels(workload, workloadSelector.labels))
    .flatMap(({ configPatches: [{ patch }] }) => patch.value.rate_limits)
    .filter(({ stage }) => stage === stageNumber);
  // The limits read only the first descriptor.
  const [descriptor] = rateLimits.flatMap(({ actions }) => buildDescriptor(actions, facts) ?? []);
  if (!descriptor) return [];

  const details = [...descriptor].map(
    ([name, value]) => `${name} = ${isUnknown(value) ? `<${value.unknown}>` : value}`,
  );
  const limits = listLimitEntries(model).flatMap((entry) =>
    entry.namespace === domain ? traceLimit(model, entry, descriptor) : [],
  );
  return [
    { stage: "descriptors", text: domain, details },
    ...(limits.length > 0 ? limits : [{ stage: "limit", text: "none counts it" }]),
  ];
}

/** Returns `undefined` for a request that the actions are not meant for. */
function buildDescriptor(actions: readonly z.output<typeof action>[], facts: Facts): Descriptor | undefined {
  const header = (name: string) => facts(headerField(name)) ?? undefined;
  const descriptor: Descriptor = new Map();
  for (const { generic_key, request_headers, remote_address, metadata, header_value_match: gate } of actions) {
    const value = request_headers && header(request_headers.header_name);
    if (request_headers && value !== undefined) descriptor.set(request_headers.descriptor_key, value);
    if (generic_key) descriptor.set(generic_key.descriptor_key || "generic_key", generic_key.descriptor_value);
    if (remote_address) descriptor.set("remote_address", unknown("the client's address"));
    const path = metadata?.metadata_key.path.map((step) => step.key).join(".");
    if (metadata) descriptor.set(metadata.descriptor_key, unknown(`${path} of the request's metadata`));
    if (!gate) continue;
    const passes = gate.headers.every(({ name, string_match }) => {
      const actual = header(name);
      return typeof actual === "string" && compileRe2(string_match.safe_regex.regex)?.matches(actual);
    });
    if (!passes) return undefined;
    descriptor.set(gate.descriptor_key, gate.descriptor_value);
  }
  return descriptor;
}

export function readExpression(cel: string): { name: string; operator?: string; value?: string } {
  const [, name, operator, value] = EXPRESSION.exec(cel) ?? [];
  return name ? { name: JSON.parse(name), operator, value: value && JSON.parse(value) } : { name: cel };
}

function traceLimit(model: Model, entry: Entry, descriptor: Descriptor): TraceStep[] {
  const variables = entry.variables.map((cel) => readExpression(cel).name);
  const counts = every(entry.conditions.map(readExpression), ({ name, operator, value }): Truth => {
    const actual = descriptor.get(name);
    if (isUnknown(actual)) return unknown(`${name} ${operator} ${value}`);
    return actual !== undefined && (actual === value) === (operator === "==");
  });
  if (counts === false || !variables.every((name) => descriptor.has(name))) return [];

  const [namespace, name = ""] = policyOf(entry).split("/");
  const index = Number(entry.name.replace(/.*\//, "")) - 1;
  const per = variables.length > 0 ? ` for each ${variables.join(" and ")}` : "";
  const condition = isUnknown(counts) ? `, if ${counts.unknown}` : "";
  const details = [`${entry.max_value} requests in ${entry.seconds} s${per}${condition}`];
  return [{ stage: "limit", object: model.find(RateLimitPolicy, namespace, name), text: `limits[${index}]`, details }];
}
