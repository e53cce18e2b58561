/** What an uninstall will do, in order. Making the plan only reads. */
import { CONFIGURATION_KINDS } from "../../../shared/admission/configuration.ts";
import { ConfigMap, Deployment, Lease, Secret, Service } from "../../../shared/cluster/core-kinds.ts";
import { defineKind, type Kind } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { createReader, ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import * as kinds from "../../../shared/deploy/kinds.ts";
import { Snapshot } from "../../../shared/offline/snapshot.ts";
import { finalizerRemover } from "../../../shared/reconcile/finalizer-remover.ts";
import type { Reconciler } from "../../../shared/reconcile/reconciler.ts";
import { sweepLeaseName } from "../../../shared/reconcile/sweep-state.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { isManaged } from "../../../shared/runtime/settings.ts";
import { type Deployed, findGitOpsMark, isFromChart, listInstalled, owningFunction } from "../installation.ts";
import { runningPredecessors } from "../predecessor.ts";
import { runOnce } from "../run-once.ts";
import { generatedRemovers } from "./generated.ts";

const monitoring = (kind: string) =>
  defineKind({ group: "monitoring.coreos.com", versions: ["v1"], kind, plural: `${kind.toLowerCase()}s` });

/** Alerts go before what would set them off. Rights go too, since a Knative pod outlives its Service by a while. */
const RUNNING = [
  ...[monitoring("PrometheusRule"), monitoring("PodMonitor")],
  ...[kinds.PingSource, kinds.ApiServerSource, kinds.Trigger, kinds.Broker, kinds.KnativeService, Deployment],
  ...[Service, kinds.PodDisruptionBudget, kinds.NetworkPolicy, kinds.Certificate, kinds.Issuer, Secret, ConfigMap],
  ...[kinds.ClusterRoleBinding, kinds.RoleBinding, kinds.ClusterRole, kinds.Role, kinds.ServiceAccount],
];

const COMES_BACK_WITH_HELM = "The next helm upgrade installs it again, unless its values have functions.NAME: false.";

export interface Part {
  kind: Kind;
  object: KubeObject;
}

/** Writes that the engine makes, and the objects that they changed in a rehearsal. */
export interface Task {
  deployed: Deployed;
  reconcilers: Reconciler[];
  changed: KubeObject[];
  deleted: KubeObject[];
}

export interface UninstallPlan {
  namespace: string;
  configurations: Part[];
  running: Part[];
  finalizers: Task[];
  generated: Task[];
  uninstallWarnings: string[];
}

export interface UninstallOptions {
  namespace: string;
  /** Also remove whatever else is installed in the namespace. */
  everything: boolean;
  deleteGenerated: boolean;
}

export async function planUninstall(
  reader: Reader,
  functions: readonly Deployed[],
  { namespace, everything, deleteGenerated }: UninstallOptions,
): Promise<UninstallPlan> {
  const listParts = async (wanted: readonly Kind[]) => {
    const lists = wanted.map(async (kind) =>
      (await listInstalled(reader, kind, namespace)).map((object) => ({ kind, object })),
    );
    return (await Promise.all(lists)).flat();
  };
  const [configurations, running] = await Promise.all([
    listParts(Object.values(CONFIGURATION_KINDS)),
    listParts(RUNNING),
  ]);

  const known = functions.map(({ name }) => name);
  const present = running.flatMap(({ kind, object }) => (kind.namespaced && owningFunction(object)) || []);
  const others = unique(present).filter((name) => !known.includes(name));
  // What belongs to no function, such as the Broker, goes with the last of them.
  const leaving = everything || others.length === 0 ? [...known, ...others, undefined] : known;
  const isLeaving = ({ object }: Part) => leaving.includes(owningFunction(object));

  const services = running
    .filter((part) => part.kind === kinds.KnativeService && isLeaving(part))
    .map(({ object }) => object);
  for (const service of services) refuseIfManaged(service);
  const helmWarnings = services.some(isFromChart) ? [COMES_BACK_WITH_HELM] : [];

  const tasks = await Promise.all(functions.map((deployed) => planTasks(deployed, deleteGenerated)));
  const unknown = (everything ? others : []).map(
    (name) =>
      `${name} is stopped too, but its finalizers and generated objects stay until uninstall is run with its --module.`,
  );
  return {
    namespace,
    configurations: configurations.filter(isLeaving),
    running: [...running.filter(isLeaving), ...(await findLeases(reader, functions, namespace))],
    finalizers: tasks.map(({ finalizers }) => finalizers),
    generated: tasks.map(({ generated }) => generated),
    uninstallWarnings: [...tasks.flatMap(({ uninstallWarnings }) => uninstallWarnings), ...unknown, ...helmWarnings],
  };
}

/** The function would run again while the user takes it for stopped, and would prune what is meant to protect meanwhile. */
function refuseIfManaged(service: KubeObject): void {
  const mark = findGitOpsMark(service);
  if (!mark) return;
  throw new Error(
    `${describeObject(service)} is marked ${mark}, so a GitOps tool would create it again. Take the function out of ` +
      "your repository first. If no tool manages it any more, remove that mark.",
  );
}

async function findLeases(reader: Reader, functions: readonly Deployed[], namespace: string): Promise<Part[]> {
  const reconcilers = functions.flatMap(({ meshFunction }) => meshFunction.reconcilers ?? []);
  const names = reconcilers.map(({ name }) => sweepLeaseName(name));
  const leases = (await ifServed(reader.list(Lease, { namespace }))) ?? [];
  return leases.filter(({ metadata }) => names.includes(metadata.name)).map((object) => ({ kind: Lease, object }));
}

/** For after Helm or another tool has deleted the install, when only the finalizers are left. */
export async function planFinalizerRemoval(functions: readonly Deployed[], namespace: string): Promise<UninstallPlan> {
  const planned = await Promise.all(functions.map(planFinalizers));
  const finalizers = planned.map((each) => each.finalizers);
  return { namespace, configurations: [], running: [], finalizers, generated: [], uninstallWarnings: [] };
}

/** A Go operator's finalizers and marks have the same names as ours, so what may be its own stays while it runs. */
async function planFinalizers(deployed: Deployed) {
  const { service, operations, runtime } = deployed;
  const predecessorRuns = (await runningPredecessors(createReader(runtime.cluster), deployed)).length > 0;
  const isOurs = (namespace?: string) =>
    !predecessorRuns || (service !== undefined && isManaged(runtime.settings, namespace));
  const removers = (operations.finalizers ?? []).map((held) => finalizerRemover(held, isOurs));
  return { predecessorRuns, finalizers: await dryRunTask(deployed, removers) };
}

async function planTasks(deployed: Deployed, deleteGenerated: boolean) {
  const { name, service, operations, runtime } = deployed;
  const reader = createReader(runtime.cluster);
  const { predecessorRuns, finalizers } = await planFinalizers(deployed);
  const generated = await dryRunTask(deployed, deleteGenerated && !predecessorRuns ? generatedRemovers(deployed) : []);
  const spared = `The objects of ${name} are not deleted, since ${operations.predecessor?.name} runs and may rely on them.`;
  const uninstallWarnings =
    service || !predecessorRuns ? ((await operations.uninstallWarnings?.(reader, generated)) ?? []) : [];
  return {
    finalizers,
    generated,
    uninstallWarnings: deleteGenerated && predecessorRuns ? [spared, ...uninstallWarnings] : uninstallWarnings,
  };
}

async function dryRunTask(deployed: Deployed, reconcilers: Reconciler[]): Promise<Task> {
  const { runtime } = deployed;
  const copy = { ...runtime, cluster: new Snapshot(runtime.cluster), dryRun: true };
  const { changes, failures } = await runOnce(reconcilers, copy);
  if (failures[0]) throw failures[0].error;
  const changedObjects = (deletes: boolean) =>
    changes.filter(({ verb }) => (verb === "delete") === deletes).map(({ object }) => object);
  return { deployed, reconcilers, changed: changedObjects(false), deleted: changedObjects(true) };
}
