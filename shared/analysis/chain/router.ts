/** A request through OpenShift's router, which enforces nothing itself: the backend's sidecar does. */

import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import type { RouteSpec } from "../../mesh/routing/openshift-route.ts";
import { append, cached } from "../../runtime/collections.ts";
import { backendsOfRoute } from "../backends.ts";
import { addressCheck } from "../client-checks.ts";
import type { Model, OpenShiftRoute } from "../model.ts";
import { type Door, forwarded, toBackend } from "./door.ts";
import { ends, type Link, oneOf, type Passage, preceded } from "./passage.ts";
import type { Http } from "./request.ts";

const built = new WeakMap<Model, Map<string, OpenShiftRoute[]>>();

/** By host, or by `*.domain` for one label under it. The longest path comes first, and then the oldest Route. */
export function routesByHost(model: Model): ReadonlyMap<string, readonly OpenShiftRoute[]> {
  return cached(built, model, () => {
    const index = new Map<string, OpenShiftRoute[]>();
    for (const route of model.routes.toSorted((a, b) => b.spec.path.length - a.spec.path.length)) {
      for (const host of servedHosts(route.spec)) append(index, host, route);
    }
    return index;
  });
}

export const servedHosts = ({ hosts, wildcard }: RouteSpec) => (wildcard ? hosts.map(wildcardOf) : hosts);

/** A host with no parent domain stands for itself alone. */
const wildcardOf = (host: string) => host.replace(/^[^.]*\./, "*.");

export function isOpaque({ tlsTermination }: RouteSpec): boolean {
  return tlsTermination === "passthrough" || tlsTermination === "reencrypt";
}

export function routerDoor(model: Model, http: Http): Door | undefined {
  const name = withoutPort(http.host ?? "")
    .toLowerCase()
    .replace(/\.$/, "");
  const index = routesByHost(model);
  const hosts = [name, wildcardOf(name)].filter((host) => index.has(host));
  const [host] = hosts;
  if (!host) return undefined;

  // The router matches the path as it was sent. Only the sidecar normalizes it.
  const path = http.path.replace(/\?.*/, "");
  const takes = ({ spec }: OpenShiftRoute) => path === spec.path || path.startsWith(spec.path.replace(/\/?$/, "/"));
  const route = hosts.flatMap((each) => index.get(each) ?? []).find(takes);
  const follow = () =>
    route ? onRoute(model, route, http) : ends("deny", `no Route for ${host} has this path, so the router answers 503`);
  return { host, routed: route !== undefined, follow };
}

function onRoute(model: Model, route: OpenShiftRoute, http: Http): Passage {
  const { object, spec } = route;
  const opaque = isOpaque(spec);
  const text = opaque ? `${spec.tlsTermination} TLS, which the sidecar sees as raw TCP` : `path ${spec.path}`;
  const link: Link = { stage: "route", object, text };
  const backends = backendsOfRoute(model, route);
  const ways = backends.map((backend) =>
    backend.workloads.length === 0
      ? ends("unknown", `the pods of Service ${backend.service} are not known`)
      : toBackend(model, backend, { principal: null, http: opaque ? undefined : http }),
  );
  return preceded(() => [link], forwarded(addressCheck(route), backends, oneOf(ways, "the backend")));
}
