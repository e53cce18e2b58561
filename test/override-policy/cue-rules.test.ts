import { expect, setDefaultTimeout, test } from "bun:test";
import { createPolicyStores } from "../../functions/override-policy/policy/store.ts";
import {
  add,
  condition,
  cop,
  current,
  cvp,
  deletionOf,
  mockService,
  op,
  pod,
  updateOf,
  webhooksOfThisFile,
} from "./support.ts";

setDefaultTimeout(120_000);
const open = webhooksOfThisFile();

test("a rule runs its template, cue, origin and plaintext in that order, and never a stored renderedCue", async () => {
  const rule = {
    template: { type: "labels", operation: "add", path: "a", value: { string: "template" } },
    renderedCue: 'patches: [{op: "add", path: "/spec/rendered", value: true}]',
    cue: `object: _ @tag(object)
      patches: [{op: "add", path: "/metadata/labels", value: {a: object.metadata.labels.a + "-cue", b: "cue", c: "cue"}}]`,
    origin: [{ type: "labels", operation: "add", labels: { b: "origin", c: "origin" } }],
    ...add("/metadata/labels/c", "plaintext"),
  };
  expect(await open([op("p", [rule])]).overridden(pod())).toEqual(
    pod({}, { labels: { a: "template-cue", b: "origin", c: "plaintext" } }),
  );
});

test("an override's CUE sees oldObject on UPDATE, and may test, copy and move", async () => {
  const cue = `oldObject: _ @tag(oldObject)
    patches: [
      {op: "test", path: "/spec/a", value: oldObject.spec.a},
      {op: "copy", from: "/spec/a", path: "/spec/b"},
      {op: "move", from: "/spec/a", path: "/spec/c"},
    ]`;
  const webhooks = open([cop("p", [{ cue }])]);
  const widget = (spec) => ({ ...pod(spec), apiVersion: "example.com/v1", kind: "Widget" });
  expect(await webhooks.overridden(widget({ a: "\ufeff" }), updateOf(widget({ a: "\ufeff" })))).toEqual(
    widget({ b: "\ufeff", c: "\ufeff" }),
  );
  const { status } = await webhooks.mutate(pod({ a: 1 }), updateOf(pod({ a: 2 })));
  expect(status.message).toBe("ClusterOverridePolicy p, rule 0: patches[0]: the test failed");
});

test("output that breaks the contract is an error of the rule", async () => {
  const webhooks = open();
  for (const [cue, problem] of [
    ["other: 1", "has no field patches"],
    ['patches: [{op: "merge", path: "/a"}]', "patches[0].op"],
    ['patches: [{op: "add", path: "a", value: 1}]', "patches[0].path: a JSON pointer starts with /"],
    ['patches: [{op: "add", path: "/a", value: 9007199254740993}]', "2^53"],
    ["a: 1\na: 2\npatches: []", "conflict"],
  ]) {
    await webhooks.apply(cop("p", [{ cue }]));
    expect((await webhooks.mutate(pod())).status).toMatchObject({
      code: 500,
      message: expect.stringContaining(problem),
    });
  }
});

test("a validation's CUE runs after its template, allows without `valid`, and sees a deleted object", async () => {
  const cue = `object: _ @tag(object)
    validate: {if object.spec.locked != _|_ {valid: false, reason: "\\(object.metadata.name) is locked"}}`;
  const webhooks = open([cvp("p", [{ ...condition({ cond: "Exist", dataRef: current("spec.first") }), cue }])]);
  const deleting = async (spec) => (await webhooks.validate(pod(), deletionOf(pod(spec)))).status?.message;
  expect(await deleting({})).toBeUndefined();
  expect(await deleting({ locked: true })).toBe("web is locked (ClusterValidatePolicy p, rule 0)");
  expect(await deleting({ locked: true, first: true })).toBe("no (ClusterValidatePolicy p, rule 0)");
});

test("processing.http feeds the output, under the allow-lists of the policy that calls", async () => {
  await using service = mockService(() => Response.json({ zone: "a" }));
  const cue = `object: _ @tag(object)
    processing: {
      http: {method: "GET", url: "${service.origin}/zones/\\(object.metadata.name)"}
      output: {zone: string}
    }
    patches: [{op: "add", path: "/spec/zone", value: processing.output.zone}]`;
  const webhooks = open([cop("p", [{ cue }]), op("tenant", [{ cue }], undefined, "bank")], service.env);
  expect((await webhooks.overridden(pod())).spec.zone).toBe("a");
  const { status } = await webhooks.mutate(pod({}, { namespace: "bank" }));
  expect(status.message).toMatch(/^OverridePolicy bank\/tenant, rule 0: .*MESHWRIGHT_HTTP_ALLOW_NAMESPACES/);
  expect(service.requests.map(({ path }) => path)).toEqual(["/zones/web", "/zones/web"]);
});

test("a validation's call is made, whatever strings come before it", async () => {
  await using service = mockService(() => Response.json({ frozen: true }));
  const cue = `import "strings"
    object: _
    hosts: ["\\(strings.TrimPrefix(object.kind, "https://"))"]
    processing: http: {method: "GET", url: "${service.origin}"}
    validate: {if processing.output.frozen != _|_ {valid: !processing.output.frozen}}`;
  const webhooks = open([cvp("p", [{ cue }])], service.env);
  expect((await webhooks.validate(pod())).status.code).toBe(403);
  expect((await webhooks.validate(cvp("p", [{ cue }]))).allowed).toBe(true);
  expect(
    (await webhooks.validate(cvp("p", [{ cue: cue.replace(service.origin, "http://a.test") }]))).status,
  ).toMatchObject({
    code: 422,
    message: "spec.validateRules[0].cue: http://a.test is not listed in MESHWRIGHT_HTTP_ALLOW",
  });
  expect(service.requests).toHaveLength(1);
});

test("evaluators are asked for only once a stored policy holds CUE", async () => {
  const template = { type: "labels", operation: "remove", path: "a" };
  const webhooks = open([cop("plain", [{ template, renderedCue: "patches: []" }])]);
  let asked = 0;
  const { cluster: store } = createPolicyStores(webhooks.app.runtime, [], () => asked++);
  await store.read(undefined);
  expect(asked).toBe(0);
  await webhooks.apply(cop("computed", [{ cue: "patches: []" }]));
  await store.read(undefined);
  expect(asked).toBe(1);
  store.close();
});
