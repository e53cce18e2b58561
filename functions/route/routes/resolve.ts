/** Joins each Route that asks for protection to the workloads behind it, and decides where it must be closed. */
import { byAge, isTerminating, type KubeObject } from "../../../shared/cluster/object.ts";
import type { RouteSpec } from "../../../shared/mesh/routing/openshift-route.ts";
import { podPorts } from "../../../shared/mesh/routing/service.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import { asksForProtection, FINALIZER, type Intent } from "../labels.ts";
import type { Observed, ObservedRoute } from "./observe.ts";
import { matchHosts, Neighbours, pathProblem, type RequestMatch } from "./request-match.ts";

export interface Backend {
  service: string;
  /** What this backend's objects are named after. */
  name: string;
  /** It is absent when the pods are unknown. What exists for the backend then stays. */
  match?: RequestMatch;
  /** The Route's requests to this backend are denied, whatever its provider. */
  closed?: boolean;
}

export interface ResolvedRoute {
  route: KubeObject;
  intent: Intent;
  /** It is absent when the Route cannot be read. All that exists for the Route then stays. */
  backends?: Backend[];
  findings: Finding[];
}

/** Returns the oldest Route first. */
export function resolveRoutes(observed: Observed, rootNamespace: string): ResolvedRoute[] {
  // A Route that is being deleted narrows no other, so that the others are widened before its objects go.
  const staying = observed.routes.filter(({ object }) => !isTerminating(object));
  const neighbours = new Neighbours(staying.flatMap(({ spec }) => (spec.ok ? spec.value : [])));

  function resolveRoute({ object: route, spec, intent }: ObservedRoute): ResolvedRoute {
    if (!spec.ok) {
      const message = `${spec.problem}. Its protection stays as it was until it is corrected.`;
      return { route, intent, findings: [invalid(route, "InvalidRoute", message)] };
    }
    const findings: Finding[] = [];
    const backends = spec.value.services.map((service, index): Backend => {
      const name = index === 0 ? route.metadata.name : alternateName(route, service);
      return { service, name, match: matchBackend(route, spec.value, service, findings), closed: intent.unclear };
    });
    const resolved = { route, intent, backends, findings };
    if (route.metadata.namespace === rootNamespace) return closeInRootNamespace(resolved);
    return closeWhileHeld(closeBehindTls(resolved, spec.value), spec.value, neighbours);
  }

  function matchBackend(
    route: KubeObject,
    spec: RouteSpec,
    name: string,
    findings: Finding[],
  ): RequestMatch | undefined {
    const service = observed.services.get(name);
    const unchanged = "Nothing is written for this backend, and what exists for it stays.";
    if (!service) {
      findings.push(warning(route, "NoWorkload", `Service ${name} does not exist. ${unchanged}`));
      return undefined;
    }
    if (!service.ok) {
      findings.push(invalid(route, "InvalidService", `Service ${name}: ${service.problem}. ${unchanged}`));
      return undefined;
    }
    const { selector = {} } = service.value;
    if (Object.keys(selector).length === 0) {
      // This is an error because such a Service may have endpoints, which no policy can select.
      findings.push(invalid(route, "NoWorkload", `Service ${name} has no selector. ${unchanged}`));
      return undefined;
    }

    const ports = podPorts(spec, service.value, observed.slices.get(name) ?? []);
    const match = { selector, ports, ...matchHosts(spec) };
    // `/api/../x` enters by the Route for `/api` but escapes a rule on that path, so a path narrows only when it must.
    if (spec.path === "/" || !neighbours.shareHost(spec, name)) return match;
    const problem = pathProblem(spec);
    if (!problem) return { ...match, path: spec.path };
    const message = `Other Routes to Service ${name} on this host get this Route's protection too, because ${problem}.`;
    findings.push(warning(route, "PathIgnored", message));
    return match;
  }

  return observed.routes
    .filter(({ intent }) => asksForProtection(intent))
    .sort((a, b) => byAge(a.object, b.object))
    .map(resolveRoute);
}

export function alternateName(route: KubeObject, service: string): string {
  return `${route.metadata.name}--${service}`;
}

type WithBackends = Required<ResolvedRoute>;

/**
 * A selector in Istio's root namespace picks workloads in every namespace:
 * https://istio.io/latest/docs/reference/config/security/authorization-policy/
 * A provider or a rate limit there would reach other tenants. A DENY on the Route's own hosts and ports does not.
 */
function closeInRootNamespace({ route, intent, backends, findings }: WithBackends): ResolvedRoute {
  const needsAuthorization = intent.provider !== undefined || intent.unclear;
  const canClose = ({ match }: Backend) =>
    needsAuthorization && match && match.hosts.length > 0 && match.domains.length === 0 && match.ports.length > 0;
  const outcome = backends.every(canClose) ? "its requests are denied" : "it is not protected";
  const message = `Policies in ${route.metadata.namespace}, Istio's root namespace, apply to the whole mesh. So this Route gets no provider and no limits, and ${outcome}. Move it and its Service to another namespace.`;
  return {
    route,
    intent: { ...intent, policy: undefined },
    backends: backends.map((backend) =>
      canClose(backend) ? { ...backend, closed: true } : { ...backend, match: undefined },
    ),
    findings: [...findings, invalid(route, "RootNamespace", message)],
  };
}

/**
 * On a TLS stream Istio asks a gRPC provider about the connection alone, and skips an HTTP provider, which leaves the
 * Route open: https://github.com/istio/istio/blob/1.30.3/pilot/pkg/security/authz/builder/builder.go
 */
function closeBehindTls(resolved: WithBackends, { tlsTermination }: RouteSpec): WithBackends {
  if (tlsTermination !== "passthrough" && tlsTermination !== "reencrypt") return resolved;
  const { route, intent, backends, findings } = resolved;
  const closes = intent.provider !== undefined;
  const outcome = closes
    ? "it cannot authorize single requests, and every connection to the backend's port is denied"
    : "it cannot count single requests, and no limit applies";
  const message = `With ${tlsTermination} termination the sidecar sees only TLS, so ${outcome}. Use edge termination.`;
  return {
    ...resolved,
    backends: closes ? backends.map((backend) => ({ ...backend, closed: true })) : backends,
    findings: [...findings, invalid(route, "UnsupportedTLS", message)],
  };
}

/**
 * The router does not look at `deletionTimestamp`, so it serves a deleted Route for as long as a finalizer holds it.
 * Where a DENY would also catch another Route's requests, such as those of its replacement, the Route keeps the
 * protection that it has.
 */
function closeWhileHeld(resolved: WithBackends, spec: RouteSpec, neighbours: Neighbours): WithBackends {
  const { route, backends, findings } = resolved;
  const holders = isTerminating(route) ? (route.metadata.finalizers ?? []).filter((name) => name !== FINALIZER) : [];
  if (holders.length === 0) return resolved;

  const catchesOthers = ({ service, match }: Backend) => {
    const isOnEveryHost = !match || match.hosts.length === 0 || match.domains.length > 0;
    return isOnEveryHost ? neighbours.shareService(spec, service) : neighbours.shareHost(spec, service);
  };
  const outcome = backends.some(catchesOthers)
    ? "It keeps its protection where other Routes share its requests, and is denied elsewhere"
    : "Its requests are denied";
  const message = `This Route is deleted, but the router serves it while ${holders.join(", ")} holds it. ${outcome}.`;
  return {
    ...resolved,
    backends: backends.map((backend) => (catchesOthers(backend) ? backend : { ...backend, closed: true })),
    findings: [...findings, warning(route, "DeletionHeld", message)],
  };
}
