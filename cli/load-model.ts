import { type Loaded, loadCluster, loadInput } from "../shared/analysis/load.ts";
import { connectCluster } from "../shared/cluster/live/connect.ts";
import { chooseEnvironment, readEnvironment } from "./environments.ts";
import { allFunctions } from "./functions.ts";
import type { FileOptions } from "./options.ts";

/** Reads the files that `-f` or `--env` names, or the cluster if there are none. */
export async function loadModel(options: FileOptions): Promise<Loaded> {
  const [factories, environment] = [await allFunctions(options.module), await chooseEnvironment(options)];
  if (!environment) return loadCluster(factories, connectCluster());
  return loadInput(factories, await readEnvironment(environment), environment);
}
