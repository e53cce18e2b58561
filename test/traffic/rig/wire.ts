/** Both ends of a request, on bare sockets, so that no HTTP library tidies a path or a header. */
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { connect as secure } from "node:tls";
import { ADDRESS, PORT } from "./network.ts";

/** Not text, so that no proxy takes it for HTTP. */
const RAW = "\0raw\n";

export interface Call {
  /** Where to connect. */
  address: string;
  port: number;
  sourceIp?: string;
  /** For mTLS. */
  credentials?: { cert: string; key: string };
  /** For HTTPS. An empty one is not sent. */
  serverName?: string;
  /** Absent for raw TCP. */
  http?: { method: string; path: string; host?: string; headers?: Record<string, string> };
}

export interface Answer {
  /** Absent for raw TCP. */
  status?: number;
  /** Whether the application itself answered. */
  reached: boolean;
  /** The status line, headers and body. */
  text: string;
  /** The request line and headers, as the application got them. */
  received?: string;
}

/** The application: it answers 200 to any HTTP request, saying what it received, and echoes raw TCP. */
export async function startApplication() {
  const server = createServer((socket) => {
    let head = "";
    socket.on("error", () => socket.destroy());
    socket.on("data", (chunk) => {
      head += chunk.toString("latin1");
      if (head === RAW) socket.end(RAW);
      if (!head.includes("\r\n\r\n")) return;
      const headers = [`x-received: ${btoa(head)}`, "x-witnessed: yes", "content-length: 0", "connection: close"];
      socket.end(`HTTP/1.1 200 OK\r\n${headers.join("\r\n")}\r\n\r\n`);
    });
  });
  await once(server.listen(PORT.application, "127.0.0.1"), "listening");
  return server;
}

/** One request on a connection of its own. It rejects if no proxy takes the connection, so an outage is no denial. */
export async function send(call: Call): Promise<Answer> {
  const { address, port, sourceIp = ADDRESS.caller, credentials, serverName, http } = call;
  let socket = connect({ host: address, port, localAddress: sourceIp });
  await once(socket, "connect");
  if (credentials) {
    // What a caller's sidecar offers. A SPIFFE certificate has no host name to check.
    const ALPNProtocols = http ? ["istio-http/1.1", "istio", "http/1.1"] : ["istio"];
    socket = secure({ socket, ...credentials, ALPNProtocols, rejectUnauthorized: false });
    await once(socket, "secureConnect");
  } else if (serverName !== undefined) {
    socket = secure({ socket, servername: serverName || undefined, rejectUnauthorized: false });
    await once(socket, "secureConnect");
  }
  let text = "";
  socket.on("data", (chunk) => {
    text += chunk.toString("latin1");
    // Envoy waits a second for the caller to hang up.
    if (isWhole(text)) socket.destroy();
  });
  socket.write(http ? requestText(http) : RAW);
  // A denied TCP connection may end in a reset.
  await once(socket, "close").catch(() => socket.destroy());
  if (!http) return { reached: text === RAW, text };

  const status = Number(/^HTTP\/1\.1 (\d+)/.exec(text)?.[1]);
  if (!status) throw new Error(`no HTTP answer to ${http.method} ${http.path}: ${JSON.stringify(text)}`);
  const received = /^x-received: (.*)\r$/m.exec(text)?.[1];
  return { status, reached: received !== undefined, text, received: received && atob(received) };
}

function isWhole(response: string): boolean {
  const [head, body] = response.split("\r\n\r\n");
  return response === RAW || body?.length >= Number(/^content-length: (\d+)/m.exec(head)?.[1]);
}

function requestText({ method, path, host = "app.test", headers = {} }): string {
  const lines = Object.entries({ host, ...headers, connection: "close" }).map(([name, value]) => `${name}: ${value}`);
  return `${method} ${path} HTTP/1.1\r\n${lines.join("\r\n")}\r\n\r\n`;
}
