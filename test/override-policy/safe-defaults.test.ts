import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { OverridePolicy } from "../../functions/override-policy/policy/kinds.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { simulate } from "../../shared/offline/simulate.ts";
import { ask, configMap, patched, reviewOf } from "../admission/support.ts";
import { folderWith } from "../support/cli.ts";
import {
  add,
  annotate,
  condition,
  cop,
  current,
  cvp,
  deployment,
  MUTATE,
  OPT_IN,
  op,
  pod,
  updateOf,
  webhooksOfThisFile,
  withResources,
} from "./support.ts";

setDefaultTimeout(120_000);
const open = webhooksOfThisFile();
const PODS = [{ apiVersion: "v1", kind: "Pod" }];

describe("an append", () => {
  const tcp = { protocol: "TCP" };
  const anyEffect = { key: "spot", operator: "Exists" };
  const dns = { ports: [{ port: 53 }] };
  test.each([
    [
      "of a variable that is there is skipped",
      "env",
      [{ name: "A", value: "1" }],
      [{ name: "A", value: "1" }],
      undefined,
    ],
    [
      "of a variable with another value replaces it",
      "env",
      [{ name: "A", value: "0" }, { name: "B" }],
      [{ name: "A", value: "1" }],
      [{ name: "A", value: "1" }, { name: "B" }],
    ],
    ["disregards a default", "ports", [{ containerPort: 80, ...tcp }], [{ containerPort: 80 }], undefined],
    [
      "of a wider toleration is made",
      "tolerations",
      [{ ...anyEffect, effect: "NoSchedule" }],
      [anyEffect],
      [{ ...anyEffect, effect: "NoSchedule" }, anyEffect],
    ],
    [
      "of a wider rule is made",
      "egress",
      [{ ...dns, to: [{ podSelector: {} }] }],
      [dns],
      [{ ...dns, to: [{ podSelector: {} }] }, dns],
    ],
    ["keeps a flag with its value", "args", ["--set", "a", "b"], ["--set", "b"], ["--set", "a", "b", "--set", "b"]],
    ["that a patch makes twice is made twice", "args", [], ["-v", "-v"], ["-v", "-v"]],
  ])("%s", async (_, name, present, values, expected = present) => {
    const webhooks = open([
      cop("p", [{ plaintext: values.map((value) => ({ op: "add", path: `/spec/${name}/-`, value })) }]),
    ]);
    const once = await webhooks.overridden(pod({ [name]: present }));
    expect(once.spec[name]).toEqual(expected);
    expect((await webhooks.mutate(once)).patch).toBeUndefined();
  });
});

describe("a second run", () => {
  const again = async (rules, object) => {
    const { allowed, patch = [] } = await ask(
      open([cop("p", rules)]).app,
      `${MUTATE}/overrides-again`,
      reviewOf(object),
    );
    expect(allowed).toBe(true);
    return patched(object, patch);
  };
  const removeFirst = { plaintext: [{ op: "remove", path: "/spec/list/0" }] };

  test.each([[[1, 2, 3]], [[1]], [[]]])("removes no further entry from %j, and denies nothing", async (list) => {
    expect(await again([removeFirst], pod({ list }))).toEqual(pod({ list }));
  });

  test("keeps what a later rule made of an earlier one's value", async () => {
    const double = {
      cue: 'object: _\npatches: [{op: "replace", path: "/spec/replicas", value: object.spec.replicas * 2}]',
    };
    expect(await again([add("/spec/replicas", 3), double], pod({ replicas: 6 }))).toEqual(pod({ replicas: 6 }));
  });
});

test("an entry that this version does not have gets no answer", async () => {
  const { status } = await open().app.request(`${MUTATE}/later`, { method: "POST" });
  expect(status).toBe(404);
});

test("an update keeps an immutable field that an override gives its stored value again", async () => {
  const webhooks = open([cop("p", [add("/spec/selector/matchLabels/team", "a")])]);
  const stored = await webhooks.overridden(deployment());
  expect(await webhooks.overridden(deployment(), updateOf(stored))).toEqual(stored);
  expect(await webhooks.overridden(deployment(), updateOf(deployment()))).toEqual(deployment());
});

test.each([
  [
    "an object that is being deleted",
    { deletionTimestamp: "2030-01-01T00:00:00Z" },
    { deletionTimestamp: "2030-01-01T00:00:00Z" },
    true,
  ],
  ["an update that only removes a finalizer", { finalizers: ["a/b"] }, {}, true],
  ["an update that changes more", { finalizers: ["a/b"] }, { labels: { a: "b" } }, false],
])("a broken override and %s", async (_, before, after, allowed) => {
  const answer = await open([cop("p", [add("/list/3", 1)])]).mutate(configMap(after), updateOf(configMap(before)));
  expect(answer.allowed).toBe(allowed);
});

test("an unknown key in a verdict is refused with the policy, and denies where it is stored; an empty one allows", async () => {
  const misspelt = cvp("p", [{ cue: "object: _\nvalidate: {vaild: object.spec.hostNetwork == _|_}" }], PODS);
  expect((await open().validate(misspelt)).status.message).toContain("may hold only valid and reason, and has vaild");
  expect((await open([misspelt]).validate(pod())).status).toMatchObject({
    code: 500,
    message: expect.stringContaining("only valid and reason"),
  });
  expect((await open([cvp("p", [{ cue: "validate: {}" }], PODS)]).validate(pod())).allowed).toBe(true);
});

describe("the size of policies", () => {
  const ofSize = (name: string, kib: number, namespace = "shop") =>
    op(name, [annotate("a", "x".repeat(kib * 1024))], PODS, namespace);

  test("is limited for each, but a stored one still applies and may shrink", async () => {
    const webhooks = open([ofSize("large", 700)]);
    expect((await webhooks.validate(ofSize("new", 600))).status.message).toContain("larger than 512 KiB");
    expect((await webhooks.validate(ofSize("large", 600), updateOf(ofSize("large", 700)))).allowed).toBe(true);
    expect((await webhooks.overridden(pod())).metadata.annotations.a).toHaveLength(700 * 1024);
  });

  test("is limited for each namespace", async () => {
    const webhooks = open([...Array(8).keys()].map((index) => ofSize(`p${index}`, 500)));
    expect((await webhooks.validate(ofSize("more", 200))).status.message).toContain("past 4 MiB together");
    expect((await webhooks.validate(ofSize("more", 200, "bank"))).allowed).toBe(true);
  });

  test("cannot fill one answer of the API server", async () => {
    const webhooks = open([...Array(250).keys()].map((index) => ofSize(`p${index}`, 1, `n${index}`)));
    await webhooks.app.functions[0].prepare();
    const limits = webhooks.calls.filter(({ kind }) => kind === OverridePolicy).map(({ args }) => args[0].limit);
    expect(limits).toEqual([100, 100, 100]);
  });
});

describe("offline", () => {
  async function render(...objects) {
    const folder = folderWith({ "in.json": JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }) });
    const { app, changes, diagnostics } = await simulate([overridePolicy], await readManifests([folder]), { env: {} });
    await app.close();
    return {
      pods: changes.map(({ object }) => object).filter(({ kind }) => kind === "Pod"),
      messages: diagnostics.map(({ message }) => message),
    };
  }
  const limited = pod(withResources({ limits: { memory: "256Mi" } }), { labels: OPT_IN });

  test("rules see the defaults, and the result does not show them", async () => {
    const needsRequest = condition({
      cond: "NotExist",
      dataRef: current("spec.containers[0].resources.requests.memory"),
    });
    expect(await render(cvp("p", [needsRequest], PODS), limited)).toEqual({ pods: [], messages: [] });
    const side = { name: "side", image: "side" };
    const rule = { targetOperations: ["CREATE"], overriders: add("/spec/containers/0", side) };
    const { pods } = await render(cop("p", [rule], PODS), limited);
    expect(pods.map(({ spec }) => spec)).toEqual([{ containers: [side, ...limited.spec.containers] }]);
  });

  test("a request that was copied from a limit is shown once a rule has changed that limit", async () => {
    const { pods } = await render(cop("p", [add("/spec/containers/0/resources/limits/memory", "1Gi")], PODS), limited);
    expect(pods[0].spec.containers[0].resources).toEqual({ limits: { memory: "1Gi" }, requests: { memory: "256Mi" } });
  });

  test("a built-in kind that does not exist gets a warning, and one that a CRD may define does not", async () => {
    const selectors = [
      { apiVersion: "example.com/v1", kind: "Widget" },
      { apiVersion: "v1", kind: "Pods" },
    ];
    expect((await render(cop("p", [], selectors))).messages).toEqual([
      "spec.resourceSelectors[1]: matches nothing, because there is no kind Pods in v1",
    ]);
  });
});

test("a tenant cannot make the configuration invalid or large", async () => {
  const { narrow, registrations } = open().app.functions[0].webhook;
  const rulesFor = async (selectors) =>
    (
      await narrow(
        registrations.find(({ name }) => name === "overrides"),
        [op("p", [annotate("a", "b")], selectors)],
      )
    ).flatMap(({ rules }) => rules.map(({ kind }) => `${kind.group}/${kind.versions}/${kind.plural}`));
  expect(
    await rulesFor(["", "a.b/", "*/*", "a.b/c/d", "a. b/v1"].map((apiVersion) => ({ apiVersion, kind: "A" }))),
  ).toEqual([]);
  expect(
    await rulesFor([...Array(300).keys()].map((index) => ({ apiVersion: `a${index}.example/v1`, kind: "A" }))),
  ).toEqual(["*/*/*"]);
});

test("a validation that asks for the opt-in label is sent only the objects that have it", async () => {
  const { narrow, registrations } = open().app.functions[0].webhook;
  const policy = cvp(
    "p",
    [{ targetOperations: ["CREATE"], cue: "validate: {}" }],
    [{ ...PODS[0], labelSelector: { matchLabels: OPT_IN } }],
  );
  const parts = await narrow(
    registrations.find(({ name }) => name === "validations"),
    [policy],
  );
  expect(parts.map(({ objectSelector }) => objectSelector)).toEqual([{ matchLabels: OPT_IN }]);
});
