/** Joins each Route that asks for protection to the workloads behind it. */
import { byAge, isTerminating, type KubeObject } from "../../../shared/cluster/object.ts";
import type { RouteSpec } from "../../../shared/mesh/routing/openshift-route.ts";
import { podPorts } from "../../../shared/mesh/routing/service.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import { asksForProtection } from "../labels.ts";
import type { Observed, ObservedRoute } from "./observe.ts";
import { matchHosts, neighbourTest, pathProblem, type RequestMatch } from "./request-match.ts";

export interface Backend {
  service: string;
  /** What this backend's objects are named after. */
  name: string;
  /** Absent when the pods are unknown: what exists for the backend then stays. */
  match?: RequestMatch;
}

export interface ResolvedRoute {
  route: KubeObject;
  /** Absent when the Route is refused: all that exists for it then stays. */
  backends?: Backend[];
  findings: Finding[];
}

/** Oldest first. */
export function resolveRoutes(observed: Observed, rootNamespace: string): ResolvedRoute[] {
  // A Route that is being deleted narrows nobody, or its requests would lie open between its clean-up and its end.
  const staying = observed.routes.filter(({ object }) => !isTerminating(object));
  const hasNeighbour = neighbourTest(staying.flatMap(({ spec }) => (spec.ok ? spec.value : [])));

  function resolveRoute({ object: route, spec }: ObservedRoute): ResolvedRoute {
    if (route.metadata.namespace === rootNamespace) {
      const message = `Policies in ${rootNamespace}, Istio's root namespace, apply to the whole mesh, so this Route gets none. Move it and its Service to another namespace.`;
      return { route, findings: [invalid(route, "RootNamespace", message)] };
    }
    if (!spec.ok) {
      const message = `${spec.problem}. Its protection stays as it was until it is corrected.`;
      return { route, findings: [invalid(route, "InvalidRoute", message)] };
    }
    const findings = tlsFindings(route, spec.value);
    const backends = spec.value.services.map((service, index) => {
      const { match, finding } = resolveBackend(route, spec.value, service);
      if (finding) findings.push(finding);
      return { service, name: index === 0 ? route.metadata.name : alternateName(route, service), match };
    });
    return { route, backends, findings };
  }

  function resolveBackend(
    route: KubeObject,
    spec: RouteSpec,
    name: string,
  ): { match?: RequestMatch; finding?: Finding } {
    const service = observed.services.get(name);
    const unchanged = "Nothing is written for this backend, and what exists for it stays.";
    if (service?.ok === false) {
      return { finding: invalid(route, "InvalidService", `Service ${name}: ${service.problem}. ${unchanged}`) };
    }
    const selector = service?.value.selector ?? {};
    if (!service || Object.keys(selector).length === 0) {
      const cause = service ? "has no selector" : "does not exist";
      return { finding: warning(route, "NoWorkload", `Service ${name} ${cause}. ${unchanged}`) };
    }

    const ports = podPorts(spec, service.value, observed.slices.get(name) ?? []);
    const match = { selector, ports, ...matchHosts(spec) };
    // `/api/../x` enters by the Route for `/api` but escapes a rule on that path, so a path narrows only when it must.
    if (spec.path === "/" || !hasNeighbour(spec, name)) return { match };
    const problem = pathProblem(spec);
    if (!problem) return { match: { ...match, path: spec.path } };
    const message = `Other Routes to Service ${name} on this host get this Route's protection too, because ${problem}.`;
    return { match, finding: warning(route, "PathIgnored", message) };
  }

  return observed.routes
    .filter(({ object }) => asksForProtection(object))
    .sort((a, b) => byAge(a.object, b.object))
    .map(resolveRoute);
}

export function alternateName(route: KubeObject, service: string): string {
  return `${route.metadata.name}--${service}`;
}

function tlsFindings(route: KubeObject, { tlsTermination }: RouteSpec): Finding[] {
  if (tlsTermination !== "passthrough" && tlsTermination !== "reencrypt") return [];
  const message = `With ${tlsTermination} termination the sidecar sees only TLS, so it cannot authorize or count single requests. Use edge termination.`;
  return [warning(route, "UnsupportedTLS", message)];
}
