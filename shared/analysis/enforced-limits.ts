/**
 * The rate limits that are in force, read from the Limitador's entries and the generated filters. A limit counts only
 * if both are there, so a policy that is misnamed, or that the Limitador has no room for, is rightly missing.
 *
 * To teach `diff` another kind of policy, add a reader to `LIMIT_READERS`.
 */
import type { KubeObject } from "../cluster/object.ts";
import { EnvoyFilter } from "../desired/envoy-filter.ts";
import { RateLimitPolicy as GatewayRateLimitPolicy } from "../mesh/kuadrant/kinds.ts";
import { policyOf } from "../mesh/limitador/entries.ts";
import { RateLimitPolicy } from "../mesh/limitador/kinds.ts";
import { GATE_KEY, STAGES } from "../mesh/limitador/stages.ts";
import { all, any, not, type Predicate } from "../mesh/predicate/predicate.ts";
import { buildRouteTables } from "../mesh/routing/route-table.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { groupBy } from "../runtime/collections.ts";
import { findRouteLimits, hasLimitsThatFailOpen } from "./gateway-limits.ts";
import { listProxies } from "./gateway-proxies.ts";
import { isOnHost } from "./hops/gateway.ts";
import { filterSpec, listLimitEntries, readExpression } from "./hops/rate-limits.ts";
import type { Model } from "./model.ts";

export interface EnforcedLimit {
  /** It counts the requests that this Route, HTTPRoute or GRPCRoute takes. */
  route: KubeObject;
  /** It counts only these of the route's requests. */
  when?: Predicate;
  /** What else a request must meet to be counted. Equal texts mean the same, and name no policy. */
  conditions: readonly string[];
  /** Each combination of these values has a counter of its own. An `id` says where the value comes from. */
  counters: readonly { name: string; id: string }[];
  requests: number;
  seconds: number;
  policy?: KubeObject;
}

/** The condition of a limit that lets requests through while Limitador is down. */
export const WHILE_LIMITADOR_ANSWERS = "Limitador answers";

const LIMIT_READERS: readonly ((model: Model) => EnforcedLimit[])[] = [readRouteLimits, readGatewayLimits];

export function listEnforcedLimits(model: Model): EnforcedLimit[] {
  return LIMIT_READERS.flatMap((read) => read(model));
}

/** The limits of OpenShift's Routes. Each filter sends descriptors with a policy's name, which its entries ask for. */
function readRouteLimits(model: Model): EnforcedLimit[] {
  const entries = listLimitEntries(model);
  if (entries.length === 0) return [];
  const entriesByGate = groupBy(entries, (entry) => `${entry.namespace} ${policyOf(entry)}`);

  return model.ofKind(EnvoyFilter).flatMap((filter) => {
    const route = model.findSource(filter);
    const rateLimits = filterSpec.safeParse(filter.spec).data?.configPatches[0].patch.value.rate_limits;
    if (!route || !rateLimits) return [];

    return rateLimits.flatMap(({ stage, actions }) => {
      const domain = STAGES.find(({ number }) => number === stage)?.domain;
      const valueSources = new Map(actions.flatMap(listValueSources));
      const gate =
        actions.find(({ generic_key }) => generic_key?.descriptor_key === GATE_KEY)?.generic_key ??
        actions.find(({ header_value_match }) => header_value_match?.descriptor_key === GATE_KEY)?.header_value_match;

      return (entriesByGate.get(`${domain} ${gate?.descriptor_value}`) ?? []).flatMap((entry): EnforcedLimit[] => {
        const tests = entry.conditions.map(readExpression).filter(({ name }) => name !== GATE_KEY);
        const names = entry.variables.map((variable) => readExpression(variable).name);
        if (![...tests.map(({ name }) => name), ...names].every((name) => valueSources.has(name))) return [];
        const [namespace, name = ""] = policyOf(entry).split("/");
        const conditions = tests.map(({ name, operator, value }) => `${valueSources.get(name)} ${operator} ${value}`);
        return [
          {
            route,
            // A limit after authorization does not count the requests that are refused.
            conditions: domain === "preauth" ? conditions : [...conditions, "authorized"],
            counters: names.map((each) => ({ name: each, id: valueSources.get(each) ?? "" })),
            requests: entry.max_value,
            seconds: entry.seconds,
            policy: model.find(RateLimitPolicy, namespace, name),
          },
        ];
      });
    });
  });
}

/** The limits of HTTPRoutes and GRPCRoutes, each for the requests of the rule and the hostname that it is on. */
function readGatewayLimits(model: Model): EnforcedLimit[] {
  if (model.ofKind(GatewayRateLimitPolicy).length === 0) return [];
  return [...model.topology.gateways.values()].flatMap((gateway) => {
    const pods = listProxies(model, gateway)[0]?.workload;
    const common = pods && hasLimitsThatFailOpen(model, pods) ? [WHILE_LIMITADOR_ANSWERS] : [];
    const virtualHosts = buildRouteTables(gateway).flatMap((table) => table.virtualHosts);
    return virtualHosts.flatMap(({ hostname, envoyName, entries }) =>
      entries.flatMap((entry, position) => {
        if (!pods || entry.gateway !== gateway) return [];
        const earlier = entries.slice(0, position).filter(({ route }) => route === entry.route);
        const requests = all([isOnHost(hostname), entry.when, not(any(earlier.map(({ when }) => when)))]);
        return findRouteLimits(model, pods, envoyName, entry.envoyName).map(({ patch, when, counters, ...limit }) => ({
          route: entry.route.object,
          when: all([requests, when]),
          conditions: patch.isAfterAuth ? [...common, "authorized"] : common,
          counters: counters.map((key) => ({ name: key, id: patch.keys.get(key) ?? "" })),
          requests: limit.requests,
          seconds: limit.seconds,
          policy: limit.policy,
        }));
      }),
    );
  });
}

/** Gives the key that an action adds to a descriptor, and where its value comes from, whatever the key is called. */
function listValueSources(action: object): [key: string, source: string][] {
  return Object.entries(action).map(([type, { descriptor_key: key, ...settings }]) => [
    key || type,
    canonicalJson([type, settings]),
  ]);
}
