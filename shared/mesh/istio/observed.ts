/** A request in the form that Envoy's filters see. */

import { isUnknown, type Unknown, unknown } from "../predicate/truth.ts";
import type { Mesh } from "./mesh.ts";
import { normalizePath } from "./path.ts";
import type { HttpFacts, MeshRequest } from "./request.ts";

/** A value, `null` where there is none, or the reason why it is not known. */
export type Fact<T = string> = T | null | Unknown;

export interface Observed extends Omit<MeshRequest, "http"> {
  readonly http?: ObservedHttp;
}

export interface ObservedHttp {
  readonly path: Fact;
  readonly claims: HttpFacts["claims"];
  /** Takes a lower-case name, or a pseudo-header such as `:method`. */
  header(name: string): Fact;
}

/** Headers that proxies add, change or strip on the way, whatever the caller sent. */
const PROXY_HEADER =
  /^(?::|x-envoy-|x-forwarded-|x-b3-|x-istio-|(?:x-request-id|traceparent|tracestate|baggage|connection|keep-alive|proxy-connection|te|transfer-encoding|upgrade)$)/;

export function observe(request: MeshRequest, mesh: Mesh): Observed {
  const { http } = request;
  return { ...request, http: http && observeHttp(http, mesh) };
}

function observeHttp(http: HttpFacts, mesh: Mesh): ObservedHttp {
  const path = normalizePath(http.path, mesh.pathNormalization);
  const sent = new Map(Object.entries(http.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value.trim()]));
  const header = (name: string): Fact => {
    switch (name) {
      case ":method":
        return http.method;
      case ":path":
        return isUnknown(path) ? path : path + http.path.replace(/^[^?#]*|#.*/g, "");
      case ":authority":
      case "host":
        return http.host ?? sent.get("host") ?? unknown("the request's host is not known");
      case "authorization":
        if (!sent.has(name) || http.claims === null) return sent.get(name) ?? null;
        return unknown("a RequestAuthentication may strip the header authorization");
      default:
        return PROXY_HEADER.test(name) ? unknown(`proxies set the header ${name}`) : (sent.get(name) ?? null);
    }
  };
  return { path, claims: http.claims, header };
}

/** The request as later filters see it once an external authorizer, which may rewrite headers, has let it through. */
export function afterAuthorizer(request: Observed): Observed {
  const { http } = request;
  if (!http) return request;
  const header = (name: string): Fact =>
    name.startsWith(":") || name === "host"
      ? http.header(name)
      : unknown(`the external authorizer may set the header ${name}`);
  return { ...request, http: { ...http, header } };
}
