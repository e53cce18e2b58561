import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import * as z from "zod";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { Denial } from "../../shared/admission/denial.ts";
import { anyVersion, EVERY_KIND } from "../../shared/admission/handler.ts";
import { ConfigMap, Namespace, Pod } from "../../shared/cluster/core-kinds.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { configMap, patched, recorded, reviewOf, serve, setLabel, Widget } from "./support.ts";

const PASS = { uid: expect.any(String), allowed: true };

const widget = (spec, apiVersion = "example.com/v1") => ({ apiVersion, kind: "Widget", metadata: { name: "w" }, spec });
const mutating = (match, mutator) => serve(webhookBuilder().mutate(match, mutator).build()).mutate;
const say =
  (line) =>
  (_, { warn }) =>
    warn(line);
const refuse = () => {
  throw Denial.forbidden("no");
};

describe("mutators", () => {
  test("all of a kind's run, in order, on one copy, and give one patch", async () => {
    const append = (text) => (object) => {
      object.data.trail += text;
    };
    const { mutate } = serve(webhookBuilder().mutate(ConfigMap, append("b")).mutate(ConfigMap, append("c")).build());
    expect((await mutate(reviewOf(configMap({}, { trail: "a" })))).patch).toEqual([
      { op: "replace", path: "/data/trail", value: "abc" },
    ]);
  });

  test("a rewriter takes its turn among them, and no later edit reaches what it holds", async () => {
    const held = { trail: "held" };
    const append = (object) => {
      object.data.trail += "!";
    };
    const builder = webhookBuilder()
      .mutate(ConfigMap, append)
      .rewrite(ConfigMap, (object) => ({ ...object, before: object.data.trail, data: held }))
      .mutate(ConfigMap, append);
    const sent = configMap({}, { trail: "a" });
    const { patch } = await serve(builder.build()).mutate(reviewOf(sent));
    expect(patched(sent, patch)).toEqual({ ...sent, before: "a!", data: { trail: "held!" } });
    expect(held).toEqual({ trail: "held" });
  });

  test("their own output passes with no patch at all", async () => {
    const mutate = mutating(ConfigMap, setLabel("team", "shop"));
    const { patch } = await mutate(reviewOf(configMap()));
    expect(await mutate(reviewOf(patched(configMap(), patch)))).toEqual(PASS);
  });

  test("a denial discards earlier edits and keeps warnings", async () => {
    const builder = webhookBuilder().mutate(ConfigMap, setLabel("a", "b")).mutate(ConfigMap, say("careful"));
    const answer = await serve(builder.mutate(ConfigMap, refuse).build()).mutate(reviewOf(configMap()));
    expect(answer).toMatchObject({ allowed: false, warnings: ["careful"] });
    expect(answer.patch).toBeUndefined();
  });

  test("one that also has a validate method still patches", async () => {
    const mutate = mutating(ConfigMap, Object.assign(setLabel("a", "b"), { validate: refuse }));
    expect((await mutate(reviewOf(configMap()))).patch).toHaveLength(1);
  });

  test("the patch turns the object as sent into the object as edited, whatever its keys and text", async () => {
    const key = fc.constantFrom("a", "", "x.io/y~z", "~1", "constructor", "toJSON", "café 🧪");
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(key, fc.integer(), fc.boolean(), fc.constant(null)),
        fc.array(tie("tree"), { maxLength: 3 }),
        fc.dictionary(key, tie("tree"), { noNullPrototype: true }),
      ),
    }));
    let wanted;
    const mutate = mutating(Widget, (object) => {
      object.spec = wanted;
    });
    const property = fc.asyncProperty(tree, tree, async (before, after) => {
      wanted = after;
      const { patch = [] } = await mutate(reviewOf(widget(before)));
      expect(patched(widget(before), patch)).toEqual(widget(after));
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("a key named __proto__ is data like any other", async () => {
    const data = JSON.parse('{"__proto__":"x"}');
    expect(await mutating(ConfigMap, () => {})(reviewOf(configMap({}, data)))).toEqual(PASS);
    const emptying = mutating(ConfigMap, (object) => {
      object.data = {};
    });
    expect((await emptying(reviewOf(configMap({}, data)))).patch).toEqual([{ op: "remove", path: "/data/__proto__" }]);
  });

  test("moving the object to another namespace is denied", async () => {
    const mutate = mutating(ConfigMap, ({ metadata }) => {
      metadata.namespace = "elsewhere";
    });
    expect((await mutate(reviewOf(configMap()))).status.message).toContain("may not change");
  });
});

describe("integers above 2^53", () => {
  const withList = (list) => JSON.stringify(reviewOf(widget({ list: "LIST" }))).replace('"LIST"', list);
  const editing = (change) => mutating(Widget, ({ spec }) => void change(spec.list));

  test("one that is left alone stays out of the patch", async () => {
    const { patch } = await editing((list) => list.push(1))(withList("[9007199254740993]"));
    expect(patch).toEqual([{ op: "add", path: "/spec/list/1", value: 1 }]);
  });

  test.each([
    ["shifted", "[9007199254740993]", (list) => list.unshift(1)],
    ["copied", '[{"n":9007199254740993}]', (list) => list.push(list[0])],
    ["swapped with one that rounds alike", '[[9007199254740993,"a"],[9007199254740992,"b"]]', (list) => list.reverse()],
  ])("one that is %s has the write denied, not rounded", async (_, list, change) => {
    const { allowed, status } = await editing(change)(withList(list));
    expect(allowed).toBe(false);
    expect(status.message).toMatch(/\/spec\/list.*2\^53/);
  });
});

describe("validators", () => {
  test("all run in order, and an edit reaches neither the next one nor the answer", async () => {
    const report = ({ metadata }, { warn }) => warn(JSON.stringify(metadata.labels ?? null));
    const builder = webhookBuilder().validate(ConfigMap, say("first")).validate(ConfigMap, setLabel("a", "b"));
    const { validate } = serve(builder.validate(ConfigMap, report).validate(ConfigMap, setLabel("c", "d")).build());
    expect(await validate(reviewOf(configMap()))).toEqual({ ...PASS, warnings: ["first", "null"] });
  });

  test("they do not run on the mutating path, where the object is not final", async () => {
    expect(await serve(webhookBuilder().validate(ConfigMap, refuse).build()).mutate(reviewOf(configMap()))).toEqual(
      PASS,
    );
  });

  test("an invalid object is 422 with a cause for each field", async () => {
    const webhook = webhookBuilder().validate(ConfigMap, () => {
      throw Denial.invalid([{ field: "data.mode", message: "required" }]);
    });
    expect((await serve(webhook.build()).validate(reviewOf(configMap()))).status).toMatchObject({
      code: 422,
      reason: "Invalid",
      message: "data.mode: required",
      details: { kind: "ConfigMap", name: "settings", causes: [{ field: "data.mode", message: "required" }] },
    });
  });
});

describe("predicates", () => {
  const guarded = configMap({ labels: { tier: "web" } });
  const { mutate, validate } = serve(
    webhookBuilder()
      .mutate(ConfigMap, setLabel("a", "b"))
      .validate({ kinds: [ConfigMap, Pod], operations: ["UPDATE", "DELETE"] }, refuse)
      .when(({ metadata }) => metadata.labels?.tier === "web")
      .build(),
  );

  test("an object that fails one passes unchanged", async () => {
    expect(await mutate(reviewOf(configMap()))).toEqual(PASS);
    expect((await mutate(reviewOf(guarded))).patch).toHaveLength(1);
  });

  test("on DELETE they see the object that is about to go", async () => {
    expect((await validate(recorded("pod-delete"))).allowed).toBe(false);
    expect(await validate(recorded("configmap-deletecollection"))).toEqual(PASS);
  });

  test("dropping the label in the same update escapes mutators but not validators", async () => {
    const update = reviewOf(configMap(), { operation: "UPDATE", oldObject: guarded });
    expect((await validate(update)).allowed).toBe(false);
    expect(await mutate(update)).toEqual(PASS);
  });

  test("an operation that has no handler passes", async () => {
    expect(await validate(reviewOf(guarded))).toEqual(PASS);
  });
});

describe("schemas", () => {
  const schema = z.object({
    spec: z.object({ size: z.number().default(3), parts: z.array(z.object({ name: z.string() })) }),
  });
  const mutate = mutating({ kinds: [Widget], schema }, ({ spec }) => void spec.parts.unshift({ name: "first" }));

  test("unknown fields survive, in a moved list item too, and no default is added", async () => {
    const sent = widget({ future: true, parts: [{ name: "a", future: { deep: 1 } }] });
    expect(patched(sent, (await mutate(reviewOf(sent))).patch)).toEqual(
      widget({ future: true, parts: [{ name: "first" }, { name: "a", future: { deep: 1 } }] }),
    );
  });

  test("an object that fails is denied with the field's path", async () => {
    const { status } = await mutate(reviewOf(widget({ parts: [{ name: 1 }] })));
    expect(status.code).toBe(400);
    expect(status.message).toContain("malformed Widget: spec.parts[0].name");
  });

  test("a bad stored object can be repaired", async () => {
    const update = reviewOf(widget({ parts: [] }), { operation: "UPDATE", oldObject: widget({ parts: "bad" }) });
    expect((await mutate(update)).allowed).toBe(true);
  });
});

test("a handler for any version yields to the exact one, and one for every kind to neither", async () => {
  const builder = webhookBuilder().validate(anyVersion(Widget), say("any")).validate(Widget, say("exact"));
  const { validate } = serve(builder.validate(EVERY_KIND, say("every")).build());
  expect((await validate(reviewOf(widget({})))).warnings).toEqual(["exact", "every"]);
  expect((await validate(reviewOf(widget({}, "example.com/v2")))).warnings).toEqual(["any", "every"]);
  expect((await validate(reviewOf(configMap()))).warnings).toEqual(["every"]);
});

test("a handler reads the cluster, logs under the review's name, warns on one line and annotates", async () => {
  const cluster = new MemoryCluster();
  cluster.load([{ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { team: "web" } } }]);
  const webhook = webhookBuilder().validate(ConfigMap, async (_, { reader, namespace, log, warn, audit, user }) => {
    const home = await reader.get(Namespace, { name: namespace });
    log.info("looked up");
    warn(`owned by\n${home.metadata.labels.team}`);
    audit("writer", user.username);
  });
  const { validate, logs } = serve(webhook.reads(Namespace).build(), { cluster });
  const review = reviewOf(configMap());

  expect(await validate(review)).toEqual({
    ...PASS,
    warnings: ["owned by web"],
    auditAnnotations: { writer: "admin" },
  });
  expect(logs[0]).toMatchObject({ message: "looked up", function: "hook", uid: review.request.uid, name: "settings" });
});

test("adding to a builder leaves it as it was", () => {
  const base = webhookBuilder().validate(Pod, refuse);
  base.validate(ConfigMap, refuse);
  expect(base.build().handlers).toHaveLength(1);
});
