import type { Clock } from "../../runtime/clock.ts";
import type { Env } from "../../runtime/settings.ts";
import type { Cluster } from "../cluster.ts";
import { UnreachableError } from "../errors.ts";

export function connectCluster(_options: { env?: Env; clock?: Clock } = {}): Cluster {
  const refuse = (): never => {
    throw new UnreachableError("the live client is not built yet");
  };
  return { get: refuse, list: refuse, create: refuse, update: refuse, patch: refuse, delete: refuse, watch: refuse };
}
