/** What Istio and Authorino would do with a request. It shares no code with the function. */

import { gatewayWorkload } from "../../shared/mesh/istio/workload.ts";
import { cached } from "../../shared/runtime/collections.ts";
import { createAuthorizer } from "../istio/authorizer.ts";
import { envoyFilters, router } from "./envoy.ts";
import { nameOf } from "./objects.ts";

export interface Request {
  gateway?: string;
  port?: number;
  host: string;
  method?: string;
  /** With its query. */
  path: string;
  headers?: Record<string, string>;
}

/** Answers `open`, `denied`, `not found`, or the `namespace/name` of the policy whose rules decide. */
export function dataPlane(objects) {
  const istio = createAuthorizer(objects);
  const configs = objects.filter(({ kind }) => kind === "AuthConfig");
  const proxies = new Map();
  const proxyOf = (gateway: string) =>
    cached(proxies, gateway, () => {
      const { namespace, name } = nameOf(gateway);
      const key = `${namespace}/${name}`;
      return {
        route: router(objects, key),
        filters: envoyFilters(objects, key),
        istio: istio.at(gatewayWorkload(namespace, name)),
      };
    });

  /** Several, while two AuthConfigs list one host: Authorino keeps whichever it saw first. */
  function outcomes(given: Request): string[] {
    const request = { gateway: "edge", port: 80, method: "GET", headers: {}, ...given };
    const { host, method, path, headers, port } = request;
    const proxy = proxyOf(request.gateway);
    const route = proxy.route(request);
    if (!route) return ["not found"];
    const { denied, metadata, lookup = "" } = proxy.filters(route, request);
    const facts = { principal: null, port, metadata, http: { host, method, path, headers, claims: null } };
    const { verdict } = proxy.istio.judge(facts);
    if (denied || verdict === "deny") return ["denied"];
    if (verdict !== "external") return [verdict === "allow" ? "open" : verdict];
    const picked = pick(configs, lookup || host);
    return picked.length > 0 ? picked.map((config) => decide(config, { ...request, lookup })) : ["denied"];
  }
  const routeOf = (given: Request) => {
    const request = { gateway: "edge", port: 80, method: "GET", headers: {}, ...given };
    return proxyOf(request.gateway).route(request);
  };
  return { routeOf, outcomes, outcome: (request: Request) => outcomes(request).join(" or ") };
}

/** Authorino walks a tree of reversed labels as far as it can, then climbs back looking for a `*`. */
function pick(configs, host: string) {
  const listing = (key: string) => configs.filter(({ spec }) => spec.hosts.includes(key));
  const labels = host.split(".");
  let found = listing(host);
  for (let skip = 0; found.length === 0 && skip <= labels.length; skip++) {
    found = listing(["*", ...labels.slice(skip)].join("."));
  }
  return found.length === 0 && host.includes(":") ? pick(configs, host.split(":")[0]) : found;
}

function decide({ metadata, spec }, request): string {
  if (!holds(spec.when, request, spec.patterns)) return "open";
  const fails = ({ when, patternMatching }) =>
    patternMatching && holds(when, request, spec.patterns) && !holds(patternMatching.patterns, request, spec.patterns);
  if (Object.values(spec.authorization ?? {}).some(fails)) return "denied";
  return metadata.name.replace(`ap-${metadata.namespace}-`, `${metadata.namespace}/`);
}

export function holds(conditions = [], request, patterns = {}): boolean {
  return conditions.every(({ all, any, patternRef, selector, operator, value }) => {
    if (all || patternRef) return holds(all ?? patterns[patternRef], request, patterns);
    if (any) return any.some((each) => holds([each], request, patterns));
    const actual = select(selector, request);
    if (operator !== "matches") return (actual === value) === (operator === "eq");
    return new RegExp(value.replace("(?i)", ""), value.startsWith("(?i)") ? "i" : "").test(actual);
  });
}

function select(selector: string, { host, method, path, headers = {}, lookup = "" }): string {
  if (selector === "context.context_extensions.host") return lookup;
  const [field, ...extractions] = selector.split(/[.|]@extract:/);
  const urlPath = path.split("?")[0].replace(/^\/\/[^/]*/, "");
  const known = { host, method, path, url_path: decodeURIComponent(urlPath) };
  const [root, key, header, rest] = field.split(/(?<!\\)\./);
  if (root !== "request") return "";
  const value = key === "headers" ? rest === undefined && headers[header.replaceAll("\\", "")] : known[key];
  return extractions
    .map((text) => JSON.parse(text))
    .reduce((text, { sep, pos = 0 }) => text.split(sep)[pos] ?? "", value || "");
}
