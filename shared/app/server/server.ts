/** An HTTP or HTTPS server for a Hono app, on the `node:` modules that Bun and Node both have. */
import { once } from "node:events";
import { createServer, type Server as HttpServer, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import type { Logger } from "../../runtime/logger.ts";
import { formatUrl, IDLE_SECONDS, type Listen } from "./listen.ts";
import { followCredentials, readCredentials, type TlsFiles, type TlsSource } from "./tls.ts";

/**
 * @example
 * const server = await startServer(app.fetch, { port: 8443, tls: { cert, key }, log });
 * process.once("SIGTERM", () => server.close());
 */
export const startServer: Listen = async (fetch, { host, port, tls, drain, log, replaceGlobals = false }) => {
  const server = tls ? await secureServer(tls, log) : createServer();
  const answer = getRequestListener(
    (request, { incoming }) =>
      fetch(request, { remoteAddress: incoming.socket.remoteAddress?.replace(/^::ffff:/, "") }),
    { overrideGlobalObjects: replaceGlobals },
  );
  const unanswered = new Set<ServerResponse>();
  const connections = new Set<Socket>();
  let isDraining = false;
  server.on(tls ? "secureConnection" : "connection", (socket: Socket) => {
    connections.add(socket);
    socket.once("close", () => connections.delete(socket));
  });
  server.on("request", (request, response) => {
    if (isDraining) response.setHeader("Connection", "close");
    unanswered.add(response);
    response.once("close", () => unanswered.delete(response));
    void answer(request, response);
  });
  server.keepAliveTimeout = IDLE_SECONDS * 1000;
  await once(server.listen({ port, host }), "listening");

  const address = server.address() as AddressInfo;
  return {
    url: formatUrl(tls ? "https" : "http", host, address.port),
    port: address.port,
    async close() {
      isDraining = true;
      if (drain) await waitForClients(connections, drain);
      server.close();
      // A set's iterator also visits what is added meanwhile: a request that was already on its way.
      for (const response of unanswered) {
        if (!response.headersSent) response.setHeader("Connection", "close");
        await once(response, "close");
      }
      server.closeAllConnections();
    },
  };
};

const DRAIN_POLL_MS = 100;

/** Go does not send a POST again on a new connection: https://github.com/golang/go/blob/go1.24.0/src/net/http/request.go (isReplayable) */
async function waitForClients(
  connections: ReadonlySet<Socket>,
  { minMs, maxMs }: { minMs: number; maxMs: number },
): Promise<void> {
  const deadline = performance.now() + maxMs;
  await sleep(minMs);
  while (connections.size > 0 && performance.now() < deadline) await sleep(DRAIN_POLL_MS);
}

/** A renewal changes only the handshakes that follow it, so no open connection notices. */
async function secureServer(files: TlsFiles | TlsSource, log: Logger): Promise<HttpServer> {
  const credentials = await readCredentials(files);
  const verifiesClients = files.clientCa !== undefined;
  const server = createSecureServer({
    ...credentials,
    requestCert: verifiesClients,
    rejectUnauthorized: verifiesClients,
  });
  server.once("listening", () => {
    const stop = followCredentials(files, credentials, log, (renewed) => server.setSecureContext(renewed));
    server.once("close", stop);
  });
  return server;
}
