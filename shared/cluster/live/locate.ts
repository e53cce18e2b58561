/** Finds the cluster as kubectl does: `KUBECONFIG`, else `~/.kube/config`, else the pod's account. There is no default. */

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { messageOf } from "../../runtime/logger.ts";
import type { Env } from "../../runtime/settings.ts";
import { ClusterConfigError, type Connection, parseServer } from "./connection.ts";

const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

export interface LocateOptions {
  /** Default: `process.env`. */
  env?: Env;
  /** Where a pod's `token` and `ca.crt` are mounted. */
  serviceAccountFolder?: string;
}

export async function locate(options: LocateOptions): Promise<Connection> {
  const { env = process.env, serviceAccountFolder = SERVICE_ACCOUNT_FOLDER } = options;
  if (env.KUBECONFIG) {
    const files = env.KUBECONFIG.split(delimiter).filter((file) => existsSync(file));
    if (files.length === 0) throw new ClusterConfigError(`KUBECONFIG names no file that exists: ${env.KUBECONFIG}`);
    return fromKubeconfig(files, env);
  }
  const home = env.HOME || env.USERPROFILE;
  const file = home && join(home, ".kube", "config");
  if (file && existsSync(file)) return fromKubeconfig([file], env);
  if (env.KUBERNETES_SERVICE_HOST) {
    return inPod(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT || "443", serviceAccountFolder);
  }
  throw new ClusterConfigError("no cluster is configured: set KUBECONFIG, create ~/.kube/config, or run in a pod");
}

async function fromKubeconfig(files: string[], env: Env): Promise<Connection> {
  // Loaded on demand: a pod has no use for the library behind it, which is slow to start.
  const { readKubeconfig } = await import("./kubeconfig.ts");
  return readKubeconfig(files, env);
}

function inPod(host: string, port: string, folder: string): Connection {
  const source = "the pod's service account";
  const read = (name: string) =>
    readFile(join(folder, name), "utf8").catch((cause) => {
      throw new ClusterConfigError(`cannot read ${source}: ${messageOf(cause)}`, { cause });
    });
  return {
    source,
    server: parseServer(`https://${host.includes(":") ? `[${host}]` : host}:${port}`, "KUBERNETES_SERVICE_HOST"),
    credentials: async () => ({
      ca: await read("ca.crt"),
      headers: { Authorization: `Bearer ${(await read("token")).trim()}` },
    }),
  };
}
