/** What an OpenShift Route says about the requests that it forwards. */

import * as z from "zod";
import { defineKind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { type Parsed, parse } from "../../runtime/parse.ts";

export const Route = defineKind({ group: "route.openshift.io", versions: ["v1"], kind: "Route", plural: "routes" });

export const REWRITE_ANNOTATION = "haproxy.router.openshift.io/rewrite-target";

export interface RouteSpec {
  /** Lower case, distinct and sorted. Empty until a router has given the Route a host. */
  hosts: string[];
  /** Each host stands for all that differ from it in the first label. */
  wildcard: boolean;
  path: string;
  /** Distinct, with that of `spec.to` first. */
  services: string[];
  targetPort: string | number | undefined;
  tlsTermination: string | undefined;
  rewritesHost: boolean;
  rewritesPath: boolean;
}

const backend = z.object({ name: z.string() });
const headerActions = z.object({ request: z.array(z.object({ name: z.string() })).optional() });

const routeSchema = z.object({
  spec: z.object({
    host: z.string().optional(),
    path: z.string().optional(),
    to: backend,
    alternateBackends: z.array(backend).optional(),
    port: z.object({ targetPort: z.union([z.int(), z.string()]) }).optional(),
    tls: z.object({ termination: z.string().optional() }).optional(),
    wildcardPolicy: z.enum(["", "None", "Subdomain"]).optional(),
    httpHeaders: z.object({ actions: headerActions.optional() }).optional(),
  }),
  status: z.object({ ingress: z.array(z.object({ host: z.string().optional() })).nullish() }).optional(),
});

export function readRoute(route: KubeObject): Parsed<RouteSpec> {
  const parsed = parse(routeSchema, route);
  if (!parsed.ok) return parsed;
  const { spec, status } = parsed.value;
  const hosts = [spec, ...(status?.ingress ?? [])].flatMap(({ host }) => host?.toLowerCase().replace(/\.$/, "") || []);
  const value = {
    hosts: [...new Set(hosts)].sort(),
    wildcard: spec.wildcardPolicy === "Subdomain",
    path: spec.path || "/",
    services: [...new Set([spec.to, ...(spec.alternateBackends ?? [])].map(({ name }) => name))],
    targetPort: spec.port?.targetPort,
    tlsTermination: spec.tls?.termination?.toLowerCase(),
    rewritesHost: spec.httpHeaders?.actions?.request?.some(({ name }) => name.toLowerCase() === "host") ?? false,
    rewritesPath: route.metadata.annotations?.[REWRITE_ANNOTATION] !== undefined,
  };
  return { ok: true, value };
}

const secured = z.object({ tls: z.object({ insecureEdgeTerminationPolicy: z.string().nullish() }) });

/** The schemes on which the router forwards the Route's requests. On the other it redirects, or answers 503. */
export function listRouteSchemes({ spec }: KubeObject): ("http" | "https")[] {
  const { tls } = secured.safeParse(spec).data ?? {};
  if (!tls) return ["http"];
  return tls.insecureEdgeTerminationPolicy === "Allow" ? ["http", "https"] : ["https"];
}
