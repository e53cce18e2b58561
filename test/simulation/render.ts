import { type KubeObject, MemoryCluster } from "../../shared/index.ts";
import { settle } from "../../shared/reconcile/settle.ts";
import type { Clock } from "../../shared/runtime/clock.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { appOf, type World } from "./world.ts";

/** What the functions make of these objects when nothing disturbs them. */
export async function render(world: World, objects: readonly KubeObject[], clock: Clock) {
  const cluster = new MemoryCluster({ clock });
  cluster.load(objects);
  const app = appOf(world, { cluster, clock, offline: true, log: createLogger("silent") });
  const { changes, findings, failures } = await settle(app.functions, app.runtime);
  await app.close();
  if (failures.length > 0) throw failures[0].error;
  return { objects: cluster.objects(), changes, findings };
}
