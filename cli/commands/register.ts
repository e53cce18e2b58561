import { readFile } from "node:fs/promises";
import { excludedNamespaces } from "../../shared/admission/matching.ts";
import { createApp, statusRoutes } from "../../shared/app/app.ts";
import { checkClusterConfig } from "../../shared/cluster/live/connect.ts";
import { parseClusterDomain } from "../../shared/deploy/registration/configurations.ts";
import { Registrar } from "../../shared/deploy/registration/registrar.ts";
import { requireOneWebhook, selectFunctions } from "../functions.ts";
import { listen, portFromEnvironment, shutdownSignal } from "../listen.ts";

export interface RegisterOptions {
  module?: string[];
  host?: string;
  port?: number;
  knative?: boolean;
  servicePort: number;
}

export async function register(name: string, options: RegisterOptions): Promise<void> {
  const { host, port = portFromEnvironment(), knative, servicePort } = options;
  const app = createApp(await selectFunctions([name], options.module));
  const { runtime } = app;
  const { webhook } = requireOneWebhook(app.functions);
  const { server: cluster } = await checkClusterConfig();

  const shutdown = shutdownSignal();
  const server = await listen(statusRoutes(runtime).fetch, { host, port, log: runtime.log });
  runtime.log.info("listening", { url: server.url, port: server.port, functions: [name], cluster });
  await new Registrar(runtime, {
    name,
    webhook,
    server: knative ? "knative" : "deployment",
    // Knative, too, takes the default domain where it cannot read the file.
    clusterDomain: parseClusterDomain(await readFile("/etc/resolv.conf", "utf8").catch(() => "")),
    servicePort,
    excludedNamespaces: excludedNamespaces(process.env),
  }).run(shutdown);
  await server.close();
  await app.close();
}
