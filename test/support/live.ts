/** Suites that run against a real kube-apiserver, which each of them starts and stops for itself. */
import { afterAll, beforeAll, describe, setDefaultTimeout, test } from "bun:test";
import type { Cluster } from "../../shared/cluster/cluster.ts";
import { hasStatus } from "../../shared/cluster/errors.ts";
import { typeMeta } from "../../shared/cluster/kind.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { ServiceAccount } from "../../shared/deploy/kinds.ts";
import { ControlPlane } from "./api-server/control-plane.ts";
import { crdsOf, hasUpstream, installCrds } from "./api-server/crds.ts";
import { HOW_TO_INSTALL, missingPrograms } from "./api-server/programs.ts";
import type { CrdSet } from "./api-server/stand-ins.ts";
import { offerAccounts } from "./own-role.ts";

const TEST_TIMEOUT_MS = 180_000;
const START_TIMEOUT_MS = 420_000;

export interface LiveOptions {
  crds?: CrdSet[];
  /** Runs garbage collection, namespace deletion and ClusterRole aggregation. */
  controllerManager?: boolean;
  /** One run instead of two. */
  only?: "project" | "upstream";
}

export interface Live {
  /** As the cluster's administrator, like `kubeconfig`, `token` and `kubectl`. */
  cluster: Cluster;
  /** A path, for `KUBECONFIG`. */
  kubeconfig: string;
  token: string;
  caFile: string;
  /** Known only inside tests and hooks. */
  readonly url: string;
  /** Whether this run has upstream's CRDs. */
  upstream: boolean;
  /** Resolves to its output, and rejects with its errors when it fails. */
  kubectl(args: string[], stdin?: string): Promise<string>;
  /** Resolves once both our client and kubectl can use the kinds. */
  installCrds(crds): Promise<void>;
  /** Runs a command line of the manual, in which `kubectl` reaches this cluster. */
  shell(script: string): Promise<string>;
  /** The path of a kubeconfig for the service account, which is created if need be. */
  kubeconfigFor(namespace: string, serviceAccount: string): Promise<string>;
  stopApiServer(): Promise<void>;
  /** On the same address, with the same objects. */
  startApiServer(): Promise<void>;
}

/**
 * Runs `body` on the project's CRDs or stand-ins, and again on upstream's when they are present.
 *
 * @example
 * liveSuite("default deny", { crds: ["istio", "smi"] }, (live) => {
 *   test("nothing is there at first", async () => expect((await live.cluster.list(TrafficTarget)).items).toEqual([]));
 * });
 */
export function liveSuite(name: string, options: LiveOptions, body: (live: Live) => void): void {
  const { crds = [], controllerManager, only } = options;
  const withUpstream = only !== "project" && crds.some(hasUpstream);
  if (only === "upstream" && !withUpstream) {
    test.skip(`${name}: upstream's CRDs are not present`, () => {});
    return;
  }
  const programs = ["etcd", "kube-apiserver", "kubectl", ...(controllerManager ? ["kube-controller-manager"] : [])];
  const missing = missingPrograms(programs);
  if (missing.length > 0) {
    reportMissing(name, missing);
    return;
  }
  setDefaultTimeout(TEST_TIMEOUT_MS);
  if (only !== "upstream") describe(name, () => body(startAround(options, false)));
  if (withUpstream) describe(`${name}, on upstream's CRDs`, () => body(startAround(options, true)));
}

function reportMissing(name: string, missing: string[]): void {
  const reason = `needs ${missing.join(", ")}: ${HOW_TO_INSTALL}`;
  if (process.env.CI === "true") {
    test(name, () => {
      throw new Error(`This suite ${reason}`);
    });
  } else {
    console.warn(`Skipped "${name}", which ${reason}.`);
    test.skip(name, () => {});
  }
}

function startAround({ crds = [], controllerManager }: LiveOptions, upstream: boolean): Live {
  const plane = new ControlPlane();
  const cluster = connectCluster({ env: { KUBECONFIG: plane.kubeconfig } });

  beforeAll(async () => {
    await plane.start();
    await live.installCrds(crds.flatMap((set) => crdsOf(set, upstream)));
    if (controllerManager) await plane.startControllerManager();
  }, START_TIMEOUT_MS);
  afterAll(() => plane.stop(), TEST_TIMEOUT_MS);

  const live: Live = {
    cluster,
    upstream,
    kubeconfig: plane.kubeconfig,
    token: plane.token,
    caFile: plane.caFile,
    get url() {
      return plane.url;
    },
    kubectl: (args, stdin) => plane.kubectl(args, stdin),
    async installCrds(definitions) {
      await installCrds(cluster, definitions);
      await plane.untilDiscovered(definitions.map(({ metadata }) => metadata.name));
    },
    shell: (script) => plane.shell(script),
    stopApiServer: () => plane.stopApiServer(),
    startApiServer: () => plane.startApiServer(),
    async kubeconfigFor(namespace, name) {
      await cluster
        .create(ServiceAccount, { ...typeMeta(ServiceAccount), metadata: { namespace, name } })
        .catch((error) => {
          if (!hasStatus(error, 409)) throw error;
        });
      const token = await plane.kubectl(["create", "token", name, "--namespace", namespace]);
      return plane.writeKubeconfig(`${namespace}.${name}`, token.trim());
    },
  };
  offerAccounts(live);
  return live;
}
