import { describe, expect, test } from "bun:test";
import { configMap } from "../admission/support.ts";
import { cop, cronJob, deployment, pod, updateOf, webhooksOfThisFile, withResources } from "./support.ts";

const open = webhooksOfThisFile();
const under = (overriders) => open([cop("p", [overriders])]);

/** Also asserts that a second pass changes nothing. */
async function settled(overriders, object) {
  const webhooks = under(overriders);
  const result = await webhooks.overridden(object);
  expect(await webhooks.overridden(result)).toEqual(result);
  return result;
}

const resourcesOf = ({ spec }) => spec.containers[0].resources;

describe("plaintext", () => {
  const object = pod({ list: ["a", "b"], map: { a: 1 } });

  test.each([
    ["replace sets an absent key", "replace", "/spec/map/b", 2, { map: { a: 1, b: 2 } }],
    ["add overwrites a whole map", "add", "/spec/map", { b: 2 }, { map: { b: 2 } }],
    ["a negative index counts from the end", "replace", "/spec/list/-2", "x", { list: ["x", "b"] }],
    ["add at -1 appends", "add", "/spec/list/-1", "x", { list: ["a", "b", "x"] }],
    ["add inserts", "add", "/spec/list/1", "x", { list: ["a", "x", "b"] }],
    ["absent parents are created", "add", "/spec/a/b.io~1c/-", 1, { a: { "b.io/c": [1] } }],
    ["remove of an absent path does nothing", "remove", "/spec/a/b", undefined, {}],
    ["remove takes an item out", "remove", "/spec/list/-1", undefined, { list: ["a"] }],
  ])("%s", async (_, op, path, value, changed) => {
    expect((await under({ plaintext: [{ op, path, value }] }).overridden(object)).spec).toEqual({
      ...object.spec,
      ...changed,
    });
  });

  test("a top-level field can be removed", async () => {
    const { patch } = await under({ plaintext: [{ op: "remove", path: "/data" }] }).mutate(configMap());
    expect(patch).toEqual([{ op: "remove", path: "/data" }]);
  });

  test.each([
    ["/spec/list/3", "x", "out of range"],
    ["/spec/absent/0", "x", "a list that does not exist"],
    ["/spec/map/a/b", "x", "goes through a number"],
    ["/spec/__proto__/polluted", "x", "__proto__"],
    ["/__proto__", { polluted: true }, "__proto__"],
    ["/kind", "Secret", "may not change kind"],
    ["/apiVersion", "v2", "may not change apiVersion"],
    ["/metadata/namespace", "bank", "may not change metadata.namespace"],
    ["/metadata", "x", "may not change metadata.namespace"],
    ["/metadata/labels/replicas", 3, "metadata.labels must stay a map of strings"],
  ])("add at %s is an error of its rule", async (path, value, problem) => {
    const { status } = await under({ plaintext: [{ op: "add", path, value }] }).mutate(object);
    expect(status.message).toStartWith("ClusterOverridePolicy p, rule 0: ");
    expect(status.message).toContain(problem);
  });
});

describe("label and annotation templates", () => {
  test.each([
    [
      "a key with a slash and dots",
      { path: "app.kubernetes.io/name", value: { integer: 7 } },
      { "app.kubernetes.io/name": "7" },
    ],
    ["a key with a slash and a dash", { path: "a.io~1b-c", value: { boolean: false } }, { "a.io/b-c": "false" }],
    ["quotes and interpolations", { path: "a", value: { string: '"\\(1+1)"' } }, { a: '"\\(1+1)"' }],
    ["a map", { value: { stringMap: { "a.io/b": "1", c: "" } } }, { "a.io/b": "1", c: "" }],
    ["a number from a reference", { path: "a", valueRef: { from: "current", path: "spec.priority" } }, { a: "5" }],
    [
      "a value beside a reference",
      { path: "a", value: { string: "" }, valueRef: { from: "current", path: "kind" } },
      { a: "" },
    ],
    ["an absent reference", { path: "a", valueRef: { from: "current", path: "spec.absent" } }, undefined],
  ])("set %s", async (_, fields, expected) => {
    for (const type of ["labels", "annotations"]) {
      const { metadata } = await settled({ template: { type, operation: "add", ...fields } }, pod({ priority: 5 }));
      expect(metadata[type]).toEqual(expected);
    }
  });

  test("remove drops its key, from the object's own metadata", async () => {
    const template = { type: "labels", operation: "remove", path: "app" };
    const result = await settled({ template }, deployment({}, { labels: { app: "web", a: "b" } }));
    expect(result).toEqual(deployment({}, { labels: { a: "b" } }));
  });
});

describe("resource templates", () => {
  const resources = (operation, listed) => ({ template: { type: "resources", operation, resources: listed } });
  const oversell = (operation, factors) => ({
    template: { type: "resourcesOversell", operation, resourcesOversell: factors },
  });
  const halves = oversell("add", { cpuFactor: "0.5", memoryFactor: "0.5", diskFactor: "0.5" });

  test.each([
    [
      "250m is not rounded",
      resources("add", { requests: { cpu: "250m", "a.io/gpu": 1 } }),
      { limits: { cpu: "1" } },
      { requests: { cpu: "250m", "a.io/gpu": "1" } },
    ],
    [
      "an equal amount keeps its spelling",
      resources("replace", { limits: { memory: "4096Gi" } }),
      { limits: { memory: "4Ti" } },
      {},
    ],
    [
      "remove ignores values",
      resources("remove", { limits: { cpu: 0, memory: "x" } }),
      { limits: { cpu: "1", a: "1" } },
      { limits: { a: "1" } },
    ],
    [
      "oversell rounds half up",
      halves,
      { limits: { cpu: "333m", memory: "1Gi" } },
      { requests: { cpu: "167m", memory: "536870912" } },
    ],
    [
      "oversell skips what has no limit, and reads k",
      halves,
      { limits: { "ephemeral-storage": "3k" } },
      { requests: { "ephemeral-storage": "1500" } },
    ],
    ["oversell keeps a cpu request of 0", halves, { limits: { cpu: "1" }, requests: { cpu: "0" } }, {}],
    [
      "oversell removes with a placeholder of 0",
      oversell("remove", { cpuFactor: "0" }),
      { requests: { cpu: "1", memory: "1" } },
      { requests: { memory: "1" } },
    ],
  ])("%s", async (_, overriders, before, changed) => {
    expect(resourcesOf(await settled(overriders, pod(withResources(before))))).toEqual({ ...before, ...changed });
  });
});

describe("toleration templates", () => {
  const [a, b, z] = ["a", "b", "z"].map((key) => ({ key, operator: "Exists" }));
  const keyless = { operator: "Exists" };
  const timed = { ...a, effect: "NoExecute", tolerationSeconds: 5 };
  const valued = (value) => ({ key: "a", value });

  test.each([
    ["add", [a, b], undefined, [a, b]],
    ["add", [a, b], [z], [b, a, z]],
    ["add", [a, b], [keyless, a], [b, keyless, a]],
    [
      "add",
      [{ ...valued("x"), effect: "" }],
      [{ ...valued("x"), operator: "Equal" }],
      [{ ...valued("x"), operator: "Equal" }],
    ],
    ["replace", [timed, b], [z, valued("x")], [b, z, timed]],
    ["replace", [valued("y")], [valued("x")], [valued("y"), valued("x")]],
    ["replace", [timed, { ...a, effect: "NoSchedule" }], [a], [{ ...a, effect: "NoSchedule" }, timed]],
    ["remove", [a, b], [timed, keyless, b, z], [keyless, z]],
    ["remove", [valued("x")], [valued("x"), valued("y")], [valued("y")]],
    ["remove", [a], undefined, undefined],
  ])("%s %j on %j", async (operation, tolerations, before, after) => {
    const result = await settled(
      { template: { type: "tolerations", operation, tolerations } },
      pod({ tolerations: before }),
    );
    expect(result.spec.tolerations).toEqual(after);
  });

  const template = { type: "tolerations", operation: "add", tolerations: [a] };

  test.each([[pod], [deployment], [cronJob], [() => configMap()]])(
    "each kind's Pod spec is found, if it has one",
    async (of) => {
      expect(await settled({ template }, of())).toEqual(of({ tolerations: [a] }));
    },
  );

  test("on a Pod's update, templates and origin change only its metadata", async () => {
    const origin = [
      { type: "hostNetwork", operation: "replace", hostNetwork: true },
      { type: "labels", operation: "add", labels: { a: "b" } },
    ];
    expect(await under({ template, origin }).overridden(pod(), updateOf(pod()))).toEqual(
      pod({}, { labels: { a: "b" } }),
    );
  });
});

describe("affinity templates", () => {
  const [a, b, z] = ["a", "b", "z"].map((topologyKey) => ({ topologyKey }));
  const preferred = (...terms) => ({ preferredDuringSchedulingIgnoredDuringExecution: terms });
  const required = (...terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
  const node = (...nodeSelectorTerms) => ({ requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } });

  test.each([
    ["add", { nodeAffinity: node(a, b) }, undefined, { nodeAffinity: node(a, b) }],
    ["add", { podAffinity: preferred(a, b) }, { podAffinity: preferred(z) }, { podAffinity: preferred(b, a, z) }],
    [
      "add",
      { podAntiAffinity: required(a, b) },
      { podAntiAffinity: required(z) },
      { podAntiAffinity: required(b, a, z) },
    ],
    [
      "add",
      { podAffinity: required({ ...a, namespaces: [] }) },
      { podAffinity: required(a) },
      { podAffinity: required(a) },
    ],
    [
      "replace",
      { nodeAffinity: node(a) },
      { nodeAffinity: { ...node(z), ...preferred(z) } },
      { nodeAffinity: { ...node(a), ...preferred(z) } },
    ],
    ["remove", { nodeAffinity: node(), podAffinity: required(a) }, { nodeAffinity: node(z) }, { nodeAffinity: {} }],
  ])("%s %j", async (operation, affinity, before, after) => {
    const result = await settled(
      { template: { type: "affinity", operation, affinity } },
      deployment({ affinity: before }),
    );
    expect(result.spec.template.spec.affinity).toEqual(after);
  });
});

describe("origin", () => {
  const tolerate = (key, tolerationSeconds?) => ({ key, operator: "Exists", effect: "NoExecute", tolerationSeconds });
  const spread = [{ maxSkew: 1, topologyKey: "zone", minDomains: 2 }];

  test.each([
    ["nodeSelector", { operation: "replace", nodeSelector: { b: "2" } }, { a: "1" }, { a: "1", b: "2" }],
    ["nodeSelector", { operation: "remove", nodeSelector: { a: "" } }, { a: "1", b: "2" }, { b: "2" }],
    ["nodeSelector", { operation: "remove", replace: true, nodeSelector: { b: "2" } }, { a: "1" }, { b: "2" }],
    [
      "tolerations",
      { operation: "add", tolerations: [tolerate("a", 5)] },
      [tolerate("z"), tolerate("a", 300)],
      [tolerate("a", 5), tolerate("z")],
    ],
    [
      "tolerations",
      { operation: "remove", tolerations: [tolerate("a")] },
      [tolerate("z"), tolerate("a", 300)],
      [tolerate("z")],
    ],
    [
      "tolerations",
      { operation: "add", replace: true, tolerations: [tolerate("a")] },
      [tolerate("z")],
      [tolerate("a")],
    ],
    ["hostNetwork", { operation: "replace", hostNetwork: true }, undefined, true],
    ["hostNetwork", { operation: "replace" }, true, undefined],
    ["schedulerName", { operation: "replace", schedulerName: "batch" }, "default-scheduler", "batch"],
    ["affinity", { operation: "replace" }, { podAffinity: {} }, undefined],
    ["topologySpreadConstraints", { operation: "replace", topologySpreadConstraints: spread }, undefined, spread],
  ])("%s %j, on a kind other than Pod and Deployment", async (type, entry, before, after) => {
    expect(await settled({ origin: [{ type, ...entry }] }, cronJob({ [type]: before }))).toEqual(
      cronJob({ [type]: after }),
    );
  });

  test("two entries of one type both count, and so does the plaintext after them", async () => {
    const origin = [{ a: "1" }, { b: "2", c: "origin" }].map((labels) => ({
      type: "labels",
      operation: "add",
      labels,
    }));
    const plaintext = [{ op: "add", path: "/metadata/labels/c", value: "plaintext" }];
    expect((await settled({ origin, plaintext }, configMap())).metadata.labels).toEqual({
      a: "1",
      b: "2",
      c: "plaintext",
    });
  });

  test("containerCount is an index, and one out of range is an error", async () => {
    const origin = [
      {
        type: "resourceRequirements",
        operation: "replace",
        containerCount: 1,
        resourceRequirements: { limits: { cpu: "1" } },
      },
    ];
    const { spec } = await settled({ origin }, pod({ containers: [{}, { resources: { requests: { cpu: "2" } } }] }));
    expect(spec.containers).toEqual([{}, { resources: { limits: { cpu: "1" } } }]);
    expect((await under({ origin }).mutate(pod())).status.message).toEndWith("rule 0: there is no container 1");
  });

  const resourcesOversell = {
    requests: { cpu: "0.5", memory: "0.29", "a.io/gpu": "2" },
    limits: { cpu: "2", memory: "2" },
  };
  const oversell = { origin: [{ type: "resourceOversell", operation: "replace", resourcesOversell }] };

  test("oversell multiplies each amount by itself, exactly, and truncates", async () => {
    const before = { requests: { cpu: "333m", memory: "100", "a.io/gpu": "1" }, limits: { cpu: "1" } };
    const after = { requests: { cpu: "166m", memory: "29", "a.io/gpu": "1" }, limits: { cpu: "2" } };
    expect(resourcesOf(await under(oversell).overridden(pod(withResources(before))))).toEqual(after);
  });

  test("oversell does not compound on an update", async () => {
    const of = (request, limit) => deployment(withResources({ requests: { cpu: request }, limits: { cpu: limit } }));
    expect(await under(oversell).overridden(of("0.5", "3"), updateOf(of("500m", "2")))).toEqual(of("0.5", "6"));
  });
});
