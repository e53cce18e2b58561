import { type Loaded, loadCluster, loadInput } from "../shared/analysis/load.ts";
import type { FunctionFactory } from "../shared/app/function.ts";
import { ClusterConfigError, connectCluster } from "../shared/cluster/live/connect.ts";
import { chooseEnvironment, type Environment, readEnvironment, requireObjects } from "./environments.ts";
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
  requireObjects(environment, input);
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
