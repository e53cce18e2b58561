/** The requests from outside, port by port. */
import { unique } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import { authorityAt, type Socket, socketsOf, uniqueSockets } from "../sockets.ts";
import { type Signal, within } from "./signal.ts";
import { headersOf, type Subject, targetOf } from "./subject.ts";
import { gatewaySignals, routerSignals } from "./url-signals.ts";

const ROUTER: readonly Socket[] = [
  { scheme: "http", port: 80 },
  { scheme: "https", port: 443 },
];

export function entrancesOf(before: Model, after: Model): Subject[] {
  const gateways = [before, after].flatMap(({ topology }) => [...topology.gateways.values()]);
  const listened = socketsOf(gateways);
  // The router treats its two ports alike, so the second matters only where a Gateway shares the first.
  const sockets = [...(listened.some(({ port }) => port === 80) ? ROUTER : ROUTER.slice(0, 1)), ...listened];
  const routers = { before: routerSignals(before), after: routerSignals(after) };

  return uniqueSockets(sockets).flatMap((socket) => {
    const [left, right] = [signalsByGateway(before, socket), signalsByGateway(after, socket)];
    const all = (side: Map<string, Signal[]>) =>
      [...side.values()].flatMap((signals, index) => within(`${index}`, true, signals));
    const byName = subject(socket, [...all(left), ...routers.before], [...all(right), ...routers.after]);
    // A caller can also send any Host to any gateway, wherever the name itself leads.
    const listening = unique([...left.keys(), ...right.keys()]);
    const rivals = listening.length + Math.sign(before.routes.length + after.routes.length) > 1;
    const byGateway = (rivals ? listening : [])
      .filter((key) => before.topology.gateways.has(key) && after.topology.gateways.has(key))
      .map((key) => subject(socket, left.get(key) ?? [], right.get(key) ?? [], key));
    return [byName, ...byGateway];
  });
}

function signalsByGateway(model: Model, socket: Socket): Map<string, Signal[]> {
  const entries = [...model.topology.gateways].map(
    ([key, node]) => [key, gatewaySignals(model, node, socket)] as const,
  );
  return new Map(entries.filter(([, signals]) => signals.length > 0));
}

function subject(socket: Socket, before: Signal[], after: Signal[], via?: string): Subject {
  const { scheme, port } = socket;
  return {
    name: `${scheme} port ${port}${via ? ` of Gateway ${via}` : ""}`,
    isMesh: false,
    before,
    after,
    questionOf(values) {
      const host = values.get("host") ?? "other.example";
      const authority = authorityAt(socket, host);
      const headers = headersOf(values, authority === host ? undefined : host);
      return {
        url: `${scheme}://${authority}${targetOf(values)}`,
        method: values.get("method") ?? "GET",
        headers,
        via,
      };
    },
  };
}
