import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { KindNotServedError, UnreachableError } from "../../shared/cluster/errors.ts";
import { Reply } from "../../shared/cluster/live/reply.ts";
import { ANSWER_DEADLINE_MS } from "../../shared/cluster/live/transport.ts";
import { ManualClock } from "../support/clock.ts";
import { failureOf, objectOf, take, until, Widget } from "./fixtures.ts";
import { EMPTY_LIST, json, refusal, useMocks } from "./mock-server.ts";

setDefaultTimeout(60_000);
const { connectTo } = useMocks();

const name = { namespace: "shop", name: "a" };
const widget = objectOf(Widget, name);
const unexpected = { name: "ApiError", status: 502 };
const notFoundPage = (response) => response.writeHead(404).end("404 page not found\n");
const hangUp = (response) => response.socket.destroy();
const eventLine = (type, object) => `${JSON.stringify({ type, object })}\n`;

/** Every wait is over at once, and recorded. No deadline ever passes. */
function hastyClock() {
  const waits = [];
  const after = (ms, action) => {
    if (ms === ANSWER_DEADLINE_MS) return () => {};
    waits.push(ms);
    queueMicrotask(action);
    return () => {};
  };
  return { waits, now: () => 0, after };
}

describe("requests", () => {
  test("each call is one request, and all share one connection", async () => {
    const { cluster, log, requests, sockets } = await connectTo(({ url }) =>
      json(url.includes("limit") ? EMPTY_LIST : widget),
    );
    await cluster.get(Widget, { namespace: "shop", name: "A b?c#d" });
    await cluster.list(Widget, { labelSelector: "a in (b)", name: "x,y=z", limit: 5, continue: "a+b&c" });
    await cluster.create(Widget, widget);
    await cluster.update(Widget, widget);
    await cluster.patch(Widget, name, { status: null }, { subresource: "status" });
    await cluster.delete(Widget, name, { preconditions: { uid: "u" } });

    expect(log().map((line) => line.replace("/apis/example.com/v2", ""))).toEqual([
      "GET /namespaces/shop/widgets/A%20b%3Fc%23d",
      "GET /widgets?labelSelector=a+in+%28b%29&fieldSelector=metadata.name%3Dx%5C%2Cy%5C%3Dz&limit=5&continue=a%2Bb%26c",
      "POST /namespaces/shop/widgets?fieldManager=meshwright",
      "PUT /namespaces/shop/widgets/a?fieldManager=meshwright",
      "PATCH /namespaces/shop/widgets/a/status?fieldManager=meshwright",
      "DELETE /namespaces/shop/widgets/a",
    ]);
    expect(JSON.parse(requests[5].body)).toMatchObject({
      propagationPolicy: "Background",
      preconditions: { uid: "u" },
    });
    expect(sockets.size).toBe(1);
  });

  test("an absent object costs one request", async () => {
    const { cluster, requests } = await connectTo(() => refusal(404, { details: { name: "a" } }));
    expect(await cluster.get(Widget, name)).toBeUndefined();
    expect(requests).toHaveLength(1);
  });

  test("a read whose connection is closed under it is sent again, and a write is not", async () => {
    const { cluster, requests } = await connectTo((_, count) => (count % 2 === 0 ? hangUp : json(widget)));
    await cluster.get(Widget, name);
    expect(await cluster.get(Widget, name)).toEqual(widget);
    expect(await failureOf(cluster.create(Widget, widget))).toBeInstanceOf(UnreachableError);
    expect(requests.map(({ method }) => method)).toEqual(["GET", "GET", "GET", "POST"]);
  });

  test("a server that always hangs up is given up on, by its address", async () => {
    const { cluster, url, requests } = await connectTo(() => hangUp);
    expect((await failureOf(cluster.list(Widget))).message).toContain(`cannot reach the API server at ${url}`);
    expect(requests).toHaveLength(3);
  });

  test.each([
    ["before its headers", () => {}],
    ["in its body", (response) => response.writeHead(200).write("{")],
  ])("an answer that falls silent %s is given up on, though the caller would wait", async (_, silence) => {
    const clock = new ManualClock();
    const { cluster, requests } = await connectTo((_, count) => (count === 1 ? silence : json(widget)), clock);
    const failure = failureOf(cluster.list(Widget));
    await until(() => requests.length === 1);
    expect(await cluster.get(Widget, name)).toEqual(widget);
    await clock.advance(ANSWER_DEADLINE_MS);
    expect(await failure).toBeInstanceOf(UnreachableError);
  });

  test("an answer or a watch event of more than 256 Mi characters is refused", async () => {
    const chunks = Array(257).fill(" ".repeat(2 ** 20));
    const reply = () => new Reply({ statusCode: 200, setEncoding: () => chunks }, undefined);
    const refused = { ...unexpected, message: expect.stringContaining(`more than ${2 ** 28} characters`) };
    expect(await failureOf(reply().json())).toMatchObject(refused);
    expect(await failureOf(reply().jsonLines().next())).toMatchObject(refused);
  });

  test("a watch may stay silent for longer", async () => {
    const clock = new ManualClock();
    let stream;
    const { cluster } = await connectTo(() => (response) => (stream = response), clock);
    const next = cluster.watch(Widget, { resourceVersion: "1" })[Symbol.asyncIterator]().next();
    await until(() => stream !== undefined);
    await clock.advance(2 * ANSWER_DEADLINE_MS);
    stream.end(eventLine("ADDED", widget));
    expect((await next).value.type).toBe("ADDED");
  });
});

describe("throttling", () => {
  test("a 429 is sent again after its Retry-After, or after a second", async () => {
    const clock = hastyClock();
    const answers = [refusal(429, {}, { "Retry-After": "3" }), refusal(429), json(widget, 201)];
    const { cluster, requests } = await connectTo(() => answers.shift(), clock);
    expect(await cluster.create(Widget, widget)).toEqual(widget);
    expect(clock.waits).toEqual([3000, 1000]);
    expect(JSON.parse(requests[2].body)).toEqual(widget);
  });

  test.each([
    ["1", 6],
    ["3600", 1],
  ])("with Retry-After: %s for ever, the call fails after %d requests", async (seconds, count) => {
    const { cluster, requests } = await connectTo(() => refusal(429, {}, { "Retry-After": seconds }), hastyClock());
    expect(await failureOf(cluster.list(Widget))).toMatchObject({ status: 429 });
    expect(requests).toHaveLength(count);
  });

  test("an abort ends the wait", async () => {
    const controller = new AbortController();
    const after = (ms) => {
      if (ms !== ANSWER_DEADLINE_MS) queueMicrotask(() => controller.abort("too late"));
      return () => {};
    };
    const { cluster, requests } = await connectTo(() => refusal(429), { now: () => 0, after });
    expect(await failureOf(cluster.list(Widget, controller))).toBe("too late");
    expect(requests).toHaveLength(1);
  });
});

test.each([
  ["the headers", () => {}],
  ["the rest of the body", (response) => response.writeHead(200).write("{")],
])("an abort while waiting for %s rejects with its reason and closes the connection", async (_, stall) => {
  const { cluster, requests } = await connectTo(() => stall);
  const controller = new AbortController();
  const failure = failureOf(cluster.get(Widget, name, controller));
  await until(() => requests.length === 1);
  controller.abort("too late");
  expect(await failure).toBe("too late");
  await until(() => requests[0].socket.destroyed);
});

describe("answers that are not the API server's", () => {
  test.each([
    ["a login page", (response) => response.end("<html>Sign in</html>")],
    ["nothing", (response) => response.end()],
    ["an empty object", json({})],
    ["a failure", json({ kind: "Status", status: "Failure" })],
    [
      "another kind",
      json({ ...EMPTY_LIST, apiVersion: "v1", kind: "Pod", metadata: { ...name, resourceVersion: "1" } }),
    ],
    ["a list with a nameless item", json({ ...EMPTY_LIST, items: [{}] })],
  ])("a 200 that holds %s fails every call", async (_, answer) => {
    const { cluster } = await connectTo(() => answer);
    const calls = [
      cluster.get(Widget, name),
      cluster.list(Widget),
      cluster.create(Widget, widget),
      cluster.delete(Widget, name),
    ];
    for (const error of await Promise.all(calls.map(failureOf))) expect(error).toMatchObject(unexpected);
  });

  test("a proxy's 404 page is neither an absent object nor a kind that is not served", async () => {
    const { cluster } = await connectTo(() => notFoundPage);
    const calls = [cluster.get(Widget, name), cluster.list(Widget), cluster.delete(Widget, name)];
    for (const error of await Promise.all(calls.map(failureOf))) expect(error).toMatchObject(unexpected);
  });

  test("a redirect is not followed", async () => {
    const { cluster, requests } = await connectTo(() => json(EMPTY_LIST, 302, { Location: "/elsewhere" }));
    expect(await failureOf(cluster.list(Widget))).toMatchObject({ status: 302 });
    expect(requests).toHaveLength(1);
  });

  test("a body that breaks off is a failure, even where what came is valid", async () => {
    const cutShort = (response) =>
      response.writeHead(200).write(JSON.stringify(EMPTY_LIST), () => response.socket.end());
    const { cluster } = await connectTo(() => cutShort);
    expect(await failureOf(cluster.list(Widget))).toBeInstanceOf(UnreachableError);
  });
});

describe("versions", () => {
  /** `served` maps each version of the group to its resources, and may change. */
  const serving =
    (served, override = () => undefined) =>
    ({ url, body }) => {
      const [, , , version, ...rest] = url.split("/");
      const versions = Object.keys(served).map((key) => ({ version: key }));
      if (override(url)) return override(url);
      if (url === "/apis") return json({ kind: "APIGroupList", groups: [{ name: "example.com", versions }] });
      if (rest.length === 0)
        return json({ kind: "APIResourceList", resources: served[version].map((name) => ({ name })) });
      if (!served[version]?.includes("widgets")) return notFoundPage;
      return json(body ? JSON.parse(body) : { ...widget, apiVersion: `example.com/${version}` });
    };

  test("the served version is discovered once, and writes go out in it", async () => {
    const { cluster, log } = await connectTo(serving({ v2: ["gadgets"], v1: ["widgets"], v0: ["widgets"] }));
    await cluster.get(Widget, name);
    expect((await cluster.update(Widget, widget)).apiVersion).toBe("example.com/v1");
    expect(log()).toEqual([
      "GET /apis/example.com/v2/namespaces/shop/widgets/a",
      "GET /apis",
      "GET /apis/example.com/v2",
      "GET /apis/example.com/v1",
      "GET /apis/example.com/v1/namespaces/shop/widgets/a",
      "PUT /apis/example.com/v1/namespaces/shop/widgets/a?fieldManager=meshwright",
    ]);
  });

  test("a kind is found as soon as it is installed, and again when it is upgraded", async () => {
    const served = {};
    const { cluster, requests } = await connectTo(serving(served));
    expect(await failureOf(cluster.get(Widget, name))).toBeInstanceOf(KindNotServedError);
    expect(requests).toHaveLength(2);
    served.v1 = ["widgets"];
    expect((await cluster.get(Widget, name)).apiVersion).toBe("example.com/v1");
    Object.assign(served, { v1: [], v2: ["widgets"] });
    expect((await cluster.get(Widget, name)).apiVersion).toBe("example.com/v2");
  });

  test.each([
    ["/apis", refusal(503), 503],
    ["/apis", json({}), 502],
    ["/apis/example.com/v1", notFoundPage, 502],
    ["/apis/example.com/v1/namespaces/shop/widgets/a", notFoundPage, 502],
  ])("a bad answer to %s is a failure, not a verdict on the kind", async (path, answer, status) => {
    const { cluster } = await connectTo(serving({ v1: ["widgets"] }, (url) => url === path && answer));
    expect(await failureOf(cluster.get(Widget, name))).toMatchObject({ name: "ApiError", status });
  });
});

describe("watches", () => {
  const watch = (cluster) => cluster.watch(Widget, { resourceVersion: "1" });

  test("events may be split anywhere, and end when the server closes the stream", async () => {
    const object = { ...widget, spec: "🕸️é" };
    const bytes = Buffer.from(
      eventLine("ADDED", object) + eventLine("BOOKMARK", { metadata: { resourceVersion: "7" } }),
    );
    const middleOfCharacter = bytes.indexOf("🕸") + 2;
    const { cluster } = await connectTo(() => (response) => {
      response.write(bytes.subarray(0, middleOfCharacter));
      setTimeout(() => response.end(bytes.subarray(middleOfCharacter)), 20);
    });
    expect(await Array.fromAsync(watch(cluster))).toEqual([
      { type: "ADDED", object },
      { type: "BOOKMARK", resourceVersion: "7" },
    ]);
  });

  test.each([
    ["an error event", eventLine("ERROR", { kind: "Status", code: 410, message: "too old" }), 410],
    ["half an event", '{"type":"ADDED",', 502],
    ["a login page", "<html>\n", 502],
  ])("%s fails the watch", async (_, body, status) => {
    const { cluster } = await connectTo(() => (response) => response.end(body));
    expect(await failureOf(take(watch(cluster)))).toMatchObject({ name: "ApiError", status });
  });

  test("leaving the loop closes the connection", async () => {
    const { cluster, requests } = await connectTo(() => (response) => response.write(eventLine("ADDED", widget)));
    expect(await take(watch(cluster), 1)).toHaveLength(1);
    await until(() => requests[0].socket.destroyed);
  });
});
