import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { compileOverridePolicy } from "../../functions/override-policy/policy/compile.ts";
import { ClusterOverridePolicy } from "../../functions/override-policy/policy/kinds.ts";
import { indexPolicies } from "../../functions/override-policy/policy/policy-index.ts";
import { findMismatch } from "../../functions/override-policy/policy/selector.ts";
import { UnreachableError } from "../../shared/cluster/errors.ts";
import { ACCOUNT_LABEL } from "../../shared/desired/smi.ts";
import { ask, post, recorded, reviewOf } from "../admission/support.ts";
import {
  add,
  annotate,
  condition,
  cop,
  copy,
  current,
  cvp,
  deletionOf,
  MUTATE,
  namespace,
  op,
  pod,
  updateOf,
  webhooksOfThisFile,
} from "./support.ts";

const open = webhooksOfThisFile();
const PODS = { apiVersion: "v1", kind: "Pod" };
const mark = annotate("seen", "yes");
const append = (value) => add("/spec/order/-", value);
const always = (message = "no") => condition({ cond: "Exist", dataRef: current("/kind"), message });

describe("selectors", () => {
  const labels = { "app.kubernetes.io/name": "web", tier: "front" };
  const web = pod({ hostNetwork: true, priority: 5 }, { labels, annotations: { "a.io/b": "c" } });
  const field = (field, operator, value?) => ({ fieldSelector: { matchExpressions: [{ field, operator, value }] } });

  test.each([
    ["the kind alone", {}, true],
    ["another version", { apiVersion: "v2" }, false],
    ["a wildcard", { kind: "*" }, false],
    ["another namespace", { namespace: "bank" }, false],
    ["the name, whatever the labels", { name: "web", labelSelector: { matchLabels: { a: "b" } } }, true],
    ["another name", { name: "db" }, false],
    ["an empty label selector", { labelSelector: {} }, true],
    ["labels but not fields", { labelSelector: { matchLabels: labels }, ...field("spec.x", "Exists") }, false],
    ["a label key with dots", field("metadata.labels.app.kubernetes.io/name", "In", ["web"]), true],
    ["an annotation key with dots", field("metadata.annotations.a.io/b", "In", ["c"]), true],
    [
      "scalars by their text",
      { fieldSelector: { matchFields: { "spec.hostNetwork": "true", "spec.priority": "5" } } },
      true,
    ],
    ["In on an absent field", field("spec.x", "In", ["undefined"]), false],
    ["NotIn on an absent field", field("spec.x", "NotIn", ["a"]), true],
    ["Exists on a list", field("spec.containers", "Exists"), true],
    ["DoesNotExist on an inherited name", field("spec.constructor", "DoesNotExist"), true],
  ])("%s: %j matches: %p", async (_, selector, matches) => {
    const { allowed, patch } = await open([cop("p", [mark], [{ ...PODS, ...selector }])]).mutate(web);
    expect([allowed, patch !== undefined]).toEqual([true, matches]);
  });

  test("a policy whose selectors both match runs once", async () => {
    const policy = cop("p", [append(1)], [PODS, { ...PODS, name: "web" }, { ...PODS, name: "db" }]);
    expect((await open([policy]).overridden(web)).spec.order).toEqual([1]);
  });

  test("a Pod that is yet to be named matches no name", async () => {
    const webhooks = open([
      cop("named", [append("named")], [{ ...PODS, name: "web" }]),
      cop("all", [append("all")], [PODS]),
    ]);
    const { patch } = await ask(webhooks.app, MUTATE, recorded("pod-create-generatename"));
    expect(patch).toEqual([{ op: "add", path: "/spec/order", value: ["all"] }]);
  });

  test("the index finds exactly what a scan of every policy finds", () => {
    const word = fc.constantFrom("a", "b");
    const term = fc.oneof(
      fc.record({ key: word, operator: fc.constantFrom("In", "NotIn"), values: fc.array(word, { minLength: 1 }) }),
      fc.record({ key: word, operator: fc.constantFrom("Exists", "DoesNotExist") }),
    );
    const labelSelector = fc.record({ matchExpressions: fc.array(term, { maxLength: 2 }) });
    const onField = fc
      .tuple(term, fc.constantFrom("spec", "metadata.labels"))
      .map(([{ key, operator, values }, map]) => ({ field: `${map}.${key}`, operator, value: values }));
    const fieldSelector = fc.record({ matchExpressions: fc.array(onField, { maxLength: 2 }) });
    const spec = fc.dictionary(word, fc.constantFrom("a", "b", 1, null, {}));
    const type = { apiVersion: fc.constant("v1"), kind: fc.constantFrom("Pod", "Service") };
    const selector = fc.record(
      { ...type, namespace: word, name: word, labelSelector, fieldSelector },
      { requiredKeys: ["apiVersion", "kind"] },
    );
    const metadata = fc.record(
      { name: word, namespace: word, labels: fc.dictionary(word, word) },
      { requiredKeys: [] },
    );
    const agree = (selectorLists, object) => {
      const policies = selectorLists.map((selectors, at) => compileOverridePolicy(cop(`p${at}`, [], selectors), []));
      const scanned = policies.filter(
        ({ selectors }) => selectors.length === 0 || selectors.some((it) => !findMismatch(it, object)),
      );
      expect(indexPolicies(policies).selecting(object)).toEqual(scanned);
    };
    const selectorLists = fc.array(fc.array(selector, { maxLength: 2 }), { maxLength: 9 });
    fc.assert(fc.property(selectorLists, fc.record({ ...type, metadata, spec }), agree), { seed: 5, numRuns: 300 });
  });

  test("a thousand policies that share the object's kind and one of its labels are not even looked at", () => {
    const looked = [];
    const policies = Array.from({ length: 1000 }, (_, at) => {
      const selectors = [{ ...PODS, labelSelector: { matchLabels: { tier: "front", app: `app-${at}` } } }];
      const policy = compileOverridePolicy(cop(`p${at}`, [], selectors), []);
      Object.defineProperty(policy.selectors[0], "kind", { get: () => looked.push(at) && "Pod" });
      return policy;
    });
    const index = indexPolicies(policies);
    looked.length = 0;
    expect(index.selecting(pod({}, { labels: { tier: "front", app: "app-7" } }))).toEqual([policies[7]]);
    expect(looked).toEqual([7]);
  });
});

describe("order", () => {
  test("cluster policies run by name, and then the namespace's", async () => {
    const webhooks = open([op("a", [append("a")]), cop("p9", [append("p9")]), cop("p10", [append("p10")])]);
    const { patch, auditAnnotations } = await webhooks.mutate(pod());
    expect(patch).toEqual([{ op: "add", path: "/spec/order", value: ["p10", "p9", "a"] }]);
    expect(auditAnnotations).toEqual({ "applied-cluster-overrides": "p10,p9", "applied-overrides": "a" });
  });

  test("twenty rules keep their order", async () => {
    const numbers = Array.from({ length: 20 }, (_, at) => at);
    expect((await open([cop("p", numbers.map(append))]).overridden(pod())).spec.order).toEqual(numbers);
  });

  const inBank = (name, rules) => op(name, rules, undefined, "bank");
  test.each([
    ["a long policy", [inBank("long", Array(1000).fill(mark))]],
    ["many short policies", Array.from({ length: 1000 }, (_, at) => inBank(`p${at}`, [mark]))],
    ["one long rule", [inBank("long", [{ origin: Array(1000).fill({ type: "labels", operation: "add" }) }])]],
  ])("other reviews are answered in the midst of %s", async (_, policies) => {
    const webhooks = open(policies);
    const answered = [];
    const reviewIn = (namespace) => webhooks.overridden(pod({}, { namespace })).then(() => answered.push(namespace));
    await Promise.all(["bank", "shop"].map(reviewIn));
    expect(answered).toEqual(["shop", "bank"]);
  });

  test("cluster policies select the incoming object, and the namespace's select their result", async () => {
    const labelled = [{ ...PODS, labelSelector: { matchLabels: { step: "1" } } }];
    const policies = [
      cop("a", [add("/metadata/labels/step", "1")]),
      cop("b", [append("b")], labelled),
      op("c", [append("c")], labelled),
    ];
    expect((await open(policies).overridden(pod())).spec.order).toEqual(["c"]);
  });

  test("an OverridePolicy reaches neither another namespace nor a Namespace", async () => {
    const webhooks = open([op("p", [mark])]);
    expect((await webhooks.mutate(pod())).patch).toBeDefined();
    expect((await webhooks.mutate(pod({}, { namespace: "bank" }))).patch).toBeUndefined();
    expect((await webhooks.mutate(namespace("shop"), { namespace: "shop" })).patch).toBeUndefined();
  });

  test("the request's namespace is used for matching and references, and stays out of the patch", async () => {
    const webhooks = open([op("p", [copy(current("metadata.namespace"))], [{ ...PODS, namespace: "shop" }])]);
    const { patch } = await webhooks.mutate(pod({}, { namespace: undefined }), { namespace: "shop" });
    expect(patch).toEqual([{ op: "add", path: "/metadata/annotations", value: { copied: "shop" } }]);
  });

  test("a rule runs on its operations, on all for * or none", async () => {
    const rules = [["CREATE"], ["UPDATE"], ["*"], []].map((targetOperations, at) => ({
      targetOperations,
      overriders: append(at),
    }));
    const webhooks = open([cop("p", rules)]);
    expect((await webhooks.overridden(pod())).spec.order).toEqual([0, 2, 3]);
    const mutable = { ...pod(), apiVersion: "example.com/v1" };
    expect((await webhooks.overridden(mutable, updateOf(mutable))).spec.order).toEqual([1, 2, 3]);
  });

  test("a rule's error denies with no patch, naming the policy and rule in the answer and the log", async () => {
    const webhooks = open([op("p", [mark, add("/spec/containers/5/image", "x")])]);
    const { status, patch } = await webhooks.mutate(pod());
    expect(patch).toBeUndefined();
    expect(status).toMatchObject({
      code: 500,
      message: "OverridePolicy shop/p, rule 1: plaintext[0]: the path has an index that is out of range",
    });
    expect(webhooks.logs).toMatchObject([{ message: "review denied", policy: "OverridePolicy shop/p", rule: 1 }]);
  });

  test("a broken override does not block a delete, and nothing judges a CONNECT", async () => {
    const webhooks = open([cop("p", [add("/spec/containers/5/image", "x")]), cvp("v", [always()])]);
    expect(await webhooks.mutate(pod(), deletionOf(pod()))).toEqual({ uid: expect.any(String), allowed: true });
    expect((await ask(webhooks.app, "/override-policy/validate", recorded("pod-exec-connect"))).allowed).toBe(true);
  });

  test("validation goes by name and ends at the first denial, which names its policy and rule", async () => {
    const passing = condition({ cond: "NotExist", dataRef: current("/kind") });
    const webhooks = open([cvp("b", [always("second")]), cvp("a", [passing, always("first")])]);
    const { status } = await webhooks.validate(pod(), deletionOf(pod()));
    expect(status).toMatchObject({ code: 403, message: "first (ClusterValidatePolicy a, rule 1)" });
    expect(webhooks.logs).toMatchObject([{ message: "review denied", policy: "ClusterValidatePolicy a", rule: 1 }]);
  });
});

describe("what policies cannot touch", () => {
  test("other policies, so that a bad one can be deleted", async () => {
    const deny = cvp("deny", [always()]);
    const webhooks = open([deny, cop("p", [mark])]);
    expect((await webhooks.validate(deny, deletionOf(deny))).allowed).toBe(true);
    expect((await webhooks.mutate(op("new", [mark]))).patch).toBeUndefined();
  });

  test("writes by our own accounts are not overridden, but are validated", async () => {
    const webhooks = open([cop("p", [mark]), cvp("v", [always()])]);
    const by = (namespace) => ({ userInfo: { username: `system:serviceaccount:${namespace}:route` } });
    expect((await webhooks.mutate(pod(), by("meshwright"))).patch).toBeUndefined();
    expect((await webhooks.mutate(pod(), by("meshwright-2"))).patch).toBeDefined();
    expect((await webhooks.validate(pod(), by("meshwright"))).allowed).toBe(false);
  });

  test.each([[{ [ACCOUNT_LABEL]: "admin", a: "b" }], [{ a: "b" }]])(
    "the Pod's account label, against %j",
    async (labels) => {
      const webhooks = open([op("p", [add("/metadata/labels", labels)])]);
      const labelled = pod({}, { labels: { [ACCOUNT_LABEL]: "web" } });
      expect((await webhooks.overridden(labelled)).metadata.labels).toEqual({ [ACCOUNT_LABEL]: "web", a: "b" });
      expect((await webhooks.overridden(pod())).metadata.labels).toEqual({ a: "b" });
      expect((await webhooks.mutate(labelled)).warnings).toEqual([expect.stringContaining("cannot be overridden")]);
    },
  );
});

describe("a stored policy that admission would refuse", () => {
  const services = { ...pod(), kind: "Service" };

  test.each([
    ["a rule", cop("p", [{ template: { type: "labels" } }], [PODS]), "template.operation"],
    ["an operation", cop("p", [{ targetOperations: ["create"], overriders: mark }], [PODS]), "targetOperations[0]"],
    [
      "a selector",
      cop("p", [mark], [{ ...PODS, labelSelector: { matchExpressions: [{ key: "a", operator: "in" }] } }]),
      "operator",
    ],
    ["its shape", cop("p", [{ plaintext: "x" }], [PODS]), "overriders.plaintext"],
  ])("with a fault in %s denies what it selects, and nothing else", async (_, policy, field) => {
    const webhooks = open([policy]);
    const { status } = await webhooks.mutate(pod());
    expect(status.message).toStartWith("ClusterOverridePolicy p");
    expect(status.message).toContain(field);
    expect((await webhooks.mutate(services)).allowed).toBe(true);
  });

  test.each([
    ["spec.resourceSelectors", [mark], "everything"],
    ["nested more than 100 levels", [add("/a", JSON.parse(`${"[".repeat(100)}${"]".repeat(100)}`))], undefined],
    ["more than 20000 fields", Array(3000).fill(mark), undefined],
    ["20000 fields and list items", [{ origin: Array(20_000).fill({}) }], undefined],
  ])("stalls no other tenant: %s", async (problem, rules, selectors) => {
    const webhooks = open([op("p", rules, selectors, "bank")]);
    expect((await webhooks.mutate(pod({}, { namespace: "bank" }))).status.message).toContain(problem);
    expect((await webhooks.mutate(pod())).allowed).toBe(true);
  });
});

describe("the policy cache", () => {
  test("a warm webhook makes no API call, and follows changes", async () => {
    const webhooks = open([cop("p", [append(1)])]);
    await webhooks.overridden(pod());
    webhooks.calls.length = 0;
    await webhooks.apply(cop("p", [append(2)]));
    expect((await webhooks.overridden(pod())).spec.order).toEqual([2]);
    await webhooks.cluster.delete(ClusterOverridePolicy, { name: "p" });
    expect(await webhooks.overridden(pod())).toEqual(pod());
    expect(webhooks.calls).toEqual([]);
  });

  test("policies that cannot be listed are a failure, never an absence", async () => {
    const webhooks = open();
    webhooks.interceptor = () => Promise.reject(new UnreachableError("no answer"));
    expect((await post(webhooks.app, MUTATE, reviewOf(pod()))).status).toBe(500);
  });
});

test("the applied-overrides annotations, when switched on, list each rule without credentials or CUE", async () => {
  const url = "http://127.0.0.1/{{spec.absent}}";
  const credentials = { header: { Key: "k" }, auth: { staticToken: "t" }, params: { key: "p" }, body: { key: "b" } };
  const http = { url: `${url}?key=q`, ...credentials };
  const fetching = copy({ from: "http", path: "body.a", http });
  const webhooks = open([op("a", [add("/x", 1), { ...fetching, renderedCue: "x" }])], {
    MESHWRIGHT_APPLIED_ANNOTATIONS: "true",
  });
  const listed = [
    { policyName: "a", overriders: add("/x", 1) },
    { policyName: "a", overriders: copy({ from: "http", path: "body.a", http: { url } }) },
  ];
  expect((await webhooks.overridden(pod())).metadata.annotations).toEqual({
    "policy.kcloudlabs.io/applied-overrides": JSON.stringify(listed),
  });
});
