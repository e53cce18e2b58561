import { describe, expect, test } from "bun:test";
import * as z from "zod";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { Denial } from "../../shared/admission/denial.ts";
import { ConfigMap, Namespace, Secret } from "../../shared/cluster/core-kinds.ts";
import { UnreachableError } from "../../shared/cluster/errors.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { ManualClock } from "../support/clock.ts";
import { intercept } from "../support/intercept.ts";
import { configMap, post, responseOf, reviewOf, serve, setLabel } from "./support.ts";

const AS_EVENT = { "ce-specversion": "1.0", "ce-id": "1", "ce-source": "/test", "ce-type": "com.example.review" };
const BOTH_WAYS = [
  ["directly", {}],
  ["in a CloudEvent", AS_EVENT],
];
const MiB = 1024 * 1024;

const labelling = webhookBuilder().mutate(ConfigMap, setLabel("team", "shop")).build();

describe.each(BOTH_WAYS)("size, sent %s", (_, headers) => {
  test("an update of a 1 MB ConfigMap that is escaped into 12 MB is patched", async () => {
    const object = configMap({}, { page: "<".repeat(1_000_000) });
    const text = JSON.stringify(reviewOf(object, { operation: "UPDATE", oldObject: object })).replaceAll(
      "<",
      "\\u003c",
    );
    expect(text.length).toBeGreaterThan(12_000_000);

    const http = await post(serve(labelling).app, "/hook/mutate", text, { ...headers, "content-length": text.length });
    expect(responseOf(await http.json()).patch).toEqual([
      { op: "add", path: "/metadata/labels", value: { team: "shop" } },
    ]);
  });

  async function sendEndless(lengthHeader) {
    const sent = { bytes: 0 };
    const pull = (controller) => {
      sent.bytes += MiB;
      controller.enqueue(new Uint8Array(MiB));
    };
    const { app, logs } = serve(labelling);
    const http = await app.request("/hook/mutate", {
      method: "POST",
      headers: { "content-type": "application/json", ...headers, ...lengthHeader },
      body: new ReadableStream({ pull }, { highWaterMark: 0 }),
    });
    expect(http.status).toBe(413);
    expect(await http.text()).toContain("MESHWRIGHT_MAX_REVIEW_BYTES");
    expect(logs).toMatchObject([{ message: "review rejected", status: 413 }]);
    return sent.bytes;
  }

  test("a declared length past the limit is 413 before any of the body is read", async () => {
    expect(await sendEndless({ "content-length": String(16 * MiB + 1) })).toBe(0);
  });

  test("a body of no declared length is 413 as soon as it passes the limit", async () => {
    expect(await sendEndless({})).toBe(17 * MiB);
  });

  test("the limit is a setting, and a review of exactly that size is taken", async () => {
    const text = JSON.stringify(reviewOf(configMap()));
    const { app } = serve(labelling, { env: { MESHWRIGHT_MAX_REVIEW_BYTES: String(text.length) } });
    expect((await post(app, "/hook/mutate", text, headers)).status).toBe(200);
    expect((await post(app, "/hook/mutate", `${text} `, headers)).status).toBe(413);
  });
});

describe("bad requests", () => {
  const { app, mutate } = serve(labelling);
  const good = reviewOf(configMap());

  test.each([
    ["text that is not JSON", "{", {}, 400],
    ["an empty body", "", {}, 400],
    ["JSON that is no review", { kind: "Pod" }, {}, 400],
    ["a v1beta1 review", { ...good, apiVersion: "admission.k8s.io/v1beta1" }, {}, 400],
    ["a review with no uid", reviewOf(configMap(), { uid: undefined }), {}, 400],
    ["a CloudEvent with no review", {}, AS_EVENT, 400],
    ["a CloudEvent with no id", good, { "ce-specversion": "1.0" }, 400],
    ["another media type", good, { "content-type": "text/plain" }, 415],
    ["a batch of CloudEvents", [], { "content-type": "application/cloudevents-batch+json" }, 415],
  ])("%s gets an HTTP error", async (_, body, headers, status) => {
    expect((await post(app, "/hook/mutate", body, headers)).status).toBe(status);
  });

  test.each([
    [{ object: null }, "request.object"],
    [{ object: [] }, "request.object"],
    [{ object: configMap({ labels: { a: 1 } }) }, "request.object"],
    [{ operation: "DELETE", object: null }, "request.oldObject"],
    [{ operation: "PATCH" }, "request.operation"],
  ])("a review with %j is denied with 400, naming %s", async (overrides, field) => {
    const review = reviewOf(configMap(), overrides);
    const status = { code: 400, message: expect.stringContaining(field) };
    expect(await mutate(review)).toMatchObject({ uid: review.request.uid, allowed: false, status });
  });

  test("an object too deep to copy is denied, so that it cannot slip past Ignore", async () => {
    const deep = "[".repeat(100_000) + "]".repeat(100_000);
    const { status } = await mutate(JSON.stringify(reviewOf(configMap({}, "DEEP"))).replace('"DEEP"', deep));
    expect(status).toMatchObject({ code: 400, message: expect.stringContaining("nested too deeply") });
  });
});

describe("failures are HTTP 500, so that failurePolicy decides", () => {
  const failing = (handler, options?) => serve(webhookBuilder().mutate(ConfigMap, handler).build(), options);

  test("a crash is logged with the place that threw, under the uid that the answer gives", async () => {
    const { app, logs } = failing((object) => object.spec.missing);
    const review = reviewOf(configMap());
    const http = await post(app, "/hook/mutate", review);

    expect(http.status).toBe(500);
    expect(await http.text()).toContain(review.request.uid);
    expect(logs).toMatchObject([
      { level: "error", uid: review.request.uid, problem: expect.stringContaining("TypeError") },
    ]);
    expect(logs[0].frames[0]).toContain("http.test.ts");
  });

  test("an API server out of reach is named in the log", async () => {
    const cluster = intercept(new MemoryCluster(), () => Promise.reject(new UnreachableError("no answer")));
    const { app, logs } = failing((_, { reader }) => reader.get(Namespace, { name: "shop" }), { cluster });
    expect((await post(app, "/hook/mutate", reviewOf(configMap()))).status).toBe(500);
    expect(logs).toMatchObject([{ problem: "no answer" }]);
  });

  test.each([
    ["3s", 2700],
    ["3600s", 29_700],
  ])("a handler that hangs is aborted just before the caller's timeout, or 30 s: %s", async (timeout, inTimeMs) => {
    const clock = new ManualClock();
    const started = Promise.withResolvers();
    const hang = (_, { signal }) => new Promise(() => started.resolve(signal));
    const answer = post(failing(hang, { clock }).app, `/hook/mutate?timeout=${timeout}`, reviewOf(configMap()));
    const signal = await started.promise;

    await clock.advance(inTimeMs);
    expect(signal.aborted).toBe(false);
    await clock.advance(100);
    expect(signal.aborted).toBe(true);
    expect((await answer).status).toBe(500);
  });

  test("a rule that cannot be evaluated is a denial instead", async () => {
    const { mutate } = failing(() => Promise.reject(Denial.ruleError("rule 2 is broken")));
    expect(await mutate(reviewOf(configMap()))).toMatchObject({ allowed: false, status: { code: 500 } });
  });
});

describe.each(BOTH_WAYS)("who may send a review %s", (_, headers) => {
  test.each([
    [{}, 200],
    [{ K_SERVICE: "hook" }, 404],
    [{ K_SERVICE: "hook", MESHWRIGHT_REVIEWS: "" }, 404],
    [{ K_SERVICE: "hook", MESHWRIGHT_REVIEWS: "true" }, 200],
    [{ MESHWRIGHT_REVIEWS: "false" }, 404],
  ])("with %j, both routes answer %d", async (env, status) => {
    const { app } = serve(labelling, { env });
    for (const path of ["/hook/mutate", "/hook/validate"]) {
      expect((await post(app, path, reviewOf(configMap()), headers)).status).toBe(status);
    }
  });
});

test("a setting that makes no sense stops the start", () => {
  expect(() => serve(labelling, { env: { MESHWRIGHT_MAX_REVIEW_BYTES: "16Mi" } })).toThrow(
    "MESHWRIGHT_MAX_REVIEW_BYTES",
  );
  expect(() => serve(labelling, { env: { MESHWRIGHT_REVIEWS: "maybe" } })).toThrow("MESHWRIGHT_REVIEWS");
});

test("reviews are counted by outcome", async () => {
  const { app, mutate } = serve(labelling);
  await mutate(reviewOf(configMap()));
  const metrics = await (await app.request("/metrics")).text();
  expect(metrics).toContain('review_duration_seconds_count{function="hook",phase="mutate",outcome="patched"} 1');
});

describe.each(BOTH_WAYS)("a Secret's data and its writer's details, sent %s", (_, headers) => {
  const MARKER = "s3cr3tMarker";
  const secret = { ...configMap({}, { password: MARKER }), kind: "Secret" };
  const review = (overrides = {}) =>
    JSON.stringify(reviewOf(secret, { userInfo: { username: MARKER, extra: { token: [MARKER] } }, ...overrides }));
  const throwing = (make) => (object) => Promise.reject(make(object.data.password));

  test.each([
    ["a pass", review(), () => {}],
    ["a denial", review(), throwing(() => Denial.forbidden("no", { rule: "none" }))],
    ["broken JSON", review().replace(`"${MARKER}"`, MARKER), () => {}],
    ["a malformed review", review({ operation: MARKER, dryRun: MARKER }), () => {}],
    ["a malformed object", review({ object: { ...secret, metadata: MARKER } }), () => {}],
    ["a failed schema", review(), () => {}, z.object({ data: z.object({ password: z.enum(["other"]) }) })],
    ["a parser that quotes its input", review(), (object) => JSON.parse(object.data.password)],
    ["an error that looks like a stack", review(), throwing((text) => new Error(`bad\n    at ${text}:1:1`))],
    ["a thrown string", review(), throwing((text) => text)],
  ])("reach neither the log nor the answer on %s", async (...[, text, handler, schema]) => {
    const { app, logs } = serve(
      webhookBuilder()
        .mutate({ kinds: [Secret], schema }, handler)
        .build(),
    );
    const answer = await (await post(app, "/hook/mutate", text, headers)).text();
    expect(logs).toHaveLength(1);
    expect(answer + JSON.stringify(logs)).not.toContain(MARKER);
  });
});
