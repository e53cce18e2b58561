/** A caller in ambient mode: it opens an HBONE tunnel, which is an HTTP/2 CONNECT over mutual TLS, and sends through it. */
import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { connect as secure } from "node:tls";
import { TUNNEL_PORT } from "./worlds.ts";

/** Resolves to whether the application answered. It rejects if nothing ends the tunnel, so an outage is no denial. */
export async function sendThroughTunnel({ address, target, sourceIp, credentials, http }): Promise<boolean> {
  const plain = connect({ host: address, port: TUNNEL_PORT, localAddress: sourceIp });
  await once(plain, "connect");
  const socket = secure({ socket: plain, ...credentials, ALPNProtocols: ["h2"], rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const session = connectHttp2(`https://${address}`, { createConnection: () => socket });
  try {
    const stream = session.request({ ":method": "CONNECT", ":authority": target });
    const [headers] = await once(stream, "response");
    if (headers[":status"] !== 200) return false;
    const lines = Object.entries({ host: http.host, ...http.headers, connection: "close" }).map(
      ([name, value]) => `${name}: ${value}`,
    );
    stream.write(`${http.method} ${http.path} HTTP/1.1\r\n${lines.join("\r\n")}\r\n\r\n`);
    const { promise, resolve } = Promise.withResolvers();
    stream.once("data", (chunk) => resolve(chunk.toString("latin1")));
    for (const event of ["end", "close", "error"]) stream.on(event, () => resolve(""));
    return (await promise).includes("x-received");
  } finally {
    session.destroy();
  }
}
