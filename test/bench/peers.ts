/** Where the programs that we are compared with are installed. None is a dependency of the project. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";

export interface Peer {
  /** With its version, when it is installed. */
  name: string;
  path?: string;
  howToInstall: string;
}

export async function findPeers(env = process.env): Promise<Record<"pepr" | "opa" | "operator" | "baseline", Peer>> {
  const modules = env.MESHWRIGHT_TEST_PEPR && join(env.MESHWRIGHT_TEST_PEPR, "node_modules");
  const manifest = modules && join(modules, "pepr/package.json");
  const hasPepr = manifest && existsSync(manifest);
  const opa = Bun.which(env.MESHWRIGHT_TEST_OPA ?? "opa") ?? undefined;
  const [, runtime] = /controller-runtime v(\S+)/.exec(readFileSync(join(import.meta.dir, "operator/go.mod"), "utf8"));
  const baseline = env.MESHWRIGHT_TEST_BASELINE;
  return {
    baseline: {
      name: baseline
        ? `Meshwright ${JSON.parse(readFileSync(join(baseline, "package.json"), "utf8")).version}`
        : "Meshwright 0.1.0",
      path: baseline,
      howToInstall: "run `npm ci` in a checkout of that version, and name it in MESHWRIGHT_TEST_BASELINE",
    },
    pepr: {
      name: hasPepr ? `Pepr ${JSON.parse(readFileSync(manifest, "utf8")).version}` : "Pepr",
      path: hasPepr ? modules : undefined,
      howToInstall: "run `npm install pepr` in a folder of its own, and name that in MESHWRIGHT_TEST_PEPR",
    },
    opa: {
      name: opa ? `OPA ${/Version: (\S+)/.exec(await $`${opa} version`.env({}).text())[1]}` : "OPA",
      path: opa,
      howToInstall: "put `opa` on PATH, or name it in MESHWRIGHT_TEST_OPA",
    },
    operator: {
      name: `controller-runtime ${runtime}`,
      path: Bun.which(env.MESHWRIGHT_TEST_OPERATOR ?? "meshwright-bench-operator") ?? undefined,
      howToInstall:
        "run `go install` in test/bench/operator, and put it on PATH or name it in MESHWRIGHT_TEST_OPERATOR",
    },
  };
}
