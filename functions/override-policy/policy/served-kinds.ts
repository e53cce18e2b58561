/** Whether the kind that a selector names exists, and under which resource the API server serves it. */
import type { ApiResource } from "../../../shared/cluster/cluster.ts";
import type { Kind } from "../../../shared/cluster/kind.ts";
import { parseGroup, parseVersion } from "../../../shared/cluster/object.ts";
import type { Runtime } from "../../../shared/cluster/runtime.ts";
import { boundedCache } from "../../../shared/runtime/cache.ts";
import { withDeadline } from "../../../shared/runtime/clock.ts";
import { messageOf } from "../../../shared/runtime/logger.ts";

const REMEMBER_MS = 10_000;
const DISCOVERY_TIMEOUT_MS = 2000;

/** A CRD's group must have a dot, so these are all the kinds that a cluster can store in a group without one. */
export const DOTLESS_KINDS: ReadonlyMap<string, readonly string[]> = new Map([
  [
    "v1",
    [
      "Binding",
      "ComponentStatus",
      "ConfigMap",
      "Endpoints",
      "Event",
      "LimitRange",
      "Namespace",
      "Node",
      "PersistentVolume",
      "PersistentVolumeClaim",
      "Pod",
      "PodTemplate",
      "ReplicationController",
      "ResourceQuota",
      "Secret",
      "Service",
      "ServiceAccount",
    ],
  ],
  ["apps/v1", ["ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]],
  ["autoscaling/v1", ["HorizontalPodAutoscaler"]],
  ["autoscaling/v2", ["HorizontalPodAutoscaler"]],
  ["batch/v1", ["CronJob", "Job"]],
  ["policy/v1", ["PodDisruptionBudget"]],
]);

export interface KindName {
  apiVersion: string;
  kind: string;
}

export interface ServedKind extends Kind {
  hasScale: boolean;
}

/** `unknown`: the cluster could not be asked, or there is none. */
export type FindKind = (name: KindName) => Promise<ServedKind | "absent" | "unknown">;

export const mayBeCustom = ({ apiVersion }: KindName) => parseGroup(apiVersion).includes(".");

export function createKindFinder({ cluster, clock, log }: Runtime): FindKind {
  const answers = boundedCache<{ askedAt: number; resources: Promise<ApiResource[] | undefined> }>(1000);

  /** After a failure, such as that of an aggregated API server, the last answer stays in use. */
  function discover(apiVersion: string): Promise<ApiResource[] | undefined> {
    const last = answers.get(apiVersion);
    if (last && clock.now() - last.askedAt < REMEMBER_MS) return last.resources;
    const resources = withDeadline(clock, DISCOVERY_TIMEOUT_MS, undefined, async (signal) =>
      cluster.resources?.(apiVersion, { signal }),
    ).catch((error) => {
      log.warn("discovery failed", { apiVersion, problem: messageOf(error) });
      return last?.resources;
    });
    answers.set(apiVersion, { askedAt: clock.now(), resources });
    return resources;
  }

  return async (name) => {
    const { apiVersion, kind } = name;
    const resources = await discover(apiVersion);
    if (!resources) return mayBeCustom(name) || DOTLESS_KINDS.get(apiVersion)?.includes(kind) ? "unknown" : "absent";
    const main = resources.find((resource) => resource.kind === kind && !resource.name.includes("/"));
    if (!main) return "absent";
    const hasScale = resources.some((resource) => resource.name === `${main.name}/scale`);
    return {
      group: parseGroup(apiVersion),
      versions: [parseVersion(apiVersion)],
      kind,
      plural: main.name,
      namespaced: main.namespaced,
      hasScale,
    };
  };
}
