/** What Helm and Argo CD run once they have deleted an install, so that no finalizer waits for a function that is gone. */
import type { MeshFunction } from "../app/function.ts";
import { Deployment } from "../cluster/core-kinds.ts";
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { account } from "./account.ts";
import { serverContainer } from "./container.ts";
import { Job, KnativeService } from "./kinds.ts";
import { type FunctionInstall, installLabels, installMetadata, installNames } from "./names.ts";
import type { InstallOptions } from "./options.ts";
import { editRights, right } from "./rights.ts";

/** This is within the five minutes that Helm waits by default. */
const DEADLINE_SECONDS = 240;

/** The function's own role is gone by then, so a pod that is still draining cannot put a finalizer back. */
export async function cleanupObjects(
  meshFunction: MeshFunction,
  install: FunctionInstall,
  options: InstallOptions,
): Promise<KubeObject[]> {
  const { finalizers = [] } = (await meshFunction.operations?.()) ?? {};
  if (finalizers.length === 0) return [];
  const { cleanup } = installNames(install.name);
  const seeds = meshFunction.reconcilers?.[0]?.watches.filter((watch) => watch.seeds) ?? [];
  const edits = meshFunction.reconcilers?.flatMap((reconciler) => reconciler.edits ?? []) ?? [];
  const rights = [
    ...finalizers.flatMap(({ kind }) => [
      right(kind, ["get", "list"]),
      ...editRights({ kind, rights: edits.find((edited) => edited.kind === kind)?.rights }),
    ]),
    // With these lists, the command finds out whether a Go operator runs that has finalizers of the same names.
    ...[KnativeService, Deployment, ...seeds.map(({ kind }) => kind)].map((kind) => right(kind, ["list"])),
  ];
  const container = {
    ...serverContainer(install, "events", options),
    args: ["uninstall", install.name, "--finalizers-only", "--yes"],
  };
  const template = {
    // A sidecar would never exit, and the Job would never complete.
    metadata: { labels: { ...installLabels(install), "sidecar.istio.io/inject": "false" } },
    spec: { serviceAccountName: cleanup, enableServiceLinks: false, restartPolicy: "Never", containers: [container] },
  };
  const job = {
    ...typeMeta(Job),
    metadata: installMetadata(install, cleanup),
    spec: { backoffLimit: 3, activeDeadlineSeconds: DEADLINE_SECONDS, template },
  };
  return [...account(install, cleanup, rights).map((object) => asHook(object, -1)), asHook(job, 0)];
}

/** https://helm.sh/docs/topics/charts_hooks/ */
function asHook(object: KubeObject, weight: number): KubeObject {
  const annotations = {
    "helm.sh/hook": "post-delete",
    "helm.sh/hook-weight": String(weight),
    "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded",
  };
  return { ...object, metadata: { ...object.metadata, annotations } };
}
