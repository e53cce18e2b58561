/**
 * Runs a kubeconfig's credential plugin as client-go does:
 * https://kubernetes.io/docs/reference/access-authn-authz/authentication/#client-go-credential-plugins
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import * as z from "zod";
import { tryParseJson } from "../../patch/json.ts";
import type { Env } from "../../runtime/settings.ts";
import type { ClusterEntry, ExecConfig } from "./kubeconfig-files.ts";

const CLUSTER_EXTENSION = "client.authentication.k8s.io/exec";

const execCredential = z.object({
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  }),
});

interface IssuedCredentials {
  token?: string;
  cert?: string;
  key?: string;
}

/** The plugin runs again only once its credentials have expired or been refused, since it may ask its user to sign in. */
export function createExecPlugin(exec: ExecConfig, folder: string, cluster: ClusterEntry, env: Env) {
  let latest: { issued: IssuedCredentials; expiresAt: number } | undefined;
  return async (refused: boolean): Promise<IssuedCredentials> => {
    if (!latest || refused || Date.now() >= latest.expiresAt)
      latest = parseOutput(await run(exec, folder, cluster, env));
    return latest.issued;
  };
}

async function run(exec: ExecConfig, folder: string, cluster: ClusterEntry, env: Env): Promise<string> {
  const interactive = exec.interactiveMode !== "Never" && isatty(0);
  if (exec.interactiveMode === "Always" && !interactive) {
    throw new Error("the plugin has interactiveMode Always, and standard input is not a terminal");
  }
  const spec = { interactive, cluster: exec.provideClusterInfo ? await describeCluster(cluster) : undefined };
  const variables = {
    ...process.env,
    ...env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion: exec.apiVersion, spec }),
  };
  // A bare name is looked up on PATH, and any other path starts from the kubeconfig's folder.
  const command = basename(exec.command) === exec.command ? exec.command : resolve(folder, exec.command);
  // The plugin shares our standard error, which is where it asks its user to sign in.
  const child = spawn(command, exec.args ?? [], {
    env: variables,
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  const [[code, signal], output] = await Promise.all([once(child, "close"), text(child.stdout)]).catch((error) => {
    if (error.code !== "ENOENT") throw error;
    throw new Error([`the plugin ${exec.command} was not found`, exec.installHint].filter(Boolean).join(". "));
  });
  if (code !== 0) throw new Error(`the plugin ${exec.command} ended with ${signal ?? `exit code ${code}`}`);
  return output;
}

async function describeCluster(cluster: ClusterEntry) {
  const file = cluster["certificate-authority"];
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"] || undefined,
    "certificate-authority-data": file
      ? await readFile(resolve(cluster.folder, file), "base64")
      : cluster["certificate-authority-data"],
    "proxy-url": cluster["proxy-url"],
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

function parseOutput(output: string) {
  const printed = tryParseJson(output);
  if (printed === undefined) throw new Error("the plugin did not print JSON");
  const status = execCredential.safeParse(printed).data?.status;
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = status ?? {};
  const issued: IssuedCredentials = { ...(token && { token }), ...(cert && key && { cert, key }) };
  if (!issued.token && !issued.cert)
    throw new Error("the plugin printed neither a token nor a certificate with its key");
  return { issued, expiresAt: Date.parse(expirationTimestamp ?? "") || Number.POSITIVE_INFINITY };
}
