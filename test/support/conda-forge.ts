/** Installs the programs that tests need into `.cache/`. */
import { spawnSync } from "node:child_process";
import { existsSync, renameSync, rmSync } from "node:fs";

/** Does nothing without micromamba. Test files run in parallel, so the folder appears only once it is complete. */
export function installFromCondaForge(packages: string[], folder: string): void {
  if (!Bun.which("micromamba")) return;
  console.warn(`Installing ${packages.join(", ")} from conda-forge into ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  const partial = `${folder}.${process.pid}`;
  const options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", partial];
  const { status } = spawnSync("micromamba", ["create", ...options, ...packages], { stdio: ["ignore", 2, 2] });
  try {
    if (status === 0) renameSync(partial, folder);
  } catch (error) {
    // Another test file may have been faster.
    if (!existsSync(folder)) throw error;
  }
  rmSync(partial, { recursive: true, force: true });
}
