/** A scripted API server on loopback, for what a real one cannot be made to do. */
import { afterEach } from "bun:test";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { formatUrl } from "../../shared/app/server/listen.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";

export const EMPTY_LIST = { apiVersion: "example.com/v2", metadata: { resourceVersion: "1" }, items: [] };

export function json(body, status = 200, headers = {}) {
  return (response) => response.writeHead(status, headers).end(JSON.stringify(body));
}

export function refusal(code, fields = {}, headers = {}) {
  return json({ kind: "Status", status: "Failure", code, message: "refused", ...fields }, code, headers);
}

export function kubeconfig(cluster, user = {}) {
  return {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user }],
  };
}

/** Call it at the top of a test file. Whatever its functions make is removed after each test. */
export function useMocks() {
  const cleanups = [];
  afterEach(() => {
    for (const cleanup of cleanups.splice(0)) cleanup();
  });

  /** `answer(request)` gives a function that writes the response. */
  async function serve(answer, tls, host = "127.0.0.1") {
    const [requests, sockets] = [[], new Set()];
    const handle = async (incoming, response) => {
      const { method, url, headers, rawHeaders, socket } = incoming;
      const request = { method, url, headers, rawHeaders, socket, body: await text(incoming) };
      requests.push(request);
      sockets.add(socket.remotePort);
      answer(request, requests.length)(response);
    };
    const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
    await once(server.listen(0, host), "listening");
    cleanups.push(() => {
      server.closeAllConnections();
      server.close();
    });
    const { port } = server.address();
    const log = () => requests.map(({ method, url }) => `${method} ${url}`);
    return { server, port, url: formatUrl(tls ? "https" : "http", host, port), requests, sockets, log };
  }

  function folderWith(files) {
    const folder = mkdtempSync(join(tmpdir(), "meshwright-"));
    cleanups.push(() => rmSync(folder, { recursive: true }));
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
    }
    return folder;
  }

  const envWith = (config, files = {}) => ({ KUBECONFIG: join(folderWith({ config, ...files }), "config") });

  async function connectTo(answer, clock) {
    const mock = await serve(answer);
    return { ...mock, cluster: connectCluster({ env: envWith(kubeconfig({ server: mock.url })), clock }) };
  }

  return { serve, folderWith, envWith, connectTo };
}
