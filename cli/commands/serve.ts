import { hostname } from "node:os";
import { createApp, type MeshApp } from "../../shared/app/app.ts";
import type { TlsFiles } from "../../shared/app/server/tls.ts";
import { checkClusterConfig } from "../../shared/cluster/live/connect.ts";
import { unlessAborted } from "../../shared/runtime/abort.ts";
import { UsageError } from "../exit.ts";
import { requireOneWebhook, selectFunctions } from "../functions.ts";
import { listen, portFromEnvironment, shutdownSignal, untilAborted } from "../listen.ts";

export interface ServeOptions {
  module?: string[];
  host?: string;
  port?: number;
  tlsCert?: string;
  tlsKey?: string;
  tlsClientCa?: string;
  registered?: boolean;
  createCrds?: boolean;
  crdVersion?: string[];
}

export async function serve(names: string[], options: ServeOptions): Promise<void> {
  const tlsFiles = options.registered ? undefined : parseTlsFiles(options);
  const port = options.port ?? portFromEnvironment();
  const app = createApp(await selectFunctions(names, options.module));
  const { log, settings } = app.runtime;
  const cluster = settings.cluster === "memory" ? "memory" : (await checkClusterConfig()).server;
  if (options.createCrds) {
    const { createMissingCrds } = await import("../../shared/deploy/create-crds.ts");
    await createMissingCrds(app.functions, app.runtime, options.crdVersion);
  }

  const shutdown = shutdownSignal();
  const stopped = new AbortController();
  const starting = options.registered
    ? prepareReplica(app, options, stopped.signal)
    : { fetch: app.fetch, tls: tlsFiles };
  const serving = await unlessAborted(Promise.resolve(starting), shutdown).catch(async (error) => {
    stopped.abort();
    await app.close();
    if (!shutdown.aborted) throw error;
  });
  if (!serving) return;
  const { fetch, ...transport } = serving;
  const server = await listen(fetch, { host: options.host, port, log, ...transport });
  log.info("listening", {
    url: server.url,
    port: server.port,
    functions: app.functions.map(({ name }) => name),
    cluster,
  });

  await untilAborted(shutdown);
  log.info("stopping");
  await server.close();
  stopped.abort();
  await app.close();
}

/** Resolves once a review can be answered promptly. The port opens only then, which is what the probes look for. */
async function prepareReplica(
  { functions, runtime }: MeshApp,
  { tlsClientCa: clientCa }: ServeOptions,
  stop: AbortSignal,
) {
  const { name, webhook, prepare } = requireOneWebhook(functions);
  const [{ startReplica }, { DRAIN }] = await Promise.all([
    import("../../shared/deploy/registration/replica.ts"),
    import("../../shared/deploy/webhook-server.ts"),
  ]);
  const pod = process.env.HOSTNAME || hostname();
  const { fetch, readKeyPair } = startReplica(runtime, { name, webhook, pod, env: process.env }, stop);
  await Promise.all([readKeyPair(), prepare?.()]);
  // Knative ends TLS itself, and drains a pod before it sends SIGTERM.
  return process.env.K_SERVICE ? { fetch } : { fetch, tls: { readKeyPair, clientCa }, drain: DRAIN };
}

function parseTlsFiles({ tlsCert: cert, tlsKey: key, tlsClientCa: clientCa }: ServeOptions): TlsFiles | undefined {
  if (cert === undefined && key === undefined && clientCa === undefined) return undefined;
  if (!cert || !key) throw new UsageError("TLS needs both --tls-cert and --tls-key");
  return { cert, key, clientCa };
}
