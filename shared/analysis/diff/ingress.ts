/** The requests from outside the cluster, as one subject for each port. */

import { qualifiedName } from "../../cluster/object.ts";
import type { Socket } from "../../mesh/routing/route-table.ts";
import { unique } from "../../runtime/collections.ts";
import { EffectCompiler } from "../effects.ts";
import { countMostTrustedProxies } from "../gateway-proxies.ts";
import { hasGateway, ingressHops, listIngressObjects } from "../hops/ingress.ts";
import { listIstioListeners } from "../istio-gateways.ts";
import type { Model } from "../model.ts";
import { listSockets, uniqueSockets } from "../sockets.ts";
import { type Subject, toUrlQuery } from "./subject.ts";

const ROUTER_SOCKETS: readonly Socket[] = [
  { scheme: "http", port: 80 },
  { scheme: "https", port: 443 },
];

/** A way into the cluster. With `via`, requests go to that Gateway, wherever their hostname leads. */
export interface Ingress {
  socket: Socket;
  via?: string;
}

export function listIngressSubjects(before: Model, after: Model): Subject[] {
  const compiler = new EffectCompiler({ onlyHttp: true });
  const trustedProxies = Math.max(countMostTrustedProxies(before), countMostTrustedProxies(after));
  return listIngresses([before, after]).map(({ socket, via }) => {
    const compile = (model: Model) => compiler.compile(ingressHops(model, socket, via), { source: null });
    return {
      name: describeIngress({ socket, via }),
      before: compile(before),
      after: compile(after),
      toQuery: (values) => toUrlQuery(values, socket, via, trustedProxies),
    };
  });
}

export function describeIngress({ socket, via }: Ingress): string {
  return `${socket.scheme} port ${socket.port}${via ? ` of Gateway ${via}` : ""}`;
}

/** Lists the ways in that any of the models has. */
export function listIngresses(models: readonly Model[]): Ingress[] {
  const gateways = models.flatMap(({ topology }) => [...topology.gateways.values()]);
  const istioListeners = models.flatMap(listIstioListeners);
  const listened = [...listSockets(gateways), ...istioListeners.map(({ scheme, port }) => ({ scheme, port }))];
  // The router treats its two ports alike, so the second matters only where a Gateway shares the first.
  const routerSockets = listened.some(({ port }) => port === 80) ? ROUTER_SOCKETS : ROUTER_SOCKETS.slice(0, 1);
  const hasRouter = models.some(({ routes }) => routes.length > 0);
  const hasIngress = models.some((model) => listIngressObjects(model).length > 0);

  return uniqueSockets([...routerSockets, ...listened]).flatMap((socket) => {
    const isOnSocket = ({ scheme, port }: Socket) => scheme === socket.scheme && port === socket.port;
    const listening = unique([
      ...gateways.filter((gateway) => listSockets([gateway]).some(isOnSocket)).map(({ key }) => key),
      ...istioListeners
        .filter(isOnSocket)
        .flatMap(({ servers }) => servers.slice(0, 1).map(({ gateway }) => qualifiedName(gateway.metadata))),
    ]);
    // A caller can also send any Host to any gateway, wherever the name itself leads.
    const hasRivals = listening.length + Number(hasRouter || hasIngress) > 1;
    const lasting = listening.filter((key) => models.every((model) => hasGateway(model, key)));
    return [{ socket }, ...(hasRivals ? lasting.map((via) => ({ socket, via })) : [])];
  });
}
