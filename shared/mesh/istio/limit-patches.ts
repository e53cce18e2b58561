/**
 * Rate limits on a gateway, through Envoy's own filter. Envoy evaluates all CEL, and sends Limitador one descriptor for
 * each request. For a limit on POSTs, with a counter for each `x-account`, a route's actions are:
 *
 *     meshwright.any                  fails, so that no call is made, unless the method is POST
 *     limit.writes__5d41402a          1
 *     limit.writes__5d41402a          request.method == "POST" ? "1" : "0"
 *     request.headers['x-account']    ?
 *     request.headers['x-account']    the header's value
 *
 * Of two entries with one key, Limitador keeps the last. An expression that fails adds none, so the constant before it
 * stands: the limit applies, and callers with no value share one counter.
 */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import type { ConfigPatch } from "../../desired/envoy-filter.ts";
import type { JsonObject } from "../../patch/json.ts";
import {
  call,
  disjunction,
  type Expression,
  fitsWithin,
  isCall,
  isLiteral,
  list,
  listOperands,
  literal,
} from "../cel/expression.ts";
import { parseCel, printCel } from "../cel/text.ts";
import { type Address, emitLimitadorCluster } from "../limitador/instance.ts";
import { mergeIntoRoute, ROUTER_FILTER, replaceHttpFilter } from "./gateway-filter.ts";

const BEFORE_AUTH_FILTER = "meshwright.limit.before";
const AFTER_AUTH_FILTER = "meshwright.limit.after";
const CLUSTER = "meshwright-limitador";
const GATE_KEY = "meshwright.any";
const TYPES = "type.googleapis.com/envoy.extensions";

/** The filters send the actions that a route or a virtual host has for their stage too, so they take one that few use. */
const STAGE = 9;

export interface CountedLimit {
  id: string;
  when: Expression;
  /** By descriptor key. */
  counters: ReadonlyMap<string, Expression>;
}

export interface LimitPatch {
  virtualHost: string;
  routeName: string;
  /** Limitador's namespace for the counts. */
  domain: string;
  /** Only requests that Authorino has admitted are counted. */
  isAfterAuth: boolean;
  limits: readonly CountedLimit[];
}

export function emitLimitFilters(limitador: Address, { failsClosed }: { failsClosed: boolean }): ConfigPatch[] {
  const config = {
    "@type": `${TYPES}.filters.http.ratelimit.v3.RateLimit`,
    domain: "meshwright",
    stage: STAGE,
    failure_mode_deny: failsClosed,
    timeout: "3s",
    rate_limit_service: { transport_api_version: "V3", grpc_service: { envoy_grpc: { cluster_name: CLUSTER } } },
  };
  const cluster = emitLimitadorCluster(CLUSTER, limitador);
  return [
    { applyTo: "CLUSTER", match: { context: "GATEWAY" }, patch: { operation: "ADD", value: cluster } },
    ...replaceHttpFilter(BEFORE_AUTH_FILTER, config),
    ...replaceHttpFilter(AFTER_AUTH_FILTER, config, ROUTER_FILTER),
  ];
}

export function emitLimitPatch({ virtualHost, routeName, domain, isAfterAuth, limits }: LimitPatch): ConfigPatch {
  const config = {
    "@type": `${TYPES}.filters.http.ratelimit.v3.RateLimitPerRoute`,
    domain,
    rate_limits: [{ actions: emitActions(limits) }],
  };
  return mergeIntoRoute(virtualHost, routeName, { [isAfterAuth ? AFTER_AUTH_FILTER : BEFORE_AUTH_FILTER]: config });
}

export function emitActions(limits: readonly CountedLimit[]): JsonObject[] {
  const counters = new Map(limits.flatMap((limit) => [...limit.counters]));
  return [
    ...emitGate(limits),
    ...limits.flatMap(({ id, when }) => [
      emitConstant(id, "1"),
      ...(isLiteral(when, true) ? [] : [emitComputed(id, call("_?_:_", when, literal("1"), literal("0")))]),
    ]),
    ...[...counters].flatMap(([key, value]) => [emitConstant(key, "?"), emitComputed(key, value)]),
  ];
}

function emitConstant(descriptor_key: string, descriptor_value: string): JsonObject {
  return { generic_key: { descriptor_key, descriptor_value } };
}

function emitComputed(descriptor_key: string, expression: Expression, skip_if_error = true): JsonObject {
  const type = `${TYPES}.rate_limit_descriptors.expr.v3.Descriptor`;
  const typed_config = { "@type": type, descriptor_key, skip_if_error, text: printCel(expression) };
  return { extension: { name: "envoy.rate_limit_descriptors.expr", typed_config } };
}

/** It only saves calls. A request whose gate fails is not counted, so there is none if a condition could fail. */
function emitGate(limits: readonly CountedLimit[]): JsonObject[] {
  const anyApplies = disjunction(limits.map(({ when }) => when));
  const isSmall = fitsWithin(anyApplies, { depth: 20, nodes: 500 }) && printCel(anyApplies).length < 4096;
  if (isLiteral(anyApplies, true) || !isSmall || mayFail(anyApplies)) return [];
  const position = call("_?_:_", anyApplies, literal(0n), literal(1n));
  return [emitComputed(GATE_KEY, call("_[_]", list([literal("1")]), position), false)];
}

/** These cannot fail on the attributes of a request, since a limit's condition guards each header that it reads. */
const SAFE_FUNCTIONS = "!_ _&&_ _||_ _?_:_ _==_ _[_] @in startsWith endsWith contains matches".split(" ");

function mayFail(node: Expression): boolean {
  if (node.type === "name") return node.name !== "request";
  return (node.type === "call" && !SAFE_FUNCTIONS.includes(node.function)) || listOperands(node).some(mayFail);
}

const action = z.object({
  generic_key: z.object({ descriptor_key: z.string() }).optional(),
  extension: z.object({ typed_config: z.object({ descriptor_key: z.string(), text: z.string() }) }).optional(),
});
const perRoute = z.object({ domain: z.string(), rate_limits: z.tuple([z.object({ actions: z.array(action) })]) });
const routePatch = z.object({
  match: z.object({
    proxy: z.object({ metadata: z.object({ NAMESPACE: z.string() }) }).optional(),
    routeConfiguration: z.object({ vhost: z.object({ name: z.string(), route: z.object({ name: z.string() }) }) }),
  }),
  patch: z.object({
    value: z.object({
      typed_per_filter_config: z.object({ [BEFORE_AUTH_FILTER]: perRoute, [AFTER_AUTH_FILTER]: perRoute }).partial(),
    }),
  }),
});
const filterSpec = z.object({ configPatches: z.array(z.unknown()) });

export interface StoredLimitPatch extends Omit<LimitPatch, "limits"> {
  /** The namespace of the only proxies that it applies to, if it names one. */
  namespace: string | undefined;
  /** For each key of the descriptor, the text that computes it, or `undefined` if it is constant. */
  keys: ReadonlyMap<string, string | undefined>;
}

export function readLimitPatches(filter: KubeObject): StoredLimitPatch[] {
  return (filterSpec.safeParse(filter.spec).data?.configPatches ?? []).flatMap((each) => {
    const stored = routePatch.safeParse(each).data;
    const configs = stored?.patch.value.typed_per_filter_config;
    const config = configs?.[AFTER_AUTH_FILTER] ?? configs?.[BEFORE_AUTH_FILTER];
    if (!stored || !config) return [];
    const keys = config.rate_limits[0].actions.map(({ generic_key, extension }) => {
      const { descriptor_key = "", text }: { descriptor_key?: string; text?: string } =
        extension?.typed_config ?? generic_key ?? {};
      return [descriptor_key, text] as const;
    });
    const { name, route } = stored.match.routeConfiguration.vhost;
    return {
      virtualHost: name,
      routeName: route.name,
      namespace: stored.match.proxy?.metadata.NAMESPACE,
      domain: config.domain,
      isAfterAuth: config === configs?.[AFTER_AUTH_FILTER],
      keys: new Map(keys),
    };
  });
}

const failingOpen = z.object({
  patch: z.object({
    value: z.object({
      name: z.enum([BEFORE_AUTH_FILTER, AFTER_AUTH_FILTER]),
      typed_config: z.object({ failure_mode_deny: z.literal(false) }),
    }),
  }),
});

/** Whether the EnvoyFilter adds our filters so that they let a request through while Limitador is down. */
export function failsOpen(filter: KubeObject): boolean {
  return (filterSpec.safeParse(filter.spec).data?.configPatches ?? []).some(
    (each) => failingOpen.safeParse(each).success,
  );
}

/** The condition under which a patch has a limit counted. Returns `undefined` for a limit that it does not name. */
export function readLimitCondition({ keys }: StoredLimitPatch, id: string): Expression | undefined {
  if (!keys.has(id)) return undefined;
  const parsed = parseCel(keys.get(id) ?? "true");
  return parsed.ok && isCall(parsed.value, "_?_:_") ? parsed.value.args[0] : literal(true);
}
