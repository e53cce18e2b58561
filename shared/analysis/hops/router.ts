/** A request through OpenShift's router. The router enforces no policy itself: the backend's sidecar does. */
import { isKind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { copyField } from "../../mesh/predicate/fields.ts";
import { pathPrefix, routerHostname } from "../../mesh/predicate/patterns.ts";
import { any, match, type Predicate } from "../../mesh/predicate/predicate.ts";
import { unknown } from "../../mesh/predicate/truth.ts";
import { listRouteSchemes, Route, type RouteSpec } from "../../mesh/routing/openshift-route.ts";
import type { Socket } from "../../mesh/routing/route-table.ts";
import { append } from "../../runtime/collections.ts";
import { backendsOfRoute } from "../backends.ts";
import { addressCheck } from "../client-checks.ts";
import { type Model, type OpenShiftRoute, perModel } from "../model.ts";
import { RAW_TCP } from "../request-facts.ts";
import { syntheticWorkload } from "../workloads.ts";
import { backendHop } from "./arrival.ts";
import { forwardedBy } from "./callers.ts";
import type { ServedHost } from "./gateway.ts";
import { always, anyOneOf, type Case, cannotTell, changing, deny, firstMatch } from "./hop.ts";

/** By host, or by `*.domain` for one label under it. The longest path comes first, and then the oldest Route. */
export const indexRoutesByHost = perModel((model): ReadonlyMap<string, readonly OpenShiftRoute[]> => {
  const index = new Map<string, OpenShiftRoute[]>();
  for (const route of model.routes.toSorted((a, b) => b.spec.path.length - a.spec.path.length)) {
    for (const host of listServedHosts(route.spec)) append(index, host, route);
  }
  return index;
});

export const listServedHosts = ({ hosts, wildcard }: RouteSpec) => (wildcard ? hosts.map(toWildcard) : hosts);

/** A host with no parent domain stands for itself alone. */
const toWildcard = (host: string) => host.replace(/^[^.]*\./, "*.");

export const listRouterHosts = perModel((model): ServedHost[] => {
  const index = indexRoutesByHost(model);
  return [...index].map(([hostname, own]) => {
    // Unlike a gateway, the router goes on to the wildcard's Routes when none of the host's own has the path.
    const wildcard = toWildcard(hostname);
    const routes = [...own, ...(wildcard === hostname ? [] : (index.get(wildcard) ?? []))];
    const noRoute = { when: true, next: deny(`no Route for ${hostname} has this path, so the router answers 503`) };
    return {
      hostname,
      when: match("host", routerHostname(hostname)),
      isRouted: () => any(routes.map(takesPath)),
      hop: firstMatch(() => [...routes.map((route) => routeCase(model, route)), noRoute]),
    };
  });
});

/** The router matches the path as it was sent. Only the sidecar normalizes it. */
function takesPath({ spec: { path } }: OpenShiftRoute): Predicate {
  return path === "/" || match("sent path", pathPrefix(path));
}

/** A Route is judged on every scheme and port, since a load balancer in front of the router may change both. */
export function assumeRouterSocket(object: KubeObject, { scheme, port }: Socket): string[] {
  if (!isKind(object, Route)) return [];
  const name = describeObject(object);
  return [
    !listRouteSchemes(object).includes(scheme) && `${scheme} reaches ${name}, although its spec.tls does not say so`,
    port !== (scheme === "https" ? 443 : 80) && `port ${port} leads to the router`,
  ].filter((each) => each !== false);
}

const ROUTER_NAMESPACE = "openshift-ingress";

/** The router is a pod with no proxy, which NetworkPolicies know by its namespace. It reports its client's address. */
const leaveRouter = perModel((model) =>
  changing({
    ...forwardedBy(model, syntheticWorkload(ROUTER_NAMESPACE, "router")),
    label: unknown("the router's pods are not known, and nor is their label"),
    "remote ip": copyField("source ip"),
  }),
);

function routeCase(model: Model, route: OpenShiftRoute): Case {
  const { object, spec } = route;
  const isEncrypted = spec.tlsTermination === "passthrough" || spec.tlsTermination === "reencrypt";
  const text = isEncrypted ? `${spec.tlsTermination} TLS, which the sidecar sees as raw TCP` : `path ${spec.path}`;

  const forward = firstMatch(() => {
    const backends = backendsOfRoute(model, route);
    const clientCheck = addressCheck(route);
    const toBackends = backends.map(
      (backend): Case => ({
        when: true,
        next:
          backend.workloads.length > 0
            ? [backendHop(model, isEncrypted ? { ...backend, rewritten: undefined } : backend, "none")]
            : cannotTell("missing-pods", `the pods of Service ${backend.service} are not known`),
      }),
    );
    const next = [
      always({ next: { type: "forward", route: object, backends } }),
      ...(clientCheck ? [always({ next: clientCheck })] : []),
      ...(isEncrypted ? [changing(RAW_TCP)] : []),
      leaveRouter(model),
      anyOneOf("the backend", toBackends),
    ];
    return [{ when: true, next }];
  });
  return { when: takesPath(route), steps: () => [{ stage: "route", object, text }], next: [forward] };
}
