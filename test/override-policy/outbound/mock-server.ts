/** An HTTP service on loopback that records what it is sent. */
import { afterEach } from "bun:test";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

/** Planted in credentials and bodies. No log, message or Event may hold it. */
export const MARKER = "planted-marker-7f3a";

/** Call it at the top of a test file. It gives a function that starts a server, which lasts until the test ends. */
export function mockServers() {
  const running = [];
  afterEach(() => {
    for (const server of running.splice(0)) server.close().closeAllConnections();
  });

  /** What `answer` returns is sent as JSON, unless that is `undefined`. */
  return async (answer, { tls = undefined, host = "127.0.0.1" } = {}) => {
    const requests = [];
    const listener = async (request, response) => {
      const { method, url, headers, socket } = request;
      const received = { method, url, headers, socket, body: await text(request) };
      requests.push(received);
      const body = await answer(received, response);
      if (body !== undefined) response.end(JSON.stringify(body));
    };
    const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
    running.push(server);
    await new Promise((resolve) => server.listen(0, host, resolve));
    const { port } = server.address();
    return { origin: `${tls ? "https" : "http"}://${host}:${port}`, port, requests };
  };
}

/** The error that the promise rejects with. */
export function failureOf(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`expected a failure, but got ${JSON.stringify(value)}`)),
    (error) => error,
  );
}
