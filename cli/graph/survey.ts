/** What a graph is drawn from: the model of access, the findings, and which objects were generated for which. */

import { listModelKinds } from "../../shared/analysis/kinds.ts";
import { listAll, modelFromSimulation } from "../../shared/analysis/load.ts";
import { buildModel, type Model } from "../../shared/analysis/model.ts";
import { listReconcilers } from "../../shared/analysis/sources.ts";
import { createApp } from "../../shared/app/app.ts";
import type { FunctionFactory, MeshFunction } from "../../shared/app/function.ts";
import type { Cluster } from "../../shared/cluster/cluster.ts";
import { type Kind, resourceName } from "../../shared/cluster/kind.ts";
import { type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { inApplyOrder } from "../../shared/offline/changes.ts";
import { byPlace, type Diagnostic, listSweepDiagnostics } from "../../shared/offline/diagnostic.ts";
import { quietly, type Simulation } from "../../shared/offline/simulate.ts";
import { Snapshot } from "../../shared/offline/snapshot.ts";
import { listWatches } from "../../shared/reconcile/reconciler.ts";
import { sweepAll } from "../../shared/reconcile/settle.ts";
import { append } from "../../shared/runtime/collections.ts";
import type { Env } from "../../shared/runtime/settings.ts";

export interface Survey {
  model: Model;
  diagnostics: Diagnostic[];
  /** Each generated object, with the inputs that it was made for. It has none when they are gone, or are not named. */
  generated: Map<KubeObject, KubeObject[]>;
  /** The kinds that hold the webhooks' rules. */
  admissionPolicyKinds: Kind[];
  /** The files' objects that admission refused. */
  refused: KubeObject[];
  /** Each object of the files that was then changed, with what the files hold. */
  written: Map<KubeObject, KubeObject>;
  /** The lines of `render --trace` that say what a policy changed, by the name of each changed object. */
  traces?: ReadonlyMap<string, readonly string[]>;
}

export function surveyFiles(simulation: Simulation, env?: Env): Survey {
  const { app, cluster, objects, changes, items, diagnostics } = simulation;
  const model = modelFromSimulation(simulation, env);
  const admitted = new Set(objects.map(objectKey));
  return {
    model,
    diagnostics,
    generated: generatedIn(model, cluster.objects()),
    admissionPolicyKinds: listAdmissionPolicyKinds(app.functions),
    written: new Map(
      changes.flatMap((change) => (change.action === "changed" ? [[change.object, change.before]] : [])),
    ),
    refused: [...items].filter(([key]) => !admitted.has(key)).map(([, { object }]) => object),
  };
}

/** The cluster as it is. The findings come from a sweep of a copy, so nothing is written. */
export async function surveyCluster(factories: readonly FunctionFactory[], live: Cluster): Promise<Survey> {
  const copy = new Snapshot(live);
  const app = createApp(factories, { cluster: copy, dryRun: true });
  try {
    const reconcilers = listReconcilers(app.functions);
    const admissionPolicyKinds = listAdmissionPolicyKinds(app.functions);
    const kinds = [
      ...listModelKinds(app.functions),
      ...reconcilers.flatMap(listWatches).map(({ kind }) => kind),
      ...admissionPolicyKinds,
    ];
    const objects = await listAll(copy, [...new Map(kinds.map((kind) => [resourceName(kind), kind])).values()]);
    const model = buildModel(objects.sort(inApplyOrder), { offline: false, functions: app.functions });
    const report = await sweepAll([{ reconcilers }], quietly(app.runtime));
    const diagnostics = listSweepDiagnostics({ ...report, unserved: [] }).sort(byPlace);
    return {
      model,
      diagnostics,
      generated: generatedIn(model, objects),
      admissionPolicyKinds,
      refused: [],
      written: new Map(),
    };
  } finally {
    await app.close();
  }
}

export function listAdmissionPolicyKinds(functions: readonly MeshFunction[]): Kind[] {
  return functions.flatMap(({ webhook }) => webhook?.policyKinds ?? []);
}

/**
 * A reconciler that does not declare its inputs may still name them as owners. `stored` is the objects with their uids
 * and owners, which those of a model of files lack.
 */
function generatedIn(model: Model, stored: readonly KubeObject[]) {
  const storedByKey = new Map(stored.map((object) => [objectKey(object), object]));
  const asStored = (object: KubeObject) => storedByKey.get(objectKey(object)) ?? object;
  const byUid = new Map(model.objects.map((object) => [asStored(object).metadata.uid, object]));

  const generated = new Map<KubeObject, KubeObject[]>();
  for (const object of model.objects) {
    const marked = asStored(object);
    if (!model.isGenerated(object)) continue;
    const source = model.findSource(object);
    const owners = marked.metadata.ownerReferences?.flatMap(({ uid }) => byUid.get(uid) ?? []) ?? [];
    generated.set(object, source ? [source] : owners);
  }
  return generated;
}

/** The generated objects of each input. */
export function indexOutputs({ generated }: Survey): Map<KubeObject, KubeObject[]> {
  const outputs = new Map<KubeObject, KubeObject[]>();
  for (const [object, sources] of generated) for (const source of sources) append(outputs, source, object);
  return outputs;
}
