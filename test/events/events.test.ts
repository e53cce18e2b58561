import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { MAX_EVENT_BYTES } from "../../shared/app/event-routes.ts";
import { MAX_BATCH, readEvents } from "../../shared/events/read.ts";
import { apiServerEvent, defineKind, pingEvent, toHttp } from "../../shared/index.ts";
import { failing, Gadget, widget, widgetMesh } from "../engine/widgets.ts";

const FIXTURES = join(import.meta.dir, "../fixtures/events");
const STRUCTURED = { "content-type": "application/cloudevents+json" };
const BATCH = { "content-type": "application/cloudevents-batch+json" };
const attributes = { specversion: "1.0", id: "1", source: "/a/b", type: "example" };
const binary = Object.fromEntries(Object.entries(attributes).map(([name, value]) => [`ce-${name}`, value]));

const post = (headers, body) => ({
  method: "POST",
  headers,
  body: typeof body === "string" || body === undefined ? body : JSON.stringify(body),
});
const read = async (init) => (await readEvents(new Request("http://localhost/", init)))[0];

describe("requests recorded from Knative", () => {
  for (const file of readdirSync(FIXTURES).filter((name) => name !== "ping.json")) {
    test(`${file} starts a pass for the object that it names`, async () => {
      const { headers, body } = JSON.parse(readFileSync(join(FIXTURES, file), "utf8"));
      const data = JSON.parse(body).data?.kind ? JSON.parse(body).data : JSON.parse(body);
      const { name, namespace } = data.metadata ?? data;
      const group = data.apiVersion.includes("/") ? data.apiVersion.split("/")[0] : "";
      const kind = defineKind({ group, versions: ["v1"], kind: data.kind, plural: "any", namespaced: !!namespace });
      const scopes = [];
      const observe = async (_, { scope }) => [scopes.push(scope)];
      const mesh = widgetMesh({
        scope: "object",
        watches: [{ kind }],
        owns: [],
        observe,
        plan: () => ({ writes: [] }),
      });

      const answer = await mesh.app.request("/widgets", post(headers, body));
      expect([answer.status, await answer.text()]).toEqual([204, ""]);
      expect(scopes).toEqual([{ name, namespace }]);
    });
  }

  test("ping.json sweeps", async () => {
    const { headers, body } = JSON.parse(readFileSync(join(FIXTURES, "ping.json"), "utf8"));
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    expect((await mesh.app.request("/", post(headers, body))).status).toBe(204);
    expect(await mesh.list(Gadget)).toHaveLength(1);
  });
});

describe("the forms of an event", () => {
  test.each([
    ["Euro%20%e2%82%AC", "Euro €"],
    ["%2541", "%41"],
    ["100% raw", "100% raw"],
    ["cafÃ©", "café"],
    ['"a \\"b\\""', 'a "b"'],
    ['{"othervalue": 5}', '{"othervalue": 5}'],
    ["", ""],
  ])("the header value %p is %p", async (value, meaning) => {
    expect((await read(post({ ...binary, "CE-Extra": value }))).extensions).toEqual({ extra: meaning });
  });

  test.each([
    [{ data: { a: 1 } }, { a: 1 }],
    [{ data: '{"a":1}' }, '{"a":1}'],
    [{ data: null }, undefined],
    [{ data_base64: btoa('{"a":1}') }, { a: 1 }],
    [{ data_base64: btoa("<a/>"), datacontenttype: "application/xml" }, "<a/>"],
  ])("the structured members %j hold the data %j", async (members, data) => {
    expect((await read(post(STRUCTURED, { ...attributes, ...members }))).data).toEqual(data);
  });

  test.each([
    ["application/vnd.api+json; charset=utf-8", { a: 1 }],
    ["text/json", { a: 1 }],
    ["text/plain", '{"a":1}'],
  ])("a binary body of the type %s is %j", async (type, data) => {
    expect((await read(post({ ...binary, "content-type": type }, '{"a":1}'))).data).toEqual(data);
  });

  test("a structured event ignores ce-* headers, the case of its type, and null members", async () => {
    const headers = { "content-type": "Application/CloudEvents+JSON; charset=utf-8", "ce-id": "other" };
    const event = await read(post(headers, { ...attributes, subject: null, count: 2, on: true }));
    expect(event).toEqual({ id: "1", source: "/a/b", type: "example", extensions: { count: 2, on: true } });
  });

  test("whatever we write, we read back", async () => {
    const text = fc.string({ unit: "grapheme", minLength: 1 });
    const events = fc.record({
      id: text,
      source: text,
      type: text,
      extensions: fc.record({ extra: text }),
      data: text,
    });
    const roundTrip = fc.asyncProperty(events, fc.constantFrom("binary", "structured"), async (event, mode) => {
      expect(await read(toHttp(event, mode))).toMatchObject({ ...event, extensions: { ...event.extensions } });
    });
    await fc.assert(roundTrip, { seed: 1 });
  });
});

describe("a batch", () => {
  const batchOf = (...objects) =>
    post(
      BATCH,
      objects.map((object) => JSON.parse(toHttp(apiServerEvent("add", object), "structured").body)),
    );

  test("may be empty", async () => {
    expect((await widgetMesh().app.request("/", batchOf())).status).toBe(204);
  });

  test("takes one run for each scope", async () => {
    const mesh = widgetMesh();
    await mesh.app.request("/", batchOf(widget("a"), widget("b"), widget("a", {}, "other")));
    expect(mesh.calls.filter(({ kind }) => kind === Gadget).map(({ namespace }) => namespace)).toEqual([
      "shop",
      "other",
    ]);
  });

  test("gets 503 when one scope fails, with the others done", async () => {
    const mesh = widgetMesh();
    const created = await mesh.apply(widget("a", {}, "bad"), widget("a"));
    failing(mesh, 500, ({ namespace }) => namespace === "bad");
    const answer = await mesh.app.request("/", batchOf(...created));
    expect(answer.status).toBe(503);
    expect(await answer.text()).not.toContain("injected");
    expect(await mesh.list(Gadget, "shop")).toHaveLength(1);
  });
});

describe("answers", () => {
  const json = { ...binary, "content-type": "application/json" };
  const reference = { ...json, "ce-type": "dev.knative.apiserver.ref.add" };
  const manyFaults = Object.fromEntries(["a", "b", "c", "d"].map((letter) => [letter.repeat(900), {}]));

  test.each([
    [400, "not a CloudEvent", post({ "content-type": "application/json" }, { SECRET: 1 })],
    [400, "specversion: must be 1.0", post({ ...binary, "ce-specversion": "0.3" })],
    [400, "id: may not be empty", post({ ...binary, "ce-id": "" })],
    [400, "source: required", post(STRUCTURED, { ...attributes, source: undefined })],
    [400, "time: must be an RFC 3339 time", post({ ...binary, "ce-time": "SECRET" })],
    [400, "not UTF-8", post({ ...binary, "ce-subject": "%C0%A0" })],
    [400, "data is not valid JSON", post(json, "{SECRET")],
    [400, "body is not valid JSON", post(STRUCTURED, "{SECRET")],
    [400, "must be a JSON object", post(STRUCTURED, [])],
    [400, "must be a JSON array", post(BATCH, attributes)],
    [400, "not both", post(STRUCTURED, { ...attributes, data: 1, data_base64: "MQ==" })],
    [400, "not base64", post(STRUCTURED, { ...attributes, data_base64: "SECRET!" })],
    [400, "names no object", post(reference, { apiVersion: "v1", kind: "Pod" })],
    [400, "namespace", post(reference, { apiVersion: "v1", kind: "Pod", name: "a", namespace: "../SECRET" })],
    [400, "no object can have this name", post(reference, { apiVersion: "v1", kind: "Namespace", name: "a/SECRET" })],
    [400, "1024", post(reference, { apiVersion: "v1", kind: "Namespace", name: "a".repeat(1025) })],
    [400, "bad CloudEvent attributes", post(STRUCTURED, { ...attributes, ...manyFaults })],
    [415, "only the JSON event format", post({ "content-type": "application/cloudevents+avro" }, "")],
    [413, "bytes at most", post(json, " ".repeat(MAX_EVENT_BYTES + 1))],
    [413, "events at most", post(BATCH, Array(MAX_BATCH + 1).fill(attributes))],
  ])("%d: %s", async (status, problem, request) => {
    const mesh = widgetMesh();
    const answer = await mesh.app.request("/widgets", request);
    const text = await answer.text();
    expect(answer.status).toBe(status);
    expect(text).toContain(problem);
    expect(Buffer.byteLength(text)).toBeLessThan(512);
    expect(text + JSON.stringify(mesh.logs)).not.toContain("SECRET");
    expect(mesh.calls).toEqual([]);
  });

  test.each([
    ["an unknown type", post(binary)],
    ["a kind that is not watched", toHttp(apiServerEvent("add", { ...widget("a"), apiVersion: "other.example/v1" }))],
  ])("204 for %s, with no call", async (_, request) => {
    const mesh = widgetMesh();
    expect((await mesh.app.request("/widgets", request)).status).toBe(204);
    expect(mesh.calls).toEqual([]);
  });

  test("a ping may carry any text", async () => {
    const { "content-type": _, ...headers } = toHttp(pingEvent()).headers;
    expect((await widgetMesh().app.request("/", { method: "POST", headers, body: Buffer.from("go") })).status).toBe(
      204,
    );
  });

  test("liveness does not depend on the API server", async () => {
    const mesh = widgetMesh();
    failing(mesh, 500, () => true);
    expect((await mesh.app.request("/healthz")).status).toBe(200);
  });
});
