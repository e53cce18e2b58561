/** What every server offers, whichever runtime's it is. */
import type { Logger } from "../../runtime/logger.ts";
import type { TlsFiles, TlsSource } from "./tls.ts";

/**
 * The API server drops an idle connection after 90 s, and does not retry a review that crosses our closing of it.
 * So it must be the one to close.
 */
export const IDLE_SECONDS = 120;

/** What a server knows of a request's connection. Hono hands it on as `c.env`. */
export interface Connection {
  remoteAddress?: string;
}

export type Fetch = (request: Request, connection?: Connection) => Response | Promise<Response>;

export interface ServerOptions {
  /** Default: every address, of IPv4 and, where the machine has it, of IPv6. */
  host?: string;
  /** 0 takes any free port. */
  port: number;
  tls?: TlsFiles | TlsSource;
  /**
   * On `close`, go on answering for at least `minMs`, and ask each client to hang up. The server stops once all have
   * done so, or after `maxMs`. Without this, a request that crosses our closing of an idle connection is lost.
   */
  drain?: { minMs: number; maxMs: number };
  log: Logger;
  /** Swaps the global `Request` and `Response` for cheaper ones, which only the program that owns the process may do. */
  replaceGlobals?: boolean;
}

export interface RunningServer {
  url: string;
  port: number;
  /** Stops listening, and resolves once the requests in flight are answered. */
  close(): Promise<void>;
}

export type Listen = (fetch: Fetch, options: ServerOptions) => Promise<RunningServer>;

export function formatUrl(scheme: "http" | "https", host: string | undefined, port: number): string {
  return `${scheme}://${host?.includes(":") ? `[${host}]` : (host ?? "localhost")}:${port}`;
}
