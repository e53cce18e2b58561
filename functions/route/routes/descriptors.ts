/** The EnvoyFilter that describes a Route's requests to Limitador, on one backend. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { envoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { authorityRegex, pathAndBelowRegex } from "../../../shared/desired/request-forms.ts";
import { GATE_KEY, STAGES } from "../../../shared/mesh/limitador/stages.ts";
import type { JsonObject } from "../../../shared/patch/json.ts";
import { outputMetadata } from "../labels.ts";
import { usableActions } from "../policy/actions.ts";
import { type Action, action } from "../policy/schema.ts";
import type { Descriptors } from "../policy/usable.ts";
import { readDescribedPolicy } from "./coverage.ts";
import type { RequestMatch } from "./request-match.ts";

export const DESCRIPTORS_PREFIX = "route-";

const WILDCARD_PRIORITY = 10_000;
const ANY_HOST_PRIORITY = 20_000;

export function descriptorsFilter(
  route: KubeObject,
  name: string,
  match: RequestMatch,
  descriptors: Descriptors,
): KubeObject {
  // Limitador keeps the last value of a key, so with the gate last no action can pose as another policy.
  const rateLimits = descriptors.stages.map(({ stage, actions }) => ({
    stage: stage.number,
    actions: [...actions.map(skipIfAbsent), gate(descriptors.policy, match)],
  }));
  return envoyFilter(outputMetadata(route, DESCRIPTORS_PREFIX + name), {
    workloadSelector: { labels: match.selector },
    priority: choosePriority(match),
    configPatches: [
      {
        applyTo: "VIRTUAL_HOST",
        // Istio names an inbound virtual host after a Service port, so all are patched and the gate does the scoping.
        match: { context: "SIDECAR_INBOUND" },
        patch: { operation: "MERGE", value: { rate_limits: rateLimits } },
      },
    ],
  });
}

const storedLimits = z.array(z.object({ stage: z.number(), actions: z.array(action) }));
const storedSpec = z.object({
  configPatches: z.tuple([z.object({ patch: z.object({ value: z.object({ rate_limits: storedLimits }) }) })]),
});

/** Reads back what a filter was built from. Returns `undefined` if someone has edited it out of recognition. */
export function readDescriptors(filter: KubeObject): Descriptors | undefined {
  const policy = readDescribedPolicy(filter);
  const stored = storedSpec.safeParse(filter.spec).data?.configPatches[0].patch.value.rate_limits ?? [];
  const rateLimits = STAGES.flatMap(({ name, number }) =>
    stored
      .filter(({ stage }) => stage === number)
      .map(({ actions }) => ({ stage: name, actions: actions.slice(0, -1) })),
  );
  // Each stage is checked alone, because an action of both stages is stored twice and counts once.
  const checked = rateLimits.map((item) => usableActions({ rateLimits: [item] }));
  const stages = checked.flatMap((item) => item.stages);
  const isIntact = stages.length > 0 && checked.every(({ problems }) => problems.length === 0);
  return policy && isIntact ? { policy, stages } : undefined;
}

/**
 * Envoy drops the whole descriptor when one value is missing, so a client could shed its limits by omitting a header:
 * https://www.envoyproxy.io/docs/envoy/latest/configuration/http/http_filters/rate_limit_filter#composing-actions
 */
function skipIfAbsent(action: Action): JsonObject {
  if (action.request_headers) return { request_headers: { ...action.request_headers, skip_if_absent: true } };
  if (action.metadata) return { metadata: { ...action.metadata, skip_if_absent: true } };
  return action;
}

/** Names the policy in the descriptor of the Route's own requests, and drops the descriptor of all others. */
function gate(policy: string, match: RequestMatch): JsonObject {
  const matcher = (name: string, regex: string) => ({ name, string_match: { safe_regex: { regex } } });
  const headers = [matcher(":authority", isAnyHost(match) ? ".*" : authorityRegex(match.hosts, match.domains))];
  if (match.path) headers.push(matcher(":path", pathAndBelowRegex(match.path)));
  return { header_value_match: { descriptor_key: GATE_KEY, descriptor_value: policy, headers } };
}

/** Limits read only a request's first descriptor, so the most specific Route's patch must be applied first. */
function choosePriority(match: RequestMatch): number {
  const pathLength = match.path?.length ?? 0;
  if (isAnyHost(match)) return ANY_HOST_PRIORITY - pathLength;
  return (match.domains.length > 0 ? WILDCARD_PRIORITY : 0) - pathLength;
}

function isAnyHost({ hosts, domains }: RequestMatch): boolean {
  return hosts.length === 0 && domains.length === 0;
}
