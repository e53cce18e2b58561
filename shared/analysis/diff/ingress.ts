/** The requests from outside the cluster, as one subject for each port. */

import { qualifiedName } from "../../cluster/object.ts";
import type { Socket } from "../../mesh/routing/route-table.ts";
import { unique } from "../../runtime/collections.ts";
import { EffectCompiler } from "../effects.ts";
import { countMostTrustedProxies } from "../gateway-proxies.ts";
import { hasGateway, ingressHops } from "../hops/ingress.ts";
import { listIstioListeners } from "../istio-gateways.ts";
import type { Model } from "../model.ts";
import { listSockets, uniqueSockets } from "../sockets.ts";
import { type Subject, toUrlQuery } from "./subject.ts";

const ROUTER_SOCKETS: readonly Socket[] = [
  { scheme: "http", port: 80 },
  { scheme: "https", port: 443 },
];

export function listIngressSubjects(before: Model, after: Model): Subject[] {
  const compiler = new EffectCompiler({ onlyHttp: true });
  const trustedProxies = Math.max(countMostTrustedProxies(before), countMostTrustedProxies(after));
  const toSubject = (socket: Socket, via?: string): Subject => {
    const compile = (model: Model) => compiler.compile(ingressHops(model, socket, via), { source: null });
    return {
      name: `${socket.scheme} port ${socket.port}${via ? ` of Gateway ${via}` : ""}`,
      before: compile(before),
      after: compile(after),
      toQuery: (values) => toUrlQuery(values, socket, via, trustedProxies),
    };
  };

  const gateways = [before, after].flatMap(({ topology }) => [...topology.gateways.values()]);
  const istioListeners = [before, after].flatMap(listIstioListeners);
  const listened = [...listSockets(gateways), ...istioListeners.map(({ scheme, port }) => ({ scheme, port }))];
  // The router treats its two ports alike, so the second matters only where a Gateway shares the first.
  const routerSockets = listened.some(({ port }) => port === 80) ? ROUTER_SOCKETS : ROUTER_SOCKETS.slice(0, 1);
  const hasRouter = before.routes.length + after.routes.length > 0;

  return uniqueSockets([...routerSockets, ...listened]).flatMap((socket) => {
    const isOnSocket = ({ scheme, port }: Socket) => scheme === socket.scheme && port === socket.port;
    const listening = unique([
      ...gateways.filter((gateway) => listSockets([gateway]).some(isOnSocket)).map(({ key }) => key),
      ...istioListeners
        .filter(isOnSocket)
        .flatMap(({ servers }) => servers.slice(0, 1).map(({ gateway }) => qualifiedName(gateway.metadata))),
    ]);
    // A caller can also send any Host to any gateway, wherever the name itself leads.
    const hasRivals = listening.length + Number(hasRouter) > 1;
    const lasting = listening.filter((key) => hasGateway(before, key) && hasGateway(after, key));
    return [toSubject(socket), ...(hasRivals ? lasting.map((key) => toSubject(socket, key)) : [])];
  });
}
