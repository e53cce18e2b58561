/**
 * The parts of Gateway API that decide which requests reach a route, with the API server's defaults. Its enums may
 * grow, so they are read as text.
 */
import * as z from "zod";
import { labelSelector } from "../../cluster/selector.ts";
import { ANY_HOST } from "./hostnames.ts";
import { GATEWAY_GROUP } from "./kinds.ts";

const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

/** A list that holds one item with all its defaults, if it is absent or empty. */
const listOrDefault = <Item extends z.ZodType>(item: Item) =>
  list(item).transform((items) => (items.length > 0 ? items : [item.parse({})]));

const conditions = list(
  z.object({
    type: z.string(),
    status: z.string(),
    reason: z.string().optional(),
    message: z.string().optional(),
    observedGeneration: z.number().optional(),
  }),
);

const namedValue = z.object({ type: z.string().default("Exact"), name: z.string(), value: z.string() });

const httpMatch = z.object({
  path: z.object({ type: z.string().default("PathPrefix"), value: z.string().default("/") }).prefault({}),
  method: z.string().optional(),
  headers: list(namedValue),
  queryParams: list(namedValue),
});

const grpcMethod = z.object({
  type: z.string().default("Exact"),
  service: z.string().optional(),
  method: z.string().optional(),
});

/**
 * A gRPC call is a request for `/SERVICE/METHOD`, and Istio routes it by that path alone. See `createGRPCURIMatch` in
 * https://github.com/istio/istio/blob/1.29.6/pilot/pkg/config/kube/gateway/conversion.go
 */
function toPathMatch({ type, service, method }: z.output<typeof grpcMethod>): RouteMatch["path"] {
  if (!service && !method) return { type: "PathPrefix", value: "/" };
  if (type !== "Exact" || !service) {
    return { type: "RegularExpression", value: `/${service || "[^/]+"}/${method || ".+"}` };
  }
  return method ? { type: "Exact", value: `/${service}/${method}` } : { type: "PathPrefix", value: `/${service}/` };
}

const grpcMatch = z
  .object({ method: grpcMethod.prefault({}), headers: list(namedValue) })
  .transform(({ method, headers }): RouteMatch => ({ path: toPathMatch(method), headers, queryParams: [] }));

const filters = list(z.object({ type: z.string().default("") }));

const backendRef = z.object({
  group: z.string().default(""),
  kind: z.string().default("Service"),
  namespace: z.string().optional(),
  name: z.string().default(""),
  port: z.int().optional(),
  weight: z.int().default(1),
  filters,
});

const parentRef = z.object({
  group: z.string().default(GATEWAY_GROUP),
  kind: z.string().default("Gateway"),
  namespace: z.string().optional(),
  name: z.string(),
  sectionName: z.string().optional(),
  port: z.int().optional(),
});

/** The controller under whose name a route's status lists its policies. */
export const POLICY_CONTROLLER = "kuadrant.io/policy-controller";

/** An entry that only lists policies says nothing about attachment, so a route with no other has not been judged. */
const routeParents = z
  .array(z.object({ controllerName: z.string().optional(), parentRef, conditions }))
  .nullish()
  .transform((all) => {
    const verdicts = all?.filter(({ controllerName }) => controllerName !== POLICY_CONTROLLER);
    return all?.length && !verdicts?.length ? undefined : verdicts;
  });

function routeSchema(match: z.ZodType<RouteMatch>) {
  const rule = z.object({
    name: z.string().optional(),
    matches: listOrDefault(match),
    filters,
    backendRefs: list(backendRef),
  });
  return z.object({
    spec: z.object({
      parentRefs: list(parentRef),
      hostnames: list(z.string()).transform((given) => (given.length > 0 ? given : [ANY_HOST])),
      rules: listOrDefault(rule),
    }),
    status: z.object({ parents: routeParents }).nullish(),
  });
}

export const httpRouteSchema = routeSchema(httpMatch);

/** It gives a GRPCRoute the shape of an HTTPRoute. */
export const grpcRouteSchema = routeSchema(grpcMatch);

const namespaceChoice = (from: string) =>
  z.object({ from: z.string().default(from), selector: labelSelector.optional() }).prefault({});

const listener = z.object({
  name: z.string(),
  port: z.int(),
  protocol: z.string(),
  hostname: z.string().default(ANY_HOST),
  allowedRoutes: z
    .object({
      namespaces: namespaceChoice("Same"),
      kinds: list(z.object({ group: z.string().default(GATEWAY_GROUP), kind: z.string() })),
    })
    .prefault({}),
});

export const gatewaySchema = z.object({
  spec: z.object({
    gatewayClassName: z.string(),
    listeners: z.array(listener),
    addresses: list(z.object({ type: z.string().default("IPAddress"), value: z.string().default("") })),
    allowedListeners: z.object({ namespaces: namespaceChoice("None") }).prefault({}),
  }),
  status: z.object({ conditions }).nullish(),
});

export const listenerSetSchema = z.object({ spec: z.object({ parentRef, listeners: z.array(listener) }) });

export const gatewayClassSchema = z.object({ spec: z.object({ controllerName: z.string() }) });

export type NamedValue = z.output<typeof namedValue>;
export type RouteMatch = z.output<typeof httpMatch>;
export type BackendRef = z.output<typeof backendRef>;
export type ParentRef = z.output<typeof parentRef>;
export type Listener = z.output<typeof listener>;
export type NamespaceChoice = Listener["allowedRoutes"]["namespaces"];
export type RouteFields = z.output<typeof httpRouteSchema>;
export type RouteRule = RouteFields["spec"]["rules"][number];
export type GatewayFields = z.output<typeof gatewaySchema>;
