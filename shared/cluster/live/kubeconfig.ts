/** The connection of a kubeconfig's current context. The library supplies certificates, `auth-provider`s and proxies. */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Agent, RequestOptions } from "node:https";
import { resolve } from "node:path";
import { checkServerIdentity, rootCertificates } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node";
import { messageOf } from "../../runtime/logger.ts";
import type { Env } from "../../runtime/settings.ts";
import { ClusterConfigError, type Connection, type Credentials, parseServer } from "./connection.ts";
import { createExecPlugin } from "./exec-plugin.ts";
import { type ClusterEntry, readCurrentContext, type UserEntry } from "./kubeconfig-files.ts";
import { chooseProxy } from "./proxy.ts";

/** The commonest places in which Go looks for the system's authorities: https://go.dev/src/crypto/x509/root_linux.go */
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** The context is chosen once, so that `kubectl config use-context` never moves a running process to another cluster. */
export async function readKubeconfig(paths: string[], env: Env): Promise<Connection> {
  const { source, cluster, user } = await readCurrentContext(paths);
  const server = parseServer(cluster.server, source);
  const proxy = cluster["proxy-url"] ?? chooseProxy(server, env);
  // The parser's own error would quote the address, with any password in it.
  if (proxy && !URL.canParse(proxy)) throw new ClusterConfigError(`${source}: the proxy's address is not a URL`);
  const hasOwnCredentials =
    user.token ?? user.tokenFile ?? user.username ?? user["client-certificate"] ?? user["client-certificate-data"];
  const runPlugin =
    user.exec && !hasOwnCredentials ? createExecPlugin(user.exec, user.folder, cluster, env) : undefined;
  let config = buildConfig(server, cluster, user, proxy);

  async function loadCredentials(refused: boolean): Promise<Credentials> {
    if (refused) config = buildConfig(server, cluster, user, proxy);
    const headers = buildImpersonation(user);
    const options: RequestOptions = { headers };
    await config.applyToHTTPSOptions(options);
    const { token: issued, ...keyPair } = (await runPlugin?.(refused)) ?? {};
    const token = user.tokenFile ? (await readFile(resolve(user.folder, user.tokenFile), "utf8")).trim() : issued;
    if (token) headers.Authorization = `Bearer ${token}`;
    const ca = options.ca ?? (await readSystemAuthorities(env));
    // The library's agent keeps no connection open, so it is used only where it has to reach a proxy.
    const agent = proxy ? fitProxyAgent(options.agent as Agent, server, { ca, ...keyPair }) : undefined;
    return { ...options, ...keyPair, ca, headers, agent };
  }

  return {
    server,
    source,
    credentials: (refused) =>
      loadCredentials(refused).catch((error) => {
        throw new ClusterConfigError(`cannot get the credentials for ${source}: ${messageOf(error)}`);
      }),
  };
}

function fitProxyAgent(agent: Agent, server: URL, tls: RequestOptions): Agent {
  // An agent's own options win over a request's, even where they are undefined.
  Object.assign(agent.options, tls);
  // The agent writes its CONNECT line from `host`, where an IPv6 address needs the brackets that a certificate lacks.
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (options: RequestOptions, onConnected) => {
    const name = options.servername || options.host || "";
    const bracketed: RequestOptions = {
      ...options,
      host: server.hostname,
      checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
    };
    return connect(bracketed, onConnected);
  };
  return agent;
}

function buildConfig(server: URL, cluster: ClusterEntry, user: UserEntry, proxyUrl: string | undefined): KubeConfig {
  const locate = (folder: string, path: string | undefined) => path && resolve(folder, path);
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: "cluster",
      server: cluster.server,
      caFile: locate(cluster.folder, cluster["certificate-authority"]),
      caData: cluster["certificate-authority-data"],
      // The library takes an http:// server, such as `kubectl proxy`, only with this flag.
      skipTLSVerify: cluster["insecure-skip-tls-verify"] || server.protocol === "http:",
      tlsServerName: cluster["tls-server-name"],
      proxyUrl,
    },
    {
      name: "user",
      token: user.token,
      username: user.username,
      password: user.password,
      certFile: locate(user.folder, user["client-certificate"]),
      certData: user["client-certificate-data"],
      keyFile: locate(user.folder, user["client-key"]),
      keyData: user["client-key-data"],
      authProvider: user["auth-provider"],
    },
  );
  return config;
}

/** https://kubernetes.io/docs/reference/access-authn-authz/user-impersonation/ */
function buildImpersonation(user: UserEntry): Record<string, string | string[]> {
  const extras = Object.entries(user["as-user-extra"] ?? {}).map(([key, values]) => {
    const escaped = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
    return [`Impersonate-Extra-${escaped}`, values];
  });
  return {
    ...(user.as && { "Impersonate-User": user.as }),
    ...(user["as-uid"] && { "Impersonate-Uid": user["as-uid"] }),
    ...(user["as-groups"]?.length && { "Impersonate-Group": user["as-groups"] }),
    ...Object.fromEntries(extras),
  };
}

/** kubectl trusts the system's authorities where the kubeconfig names none. Node knows only those that it was built with. */
async function readSystemAuthorities({ SSL_CERT_FILE, NODE_EXTRA_CA_CERTS }: Env): Promise<string[] | undefined> {
  const isPresent = (path: string | undefined): path is string => path !== undefined && existsSync(path);
  const bundle = [SSL_CERT_FILE, ...SYSTEM_BUNDLES].find(isPresent);
  if (!bundle) return undefined;
  const files = [bundle, NODE_EXTRA_CA_CERTS].filter(isPresent);
  return [...rootCertificates, ...(await Promise.all(files.map((path) => readFile(path, "utf8"))))];
}
