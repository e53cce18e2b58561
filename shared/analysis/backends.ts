/** The pods behind a Service, and so behind a route. */
import * as z from "zod";
import { Service } from "../cluster/core-kinds.ts";
import { type KubeObject, qualifiedName } from "../cluster/object.ts";
import type { RouteNode } from "../mesh/routing/nodes.ts";
import { REWRITE_ANNOTATION } from "../mesh/routing/openshift-route.ts";
import { podPorts, readService, type ServiceSpec } from "../mesh/routing/service.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { cached } from "../runtime/collections.ts";
import type { Model, OpenShiftRoute } from "./model.ts";
import type { Labels, Workload } from "./workloads.ts";

export interface Backend {
  /** `namespace/name`. */
  service: string;
  /** The port as the route names it. */
  port?: number | string;
  /** Empty if the Service is missing or selects nothing by label. A stand-in if no known workload has its labels. */
  workloads: Workload[];
  /** Absent if there are no workloads. */
  selector?: Labels;
  /** The pod ports, by number or by name. Empty if they are not known. */
  ports: (number | string)[];
  /** The request may be changed on its way here. Equal for two ways that change it alike. */
  rewrite?: string;
  /** How the attributes that a rewrite may change begin. Absent if it may change all of HTTP. */
  rewritten?: string[];
}

const alias = z.object({ type: z.literal("ExternalName") });

export function backendOf(
  model: Model,
  name: { namespace: string; name: string },
  portsOf: (service: ServiceSpec) => Backend["ports"],
): Backend {
  const object = model.find(Service, name.namespace, name.name);
  const spec = object && readService(object);
  const service = qualifiedName(name);
  // Kubernetes ignores the selector of an alias.
  const selector = (spec?.ok && !alias.safeParse(object?.spec).success && spec.value.selector) || {};
  if (!spec?.ok || Object.keys(selector).length === 0) return { service, workloads: [], ports: [] };
  const selected = model.workloads.selectedBy(name.namespace, selector);
  const workloads = selected.length > 0 ? selected : [model.workloads.standIn(name.namespace, undefined, selector)];
  return { service, workloads, selector, ports: portsOf(spec.value) };
}

/** One for each of the Service's ports. */
export function backendsOfService(model: Model, name: { namespace: string; name: string }): Backend[] {
  const object = model.find(Service, name.namespace, name.name);
  const spec = object && readService(object);
  return (spec?.ok ? spec.value.ports : []).map(({ port, protocol, targetPort }) => ({
    ...backendOf(model, name, () => [targetPort || port]),
    port: protocol === "TCP" ? port : `${port}/${protocol}`,
  }));
}

export function targetPorts(service: ServiceSpec, port: number | undefined): Backend["ports"] {
  return service.ports
    .filter((each) => each.port === port && each.protocol === "TCP")
    .map((each) => each.targetPort || each.port);
}

/** Each pod and port that may get a request. A port is absent where its number is not known. */
export function endpointsOf({ workloads, ports }: Backend): { workload: Workload; port?: number }[] {
  return workloads.flatMap((workload) =>
    (ports.length > 0 ? ports : [""]).map((port) => ({
      workload,
      port: typeof port === "number" ? port : workload.ports.find(({ name }) => name === port)?.containerPort,
    })),
  );
}

/** An attribute that the backend's policies test, and that its route may have changed by then. */
export function blindSpotOf(model: Model, { rewrite, rewritten, workloads }: Backend): string | undefined {
  return (rewrite === undefined ? [] : workloads)
    .flatMap((workload) => model.enforcer(workload).policies)
    .flatMap(({ rules }) => rules.flatMap((rule) => [...rule.sources, ...rule.operations, rule.conditions].flat()))
    .filter(({ attribute, httpOnly }) => rewritten?.some((start) => attribute.startsWith(start)) ?? httpOnly)
    .map(({ attribute }) => attribute)
    .sort()[0];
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

const known = new WeakMap<Model, Map<KubeObject, Backend[][]>>();

/** Every request through a route asks again. `read` gives the backends of each of its rules. */
function remembered(model: Model, route: KubeObject, read: () => Backend[][]): readonly (readonly Backend[])[] {
  const byRoute = cached(known, model, () => new Map<KubeObject, Backend[][]>());
  return cached(byRoute, route, read);
}

export function backendsOfRoute(model: Model, route: OpenShiftRoute): readonly Backend[] {
  return remembered(model, route.object, () => [readRouteBackends(model, route)])[0] ?? [];
}

function readRouteBackends(model: Model, { object, spec }: OpenShiftRoute): Backend[] {
  const { namespace = "" } = object.metadata;
  const portsOf = (service: ServiceSpec) => {
    const numbers = podPorts(spec, service, []);
    const inUse = service.ports.filter(({ name }) => spec.targetPort === undefined || name === spec.targetPort);
    return numbers.length > 0 ? numbers : inUse.map(({ port, targetPort }) => targetPort || port);
  };
  const headers = withHeaders.safeParse(object.spec).data;
  const path = object.metadata.annotations?.[REWRITE_ANNOTATION];
  const rewrite = spec.rewritesPath || headers ? canonicalJson([path, headers]) : undefined;
  const rewritten = [
    "request.headers[",
    ...(spec.rewritesPath ? ["request.path"] : []),
    ...(spec.rewritesHost ? ["request.host"] : []),
  ];
  const inUse = servicesInUse(object);
  return spec.services
    .filter((name) => inUse.length === 0 || inUse.includes(name))
    .map((name) => ({ ...backendOf(model, { namespace, name }, portsOf), port: spec.targetPort, rewrite, rewritten }));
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
const ruleSchema = z.object({ filters, backendRefs: z.array(backendRef).nullish() });
const withRules = z.object({ rules: z.array(z.unknown()) });
const LEAVES_REQUEST_ALONE = new Set(["ResponseHeaderModifier", "RequestMirror", "CORS"]);

export function backendsOfRule(model: Model, route: RouteNode, index: number): readonly Backend[] {
  const read = () =>
    withRules.safeParse(route.object.spec).data?.rules.map((rule) => readRuleBackends(model, route, rule));
  return remembered(model, route.object, () => read() ?? [])[index] ?? [];
}

function readRuleBackends(model: Model, route: RouteNode, written: unknown): Backend[] {
  const rule = ruleSchema.safeParse(written).data;
  return (rule?.backendRefs ?? [])
    .filter(({ weight }) => weight > 0)
    .map(({ kind, namespace = route.namespace, name, port, filters }) => {
      const altering = [rule?.filters ?? [], filters ?? []]
        .flat()
        .filter(({ type }) => !LEAVES_REQUEST_ALONE.has(type));
      return {
        ...(kind === "Service"
          ? backendOf(model, { namespace, name }, (service) => targetPorts(service, port))
          : { service: `${namespace}/${name} (${kind})`, workloads: [], ports: [] }),
        port,
        rewrite: altering.length > 0 ? canonicalJson(altering) : undefined,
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
export function mirrorsOf(route: KubeObject): string[] {
  const { parentRefs, hostnames, rules } = mirroring.safeParse(route.spec).data ?? { rules: [] };
  return rules.flatMap((rule) =>
    [rule, ...(rule.backendRefs ?? [])]
      .flatMap((part) => part.filters ?? [])
      .filter(({ type }) => type === "RequestMirror")
      .map((mirror) => canonicalJson([parentRefs, hostnames, rule.matches, mirror])),
  );
}
