import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { UnreachableError } from "../../shared/cluster/errors.ts";
import { ClusterConfigError, checkClusterConfig, connectCluster } from "../../shared/cluster/live/connect.ts";
import { createAuthority } from "../support/tls.ts";
import { failureOf, Widget } from "./fixtures.ts";
import { EMPTY_LIST, json, kubeconfig, refusal, useMocks } from "./mock-server.ts";

setDefaultTimeout(60_000);
const { serve, folderWith, envWith } = useMocks();

const authority = createAuthority();
const serverCertificate = authority.issue();
const base64 = (text) => Buffer.from(text).toString("base64");
const trusting = (server) => ({ server, "certificate-authority-data": base64(authority.ca) });
const tokensSeenBy = (mock) => mock.requests.map(({ headers }) => headers.authorization?.replace("Bearer ", ""));
const serveTls = (answer = () => json(EMPTY_LIST), tls = {}) => serve(answer, { ...serverCertificate, ...tls });
const accepting = (token) => (request) =>
  request.headers.authorization === `Bearer ${token}` ? json(EMPTY_LIST) : refusal(401);
const plugin = (script, ...args) => ({ exec: { command: "/bin/sh", args: ["-c", script, ...args] } });

describe("in a pod", () => {
  async function inPod(answer, clock) {
    const mock = await serveTls(answer);
    const serviceAccountFolder = folderWith({ "ca.crt": authority.ca, token: "first\n" });
    const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(mock.port) };
    const rotate = (token) => writeFileSync(join(serviceAccountFolder, "token"), token);
    return { mock, rotate, cluster: connectCluster({ env, serviceAccountFolder, clock }) };
  }

  test("the token is read again after a minute, and the connection is kept", async () => {
    let now = 0;
    const { mock, rotate, cluster } = await inPod(undefined, { now: () => now, after: () => () => {} });
    await cluster.list(Widget);
    rotate("second");
    for (now of [59_000, 60_000]) await cluster.list(Widget);
    expect(tokensSeenBy(mock)).toEqual(["first", "first", "second"]);
    expect(mock.sockets.size).toBe(1);
  });

  test("a 401 makes it read the token at once, and try once more", async () => {
    const { mock, rotate, cluster } = await inPod(accepting("second"));
    expect(await failureOf(cluster.list(Widget))).toMatchObject({ status: 401 });
    rotate("second");
    await cluster.list(Widget);
    expect(tokensSeenBy(mock)).toEqual(["first", "first", "first", "second"]);
  });

  test("an IPv6 address is bracketed, and a missing token is named", async () => {
    const env = { KUBERNETES_SERVICE_HOST: "::1", KUBERNETES_SERVICE_PORT: "6443" };
    const check = (files) => checkClusterConfig({ env, serviceAccountFolder: folderWith(files) });
    expect((await check({ "ca.crt": "", token: "" })).server).toBe("https://[::1]:6443");
    expect((await failureOf(check({ "ca.crt": "" }))).message).toMatch(/^cannot read the pod's service account.*token/);
  });
});

describe("with a kubeconfig", () => {
  const list = (config, files) => connectCluster({ env: envWith(config, files) }).list(Widget);

  test("a client certificate is presented, from paths relative to the file", async () => {
    const { cert, key } = authority.issue();
    const mock = await serveTls(undefined, { ca: authority.ca, requestCert: true, rejectUnauthorized: false });
    const user = { "client-certificate": "tls/cert", "client-key": "tls/key" };
    const files = { "tls/cert": cert, "tls/key": key, "tls/ca": authority.ca };
    await list(kubeconfig({ server: mock.url, "certificate-authority": "tls/ca" }, user), files);
    const presented = mock.requests[0].socket.getPeerCertificate().raw.toString("base64");
    expect(cert.replace(/\s/g, "")).toContain(presented);
  });

  test("the token goes to no server of another authority or name", async () => {
    const mock = await serveTls();
    const impostors = [
      { server: mock.url },
      { server: mock.url, "certificate-authority-data": base64(createAuthority().ca) },
      { ...trusting(mock.url), "tls-server-name": "other.example" },
    ];
    for (const cluster of impostors) {
      expect(await failureOf(list(kubeconfig(cluster, { token: "secret" })))).toBeInstanceOf(UnreachableError);
    }
    expect(mock.requests).toEqual([]);
  });

  test("tls-server-name and insecure-skip-tls-verify are honoured", async () => {
    const mock = await serveTls();
    await list(kubeconfig({ ...trusting(mock.url), "tls-server-name": "localhost" }));
    await list(kubeconfig({ server: mock.url, "insecure-skip-tls-verify": true }));
    expect(mock.requests).toHaveLength(2);
    expect(mock.requests[0].socket.servername).toBe("localhost");
  });

  test("a context with no user still trusts its cluster's authority, and a path prefix is kept", async () => {
    const mock = await serveTls();
    await list({
      ...kubeconfig(trusting(`${mock.url}/k8s/c-1/`)),
      contexts: [{ name: "test", context: { cluster: "test" } }],
    });
    expect(mock.log()).toEqual(["GET /k8s/c-1/apis/example.com/v2/widgets"]);
  });

  test("proxy-url is gone through", async () => {
    const [mock, proxy, tunnels] = [await serveTls(), await serve(() => refusal(400)), []];
    proxy.server.on("connect", ({ url }, socket) => {
      tunnels.push(url);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(mock.port, "127.0.0.1"), socket, () => {});
    });
    await list(kubeconfig({ ...trusting(mock.url), "proxy-url": proxy.url }));
    expect(tunnels).toEqual([`127.0.0.1:${mock.port}`]);
  });

  test("a tokenFile rotates, while a switch of context moves nothing", async () => {
    const mock = await serveTls(accepting("second"));
    const env = envWith(kubeconfig(trusting(mock.url), { tokenFile: "token" }), { token: "first\n" });
    const cluster = connectCluster({ env });
    await failureOf(cluster.list(Widget));
    writeFileSync(join(dirname(env.KUBECONFIG), "token"), "second");
    writeFileSync(env.KUBECONFIG, "current-context: production");
    await cluster.list(Widget);
    expect(tokensSeenBy(mock)).toEqual(["first", "first", "first", "second"]);
  });

  test("a plugin runs once for many calls, and once more when its token is refused", async () => {
    const mock = await serveTls(accepting("xx"));
    const runs = join(folderWith({ runs: "" }), "runs");
    const credential = '{"status":{"token":"%s","expirationTimestamp":"2999-01-01T00:00:00Z"}}';
    const user = plugin(`printf x >> "$0"; printf '${credential}' "$(cat "$0")"`, runs);
    const cluster = connectCluster({ env: envWith(kubeconfig(trusting(mock.url), user)) });
    await Promise.all([1, 2, 3, 4].map(() => cluster.list(Widget)));
    expect(readFileSync(runs, "utf8")).toBe("xx");
  });

  test("an abort does not wait for a plugin", async () => {
    const mock = await serveTls();
    const cluster = connectCluster({ env: envWith(kubeconfig(trusting(mock.url), plugin("sleep 1; exit 1"))) });
    const controller = new AbortController();
    const failure = failureOf(cluster.list(Widget, controller));
    controller.abort("too late");
    expect(await failure).toBe("too late");
  });

  test("several files merge as in kubectl: the first to set a thing wins, and missing or empty ones are skipped", async () => {
    const mock = await serveTls();
    const folder = folderWith({
      empty: "",
      first: "\ufeffcurrent-context: test\r\nusers:\r\n- name: test\r\n  user: {token: mine}\r\n",
      second: { ...kubeconfig(trusting(mock.url), { token: "theirs" }), "current-context": "other" },
    });
    const KUBECONFIG = ["missing", "empty", "first", "second"].map((file) => join(folder, file)).join(delimiter);
    await connectCluster({ env: { KUBECONFIG } }).list(Widget);
    expect(tokensSeenBy(mock)).toEqual(["mine"]);
  });
});

describe("finding the cluster", () => {
  test("KUBECONFIG comes before the home folder, and that before the pod", async () => {
    const serviceAccountFolder = folderWith({ "ca.crt": "", token: "" });
    const serverFor = async (env) => (await checkClusterConfig({ env, serviceAccountFolder })).server;
    const home = { HOME: folderWith({ ".kube/config": kubeconfig({ server: "https://home.example" }) }) };
    const pod = { HOME: folderWith({}), KUBERNETES_SERVICE_HOST: "pod.example" };
    const named = { ...pod, ...home, ...envWith(kubeconfig({ server: "https://user:secret@named.example/" })) };
    const servers = await Promise.all([{ ...pod, ...home }, pod, named].map(serverFor));
    expect(servers).toEqual(["https://home.example", "https://pod.example", "https://named.example"]);
  });

  test("with no configuration there is no default, and the error says what to do", async () => {
    const env = { HOME: folderWith({}) };
    for (const attempt of [() => connectCluster({ env }).list(Widget), () => checkClusterConfig({ env })]) {
      const error = await failureOf(attempt());
      expect(error).toBeInstanceOf(ClusterConfigError);
      expect(error.message).toContain("set KUBECONFIG");
    }
  });

  test("a KUBECONFIG that does not exist yet falls back to nothing, and is looked for again", async () => {
    const mock = await serveTls();
    const HOME = folderWith({ ".kube/config": kubeconfig(trusting(mock.url)) });
    const cluster = connectCluster({ env: { HOME, KUBECONFIG: join(HOME, "later") } });
    expect(await failureOf(cluster.list(Widget))).toBeInstanceOf(ClusterConfigError);
    writeFileSync(join(HOME, "later"), JSON.stringify(kubeconfig(trusting(mock.url))));
    expect((await cluster.list(Widget)).items).toEqual([]);
  });

  const cluster = { server: "https://cluster.example" };
  test.each([
    ["not valid YAML at line 2", 'users:\n- user: {token: "hunter2" x}\n'],
    ["Excessive alias count", `a: &a hunter2\nb: [${Array(1001).fill("*a").join(", ")}]\n`],
    ["no current-context is set", { ...kubeconfig(cluster), "current-context": "" }],
    ['there is no context named "gone"', { ...kubeconfig(cluster), "current-context": "gone" }],
    ['there is no user named "test"', { ...kubeconfig(cluster), users: null }],
    ['the cluster "test": server: it is missing', kubeconfig({})],
    ["not an https:// or http:// address", kubeconfig({ server: "cluster.example:6443" })],
    ["address is not a URL", kubeconfig({ ...cluster, "proxy-url": "http://me:hunter2@" })],
    ["no-such-ca", kubeconfig({ ...cluster, "certificate-authority": "no-such-ca" })],
    ["/bin/sh ended with exit code 3", kubeconfig(cluster, plugin("exit 3"))],
    ["not found. Install it", kubeconfig(cluster, { exec: { command: "./gone", installHint: "Install it" } })],
    ["neither a token nor", kubeconfig(cluster, plugin(`echo '{"status":{"clientKeyData":"hunter2"}}'`))],
    ["did not print JSON", kubeconfig(cluster, plugin("echo hunter2"))],
  ])("a broken kubeconfig is reported by name, with no secret: %s", async (problem, config) => {
    const env = envWith(config);
    const error = await failureOf(checkClusterConfig({ env }));
    expect(error).toBeInstanceOf(ClusterConfigError);
    expect(error.message).toContain(problem);
    expect(error.message).toContain(env.KUBECONFIG);
    expect(error.message).not.toContain("hunter2");
  });
});
