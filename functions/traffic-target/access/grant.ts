/** What a readable target grants, whichever kind of object is to enforce it. */
import type { Reading } from "../regex/path.ts";
import type { Target } from "../smi/target.ts";
import type { HttpRequests } from "./http-match.ts";
import type { RouteIndex } from "./route-index.ts";
import { resolvePrincipals } from "./subjects.ts";
import { quote, type Warn } from "./warnings.ts";

/** Istio reads an empty list as "anything", so no list here is ever empty: there is no grant instead. */
export interface Grant {
  principals: string[];
  /** If it is absent, every port is granted. */
  ports?: string[];
  /** If it is absent, all traffic is granted, raw TCP included. */
  http?: HttpRequests[];
}

export interface GrantContext {
  namespace: string;
  routes: RouteIndex;
  reading: Reading;
  warn: Warn;
}

const MAX_PORT = 65535;

/** The grant's shape follows what the target names, not what was found, so that a missing route never widens it. */
export function buildGrant(target: Target, { namespace, routes, reading, warn }: GrantContext): Grant | undefined {
  const named = (kind: string) => target.rules.filter((rule) => rule.kind === kind);
  for (const { name } of named("UDPRoute")) {
    warn("UnsupportedRule", `Istio does not proxy UDP, so UDPRoute ${quote(name)} neither grants nor blocks anything.`);
  }

  const [groups, tcpRoutes] = [named("HTTPRouteGroup"), named("TCPRoute")];
  const principals = resolvePrincipals(target.sources, namespace, warn);
  const routePorts = tcpRoutes.map((rule) => routes.ports(rule, warn));
  const ports = resolvePorts(routePorts, target.destination.port, warn);
  const http = groups.flatMap((rule) => routes.group(rule, warn)?.requests(rule.matches, reading, warn) ?? []);

  if (principals.length === 0 || ports?.length === 0) return undefined;
  if (groups.length > 0) return http.length > 0 ? { principals, ports, http } : undefined;
  return tcpRoutes.length > 0 ? { principals, ports } : undefined;
}

/** Takes the ports of each named TCPRoute, or `undefined` for a missing one. Gives `undefined` for every port. */
function resolvePorts(routes: (number[] | undefined)[], destinationPort: number | undefined, warn: Warn) {
  const unlimited = routes.length === 0 || routes.some((ports) => ports?.length === 0);
  let ports = unlimited ? undefined : [...new Set(routes.flatMap((route) => route ?? []))];

  if (destinationPort !== undefined) {
    const listed = ports?.includes(destinationPort) ?? true;
    if (!listed)
      warn("InvalidPort", `No TCPRoute lists the destination's port ${destinationPort}: nothing is granted.`);
    ports = listed ? [destinationPort] : [];
  }

  const isValid = (port: number) => port >= 1 && port <= MAX_PORT;
  for (const port of ports ?? []) {
    if (!isValid(port)) warn("InvalidPort", `The port ${port} is not between 1 and ${MAX_PORT}, and is not granted.`);
  }
  return ports
    ?.filter(isValid)
    .sort((a, b) => a - b)
    .map(String);
}
