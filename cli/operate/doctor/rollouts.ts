/** Rollouts that have stopped half way. The old pods go on serving, so every readiness condition stays true meanwhile. */
import * as z from "zod";
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { Deployment, Pod } from "../../../shared/cluster/core-kinds.ts";
import { describeObject, isFinishedPod, isTerminating, type KubeObject } from "../../../shared/cluster/object.ts";
import { FUNCTION_LABEL, INSTALL_SELECTOR } from "../../../shared/deploy/names.ts";
import { type CheckContext, kubectlName } from "./check-context.ts";

const conditions = z
  .array(
    z.object({ type: z.string(), status: z.string(), reason: z.string().optional(), message: z.string().optional() }),
  )
  .default([]);

const containerState = z.object({
  waiting: z.object({ reason: z.string().optional() }).optional(),
  terminated: z.object({ exitCode: z.int() }).optional(),
});

const podStatus = z.object({
  conditions,
  containerStatuses: z.array(z.object({ name: z.string(), state: containerState.default({}) })).default([]),
});

const deploymentStatus = z.object({ replicas: z.int().default(0), updatedReplicas: z.int().default(0), conditions });

/** The kubelet gives these reasons while a container starts as it should. */
const STARTING = ["ContainerCreating", "PodInitializing"];

export async function checkRollouts({ name, namespace, reader, installed }: CheckContext): Promise<Fault[]> {
  const labelSelector = `${INSTALL_SELECTOR},${FUNCTION_LABEL}=${name}`;
  const [pods, deployments] = await Promise.all([
    reader.list(Pod, { namespace, labelSelector }),
    installed(Deployment),
  ]);
  const failingPods = pods.flatMap((pod) => {
    const obstacle = findObstacle(pod);
    const remedy = `See why: kubectl describe ${kubectlName(pod, Pod)}`;
    return obstacle ? broken("StuckRollout", `${describeObject(pod)} cannot start: ${obstacle}.`, remedy) : [];
  });
  return [...failingPods, ...deployments.flatMap(checkProgress)];
}

function findObstacle(pod: KubeObject): string | undefined {
  const { conditions, containerStatuses } = podStatus.parse(pod.status ?? {});
  // An evicted Pod stays for a while after it has been replaced.
  if (isTerminating(pod) || isFinishedPod(pod)) return undefined;
  const unscheduled = conditions.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unscheduled) return unscheduled.message ?? "no node takes it";
  for (const { name, state } of containerStatuses) {
    const reason = state.waiting?.reason;
    if (reason && !STARTING.includes(reason)) return `its container ${name} is in ${reason}`;
    if (state.terminated) return `its container ${name} has exited with code ${state.terminated.exitCode}`;
  }
  return undefined;
}

function checkProgress(deployment: KubeObject): Fault[] {
  const { replicas, updatedReplicas, conditions } = deploymentStatus.parse(deployment.status ?? {});
  const title = describeObject(deployment);
  const remedy = `See why: kubectl describe ${kubectlName(deployment, Deployment)}`;
  const failure = conditions.find(
    ({ type, status }) =>
      (type === "Progressing" && status === "False") || (type === "ReplicaFailure" && status === "True"),
  );
  if (failure) return [broken("StuckRollout", `${title} is stuck (${failure.reason}: ${failure.message}).`, remedy)];
  if (updatedReplicas >= replicas) return [];
  const problem = `${title} still runs ${replicas - updatedReplicas} of its earlier pods.`;
  return [risky("RolloutUnfinished", problem, `Wait a minute, and run doctor again. ${remedy}`)];
}
