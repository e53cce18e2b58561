/** Where an API server is, and how to prove who we are to it. */
import type { RequestOptions } from "node:https";

export interface Connection {
  server: URL;
  /** Where the configuration came from, for messages. */
  source: string;
  /** Reads them anew. After a refusal it also drops whatever a credential plugin gave before. */
  credentials(refused: boolean): Promise<Credentials>;
}

export type Credentials = Pick<
  RequestOptions,
  "ca" | "cert" | "key" | "servername" | "rejectUnauthorized" | "auth" | "agent"
> & { headers?: Record<string, string | string[]> };

/** There is no configuration, or it cannot be used. Nothing was sent. */
export class ClusterConfigError extends Error {
  override readonly name = "ClusterConfigError";
}

/** Leaves out any user name and password, so that the address may be shown. */
export function describeServer(server: URL): string {
  return server.origin + basePath(server);
}

/** Gateways such as Rancher serve a cluster under a path. */
export function basePath(server: URL): string {
  return server.pathname.replace(/\/$/, "");
}

export function parseServer(text: string, source: string): URL {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return new URL(text);
  throw new ClusterConfigError(`${source}: the server is not an https:// or http:// address`);
}
