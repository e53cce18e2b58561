/** A model from files, or from a cluster that is only read. */
import type { Cluster } from "../../shared/cluster/cluster.ts";
import type { Kind } from "../../shared/cluster/kind.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import type { KubeObject } from "../../shared/cluster/object.ts";
import { createReader, ifServed } from "../../shared/cluster/reader.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { simulate } from "../../shared/offline/simulate.ts";
import { allFunctions } from "../functions.ts";
import type { FileOptions } from "../options.ts";
import { MODEL_KINDS } from "./kinds.ts";
import { type Model, modelOf } from "./model.ts";

export interface Loaded {
  model: Model;
  diagnostics: Diagnostic[];
}

/** Files are admitted and reconciled first. A cluster is taken as it is. */
export async function loadModel({ file, namespace, ungated, module }: FileOptions): Promise<Loaded> {
  if (!file)
    return { model: modelOf(await listAll(connectCluster(), MODEL_KINDS), { offline: false }), diagnostics: [] };
  const input = await readManifests(file);
  const { app, objects, originOf, diagnostics } = await simulate(await allFunctions(module), input, {
    namespace,
    ungated,
  });
  await app.close();
  return { model: modelOf(objects, { offline: true, originOf }), diagnostics };
}

export async function listAll(cluster: Cluster, kinds: readonly Kind[]): Promise<KubeObject[]> {
  const reader = createReader(cluster);
  const lists = await Promise.all(kinds.map((kind) => ifServed(reader.list(kind))));
  return lists.flatMap((objects) => objects ?? []);
}
