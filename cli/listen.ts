/** Running a server for as long as the process lives, on whichever runtime this is. */
import * as z from "zod";
import { formatUrl, IDLE_SECONDS, type Listen } from "../shared/app/server/listen.ts";
import { messageOf } from "../shared/runtime/logger.ts";
import { readSettings, SettingsError } from "../shared/runtime/settings.ts";
import { DEFAULT_PORT, MAX_PORT } from "./options.ts";

/** The longest that Bun can wait, and more than the longest sweep. */
const MAX_HANDLER_SECONDS = 255;

/**
 * `Bun.serve` cannot change its certificate, and replacing the server cuts connections that are about to be reused.
 * So TLS goes through `node:https` under Bun as well.
 */
export const listen: Listen = async (fetch, options) => {
  const start =
    process.versions.bun && !options.tls ? serveWithBun : (await import("../shared/app/server/server.ts")).startServer;
  return start(fetch, { ...options, replaceGlobals: true }).catch((error) => {
    if (error instanceof SettingsError) throw error;
    const problem = error.code === "EADDRINUSE" ? "the port is in use; choose another with --port" : messageOf(error);
    throw new SettingsError(`cannot listen on ${options.host ?? "*"}:${options.port}: ${problem}`);
  });
};

const serveWithBun: Listen = async (fetch, { host, port }) => {
  const server = Bun.serve({
    fetch(request, self) {
      // The idle timer also runs while a handler works, and a sweep may outlast it. Handlers have their own deadlines.
      self.timeout(request, MAX_HANDLER_SECONDS);
      return fetch(request);
    },
    hostname: host,
    port,
    development: false,
    reusePort: false,
    idleTimeout: IDLE_SECONDS,
    // Each route refuses a body past its own limit, and says why. Bun's would undercut a raised setting.
    maxRequestBodySize: Number.MAX_SAFE_INTEGER,
  });
  const bound = server.port ?? port;
  return { url: formatUrl("http", host, bound), port: bound, close: () => server.stop() };
};

export function portFromEnvironment(): number {
  const error = `expected a port from 0 to ${MAX_PORT}`;
  const PORT = z.coerce.number({ error }).int(error).min(0, error).max(MAX_PORT, error).default(DEFAULT_PORT);
  return readSettings(process.env, { PORT }).PORT;
}

/** Aborts on the first SIGTERM or SIGINT. A second one ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = () => {
    process.off("SIGTERM", stop).off("SIGINT", stop);
    controller.abort();
  };
  process.on("SIGTERM", stop).on("SIGINT", stop);
  return controller.signal;
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener("abort", () => resolve(), { once: true });
  });
}
