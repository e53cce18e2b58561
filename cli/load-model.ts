import { type Loaded, loadCluster, loadInput } from "../shared/analysis/load.ts";
import type { FunctionFactory } from "../shared/app/function.ts";
import { ClusterConfigError, connectCluster } from "../shared/cluster/live/connect.ts";
import { InputError } from "../shared/offline/input-error.ts";
import { displayName } from "../shared/offline/manifests/files.ts";
import { chooseEnvironment, type Environment, readEnvironment } from "./environments.ts";
import { UsageError } from "./exit.ts";
import { allFunctions } from "./functions.ts";
import type { FileOptions } from "./options.ts";

/** Reads the files that `-f` or `--env` names, or the cluster if there are none. */
export async function loadModel(options: FileOptions): Promise<Loaded> {
  const [factories, environment] = [await allFunctions(options.module), await chooseEnvironment(options)];
  return loadEnvironment(factories, environment);
}

/** With no environment, this reads the cluster. */
export async function loadEnvironment(
  factories: readonly FunctionFactory[],
  environment: Environment | undefined,
): Promise<Loaded> {
  if (!environment) return loadCurrentCluster(factories);
  const input = await readEnvironment(environment);
  // A failed `helm template |` leaves such input, and a report of no access or no fault would be taken for a pass.
  if (input.manifests.length === 0 && input.diagnostics.every(({ severity }) => severity === "note")) {
    const paths = environment.sources.map(({ path }) => displayName(path));
    throw new InputError(paths.join(", "), "no Kubernetes object was found, so there is nothing to judge");
  }
  return loadInput(factories, input, environment);
}

async function loadCurrentCluster(factories: readonly FunctionFactory[]): Promise<Loaded> {
  try {
    return await loadCluster(factories, connectCluster());
  } catch (error) {
    if (!(error instanceof ClusterConfigError)) throw error;
    throw new UsageError(`${error.message}. To read files in place of a cluster, name them with -f or --env`);
  }
}
