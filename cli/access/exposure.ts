/** What lies open to everyone. */
import type { KubeObject } from "../../shared/cluster/object.ts";
import { trimPrefix } from "../../shared/gateway-api/matches.ts";
import type { RouteMatch } from "../../shared/gateway-api/schema.ts";
import type { RouteNode } from "../../shared/gateway-api/topology.ts";
import { follow } from "./explain.ts";
import type { Model } from "./model.ts";
import type { UrlQuestion } from "./question.ts";
import { socketOf } from "./route-tables.ts";

/** The accounts with a workload that no ALLOW policy selects, which any caller may therefore reach. */
export function unprotectedAccounts(model: Model): string[] {
  const { workloads, enforcer } = model;
  return workloads
    .accounts()
    .filter((account) =>
      workloads.of(account).some((each) => !enforcer(each).policies.some((p) => p.action === "ALLOW")),
    );
}

/** The HTTPRoutes and Routes with a rule whose plainest request gets in with no authorizer asked. */
export function unprotectedRoutes(model: Model): KubeObject[] {
  const passes = (question: UrlQuestion) => {
    const { verdict, passesGateway } = follow(model, question);
    return verdict === "allow" || passesGateway;
  };
  return [
    ...[...model.topology.routes.values()].filter((route) => requestsFor(route).some(passes)),
    ...model.routes.filter(({ spec }) =>
      spec.hosts.some((host) => passes({ url: `http://${host}${spec.path}`, method: "GET" })),
    ),
  ].map(({ object }) => object);
}

function requestsFor({ attachments, spec }: RouteNode): UrlQuestion[] {
  const matches = spec.rules.flatMap((rule) => rule.matches);
  return attachments.flatMap(({ gateway, hosts }) =>
    [...hosts].flatMap(([host, listeners]) =>
      listeners.map(socketOf).flatMap(({ scheme, port }) => {
        const name = host.replace("*", "any");
        return matches.map((match) => requestFor(`${scheme}://${name}:${port}`, name, gateway.key, match));
      }),
    ),
  );
}

function requestFor(origin: string, host: string, via: string, match: RouteMatch): UrlQuestion {
  const { path, method = "GET", headers, queryParams } = match;
  const literal = path.type === "RegularExpression" ? (/\/[\w/-]*/.exec(path.value)?.[0] ?? "/") : path.value;
  const query = queryParams.map(({ name, value }, index) => `${index > 0 ? "&" : "?"}${name}=${value}`).join("");
  return {
    url: origin + (path.type === "PathPrefix" ? trimPrefix(literal) || "/" : literal) + query,
    method,
    headers: { host, ...Object.fromEntries(headers.map(({ name, value }) => [name.toLowerCase(), value])) },
    via,
  };
}
