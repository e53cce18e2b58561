/** The pods behind a Service, and so behind a route. */

import * as z from "zod";
import { Service } from "../cluster/core-kinds.ts";
import { type KubeObject, qualifiedName } from "../cluster/object.ts";
import type { FactChanges } from "../mesh/predicate/fields.ts";
import { unknown } from "../mesh/predicate/truth.ts";
import type { RouteNode } from "../mesh/routing/nodes.ts";
import { REWRITE_ANNOTATION } from "../mesh/routing/openshift-route.ts";
import { podPorts, readService, type ServiceSpec } from "../mesh/routing/service.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { cached } from "../runtime/collections.ts";
import { type Model, type OpenShiftRoute, perModel } from "./model.ts";
import { changePath } from "./request-facts.ts";
import type { Backend } from "./workloads.ts";

const alias = z.object({ type: z.literal("ExternalName") });

export function readBackend(
  model: Model,
  name: { namespace: string; name: string },
  findPorts: (service: ServiceSpec) => Backend["ports"],
): Backend {
  const object = model.find(Service, name.namespace, name.name);
  const spec = object && readService(object);
  const service = qualifiedName(name);
  // Kubernetes ignores the selector of an alias.
  const selector = (spec?.ok && !alias.safeParse(object?.spec).success && spec.value.selector) || {};
  if (!spec?.ok || Object.keys(selector).length === 0) return { service, workloads: [], ports: [] };
  const selected = model.workloads.selectedBy(name.namespace, selector);
  const workloads = selected.length > 0 ? selected : [model.workloads.synthesize(name.namespace, undefined, selector)];
  return { service, workloads, selector, ports: findPorts(spec.value) };
}

/** Returns a backend for each of the Service's ports. */
export function backendsOfService(model: Model, name: { namespace: string; name: string }): Backend[] {
  const object = model.find(Service, name.namespace, name.name);
  const spec = object && readService(object);
  return (spec?.ok ? spec.value.ports : []).map(({ port, protocol, targetPort }) => ({
    ...readBackend(model, name, () => [targetPort || port]),
    port: protocol === "TCP" ? port : `${port}/${protocol}`,
  }));
}

export function targetPorts(service: ServiceSpec, port: number | undefined): Backend["ports"] {
  return service.ports
    .filter((each) => each.port === port && each.protocol === "TCP")
    .map((each) => each.targetPort || each.port);
}

/** Rewrites are not followed, so the backend sees unknown values. Any route that changes a request may change its headers. */
function mayRewrite(fields: { path: boolean; host: boolean }): FactChanges {
  return {
    header: unknown("the route may rewrite the header"),
    ...(fields.path && changePath(unknown("the route may rewrite the path"))),
    ...(fields.host && { host: unknown("the route may rewrite the host") }),
  };
}

const withHeaders = z.object({
  httpHeaders: z.object({ actions: z.object({ request: z.array(z.unknown()).nonempty() }) }),
});
const weighted = z.object({ name: z.string(), weight: z.int().nullish() });
const withWeights = z.object({ to: weighted, alternateBackends: z.array(weighted).nullish() });

/** The Services to which a Route gives a share of its requests. */
export function servicesInUse(route: KubeObject): string[] {
  const { to = [], alternateBackends } = withWeights.safeParse(route.spec).data ?? {};
  return [to, alternateBackends ?? []].flat().flatMap(({ name, weight }) => (weight === 0 ? [] : name));
}

/** The backends of each rule of a route, which every request through it asks for again. */
const backendsByRoute = perModel(() => new Map<KubeObject, Backend[][]>());

export function backendsOfRoute(model: Model, route: OpenShiftRoute): readonly Backend[] {
  return cached(backendsByRoute(model), route.object, () => [readRouteBackends(model, route)])[0] ?? [];
}

function readRouteBackends(model: Model, { object, spec }: OpenShiftRoute): Backend[] {
  const { namespace = "" } = object.metadata;
  const findPorts = (service: ServiceSpec) => {
    const numbers = podPorts(spec, service, []);
    const inUse = service.ports.filter(({ name }) => spec.targetPort === undefined || name === spec.targetPort);
    return numbers.length > 0 ? numbers : inUse.map(({ port, targetPort }) => targetPort || port);
  };
  const headers = withHeaders.safeParse(object.spec).data;
  const path = object.metadata.annotations?.[REWRITE_ANNOTATION];
  const rewrite =
    spec.rewritesPath || headers ? canonicalJson([path, spec.rewritesPath && spec.path, headers]) : undefined;
  const rewritten =
    rewrite === undefined ? undefined : mayRewrite({ path: spec.rewritesPath, host: spec.rewritesHost });
  const inUse = servicesInUse(object);
  return spec.services
    .filter((name) => inUse.length === 0 || inUse.includes(name))
    .map((name) => ({
      ...readBackend(model, { namespace, name }, findPorts),
      port: spec.targetPort,
      rewrite,
      rewritten,
    }));
}

const filters = z.array(z.looseObject({ type: z.string() })).nullish();
const backendRef = z.object({
  kind: z.string().default("Service"),
  namespace: z.string().optional(),
  name: z.string(),
  port: z.int().optional(),
  weight: z.int().default(1),
  filters,
});
const matchedPath = z.object({ path: z.object({ value: z.string().optional() }).optional() });
const replacingPrefix = z.object({
  urlRewrite: z.object({ path: z.object({ type: z.literal("ReplacePrefixMatch") }) }),
});
const ruleSchema = z.object({
  matches: z.array(matchedPath).nullish(),
  filters,
  backendRefs: z.array(backendRef).nullish(),
});
const withRules = z.object({ rules: z.array(z.unknown()) });
const LEAVES_REQUEST_ALONE = new Set(["ResponseHeaderModifier", "RequestMirror", "CORS"]);

export function backendsOfRule(model: Model, route: RouteNode, index: number): readonly Backend[] {
  const read = () =>
    withRules.safeParse(route.object.spec).data?.rules.map((rule) => readRuleBackends(model, route, rule));
  return cached(backendsByRoute(model), route.object, () => read() ?? [])[index] ?? [];
}

function readRuleBackends(model: Model, route: RouteNode, written: unknown): Backend[] {
  const rule = ruleSchema.safeParse(written).data;
  return (rule?.backendRefs ?? [])
    .filter(({ weight }) => weight > 0)
    .map(({ kind, namespace = route.namespace, name, port, filters }) => {
      const altering = [rule?.filters ?? [], filters ?? []]
        .flat()
        .filter(({ type }) => !LEAVES_REQUEST_ALONE.has(type));
      // What a request becomes under `ReplacePrefixMatch` depends on the prefix that the rule matched.
      const replaced =
        altering.some((each) => replacingPrefix.safeParse(each).success) &&
        rule?.matches?.map(({ path }) => path?.value);
      return {
        ...(kind === "Service"
          ? readBackend(model, { namespace, name }, (service) => targetPorts(service, port))
          : { service: `${namespace}/${name} (${kind})`, workloads: [], ports: [] }),
        port,
        ...(altering.length > 0 && {
          rewrite: canonicalJson([altering, replaced]),
          rewritten: mayRewrite({ path: true, host: true }),
        }),
      };
    });
}

const filtering = z.object({
  filters,
  backendRefs: z.array(z.object({ filters })).nullish(),
  matches: z.unknown().optional(),
});
const mirroring = z.looseObject({ rules: z.array(filtering) });

/** Each `RequestMirror` of an HTTPRoute, with what chooses the requests that it copies. */
export function listMirrors(route: KubeObject): string[] {
  const { parentRefs, hostnames, rules } = mirroring.safeParse(route.spec).data ?? { rules: [] };
  return rules.flatMap((rule) =>
    [rule, ...(rule.backendRefs ?? [])]
      .flatMap((part) => part.filters ?? [])
      .filter(({ type }) => type === "RequestMirror")
      .map((mirror) => canonicalJson([parentRefs, hostnames, rule.matches, mirror])),
  );
}
