import { type Clock, systemClock } from "../runtime/clock.ts";
import { createLogger, type Logger } from "../runtime/logger.ts";
import { createMetrics, type Metrics } from "../runtime/metrics.ts";
import { type CoreSettings, coreSettings, type Env } from "../runtime/settings.ts";
import type { Cluster } from "./cluster.ts";
import { connectCluster } from "./live/connect.ts";
import { MemoryCluster } from "./memory/memory-cluster.ts";

/** Everything outside a function's own code that it depends on. */
export interface Runtime {
  cluster: Cluster;
  clock: Clock;
  log: Logger;
  metrics: Metrics;
  settings: CoreSettings;
  /** The objects come from files, so no other controller has written their `status`. */
  offline: boolean;
  /** The cluster is a copy, and nothing outside it may change: plans' outside calls are not made. */
  dryRun: boolean;
}

export interface RuntimeOptions extends Partial<Runtime> {
  /** Where settings and credentials are looked up. Default: `process.env`. */
  env?: Env;
}

/** Fills in whatever is not given. It does no I/O: a live cluster connects on its first call. */
export function createRuntime({ env = process.env, ...given }: RuntimeOptions = {}): Runtime {
  const settings = given.settings ?? coreSettings(env);
  const clock = given.clock ?? systemClock;
  const inMemory = !given.cluster && settings.cluster === "memory";
  return {
    settings,
    clock,
    cluster: given.cluster ?? (inMemory ? new MemoryCluster({ clock }) : connectCluster({ env, clock })),
    log: given.log ?? createLogger(settings.logLevel),
    metrics: given.metrics ?? createMetrics(),
    offline: given.offline ?? inMemory,
    dryRun: given.dryRun ?? false,
  };
}
