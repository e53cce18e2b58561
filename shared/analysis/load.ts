/** A model from files, or from a cluster that is only read. */
import { createApp } from "../app/app.ts";
import type { FunctionFactory } from "../app/function.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { ConfigMap } from "../cluster/core-kinds.ts";
import { isKind, type Kind, typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { createReader, ifServed } from "../cluster/reader.ts";
import { isMeshConfigMap } from "../mesh/istio/mesh-config.ts";
import { Limitador, RateLimitPolicy } from "../mesh/limitador/kinds.ts";
import { readLimitadorName } from "../mesh/limitador/settings.ts";
import type { Diagnostic } from "../offline/diagnostic.ts";
import { parseManifests } from "../offline/manifests/documents.ts";
import { type Input, readManifests } from "../offline/manifests/read.ts";
import { type Simulation, type SimulationOptions, simulate } from "../offline/simulate.ts";
import { coreSettings, type Env } from "../runtime/settings.ts";
import { listModelKinds } from "./kinds.ts";
import { buildModel, type Model } from "./model.ts";

export interface Loaded {
  model: Model;
  diagnostics: Diagnostic[];
}

/** The files are admitted and reconciled first, as a cluster that runs these functions would do. */
export async function loadFiles(
  factories: readonly FunctionFactory[],
  paths: readonly string[],
  options: SimulationOptions = {},
): Promise<Loaded> {
  return loadInput(factories, await readManifests(paths, options), options);
}

/** As `loadFiles`, for objects that are parsed already. Messages give the nth object the place `objects:n`. */
export async function loadObjects(
  factories: readonly FunctionFactory[],
  objects: readonly unknown[],
  options: SimulationOptions = {},
): Promise<Loaded> {
  const text = objects.map((object) => `--- ${JSON.stringify(object)}`).join("\n");
  return loadInput(factories, parseManifests(text, "objects"), options);
}

export async function loadInput(
  factories: readonly FunctionFactory[],
  input: Input,
  options: SimulationOptions,
): Promise<Loaded> {
  const simulation = await simulate(factories, input, options);
  await simulation.app.close();
  // No route in a repository has a status, so this note would come with every answer. The manual states it once.
  const diagnostics = simulation.diagnostics.filter(({ reason }) => reason !== "AssumedAttached");
  return { model: modelFromSimulation(simulation, options.env), diagnostics };
}

export interface LoadedChange {
  before: Model;
  after: Model;
  /** The findings about the new files. */
  diagnostics: Diagnostic[];
  /** The findings about the old files. */
  earlierDiagnostics?: Diagnostic[];
}

interface Side {
  input: Input;
  options?: SimulationOptions;
}

/** Loads two sets of files as two states of one cluster: the second is applied over the first, with pruning. */
export async function loadChange(
  factories: readonly FunctionFactory[],
  earlier: Side,
  later: Side,
): Promise<LoadedChange> {
  const needsLimitador = [earlier, later].some(({ input }) =>
    input.manifests.some(({ object }) => object.kind === RateLimitPolicy.kind),
  );
  const complete = ({ input, options }: Side) => (needsLimitador ? withLimitador(input, options?.env) : input);
  const base = await simulate(factories, complete(earlier), earlier.options);
  await base.app.close();
  const before = modelFromSimulation(base, earlier.options?.env);
  const { model: after, diagnostics } = await loadInput(factories, complete(later), { ...later.options, base });
  return { before, after, diagnostics, earlierDiagnostics: base.diagnostics };
}

/** A team's files rarely hold the cluster's Limitador, and without one no limit would be generated to compare. */
function withLimitador(input: Input, env: Env = process.env): Input {
  if (input.manifests.some(({ object }) => isKind(object, Limitador))) return input;
  const object = { ...typeMeta(Limitador), metadata: readLimitadorName(env), spec: {} };
  return { ...input, manifests: [...input.manifests, { object, origin: { file: "<assumed>", line: 1 } }] };
}

export function modelFromSimulation({ app, cluster, objects, originOf }: Simulation, env?: Env): Model {
  return buildModel(objects, { offline: true, functions: app.functions, stored: cluster.objects(), originOf, env });
}

/** A cluster is only read, and is taken as it is. */
export async function loadCluster(factories: readonly FunctionFactory[], cluster: Cluster): Promise<Loaded> {
  const app = createApp(factories, { cluster, dryRun: true });
  await app.close();
  const objects = await listAll(cluster, listModelKinds(app.functions));
  return { model: buildModel(objects, { offline: false, functions: app.functions }), diagnostics: [] };
}

export async function listAll(cluster: Cluster, kinds: readonly Kind[]): Promise<KubeObject[]> {
  const reader = createReader(cluster);
  const lists = await Promise.all(kinds.map((kind) => ifServed(reader.list(kind))));
  // A cluster has many ConfigMaps, of which only the mesh's own bear on access.
  const beside = await reader.list(ConfigMap, { namespace: coreSettings(process.env).istioRootNamespace });
  return [...lists.flatMap((objects) => objects ?? []), ...beside.filter(isMeshConfigMap)];
}
