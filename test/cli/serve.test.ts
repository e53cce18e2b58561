import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { Agent, get } from "node:https";
import { join } from "node:path";
import { connect } from "node:tls";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import podReview from "../fixtures/admission/pod-create-generatename.json";
import { Child, CLI_TIMEOUT_MS, folderWith, meshwright, ROOT, RUNTIMES, servers } from "../support/cli.ts";
import { createAuthority } from "../support/tls.ts";
import { stampModule } from "./manifests.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);
const start = servers();

const env = { MESHWRIGHT_CLUSTER: "memory" };
const { ca, issue } = createAuthority();
const [first, renewed, client] = [issue(), issue(), issue("kube-apiserver")];
const stranger = createAuthority().issue("kube-apiserver");
const TLS = ["--tls-cert", "tls.crt", "--tls-key", "tls.key"];
const serverFiles = () =>
  folderWith({ "tls.crt": first.cert, "tls.key": first.key, "ca.crt": ca, "stamp.mjs": stampModule });

/** On a new connection, unless the options give an agent. */
const health = (url, options = {}) =>
  new Promise((resolve, reject) => {
    const answered = (response) => response.resume().on("end", () => resolve(response.statusCode));
    get(`${url}/healthz`, { ca, agent: false, ...options }, answered).on("error", reject);
  });

const servedSerial = (url, identity) =>
  new Promise((resolve, reject) => {
    const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), ca, ...identity }, () => {
      resolve(socket.getPeerCertificate().serialNumber);
      socket.end();
    }).on("error", reject);
  });
const serialOf = ({ cert }) => new X509Certificate(cert).serialNumber;

describe.each([...RUNTIMES])("under %s", (runtime) => {
  test.each([
    ["HTTP", []],
    ["HTTPS", TLS],
  ])("on SIGTERM, an %s server takes no new request, finishes the one in flight and exits 0", async (_, tls) => {
    const options = { runtime, cwd: serverFiles(), env: { ...env, HOLD: "1" } };
    const server = await start(["serve", "--module", "stamp.mjs", ...tls], options);
    const inFlight = fetch(server.url, { ...toHttp(pingEvent()), tls: { ca } });
    await server.says(/holding/);

    server.signal("SIGTERM");
    await server.says(/stopping/);
    await expect(fetch(`${server.url}/healthz`, { tls: { ca } })).rejects.toThrow();
    server.signal("SIGUSR2");
    expect((await inFlight).status).toBe(204);
    expect(await server.exited).toBe(0);
  });

  test.each([
    ["HTTP", []],
    ["HTTPS", TLS],
  ])("over %s, a 12 MB review is answered, and one past the limit gets 413", async (_, tls) => {
    const server = await start(["serve", "traffic-target", ...tls], { runtime, cwd: serverFiles(), env });
    const send = (bytes) => {
      const review = structuredClone(podReview);
      review.request.object.metadata.annotations = { padding: "x".repeat(bytes) };
      const headers = { "content-type": "application/json" };
      const init = { method: "POST", headers, body: JSON.stringify(review), tls: { ca } };
      return fetch(`${server.url}/traffic-target/mutate`, init);
    };
    expect((await (await send(12e6)).json()).response).toMatchObject({ allowed: true, patchType: "JSONPatch" });
    expect((await send(17e6)).status).toBe(413);
    expect(await server.stop()).toBe(0);
  });

  test("a renewed certificate is served with no failed request, and clients are verified throughout", async () => {
    const cwd = serverFiles();
    const server = await start(["serve", "traffic-target", ...TLS, "--tls-client-ca", "ca.crt"], { runtime, cwd, env });
    async function expectOnlyOurClient() {
      expect(await health(server.url, client)).toBe(200);
      await expect(health(server.url)).rejects.toThrow();
      await expect(health(server.url, stranger)).rejects.toThrow();
    }
    await expectOnlyOurClient();

    let renewing = true;
    const agent = new Agent({ keepAlive: true });
    const traffic = [client, { ...client, agent }].map(async (options) => {
      const outcomes = new Set();
      while (renewing) outcomes.add(await health(server.url, options).catch(String));
      return [...outcomes];
    });
    writeFileSync(join(cwd, "tls.crt"), renewed.cert);
    await server.says(/keeping the previous certificate.*tls\.key is not the key/);
    expect(await servedSerial(server.url, client)).toBe(serialOf(first));
    writeFileSync(join(cwd, "tls.key"), renewed.key);
    await server.says(/certificate renewed/);
    expect(await servedSerial(server.url, client)).toBe(serialOf(renewed));
    await expectOnlyOurClient();
    renewing = false;

    expect(await Promise.all(traffic)).toEqual([[200], [200]]);
    expect(await server.stop()).toBe(0);
  });
});

test("serve runs the functions that are named, and logs JSON lines", async () => {
  const server = await start(["serve", "traffic-target", "stamp", "--module", "stamp.mjs"], {
    cwd: serverFiles(),
    env,
  });
  const ping = async (path) => (await fetch(server.url + path, toHttp(pingEvent()))).status;
  expect([await ping("/traffic-target"), await ping("/stamp"), await ping("/route")]).toEqual([204, 204, 404]);
  expect(await server.stop()).toBe(0);
  const entries = server.stderr.trim().split("\n");
  expect(entries.map((line) => JSON.parse(line))[0]).toMatchObject({ functions: ["traffic-target", "stamp"] });
});

test("an empty client CA file stops the server from starting, since it would trust the public authorities", async () => {
  const cwd = folderWith({ "tls.crt": first.cert, "tls.key": first.key, "ca.crt": "" });
  const args = ["serve", "route", "--host", "127.0.0.1", "--port", "0", ...TLS, "--tls-client-ca", "ca.crt"];
  const stderr = "error: ca.crt holds no complete certificate in PEM form\n";
  expect(await meshwright(args, { cwd, env })).toMatchObject({ code: 2, stderr });
});

test("bun --hot serves a function's own module", async () => {
  // Bun has no flag for the address of a module's server, and would listen on every interface.
  const onLoopback = `import app from ${JSON.stringify(join(ROOT, "functions/traffic-target/index.ts"))};
    export default Object.assign(app, { hostname: "127.0.0.1", port: 0 });`;
  const bun = new Child([process.execPath, "--hot", "app.ts"], { cwd: folderWith({ "app.ts": onLoopback }), env });
  try {
    const [url] = await bun.says(/http:\/\/127\.0\.0\.1:\d+/, 0, "stdout");
    expect((await fetch(url, toHttp(pingEvent()))).status).toBe(204);
  } finally {
    await bun.stop("SIGKILL");
  }
});
