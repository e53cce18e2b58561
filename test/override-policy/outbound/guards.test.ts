/** Nothing here opens a socket: the resolver and the transport are fakes. */
import { describe, expect, test } from "bun:test";
import { isIP } from "node:net";
import { Readable } from "node:stream";
import { parseHttpRequest } from "../../../functions/override-policy/cue/processing.ts";
import { readAllowList } from "../../../functions/override-policy/outbound/allow-list.ts";
import { createOutbound } from "../../../functions/override-policy/outbound/guarded.ts";
import { NotAllowedError, OutboundError } from "../../../functions/override-policy/outbound/outbound.ts";
import { ManualClock } from "../../support/clock.ts";
import { failureOf, MARKER } from "./mock-server.ts";

const CMDB = "https://cmdb.example";

function setUp({ allow = CMDB, namespaces = "", addresses = ["192.0.2.1"], resolve = undefined } = {}) {
  const clock = new ManualClock();
  const resolved = [];
  const sent = [];
  const network = {
    async resolve(host) {
      resolved.push(host);
      return resolve?.() ?? addresses.map((address) => ({ address, family: isIP(address) }));
    },
    async send(exchange) {
      sent.push(exchange);
      return Object.assign(Readable.from([Buffer.from("{}")]), { statusCode: 200, rawHeaders: [], rawTrailers: [] });
    },
  };
  const allowed = readAllowList({ MESHWRIGHT_HTTP_ALLOW: allow, MESHWRIGHT_HTTP_ALLOW_NAMESPACES: namespaces });
  const outbound = createOutbound(allowed, clock, network);
  const call = (url, caller = {}, request = {}) => outbound.call({ method: "GET", url, ...request }, caller);
  return { clock, resolved, sent, call };
}

describe("the allow-list", () => {
  test("is empty by default", async () => {
    expect(await failureOf(setUp({ allow: "" }).call(CMDB))).toBeInstanceOf(NotAllowedError);
  });

  test.each([
    ["another host", "https://other.example/", "https://other.example is not listed"],
    ["a longer host", "https://cmdb.example.other.example/", "is not listed"],
    ["another port", "https://cmdb.example:8443/", "is not listed"],
    ["another scheme", "http://cmdb.example/", "is not listed"],
    ["a file", "file:///tmp/x", "must start with http"],
    ["a password", `https://me:${MARKER}@cmdb.example/`, "may not hold a user"],
    ["the host as a user name", "https://cmdb.example@other.example/", "may not hold a user"],
    ["a placeholder in the host", "https://{{metadata.name}}.example/", "placeholder"],
    ["a placeholder in the port", "https://cmdb.example:{{spec.port}}/", "placeholder"],
    ["a climbing path", `${CMDB}/pods/../admin?key=${MARKER}`, ".. segment"],
    ["an encoded climbing path", `${CMDB}/pods/%2E%2e`, ".. segment"],
  ])("refuses %s before any name is resolved", async (_, url, reason) => {
    const { call, resolved, sent } = setUp();
    const error = await failureOf(call(url));
    expect(error).toBeInstanceOf(NotAllowedError);
    expect(error.message).toContain(reason);
    expect(error.message).not.toContain(MARKER);
    expect([resolved, sent]).toEqual([[], []]);
  });

  test("matches an origin however it is spelled, and leaves dots in names and queries alone", async () => {
    const { call, sent } = setUp({ allow: " HTTPS://CMDB.example:443/ ," });
    await call(`${CMDB}/a..b/.well-known?path=/../x`);
    expect(sent[0].url.href).toBe(`${CMDB}/a..b/.well-known?path=/../x`);
  });

  test("lets a namespaced policy call only when its namespace is listed too", async () => {
    const { call, sent } = setUp({ namespaces: "shop" });
    expect((await failureOf(call(CMDB, { namespace: "lab" }))).message).toContain("lab is not listed");
    expect((await failureOf(call("https://other.example", { namespace: "shop" }))).message).toContain("is not listed");
    await call(CMDB, { namespace: "shop" });
    expect(sent).toHaveLength(1);
  });

  test.each(["cmdb.example", "https://*.example", `${CMDB}/api`])("stops the start-up when it holds %s", (allow) => {
    expect(() => setUp({ allow })).toThrow("MESHWRIGHT_HTTP_ALLOW: expected origins");
  });
});

describe("addresses", () => {
  test.each(["169.254.7.7", "::ffff:169.254.7.7", "64:ff9b::a9fe:707", "fe80::1", "fe80::1%eth0", "fd00:ec2::254"])(
    "a name is refused when one of its addresses is %s",
    async (address) => {
      const { call, sent } = setUp({ addresses: ["192.0.2.1", address] });
      expect((await failureOf(call(CMDB))).message).toBe(`${CMDB} leads to a link-local address`);
      expect(sent).toEqual([]);
    },
  );

  test.each(["http://169.254.7.7", "http://0xa9fe0707", "http://[fe80::1]"])(
    "listing %s does not open it",
    async (url) => {
      const { call, sent } = setUp({ allow: url });
      expect((await failureOf(call(url))).message).toContain("link-local");
      expect(sent).toEqual([]);
    },
  );

  test("the transport gets the addresses that were checked", async () => {
    const { call, resolved, sent } = setUp({ addresses: ["10.0.0.7", "2001:db8::7"] });
    await call(CMDB);
    expect(resolved).toEqual(["cmdb.example"]);
    expect(sent[0].addresses.map(({ address }) => address)).toEqual(["10.0.0.7", "2001:db8::7"]);
  });

  test("a call from CUE has three seconds", async () => {
    const { call, clock } = setUp({ resolve: () => new Promise(() => {}) });
    const failure = failureOf(call(CMDB, {}, parseHttpRequest({ method: "GET", url: CMDB })));
    await clock.advance(3000);
    expect((await failure).message).toBe(`${CMDB} did not answer within 3 s`);
  });

  test("a resolver that hangs counts against the second, and its late answer leads to no call", async () => {
    const late = Promise.withResolvers();
    const { call, clock, sent } = setUp({ resolve: () => late.promise });
    const failure = failureOf(call(CMDB));
    await clock.advance(1000);
    expect((await failure).message).toBe(`${CMDB} did not answer within 1 s`);
    late.resolve([{ address: "192.0.2.1", family: 4 }]);
    await clock.advance(0);
    expect(sent).toEqual([]);
  });
});

describe("a request", () => {
  test("cannot set the host or the framing, and the later of two spellings wins", async () => {
    const { call, sent } = setUp();
    const header = {
      Host: "admin.example",
      "Transfer-Encoding": "chunked",
      "Content-Length": "1",
      "x-a": "1",
      "X-A": "2",
    };
    await call(CMDB, {}, { header, body: "é" });
    expect(sent[0].headers).toEqual({ "user-agent": ["meshwright"], "x-a": ["2"], "content-length": ["2"] });
  });

  test.each([
    [{ header: { "X-Key": `${MARKER}\r\nX-Admin: 1` } }, "the header X-Key holds a line break"],
    [{ header: { [`Bearer ${MARKER}`]: "" } }, "a header's name is not valid"],
    [{ method: "CONNECT" }, "the method must be one of"],
  ])("is refused when it is malformed (%#)", async (request, reason) => {
    const { call, sent } = setUp();
    const error = await failureOf(call(CMDB, {}, request));
    expect(error).toBeInstanceOf(OutboundError);
    expect(error.message).toContain(reason);
    expect(error.message).not.toContain(MARKER);
    expect(sent).toEqual([]);
  });
});
