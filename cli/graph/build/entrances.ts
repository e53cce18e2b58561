/** The ways in from outside, each with the tests that tell its requests apart. */

import type { AuthConfigs } from "../../../shared/analysis/auth-configs.ts";
import type { Door } from "../../../shared/analysis/chain/door.ts";
import { gatewayDoor } from "../../../shared/analysis/chain/gateway.ts";
import type { Http } from "../../../shared/analysis/chain/request.ts";
import { routerDoor } from "../../../shared/analysis/chain/router.ts";
import type { Signal } from "../../../shared/analysis/diff/signal.ts";
import { gatewaySignals, routerSignals } from "../../../shared/analysis/diff/url-signals.ts";
import type { Model } from "../../../shared/analysis/model.ts";
import type { Address } from "../../../shared/analysis/question.ts";
import { type Socket, socketsOf } from "../../../shared/analysis/sockets.ts";
import { Service } from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import { cached } from "../../../shared/runtime/collections.ts";

/** A port of a gateway, or OpenShift's router. */
export interface Entrance {
  socket: Socket;
  routes: KubeObject[];
  signals: Signal[];
  door(address: Address, http: Http): Door | undefined;
}

/** Of headers and query parameters, on one hostname. Each doubles its kinds of request. */
export const MAX_NAMES = 8;

export function entrancesOf(model: Model): Entrance[] {
  // A backend sees the gateway as its caller, so what it grants says nothing of who sent the request.
  const find: Model["find"] = (kind, ...name) => (kind === Service ? undefined : model.find(kind, ...name));
  const authConfigs = outlinesOf(model.authConfigs);
  const [judged, searched] = [
    { ...model, find },
    { ...model, find, authConfigs },
  ];
  const ports = [...model.topology.gateways.values()].flatMap((gateway) =>
    socketsOf([gateway]).map(
      (socket): Entrance => ({
        socket,
        routes: gateway.attachments.map(({ route }) => route.object),
        signals: gatewaySignals(searched, withoutHosts(gateway, crowdedHosts(gateway)), socket),
        door: (address, http) => gatewayDoor(judged, gateway, address, http),
      }),
    ),
  );
  const router: Entrance = {
    socket: { scheme: "http", port: 80 },
    routes: model.routes.map(({ object }) => object),
    signals: routerSignals({ ...model, authConfigs }),
    door: (_, http) => routerDoor(model, http),
  };
  return [...ports, router];
}

/** Those that are past `MAX_NAMES`, and so are not searched. */
export function crowdedHosts({ attachments }: GatewayNode): Set<string> {
  const names = new Map<string, Set<string>>();
  for (const { route, hosts } of attachments) {
    const tests = route.spec.rules
      .flatMap(({ matches }) => matches)
      .flatMap(({ headers, queryParams }) => [...headers, ...queryParams]);
    for (const host of hosts.keys()) for (const { name } of tests) cached(names, host, () => new Set()).add(name);
  }
  return new Set([...names].flatMap(([host, { size }]) => (size > MAX_NAMES ? host : [])));
}

function withoutHosts(gateway: GatewayNode, left: ReadonlySet<string>): GatewayNode {
  if (left.size === 0) return gateway;
  const attachments = gateway.attachments.map((each) => ({
    ...each,
    hosts: new Map([...each.hosts].filter(([host]) => !left.has(host))),
  }));
  return { ...gateway, attachments };
}

/** Where every request in an AuthConfig's scope needs credentials, its rules need not be searched. */
function outlinesOf(configs: AuthConfigs): AuthConfigs {
  return new Map(
    [...configs].map(([host, config]) => {
      const ways = config.rules.filter(({ section }) => section === "authentication");
      const isStrict = ways.length > 0 && ways.every(({ method }) => method !== "anonymous");
      return [host, isStrict ? { ...config, rules: [] } : config];
    }),
  );
}
