/** Kubeconfig files, merged as kubectl merges them. The library supplies certificates and credential plugins. */

import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { dirname, resolve } from "node:path";
import { type Cluster, KubeConfig, type User } from "@kubernetes/client-node";
import { parseDocument } from "yaml";
import * as z from "zod";
import { messageOf } from "../../runtime/logger.ts";
import { parse } from "../../runtime/parse.ts";
import { ClusterConfigError, type Connection, type Credentials, parseServer } from "./connection.ts";

type UserWithTokenFile = User & { tokenFile?: string };

interface ConfigFile {
  config: KubeConfig;
  users: UserWithTokenFile[];
}

/** The library does not read `tokenFile`. */
const tokenFiles = z.object({
  users: z
    .array(z.object({ name: z.string(), user: z.object({ tokenFile: z.string().nullish() }).nullish() }))
    .nullish(),
});

/** The context is chosen once, so that `kubectl config use-context` never moves a running process to another cluster. */
export async function readKubeconfig(paths: string[]): Promise<Connection> {
  const files = await Promise.all(paths.map(readConfigFile));
  const where = paths.join(", ");
  const first = <T extends { name: string }>(what: string, name: string, entries: (file: ConfigFile) => T[]): T => {
    const entry = files.flatMap(entries).find((candidate) => candidate.name === name);
    if (!entry) throw new ClusterConfigError(`${where}: there is no ${what} named "${name}"`);
    return entry;
  };

  const current = files.find(({ config }) => config.currentContext)?.config.currentContext;
  if (!current) throw new ClusterConfigError(`${where}: no current-context is set; run kubectl config use-context`);
  const context = first("context", current, ({ config }) => config.contexts);
  const cluster = first("cluster", context.cluster, ({ config }) => config.clusters);
  const user = context.user ? first("user", context.user, ({ users }) => users) : { name: "anonymous" };

  const source = `context "${current}" of ${where}`;
  const server = parseServer(cluster.server, source);
  let config = configFor(server, cluster, user);
  return {
    server,
    source,
    async credentials(refused) {
      if (refused) config = configFor(server, cluster, user);
      return loadCredentials(config, user).catch((error) => {
        // A JSON error quotes the plugin's output, which may hold a token.
        const problem = error instanceof SyntaxError ? "the plugin did not print JSON" : messageOf(error);
        throw new ClusterConfigError(`cannot get the credentials for ${source}: ${problem}`);
      });
    },
  };
}

async function readConfigFile(path: string): Promise<ConfigFile> {
  try {
    const document = parseDocument(await readFile(path, "utf8"));
    // Only the position is passed on, because the parser's own message quotes the lines around it, tokens included.
    const [error] = document.errors;
    if (error) throw new Error(`not valid YAML at line ${error.linePos?.[0].line}`);
    const content: unknown = document.toJS({ maxAliasCount: 1000 }) ?? {};
    const extras = parse(tokenFiles, content);
    if (!extras.ok) throw new Error(extras.problem);

    const config = new KubeConfig();
    config.loadFromString(JSON.stringify(content));
    config.makePathsAbsolute(dirname(resolve(path)));
    const users = config.users.map((user, index) => {
      const tokenFile = extras.value.users?.[index]?.user?.tokenFile;
      return { ...user, tokenFile: tokenFile ? resolve(dirname(path), tokenFile) : undefined };
    });
    return { config, users };
  } catch (error) {
    throw new ClusterConfigError(`cannot read the kubeconfig ${path}: ${messageOf(error)}`);
  }
}

function configFor(server: URL, cluster: Cluster, user: User): KubeConfig {
  const config = new KubeConfig();
  // The library takes an http:// server, such as `kubectl proxy`, only with this flag.
  const skipTLSVerify = cluster.skipTLSVerify || server.protocol === "http:";
  config.loadFromClusterAndUser({ ...cluster, skipTLSVerify }, user);
  return config;
}

async function loadCredentials(config: KubeConfig, { tokenFile }: UserWithTokenFile): Promise<Credentials> {
  const headers: Record<string, string> = {};
  const options: RequestOptions = { headers };
  await config.applyToHTTPSOptions(options);
  if (tokenFile) headers.Authorization = `Bearer ${(await readFile(tokenFile, "utf8")).trim()}`;
  // The library's agent keeps no connection open, so it is used only where it has to reach a proxy.
  return { ...options, headers, agent: config.getCurrentCluster()?.proxyUrl ? options.agent : undefined };
}
