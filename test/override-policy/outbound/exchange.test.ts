import { describe, expect, test } from "bun:test";
import { createOutbound } from "../../../functions/override-policy/outbound/guarded.ts";
import { systemNetwork } from "../../../functions/override-policy/outbound/network.ts";
import { OutboundError } from "../../../functions/override-policy/outbound/outbound.ts";
import { ManualClock } from "../../support/clock.ts";
import { createAuthority } from "../../support/tls.ts";
import { failureOf, MARKER, mockServers } from "./mock-server.ts";

const serve = mockServers();

function clientOf(origin, network = systemNetwork()) {
  const clock = new ManualClock();
  const outbound = createOutbound({ origins: [origin], namespaces: [] }, clock, network);
  const secrets = { url: `${origin}/${MARKER}?key=${MARKER}`, header: { Authorization: MARKER } };
  return {
    clock,
    call: (request = {}, caller = {}) => outbound.call({ method: "GET", ...secrets, ...request }, caller),
  };
}

test("a call gives the body, the headers and the trailers, under canonical names", async () => {
  const { origin, requests } = await serve((_, response) => {
    response.setHeader("x-ZONE", ["a", "b"]).write('\ufeff{"zone":"é"}');
    response.addTrailers({ "x-sum": "7" });
    response.end();
  });
  const answer = await clientOf(origin).call({ method: "post", url: `${origin}/z?a=x+y`, body: '{"pod":"é"}' });
  expect(answer).toMatchObject({ body: { zone: "é" }, header: { "X-Zone": ["a", "b"] }, trailer: { "X-Sum": ["7"] } });
  expect(requests).toMatchObject([{ method: "POST", url: "/z?a=x+y", body: '{"pod":"é"}' }]);
});

test.each([
  ["a 503 with a JSON body", (response) => response.writeHead(503).end(`{"a":"${MARKER}"}`), "answered 503"],
  ["a list", (response) => response.end(`["${MARKER}"]`), "did not answer with a JSON object"],
  ["a page", (response) => response.end(`<p>${MARKER}`), "did not answer with a JSON object"],
  ["no body", (response) => response.writeHead(204).end(), "did not answer with a JSON object"],
  ["an endless body", (response) => response.write(MARKER.repeat(60_000)), "answered with more than 1 MiB"],
  ["a dropped connection", (response) => response.socket.destroy(), "failed (ECONNRESET)"],
])("%s is an error that names only the origin", async (_, respond, reason) => {
  const { origin } = await serve((_, response) => void respond(response));
  const error = await failureOf(clientOf(origin).call());
  expect(error).toBeInstanceOf(OutboundError);
  expect(error.message).toContain(`${origin} ${reason}`);
  expect(Bun.inspect({ ...error, message: error.message })).not.toContain(MARKER);
});

test("a body of exactly 1 MiB is read", async () => {
  const a = "x".repeat(2 ** 20 - '{"a":""}'.length);
  const { origin } = await serve(() => ({ a }));
  expect((await clientOf(origin).call()).body).toEqual({ a });
});

test("a redirect is not followed", async () => {
  const elsewhere = await serve(() => ({}));
  const { origin } = await serve((_, response) => void response.writeHead(302, { Location: elsewhere.origin }).end());
  expect((await failureOf(clientOf(origin).call())).message).toContain("redirects are not followed");
  expect(elsewhere.requests).toEqual([]);
});

test("a service that stalls inside its body is cut off after a second, and the connection is closed", async () => {
  const [stalled, closed] = [Promise.withResolvers(), Promise.withResolvers()];
  const { origin } = await serve(
    (_, response) => void response.on("close", closed.resolve).write("{", stalled.resolve),
  );
  const { call, clock } = clientOf(origin);
  const failure = failureOf(call());
  await stalled.promise;
  await clock.advance(1000);
  expect((await failure).message).toBe(`${origin} did not answer within 1 s`);
  await closed.promise;
});

test("a caller that gives up gets its own reason, which is no fault of the rule", async () => {
  const controller = new AbortController();
  const reason = new Error("review over");
  const { origin } = await serve(() => controller.abort(reason));
  expect(await failureOf(clientOf(origin).call({}, { signal: controller.signal }))).toBe(reason);
});

test("a kept connection is used again, and replaced when the server drops it", async () => {
  const { origin, requests } = await serve(({ socket }) => (requests.length === 2 ? void socket.destroy() : { ok: 1 }));
  const { call } = clientOf(origin);
  await call();
  expect((await call()).body).toEqual({ ok: 1 });
  expect(requests.map(({ socket }) => socket === requests[0].socket)).toEqual([true, true, false]);
});

// Only Linux has more than one loopback address by default.
test.if(process.platform === "linux")("the connection goes to the checked address, under the URL's name", async () => {
  const { port, requests } = await serve(() => ({}), { host: "127.0.0.2" });
  const network = { ...systemNetwork(), resolve: async () => [{ address: "127.0.0.2", family: 4 }] };
  await clientOf(`http://localhost:${port}`, network).call();
  expect(requests[0].headers.host).toBe(`localhost:${port}`);
});

describe("over TLS", () => {
  const { ca, issue } = createAuthority();

  test("a server is trusted only with its authority, also when a connection to it is open", async () => {
    const { origin, requests } = await serve(() => ({}), { tls: issue() });
    const { call } = clientOf(origin);
    await call({ tls: { ca } });
    expect((await failureOf(call())).message).toContain("failed (UNABLE_TO_VERIFY");
    expect(requests).toHaveLength(1);
  });

  test("one policy's client certificate is never used for another's call", async () => {
    const { origin, requests } = await serve(() => ({}), { tls: { ...issue(), ca, requestCert: true } });
    const { call } = clientOf(origin);
    await call({ tls: { ca, ...issue("policy") } });
    expect(await failureOf(call({ tls: { ca } }))).toBeInstanceOf(OutboundError);
    expect((await failureOf(call({ tls: { ca, cert: MARKER, key: MARKER } }))).message).not.toContain(MARKER);
    expect(requests).toHaveLength(1);
  });
});
