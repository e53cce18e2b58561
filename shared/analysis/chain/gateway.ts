/** A request through a Gateway: listener, route rule, the gateway's own policies, and then the backend's. */

import { qualifiedName } from "../../cluster/object.ts";
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { isUnknown, normalizePath, principalOf } from "../../mesh/istio/index.ts";
import { compileRe2 } from "../../mesh/re2.ts";
import { wildcardsOver } from "../../mesh/routing/hostnames.ts";
import { trimPrefix } from "../../mesh/routing/matches.ts";
import type { GatewayNode } from "../../mesh/routing/nodes.ts";
import type { NamedValue, RouteMatch } from "../../mesh/routing/schema.ts";
import { backendsOfRule } from "../backends.ts";
import { certificateCheck } from "../client-checks.ts";
import { foreignController } from "../gateway-proxies.ts";
import type { Model } from "../model.ts";
import type { Address } from "../question.ts";
import { patchOn } from "../route-patches.ts";
import { entriesFor, type RouteEntry, tablesOf } from "../route-tables.ts";
import type { Workload } from "../workloads.ts";
import { type Door, forwarded, toBackend } from "./door.ts";
import { ends, inSeries, type Link, noted, oneOf, type Passage, preceded } from "./passage.ts";
import { type Http, headerOf, queryOf } from "./request.ts";
import { enforceOnRoute } from "./route-check.ts";

const nearestFirst = (authority: string) => {
  const host = withoutPort(authority).toLowerCase();
  return [host, ...wildcardsOver(host)];
};

/** Nothing if the gateway has no route for the host there. */
export function gatewayDoor(model: Model, gateway: GatewayNode, address: Address, http: Http): Door | undefined {
  const tables = tablesOf(gateway, address);
  const [table] = nearestFirst(address.authority).flatMap((name) => tables.filter((each) => each.serverName === name));
  const host = nearestFirst(http.host ?? "").find((name) => table?.hosts.has(name));
  const entries = (host && table?.hosts.get(host)) || [];
  const [first] = entries;
  if (!host || !first) return undefined;

  const path = normalizePath(http.path);
  const entry = isUnknown(path) ? undefined : entriesFor(entries, path).find(({ match }) => fits(match, path, http));
  const { name, protocol, port } = (entry ?? first).listener;
  const link: Link = { stage: "gateway", object: gateway.object, text: `listener ${name} (${protocol} ${port})` };
  const follow = () => {
    if (isUnknown(path)) return ends("unknown", path.unknown, [link]);
    if (!entry) return ends("deny", `no rule of the routes for ${host} matches, so the gateway answers 404`, [link]);
    const passage = preceded(() => [link, routeLink(entry)], onRoute(model, gateway, host, entry, http));
    const backends = backendsOfRule(model, entry.route, entry.rule);
    return forwarded(certificateCheck(gateway, entry.listener), backends, passage);
  };
  return { host, routed: entry !== undefined, follow };
}

function fits({ path, method, headers, queryParams }: RouteMatch, actual: string, http: Http): boolean {
  const compares = ({ type, value }: Omit<NamedValue, "name">, sent: string | undefined) =>
    sent !== undefined && (type === "RegularExpression" ? compileRe2(value)?.matches(sent) === true : sent === value);
  const parameter = (name: string) =>
    queryOf(http)
      .slice(1)
      .split("&")
      .find((pair) => pair === name || pair.startsWith(`${name}=`))
      ?.slice(name.length + 1);
  return (
    (path.type === "PathPrefix" ? `${actual}/`.startsWith(`${trimPrefix(path.value)}/`) : compares(path, actual)) &&
    (method ?? http.method) === http.method &&
    headers.every((test) =>
      compares(test, test.name.toLowerCase() === "host" ? http.host : headerOf(http, test.name)),
    ) &&
    queryParams.every((test) => compares(test, parameter(test.name)))
  );
}

function routeLink({ route, rule, match: { path, method, headers, queryParams } }: RouteEntry): Link {
  const tests = [...headers, ...queryParams].map(({ name, value }) => `${name}=${value}`);
  const match = [method, path.type, path.value, ...tests].filter(Boolean).join(" ");
  return { stage: "route", object: route.object, text: `rules[${rule}]: ${match}` };
}

/** The identity with which a gateway's proxy calls a backend. */
export function principalOfProxy({ namespace, account }: Workload): string | undefined {
  return account && principalOf(namespace, account);
}

function onRoute(model: Model, gateway: GatewayNode, host: string, entry: RouteEntry, http: Http): Passage {
  const { route, rule, listener } = entry;
  const foreign = foreignController(model, gateway);
  if (foreign) return ends("unknown", `the gateway may not enforce Istio's policies: ${foreign}`);
  const proxies = model.gatewayProxies(gateway).filter(({ listenerPort }) => listenerPort === listener.port);
  if (proxies.length === 0) return ends("unknown", "the pods behind the gateway's address are not known");

  const backends = backendsOfRule(model, route, rule);
  const known = backends.filter(({ workloads }) => workloads.length > 0);
  const ways = proxies.map(({ workload, port }) => {
    const enforced = enforceOnRoute(model, { workload, port }, patchOn(model, gateway, host, entry), http);
    const atGateway = { ...enforced, passesGateway: enforced.verdict === "allow" };
    if (known.length === 0) return atGateway;
    const arrival = { principal: principalOfProxy(workload), http };
    return inSeries(atGateway, () =>
      oneOf(
        known.map((backend) => toBackend(model, backend, arrival)),
        "the backend",
      ),
    );
  });
  const unseen = backends.filter((backend) => !known.includes(backend));
  const pending = route.attachments.some((each) => each.gateway === gateway && each.verdict === "pending");
  return noted(
    oneOf(ways, "the gateway's pod"),
    ...unseen.map(({ service }) => `The pods of Service ${service} are not known, so their own policies are left out.`),
    ...(pending ? [`The gateway has not yet accepted HTTPRoute ${qualifiedName(route.object.metadata)}.`] : []),
  );
}
