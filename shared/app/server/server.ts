/** An HTTP or HTTPS server for a Hono app, on the `node:` modules that Bun and Node both have. */
import { once } from "node:events";
import { createServer, type Server as HttpServer, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { Logger } from "../../runtime/logger.ts";
import { formatUrl, IDLE_SECONDS, type Listen } from "./listen.ts";
import { followCredentials, readCredentials, type TlsFiles } from "./tls.ts";

/**
 * @example
 * const server = await startServer(app.fetch, { host: "0.0.0.0", port: 8443, tls: { cert, key }, log });
 * process.once("SIGTERM", () => server.close());
 */
export const startServer: Listen = async (fetch, { host, port, tls, log, replaceGlobals = false }) => {
  const server = tls ? await secureServer(tls, log) : createServer();
  const answer = getRequestListener((request) => fetch(request), { overrideGlobalObjects: replaceGlobals });
  const unanswered = new Set<ServerResponse>();
  server.on("request", (request, response) => {
    unanswered.add(response);
    response.once("close", () => unanswered.delete(response));
    void answer(request, response);
  });
  server.keepAliveTimeout = IDLE_SECONDS * 1000;
  await once(server.listen(port, host), "listening");

  const address = server.address() as AddressInfo;
  return {
    url: formatUrl(tls ? "https" : "http", host, address.port),
    port: address.port,
    async close() {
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

/** A renewal changes only the handshakes that follow it, so no open connection notices. */
async function secureServer(files: TlsFiles, log: Logger): Promise<HttpServer> {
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
