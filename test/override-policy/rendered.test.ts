/** Each template runs twice, as itself and as its `renderedCue` on the real CUE, and the two must agree. */
import { afterAll, expect, setDefaultTimeout, test } from "bun:test";
import fc from "fast-check";
import { CueError } from "../../functions/override-policy/cue/cue.ts";
import { createCue } from "../../functions/override-policy/cue/evaluator.ts";
import { createOutbound } from "../../functions/override-policy/outbound/guarded.ts";
import { toPointer } from "../../functions/override-policy/values/path.ts";
import { configMap, patched } from "../admission/support.ts";
import { ManualClock } from "../support/clock.ts";
import { condition, cop, cronJob, cvp, deployment, pod, updateOf, webhooksOfThisFile } from "./support.ts";

setDefaultTimeout(240_000);
const RUNS = Number(process.env.MESHWRIGHT_TEST_RUNS ?? 40);

const open = webhooksOfThisFile();
const clock = new ManualClock();
const cue = createCue(createOutbound({ origins: [], namespaces: [] }, clock), clock);
afterAll(() => cue.close());

const PIECES = [
  '"',
  "'",
  "/",
  "\\",
  "\\(1+1)",
  "\\(",
  "~",
  "~1",
  "-",
  ".",
  "#",
  "_",
  "a",
  "0",
  "é",
  "\n",
  "\ufeff",
  "\u2028",
  "\u2029",
  "😀",
  "}",
];
const nasty = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(""));
const operation = fc.constantFrom("add", "replace", "remove");
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const few = (item, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });
const written = (key: string) => key.replaceAll("~", "~0");
const workload = (podSpec) =>
  fc
    .tuple(
      fc.constantFrom(pod, pod, deployment, deployment, cronJob, () => configMap()),
      podSpec,
    )
    .map(([of, spec]) => of(spec));
const sometimes = fc.constantFrom(false, false, false, true);

const check = (cases, agree) =>
  fc.assert(fc.asyncProperty(cases, agree), { seed: 5, numRuns: RUNS, endOnFailure: true });

/** `undefined` when the program fails on this data. */
async function run(source: string, data, output: string) {
  return cue.evaluate(source, { data }, output, {}).catch((error) => {
    if (!(error instanceof CueError)) throw error;
  });
}

async function overridesAgree(drawn) {
  // A generated object holds one constant in several places, and a patch would change them all.
  const { template, object, updating, other } = JSON.parse(JSON.stringify(drawn));
  const webhooks = open(other ? [other] : []);
  const policy = await webhooks.overridden(cop("p", [{ template }]));
  const { renderedCue } = policy.spec.overrideRules[0].overriders;
  webhooks.cluster.load([policy]);
  const { allowed, patch = [] } = await webhooks.mutate(object, updating ? updateOf(object) : {});

  const data = { object, oldObject: updating ? object : null, extraParams: { otherObject: other } };
  const patches = await run(renderedCue, data, "patches");
  expect(patches && patched(object, patches), renderedCue).toEqual(allowed ? patched(object, patch) : undefined);
}

test("labels and annotations, with keys and values full of quotes, slashes and interpolations", () => {
  const cases = fc.tuple(nasty, nasty, nasty).chain(([key, otherKey, text]) => {
    const entries = fc.constantFrom({ [key]: text }, { [otherKey]: "x" }, { [key]: "x", [otherKey]: text }, {});
    const value = fc.constantFrom({ string: text }, { integer: -7 }, { boolean: false }, { float: "1.50" });
    const stringMap = { [written(key)]: text, [written(otherKey)]: key };
    return fc.record({
      template: fc.record({
        type: fc.constantFrom("labels", "annotations"),
        operation,
        path: fc.constant(written(key)),
        value: fc.oneof(value, fc.constant({ stringMap })),
      }),
      object: some({ labels: entries, annotations: entries }).map((metadata) => pod({}, metadata)),
    });
  });
  return check(cases, overridesAgree);
});

test("annotations that take their value from a reference", () => {
  const found = fc.oneof(nasty, fc.constantFrom(7, 1.5, true, null, "", {}, ["x"]));
  const cases = fc.tuple(nasty, found, fc.boolean()).chain(([key, value, inList]) => {
    const spec = { extra: { [key]: inList ? [value] : { 0: value } } };
    const path = fc.constantFrom(
      toPointer(["spec", "extra", key, "0"]),
      `spec.extra.${JSON.stringify(key)}[0]`,
      toPointer(["spec", "extra", key, "1"]),
      "/spec/containers/0/image/0",
    );
    const k8s = { apiVersion: "v1", kind: "Pod", name: "other" };
    const valueRef = fc.record({ from: fc.constantFrom("current", "old", "k8s"), path, k8s: fc.constant(k8s) });
    return fc.record({
      template: valueRef.map((valueRef) => ({ type: "annotations", operation: "add", path: written(key), valueRef })),
      object: fc.constant(pod(spec)),
      other: fc.constant(pod(spec, { name: "other" })),
      updating: fc.boolean(),
    });
  });
  return check(cases, overridesAgree);
});

const quantity = fc.constantFrom(
  "0",
  "333m",
  "250m",
  "0.25",
  "1",
  2,
  "1k",
  "1e3",
  "1Gi",
  "512Mi",
  "1.5Gi",
  "4096Gi",
  "7",
);
const amounts = some({ cpu: quantity, memory: quantity, "ephemeral-storage": quantity, 'a.io/"\\(x)': quantity });
const resources = some({ requests: amounts, limits: amounts });
const containers = fc.record({ containers: few(some({ resources })) });

test("resources", () => {
  const listed = resources.filter(({ requests, limits }) => Object.keys({ ...requests, ...limits }).length > 0);
  const template = fc.record({ type: fc.constant("resources"), operation, resources: listed });
  return check(fc.record({ template, object: workload(containers), updating: sometimes }), overridesAgree);
});

test("resourcesOversell", () => {
  const factor = fc.constantFrom("0.5", "0.29", "1", ".333", "0.0005");
  const resourcesOversell = fc.record(
    { cpuFactor: factor, memoryFactor: factor, diskFactor: factor },
    { requiredKeys: ["cpuFactor"] },
  );
  const template = fc.record({ type: fc.constant("resourcesOversell"), operation, resourcesOversell });
  return check(fc.record({ template, object: workload(containers), updating: sometimes }), overridesAgree);
});

test("tolerations", () => {
  const key = fc.constantFrom("a", "b.io/c-d");
  const timing = fc.constantFrom({}, { effect: "NoSchedule" }, { effect: "NoExecute", tolerationSeconds: 30 });
  const match = fc.oneof(
    fc.record({ key, operator: fc.constant("Exists") }, { requiredKeys: ["operator"] }),
    fc.record({ key, operator: fc.constant("Equal"), value: fc.constantFrom("x", "y", "") }, { requiredKeys: ["key"] }),
  );
  const toleration = fc.tuple(match, timing).map((parts) => Object.assign({}, ...parts));
  const template = fc.record({ type: fc.constant("tolerations"), operation, tolerations: few(toleration, 1) });
  const object = workload(some({ tolerations: few(toleration) }));
  return check(fc.record({ template, object, updating: sometimes }), overridesAgree);
});

test("affinity", () => {
  const cases = nasty.chain((text) => {
    const term = fc.constantFrom(
      { weight: 1, [text]: [text] },
      { [text]: [text], weight: 1 },
      { weight: 1 },
      { topologyKey: text },
    );
    const affinityOf = (terms) => {
      const lists = (required) =>
        some({
          requiredDuringSchedulingIgnoredDuringExecution: required,
          preferredDuringSchedulingIgnoredDuringExecution: terms,
        });
      const nodeAffinity = lists(fc.record({ nodeSelectorTerms: terms }));
      return some({ nodeAffinity, podAffinity: lists(terms), podAntiAffinity: lists(terms) });
    };
    const affinity = affinityOf(few(term, 1)).filter((listed) => JSON.stringify(listed).includes("["));
    return fc.record({
      template: fc.record({ type: fc.constant("affinity"), operation, affinity }),
      object: workload(some({ affinity: affinityOf(few(term)) })),
      updating: sometimes,
    });
  });
  return check(cases, overridesAgree);
});

async function conditionsAgree({ fields, object }) {
  const webhooks = open();
  const policy = await webhooks.overridden(cvp("p", [condition(fields)]));
  const { renderedCue } = policy.spec.validateRules[0];
  webhooks.cluster.load([policy]);
  const { allowed, status } = await webhooks.validate(object);

  const verdict = await run(renderedCue, { object, oldObject: null, extraParams: {} }, "validate");
  expect(verdict, renderedCue).toEqual(status?.code === 500 ? undefined : { valid: allowed, reason: fields.message });
}

const ORDERINGS = ["Equal", "NotEqual", "Gt", "Gte", "Lt", "Lte"];

test.each([
  [
    "strings and booleans",
    (text) => [
      fc.constantFrom(text, "a", "😀", "\uffff", true, 1, null),
      fc.oneof(
        fc.record({
          cond: fc.constantFrom(...ORDERINGS),
          value: fc.constantFrom({ string: text }, { string: "\uffff" }),
        }),
        fc.record({
          cond: fc.constantFrom("Equal", "NotEqual", "Exist", "NotExist"),
          value: fc.constant({ boolean: true }),
        }),
      ),
    ],
  ],
  [
    "numbers",
    () => [
      fc.constantFrom(0, 1, 3, 10, 29, -2, 1.5, 0.3, "1", null),
      fc.record(
        {
          cond: fc.constantFrom(...ORDERINGS),
          value: fc.constantFrom({ integer: 100 }, { integer: 3 }, { float: "1.5" }, { float: "0.1" }),
          valueProcess: fc.record({
            operation: fc.constantFrom(..."+-*/"),
            operationWith: fc.constantFrom(2, -3, "0.2", "29%"),
          }),
        },
        { requiredKeys: ["cond", "value"] },
      ),
    ],
  ],
  [
    "quantities",
    () => [
      fc.constantFrom("16Gi", "2Gi", "2048Mi", "500m", "0.5", "16", "4", 2, "16GB", "1e3", "1k", true),
      fc.oneof(
        fc.record(
          {
            cond: fc.constantFrom(...ORDERINGS),
            valueRef: fc.constant({ from: "current", path: "spec.right" }),
            valueProcess: fc.constant({ operation: "*", operationWith: 8 }),
          },
          { requiredKeys: ["cond", "valueRef"] },
        ),
        fc.record({
          cond: fc.constantFrom("In", "NotIn"),
          value: fc.constant({ stringSlice: ["2Gi", "0.5", "1000"] }),
        }),
      ),
    ],
  ],
  [
    "lists",
    (text) => [
      fc.constantFrom(text, "1", 1, 1.5, "1.5", {}, null),
      fc.record({
        cond: fc.constantFrom("In", "NotIn"),
        value: fc.constantFrom({ stringSlice: [text, "1"] }, { integerSlice: [1, 2] }, { floatSlice: ["1.5", "1.0"] }),
      }),
    ],
  ],
  [
    "two references",
    (text) => [
      fc.constantFrom(text, 1, 2.5, false, [text, 1], null),
      fc.record({
        cond: fc.constantFrom(...ORDERINGS, "In", "NotIn"),
        valueRef: fc.constant({ from: "current", path: "spec.right" }),
      }),
    ],
  ],
])("conditions on %s", (_, arbitrariesFor) => {
  const cases = nasty.chain((text) => {
    const [value, question] = arbitrariesFor(text);
    const dataRef = { from: "current", path: toPointer(["spec", "left", text]) };
    return fc.record({
      fields: question.map((fields) => ({ ...fields, dataRef, message: text })),
      object: fc.tuple(value, value).map(([left, right]) => pod({ left: { [text]: left }, right })),
    });
  });
  return check(cases, conditionsAgree);
});
