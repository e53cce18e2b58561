/** What every server offers, whichever runtime's it is. */
import type { Logger } from "../../runtime/logger.ts";
import type { TlsFiles } from "./tls.ts";

/**
 * The API server drops an idle connection after 90 s, and does not retry a review that crosses our closing of it.
 * So it must be the one to close.
 */
export const IDLE_SECONDS = 120;

export type Fetch = (request: Request) => Response | Promise<Response>;

export interface ServerOptions {
  host: string;
  /** 0 takes any free port. */
  port: number;
  tls?: TlsFiles;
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

export function formatUrl(scheme: "http" | "https", host: string, port: number): string {
  return `${scheme}://${host.includes(":") ? `[${host}]` : host}:${port}`;
}
