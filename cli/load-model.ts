import { type Loaded, loadCluster, loadFiles } from "../shared/analysis/load.ts";
import { connectCluster } from "../shared/cluster/live/connect.ts";
import { allFunctions } from "./functions.ts";
import type { FileOptions } from "./options.ts";

/** Reads the files that `-f` names, or the cluster if there are none. */
export async function loadModel({ file, namespace, ungated, module }: FileOptions): Promise<Loaded> {
  const factories = await allFunctions(module);
  return file ? loadFiles(factories, file, { namespace, ungated }) : loadCluster(factories, connectCluster());
}
