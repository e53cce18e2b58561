/** Each case gives one kubeconfig to kubectl and to our client under both runtimes, and compares what they then do. */
import { beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { chooseProxy } from "../../shared/cluster/live/proxy.ts";
import { findProgram, missingPrograms } from "../support/api-server/programs.ts";
import { Child, folderWith } from "../support/cli.ts";
import { createAuthority } from "../support/tls.ts";
import { failureOf, objectOf, Widget } from "./fixtures.ts";
import { EMPTY_LIST, json, kubeconfig, refusal, useMocks } from "./mock-server.ts";

const { serve, envWith } = useMocks();
const authority = createAuthority();
const trusting = (server, { ca } = authority) => ({ server, "certificate-authority-data": btoa(ca) });
const serveTls = (answer = () => json(EMPTY_LIST), tls = {}, host?) =>
  serve(answer, { ...authority.issue(), ...tls }, host);
const user = { token: "secret" };
const EXEC = { apiVersion: "client.authentication.k8s.io/v1", interactiveMode: "IfAvailable" };

describe.skipIf(missingPrograms(["kubectl"]).length > 0 && !process.env.CI)("as kubectl does, the client", () => {
  const outdir = folderWith({ "package.json": '{"type":"module"}' });
  beforeAll(() => Bun.build({ entrypoints: [join(import.meta.dir, "list-once.ts")], target: "node", outdir }));

  /** Resolves to what `observe` makes of kubectl's run, once ours have given the same. */
  async function compare(env, observe = (_child) => ({})) {
    const script = join(outdir, "list-once.js");
    const kubectl = [findProgram("kubectl"), "get", "--raw", "/apis/example.com/v2/widgets"];
    const outcomes = [];
    for (const command of [kubectl, [process.execPath, script], ["node", script]]) {
      const child = new Child(command, { env });
      outcomes.push({ ok: (await child.exited) === 0, ...observe(child) });
    }
    const [expected, bun, node] = outcomes;
    expect({ bun, node }).toEqual({ bun: expected, node: expected });
    return expected;
  }

  async function serveProxy(target) {
    const proxy = await serve(() => refusal(400));
    const tunnels = [];
    proxy.server.on("connect", ({ url }, socket) => {
      tunnels.push(url);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(target.port, "127.0.0.1"), socket, () => {});
    });
    return { url: proxy.url, observe: () => ({ tunnels: tunnels.splice(0) }) };
  }

  test("trusts an intermediate authority, in a pod too, and no other", async () => {
    const intermediate = createAuthority({ intermediate: true });
    const mock = await serveTls(undefined, intermediate.issue());
    expect(await compare(envWith(kubeconfig(trusting(mock.url, intermediate), user)))).toEqual({ ok: true });
    expect(await compare(envWith(kubeconfig(trusting(mock.url), user)))).toEqual({ ok: false });

    const serviceAccountFolder = folderWith({ "ca.crt": intermediate.ca, token: "secret" });
    const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(mock.port) };
    expect((await connectCluster({ env, serviceAccountFolder }).list(Widget)).items).toEqual([]);
  });

  test("trusts SSL_CERT_FILE, unless the kubeconfig names an authority", async () => {
    const { url } = await serveTls();
    const SSL_CERT_FILE = join(folderWith({ "ca.crt": authority.ca }), "ca.crt");
    const withCluster = (cluster) => compare({ ...envWith(kubeconfig(cluster, user)), SSL_CERT_FILE });
    expect(await withCluster({ server: url })).toEqual({ ok: true });
    expect(await withCluster(trusting(url, createAuthority()))).toEqual({ ok: false });
  });

  test.skipIf(!existsSync("/proc/net/if_inet6"))("reaches an IPv6 address", async () => {
    const { url } = await serveTls(undefined, {}, "::1");
    expect(await compare(envWith(kubeconfig(trusting(url), user)))).toEqual({ ok: true });
  });

  test("passes over broken entries that the current context does not use", async () => {
    const config = kubeconfig(trusting((await serveTls()).url), user);
    config.contexts.unshift({ name: "old", context: { namespace: "x" } });
    config.clusters.unshift({ name: "empty", cluster: {} });
    config.users.unshift({ name: "gone", user: { "client-key": "no-such-file", exec: {} } });
    expect(await compare(envWith(config))).toEqual({ ok: true });
  });

  test.each([
    ["a trailing ---", "user: {token: secret}\n---\n"],
    ["a repeated key", "user: {token: secret}\npreferences: {}\npreferences: {}\n"],
    ["a merge key", "user: {<<: {token: secret}}\n"],
  ])("reads a file with %s", async (_, ending) => {
    const mock = await serveTls();
    const env = envWith(`current-context: main
contexts: [{name: main, context: {cluster: main, user: main}}]
clusters: [{name: main, cluster: ${JSON.stringify(trusting(mock.url))}}]
users:
- name: main
  ${ending}`);
    const observe = () => ({ sent: mock.requests.pop()?.headers.authorization });
    expect(await compare(env, observe)).toEqual({ ok: true, sent: "Bearer secret" });
  });

  test("prefers ~/.kube/config to the cluster of the pod that it runs in", async () => {
    const [named, hosting] = [await serveTls(), await serveTls()];
    const HOME = folderWith({ ".kube/config": JSON.stringify(kubeconfig(trusting(named.url), user)) });
    const env = { HOME, KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(hosting.port) };
    expect(await compare(env)).toEqual({ ok: true });
    expect(hosting.requests).toEqual([]);
  });

  test("asks a proxy for an IPv6 address in brackets, and still checks the certificate's name", async () => {
    const mock = await serveTls();
    const proxy = await serveProxy(mock);
    const address = `[::1]:${mock.port}`;
    const cluster = { ...trusting(`https://${address}`), "proxy-url": proxy.url };
    const observe = () => ({ asked: new Set(proxy.observe().tunnels) });
    expect(await compare(envWith(kubeconfig(cluster, user)), observe)).toEqual({ ok: true, asked: new Set([address]) });
    const misnamed = { ...cluster, "tls-server-name": "other.example" };
    expect(await compare(envWith(kubeconfig(misnamed, user)))).toEqual({ ok: false });
  });

  test("impersonates a user with groups, a uid and extras", async () => {
    const mock = await serveTls();
    const extras = { "example.com/team (eu)": ["a", "b"] };
    const who = { as: "jane", "as-uid": "7", "as-groups": ["ops", "dev, test"], "as-user-extra": extras };
    const { sent } = await compare(envWith(kubeconfig(trusting(mock.url), { ...user, ...who })), () => {
      const { rawHeaders } = mock.requests.pop();
      const lines = rawHeaders.flatMap((name, at) => (at % 2 ? [] : `${name.toLowerCase()}: ${rawHeaders[at + 1]}`));
      return { sent: lines.filter((line) => line.startsWith("impersonate-")).sort() };
    });
    expect(sent).toHaveLength(6);
  });

  function envWithPlugin(cluster, status, exec = {}) {
    const credential = JSON.stringify({ ...EXEC, kind: "ExecCredential", status });
    const script = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" > "$(dirname "$0")/info"
echo "Sign in as $WHO at $1" >&2
cat "$(dirname "$0")/credential"
`;
    const variables = [
      { name: "WHO", value: "jane" },
      { name: "EMPTY", value: null },
    ];
    const plugin = { ...EXEC, command: "./bin/plugin", args: ["the portal"], env: variables };
    const files = { "bin/plugin": script, "bin/credential": credential, "ca.crt": authority.ca };
    const env = envWith(kubeconfig(cluster, { exec: { ...plugin, ...exec } }), files);
    chmodSync(join(dirname(env.KUBECONFIG), "bin/plugin"), 0o755);
    return env;
  }

  test("runs a plugin beside the kubeconfig, tells it of the cluster and shows its prompt", async () => {
    const mock = await serveTls();
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "prod" } }];
    const cluster = { server: mock.url, "certificate-authority": "ca.crt", "tls-server-name": "localhost", extensions };
    const env = envWithPlugin(cluster, { token: "issued" }, { provideClusterInfo: true });
    const outcome = await compare(env, ({ stderr }) => ({
      stderr,
      authorization: mock.requests.pop().headers.authorization,
      info: JSON.parse(readFileSync(join(dirname(env.KUBECONFIG), "bin/info"), "utf8")),
    }));
    expect(outcome).toMatchObject({
      stderr: "Sign in as jane at the portal\n",
      authorization: "Bearer issued",
      info: { spec: { interactive: false, cluster: { config: { audience: "prod" } } } },
    });
  });

  test("refuses a plugin that needs a terminal where there is none", async () => {
    const env = envWithPlugin(trusting((await serveTls()).url), { token: "issued" }, { interactiveMode: "Always" });
    expect(await compare(env)).toEqual({ ok: false });
  });

  test("presents a plugin's certificate, through a proxy too", async () => {
    const { cert, key } = authority.issue();
    const mock = await serveTls(undefined, { ca: authority.ca, requestCert: true, rejectUnauthorized: true });
    const proxy = await serveProxy(mock);
    for (const route of [{}, { "proxy-url": proxy.url }]) {
      const env = envWithPlugin(
        { ...trusting(mock.url), ...route },
        { clientCertificateData: cert, clientKeyData: key },
      );
      expect(await compare(env, proxy.observe)).toMatchObject({ ok: true });
    }
  });

  // Linux connects 0.0.0.0 to this machine, and Go does not count it as loopback, for which it would take no proxy.
  test.skipIf(process.platform !== "linux").each([
    ["0.0.0.0", "", 1],
    ["0.0.0.0", "example.com, 0.0.0.0/8", 0],
    ["0.0.0.0", "0.0.0.0:1", 1],
    ["0.0.0.0", "*", 0],
    ["127.0.0.1", "", 0],
  ])("takes HTTPS_PROXY to %s with NO_PROXY=%j %d times", async (host, NO_PROXY, times) => {
    const mock = await serveTls();
    const proxy = await serveProxy(mock);
    const cluster = { ...trusting(`https://${host}:${mock.port}`), "tls-server-name": "localhost" };
    const env = { ...envWith(kubeconfig(cluster, user)), HTTPS_PROXY: proxy.url, NO_PROXY };
    expect(await compare(env, proxy.observe)).toEqual({ ok: true, tunnels: Array(times).fill(`${host}:${mock.port}`) });
  });

  test.each([
    [{ "Retry-After": "1" }, { ok: true, requests: 2 }],
    [{}, { ok: false, requests: 1 }],
  ])("answers a 503 that has the headers %j with %j", async (headers, expected) => {
    const countLists = (requests) => requests.filter(({ url }) => url.includes("/widgets")).length;
    const mock = await serveTls(() => (countLists(mock.requests) === 1 ? refusal(503, {}, headers) : json(EMPTY_LIST)));
    const env = envWith(kubeconfig(trusting(mock.url), user));
    expect(await compare(env, () => ({ requests: countLists(mock.requests.splice(0)) }))).toEqual(expected);
  });
});

test("a write is not sent again after a 503, since it may have landed", async () => {
  const mock = await serve(() => refusal(503, {}, { "Retry-After": "1" }));
  const cluster = connectCluster({ env: envWith(kubeconfig({ server: mock.url })) });
  const widget = objectOf(Widget, { namespace: "shop", name: "one" });
  expect(await failureOf(cluster.create(Widget, widget))).toMatchObject({ status: 503 });
  expect(mock.requests).toHaveLength(1);
});

test.each([
  ["https://api.example.com", "example.com", false],
  ["https://example.com", "EXAMPLE.com:443", false],
  ["https://example.com", ".example.com", true],
  ["https://api.example.com", "*.example.com", false],
  ["https://notexample.com", "example.com", true],
  ["https://[fd00::1]:6443", "fd00::/8", false],
  ["https://[fd00::1]:6443", "[fd00::1]:6443", false],
  ["https://10.1.2.3", "10.0.0.0/99,,3", true],
])("%s with no_proxy=%s goes through the proxy: %p", (server, no_proxy, isProxied) => {
  const proxy = chooseProxy(new URL(server), { https_proxy: "proxy.example:3128", no_proxy });
  expect(proxy).toBe(isProxied ? "http://proxy.example:3128" : undefined);
});
