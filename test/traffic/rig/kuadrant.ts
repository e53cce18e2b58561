/** Authorino and Limitador. */
import { join } from "node:path";
import type { Harness } from "../../support/harness.ts";
import { ROOT_NAMESPACE } from "./istiod.ts";
import { ADDRESS, PORT } from "./network.ts";
import { Program } from "./program.ts";

/** Cluster-wide, as the manual asks. */
export async function startAuthorino(folder: string, kubeconfig: string): Promise<Program> {
  const args = [
    "server",
    "--allow-superseding-host-subsets",
    `--ext-auth-grpc-port=${PORT.authorino}`,
    "--ext-auth-http-port=0",
    "--oidc-http-port=0",
    "--metrics-addr=0",
    "--pprof-bind-address=0",
    "--health-probe-addr=127.0.0.1:19051",
  ];
  const env = { KUBECONFIG: kubeconfig };
  const authorino = new Program("authorino", args, { folder: join(folder, "authorino"), env });
  await authorino.until("be ready", async () => (await fetch("http://127.0.0.1:19051/readyz")).ok);
  return authorino;
}

/** Authorino takes AuthConfigs in order, so once it serves a new one it has those written before. */
export async function untilAuthorinoSynced(authorino: Program, user: Harness, mark: string): Promise<void> {
  const [marker] = await user.apply({
    apiVersion: "authorino.kuadrant.io/v1beta3",
    kind: "AuthConfig",
    metadata: { namespace: ROOT_NAMESPACE, name: mark },
    spec: { hosts: [`${mark}.invalid`] },
  });
  await authorino.until(`serve ${mark}`, async () => (await user.get(marker)).status.summary.ready);
  await user.delete(marker);
}

const LIMITADOR_API = `http://127.0.0.1:${PORT.limitadorHttp}`;

/** Its operator does no more with `spec.limits` than this: it writes them to the server's file. */
export async function startLimitador(folder: string, limits): Promise<Program> {
  const grpc = ["--rls-ip", ADDRESS.services, "--rls-port", `${PORT.limitador}`];
  const http = ["--http-ip", "127.0.0.1", "--http-port", `${PORT.limitadorHttp}`];
  const limitador = new Program("limitador-server", [...grpc, ...http, "limits.yaml", "memory"], {
    folder: join(folder, "limitador"),
    files: { "limits.yaml": JSON.stringify(limits) },
  });
  await limitador.until("be ready", async () => (await fetch(`${LIMITADOR_API}/status`)).ok);
  return limitador;
}

/** @example await askLimitador("/counters/preauth") */
export async function askLimitador(path: string) {
  return (await fetch(LIMITADOR_API + path)).json();
}
