/** The schemes and ports on which gateways take HTTP requests. */
import { withoutPort } from "../mesh/authorino/host-lookup.ts";
import { speaksHttp } from "../mesh/routing/attachment.ts";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import type { Listener } from "../mesh/routing/schema.ts";
import type { Address } from "./question.ts";

export type Socket = Pick<Address, "scheme" | "port">;

export function socketOf({ protocol, port }: Listener): Socket {
  return { scheme: protocol === "HTTPS" ? "https" : "http", port };
}

export function socketsOf(gateways: Iterable<GatewayNode>): Socket[] {
  return uniqueSockets([...gateways].flatMap(({ spec }) => spec.listeners.filter(speaksHttp).map(socketOf)));
}

export function uniqueSockets(sockets: readonly Socket[]): Socket[] {
  return [...new Map(sockets.map((socket) => [`${socket.scheme} ${socket.port}`, socket])).values()];
}

/** As a client writes it: with the socket's port in place of the host's own, and none for the scheme's default. */
export function authorityAt({ scheme, port }: Socket, host: string): string {
  return withoutPort(host) + (port === (scheme === "https" ? 443 : 80) ? "" : `:${port}`);
}
