import { expect, test } from "bun:test";
import { once } from "node:events";
import { connect } from "node:tls";
import { startServer } from "../../shared/app/server/server.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { createAuthority } from "../support/tls.ts";

const { ca, issue } = createAuthority();
const pair = issue();
const options = { host: "127.0.0.1", port: 0, tls: { readKeyPair: async () => pair }, log: createLogger("silent") };

async function serverWithIdleClient(maxMs: number) {
  const server = await startServer(() => new Response("ok"), { ...options, drain: { minMs: 0, maxMs } });
  const socket = connect({ host: "127.0.0.1", port: server.port, ca }).setEncoding("utf8");
  const ask = async () => {
    socket.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    return (await once(socket, "data"))[0].toLowerCase();
  };
  expect(await ask()).not.toContain("connection: close");
  return { server, socket, ask };
}

test("a draining server leaves an idle connection open, answers on it, and ends once that has closed", async () => {
  const { server, ask } = await serverWithIdleClient(600_000);
  const closed = server.close();
  expect(await Promise.race([closed, Bun.sleep(400).then(() => "waiting")])).toBe("waiting");
  expect(await ask()).toMatch(/^http\/1.1 200.*connection: close/s);
  await closed;
});

test("it does not wait for ever", async () => {
  const { server, socket } = await serverWithIdleClient(200);
  await Promise.all([server.close(), once(socket, "close")]);
  expect(socket.destroyed).toBe(true);
});
