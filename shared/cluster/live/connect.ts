/** The way to a real API server. */
import { type Clock, systemClock } from "../../runtime/clock.ts";
import type { Cluster } from "../cluster.ts";
import { describeServer } from "./connection.ts";
import { LiveCluster } from "./live-cluster.ts";
import { type LocateOptions, locate } from "./locate.ts";
import { Session } from "./session.ts";
import { Transport } from "./transport.ts";

export { ClusterConfigError } from "./connection.ts";

export interface ConnectOptions extends LocateOptions {
  clock?: Clock;
}

/** Does no I/O until the first call, which rejects with a `ClusterConfigError` when there is no usable configuration. */
export function connectCluster({ clock = systemClock, ...options }: ConnectOptions = {}): Cluster {
  return new LiveCluster(new Transport(new Session(() => locate(options), clock), clock));
}

/**
 * For start-up: reads the configuration and its credentials, or rejects with a `ClusterConfigError`. It sends nothing.
 *
 * @example
 * await checkClusterConfig({ env }); // { server: "https://10.96.0.1", source: "the pod's service account" }
 */
export async function checkClusterConfig(options: LocateOptions = {}): Promise<{ server: string; source: string }> {
  const connection = await locate(options);
  await connection.credentials(false);
  return { server: describeServer(connection.server), source: connection.source };
}
