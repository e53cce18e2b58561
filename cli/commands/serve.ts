import { createApp } from "../../shared/app/app.ts";
import type { TlsFiles } from "../../shared/app/server/tls.ts";
import { checkClusterConfig } from "../../shared/cluster/live/connect.ts";
import { UsageError } from "../exit.ts";
import { selectFunctions } from "../functions.ts";
import { listen, portFromEnvironment, shutdownSignal, untilAborted } from "../listen.ts";

export interface ServeOptions {
  module?: string[];
  host: string;
  port?: number;
  tlsCert?: string;
  tlsKey?: string;
  tlsClientCa?: string;
}

export async function serve(names: string[], options: ServeOptions): Promise<void> {
  const tls = tlsFilesOf(options);
  const port = options.port ?? portFromEnvironment();
  const app = createApp(await selectFunctions(names, options.module));
  const { log, settings } = app.runtime;
  const cluster = settings.cluster === "memory" ? "memory" : (await checkClusterConfig()).server;

  const shutdown = shutdownSignal();
  const server = await listen(app.fetch, { host: options.host, port, tls, log });
  log.info("listening", {
    url: server.url,
    port: server.port,
    functions: app.functions.map(({ name }) => name),
    cluster,
  });

  await untilAborted(shutdown);
  log.info("stopping");
  await server.close();
  await app.close();
}

function tlsFilesOf({ tlsCert: cert, tlsKey: key, tlsClientCa: clientCa }: ServeOptions): TlsFiles | undefined {
  if (cert === undefined && key === undefined && clientCa === undefined) return undefined;
  if (!cert || !key) throw new UsageError("TLS needs both --tls-cert and --tls-key");
  return { cert, key, clientCa };
}
