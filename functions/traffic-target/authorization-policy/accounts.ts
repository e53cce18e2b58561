/** Which accounts a namespace really has. */
import * as z from "zod";
import {
  CronJob,
  DaemonSet,
  Deployment,
  Job,
  ReplicaSet,
  ServiceAccount,
  StatefulSet,
} from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import { accountLabel } from "../../../shared/desired/smi.ts";
import type { ObserveContext } from "../../../shared/reconcile/reconciler.ts";
import { labelFor } from "../pod-label/label.ts";

/** Files often hold a workload without its ServiceAccount, and rarely hold Pods. A cluster has both. */
export const WORKLOAD_KINDS = [Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob];

const withPodTemplate = z.object({ template: z.object({ spec: z.unknown() }) });
const withJobTemplate = z.object({ jobTemplate: z.object({ spec: withPodTemplate }) });
const podSpecOfWorkload = z
  .union([withPodTemplate, withJobTemplate.transform(({ jobTemplate }) => jobTemplate.spec)])
  .transform(({ template }) => template.spec);

/** The accounts that exist, or that Pods run as. Each is given as the value of the Pod label. */
export async function observeAccounts(
  reader: Reader,
  pods: readonly KubeObject[],
  { scope, offline }: ObserveContext,
): Promise<Set<string>> {
  const serviceAccounts = await reader.list(ServiceAccount, scope);
  const workloads = offline ? await Promise.all(WORKLOAD_KINDS.map((kind) => reader.list(kind, scope))) : [];
  return new Set([
    ...serviceAccounts.map(({ metadata }) => accountLabel(metadata.name)),
    ...pods.map(({ spec }) => labelFor(spec)),
    ...workloads.flat().map(({ spec }) => labelFor(podSpecOfWorkload.safeParse(spec).data)),
  ]);
}
