/** The schemes and ports on which gateways take HTTP requests. */

import { withoutPort } from "../mesh/authorino/host-lookup.ts";
import { speaksHttp } from "../mesh/routing/attachment.ts";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import { readSocket, type Socket } from "../mesh/routing/route-table.ts";

export function listSockets(gateways: Iterable<GatewayNode>): Socket[] {
  return uniqueSockets(
    [...gateways].flatMap(({ peers }) =>
      peers
        .flatMap(({ listeners }) => listeners)
        .filter(speaksHttp)
        .map(readSocket),
    ),
  );
}

export function uniqueSockets(sockets: readonly Socket[]): Socket[] {
  return [...new Map(sockets.map((socket) => [`${socket.scheme} ${socket.port}`, socket])).values()];
}

/** A client writes the host with the socket's port in place of the host's own, and none for the scheme's default. */
export function formatAuthority({ scheme, port }: Socket, host: string): string {
  return withoutPort(host) + (port === (scheme === "https" ? 443 : 80) ? "" : `:${port}`);
}
