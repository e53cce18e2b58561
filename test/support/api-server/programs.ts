/** Finds the Kubernetes programs: in `KUBEBUILDER_ASSETS`, then on `PATH`, else from conda-forge into `.cache/`. */
import { delimiter, join } from "node:path";
import { installFromCondaForge } from "../conda-forge.ts";

const PACKAGES = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"];
const PREFIX = join(import.meta.dir, "../../../.cache/kubernetes");

export const HOW_TO_INSTALL =
  "put them on PATH or in the folder that KUBEBUILDER_ASSETS names, or install micromamba, " +
  "with which the tests fetch them from conda-forge";

let installTried = false;

export function findProgram(name: string, env = process.env): string | undefined {
  const folders = [env.KUBEBUILDER_ASSETS, env.PATH, join(PREFIX, "bin")];
  return Bun.which(name, { PATH: folders.filter(Boolean).join(delimiter) }) ?? undefined;
}

/** Those that are still missing after an attempt to install them. */
export function missingPrograms(names: string[]): string[] {
  const missing = () => names.filter((name) => !findProgram(name));
  if (missing().length > 0 && !installTried) {
    installTried = true;
    installFromCondaForge(PACKAGES, PREFIX);
  }
  return missing();
}
