/** The one cluster that these tests may touch, and the ways in which they reach it. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CustomResourceDefinition, Namespace, Pod } from "../../shared/cluster/core-kinds.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { createReader, ifServed } from "../../shared/cluster/reader.ts";
import { ApiServerSource, KnativeService } from "../../shared/deploy/kinds.ts";
import { crdsOf, installCrds } from "../support/api-server/crds.ts";
import { findProgram } from "../support/api-server/programs.ts";
import { PATH_WITH_TOOLS } from "../support/build-tools.ts";
import { Child, commandLine, folderWith, ROOT } from "../support/cli.ts";

const { MESHWRIGHT_TEST_CONTEXT: context, MESHWRIGHT_TEST_IMAGE: image } = process.env;
if (!context || !/:[^/]+$/.test(image ?? "")) {
  throw new Error(
    "Set MESHWRIGHT_TEST_CONTEXT to the kubectl context of a throwaway cluster that has Knative, and " +
      "MESHWRIGHT_TEST_IMAGE to a REPOSITORY:TAG that it can pull. docs/testing.md shows how, with kind.",
  );
}

export const IMAGE: string = image;
export const NAMESPACE = "meshwright";

// Every program gets a kubeconfig that holds this context alone, so none can reach another cluster.
const KUBECONFIG = join(folderWith(), "config");
const view = ["config", "view", "--minify", "--flatten", `--context=${context}`];
writeFileSync(KUBECONFIG, execFileSync(findProgram("kubectl"), view), { mode: 0o600 });
// Helm would prefer variables such as HELM_KUBEAPISERVER to it.
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("HELM_KUBE"));
const env = { ...Object.fromEntries(inherited), KUBECONFIG, PATH: PATH_WITH_TOOLS };

export const cluster = connectCluster({ env });
export const reader = createReader(cluster);

async function run(command: string[], stdin?: string): Promise<string> {
  const child = new Child(command, { env, stdin, cwd: ROOT });
  if ((await child.exited) !== 0) throw new Error(`${command.join(" ")} failed:\n${child.stdout}${child.stderr}`);
  return child.stdout;
}

export const helm = (...args: string[]) => run(["helm", ...args]);
export const meshwright = (...args: string[]) => run([...commandLine(), ...args]);
export const kubectl = (...args: string[]) => run([findProgram("kubectl"), ...args]);

export function kubectlOn(items: object[], ...args: string[]) {
  return run([findProgram("kubectl"), ...args, "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
}

/** Repeats `check` until it no longer throws, and resolves to the seconds that this took. */
export async function within(seconds: number, check: () => unknown): Promise<number> {
  const start = Date.now();
  while (true) {
    try {
      await check();
      return (Date.now() - start) / 1000;
    } catch (error) {
      if (Date.now() - start > seconds * 1000) throw error;
      await Bun.sleep(500);
    }
  }
}

/** The manual's wait, and then the end of every rollout. */
export async function untilReady(): Promise<void> {
  const wait = ["-n", NAMESPACE, "wait", "--timeout=5m"];
  await kubectl(...wait, "--for=condition=Ready", "ksvc,apiserversource,pingsource", "--all");
  await kubectl(
    "-n",
    NAMESPACE,
    "rollout",
    "status",
    "--timeout=5m",
    "deployment",
    "-l",
    "meshwright.io/duty in (reviews,registration,watch)",
  );
}

export async function listRunningPods() {
  return (await reader.list(Pod, { namespace: NAMESPACE })).filter(({ metadata }) => !metadata.deletionTimestamp);
}

/** A webhook's old pod goes on answering until the API server hangs up, and its last moment is the one that matters. */
export async function untilReplaced(old): Promise<void> {
  await untilReady();
  const names = old
    .filter(({ metadata }) => metadata.labels["meshwright.io/duty"] === "reviews")
    .map(({ metadata }) => metadata.name);
  if (names.length === 0) throw new Error("no webhook was running");
  await kubectl("-n", NAMESPACE, "wait", "--for=delete", "--timeout=3m", "pod", ...names);
}

const listCrds = async () => (await reader.list(CustomResourceDefinition)).map(({ metadata }) => metadata.name);

/** What the tests have added to the cluster, so that they remove this and nothing else. */
export class Additions {
  #earlierCrds: string[] = [];
  readonly #namespaces: string[] = [];

  /** Refuses a cluster that lacks Knative, or that has one of these namespaces already. */
  async claim(namespaces: string[]): Promise<void> {
    for (const kind of [KnativeService, ApiServerSource]) {
      if ((await ifServed(reader.exists(kind))) === undefined)
        throw new Error(`${context} does not serve ${kind.group}`);
    }
    if (await reader.exists(KnativeService, { labelSelector: "app.kubernetes.io/part-of=meshwright" })) {
      throw new Error(`${context} already runs Meshwright`);
    }
    for (const name of namespaces) {
      if (await reader.get(Namespace, { name })) throw new Error(`${context} already has the namespace ${name}`);
    }
    this.#namespaces.push(...namespaces);
    this.#earlierCrds = await listCrds();
  }

  /** Adds stand-ins for those of other projects' CRDs that the cluster lacks. */
  async addCrds(...sets): Promise<void> {
    const present = await listCrds();
    const missing = sets
      .flatMap((set) => crdsOf(set, false))
      .filter(({ metadata }) => !present.includes(metadata.name));
    await installCrds(cluster, missing);
  }

  async remove(): Promise<void> {
    if (this.#namespaces.length === 0) return;
    await kubectl("delete", "namespace", "--ignore-not-found", ...this.#namespaces);
    const added = (await listCrds()).filter((name) => !this.#earlierCrds.includes(name));
    if (added.length > 0) await kubectl("delete", "crd", ...added);
  }
}
