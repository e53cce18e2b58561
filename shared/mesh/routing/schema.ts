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

const conditions = list(z.object({ type: z.string(), status: z.string(), reason: z.string().optional() }));

const namedValue = z.object({ type: z.string().default("Exact"), name: z.string(), value: z.string() });

const routeMatch = z.object({
  path: z.object({ type: z.string().default("PathPrefix"), value: z.string().default("/") }).prefault({}),
  method: z.string().optional(),
  headers: list(namedValue),
  queryParams: list(namedValue),
});

const matches = list(routeMatch).transform((given) => (given.length > 0 ? given : [routeMatch.parse({})]));
const routeRule = z.object({ name: z.string().optional(), matches });

const parentRef = z.object({
  group: z.string().default(GATEWAY_GROUP),
  kind: z.string().default("Gateway"),
  namespace: z.string().optional(),
  name: z.string(),
  sectionName: z.string().optional(),
  port: z.int().optional(),
});

export const httpRouteSchema = z.object({
  spec: z.object({
    parentRefs: list(parentRef),
    hostnames: list(z.string()).transform((given) => (given.length > 0 ? given : [ANY_HOST])),
    rules: list(routeRule).transform((given) => (given.length > 0 ? given : [routeRule.parse({})])),
  }),
  status: z.object({ parents: z.array(z.object({ parentRef, conditions })).nullish() }).nullish(),
});

const listener = z.object({
  name: z.string(),
  port: z.int(),
  protocol: z.string(),
  hostname: z.string().default(ANY_HOST),
  allowedRoutes: z
    .object({
      namespaces: z.object({ from: z.string().default("Same"), selector: labelSelector.optional() }).prefault({}),
      kinds: list(z.object({ group: z.string().default(GATEWAY_GROUP), kind: z.string() })),
    })
    .prefault({}),
});

export const gatewaySchema = z.object({
  spec: z.object({
    gatewayClassName: z.string(),
    listeners: z.array(listener),
    addresses: list(z.object({ type: z.string().default("IPAddress"), value: z.string().default("") })),
  }),
  status: z.object({ conditions }).nullish(),
});

export const gatewayClassSchema = z.object({ spec: z.object({ controllerName: z.string() }) });

export type NamedValue = z.output<typeof namedValue>;
export type RouteMatch = z.output<typeof routeMatch>;
export type RouteRule = z.output<typeof routeRule>;
export type ParentRef = z.output<typeof parentRef>;
export type Listener = z.output<typeof listener>;
export type RouteFields = z.output<typeof httpRouteSchema>;
export type GatewayFields = z.output<typeof gatewaySchema>;
