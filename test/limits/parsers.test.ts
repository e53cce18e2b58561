/** Generated inputs for the parsers that the project wrote. None may throw, hang or touch a prototype. */
import { afterAll, afterEach, expect, test } from "bun:test";
import fc from "fast-check";
import { CueError } from "../../functions/override-policy/cue/cue.ts";
import { createCue } from "../../functions/override-policy/cue/evaluator.ts";
import { parseOutline } from "../../functions/override-policy/cue/outline.ts";
import { createOutbound } from "../../functions/override-policy/outbound/guarded.ts";
import { parseDuration } from "../../functions/override-policy/tokens/duration.ts";
import { parseDotted, parsePointer, setAt, toPointer, valueAt } from "../../functions/override-policy/values/path.ts";
import { parseQuantity, sameQuantity } from "../../functions/override-policy/values/quantity.ts";
import { translateLimit } from "../../functions/route/limits/translate.ts";
import { translateHeaderValue } from "../../functions/traffic-target/regex/header.ts";
import { translatePath } from "../../functions/traffic-target/regex/path.ts";
import { systemClock } from "../../shared/runtime/clock.ts";
import { widget, widgetMesh } from "../engine/widgets.ts";
import { expectCleanPrototypes, INHERITED, RUNS, SEED, soup } from "./inputs.ts";

afterEach(expectCleanPrototypes);

const check = (arbitrary, claim, runs = RUNS) =>
  fc.assert(
    fc.asyncProperty(arbitrary, async (input) => void (await claim(input))),
    { seed: SEED, numRuns: runs },
  );

test("a CloudEvent is taken or gets its 4xx", async () => {
  const mesh = widgetMesh();
  const asText = (part) => (typeof part === "string" ? part : JSON.stringify(part));
  const text = soup("a", "%", "%2", "%41", "%c0", '"', "\\", " ", "/", "..", "Ã", "1.0");
  const value = fc.oneof(text, fc.jsonValue({ maxDepth: 2 }));
  const changes = (names, values) =>
    fc.array(fc.tuple(fc.constantFrom(...names, ...INHERITED), values), { maxLength: 2 });
  const names = ["specversion", "id", "source", "type", "time", "datacontenttype", "data", "data_base64"];
  const event = fc.record({
    mode: fc.constantFrom("binary", "structured", "batch"),
    attributes: changes(names, value),
    data: changes(["apiVersion", "kind", "name", "namespace", "metadata"], value),
  });
  await check(event, async ({ mode, attributes, data }) => {
    const usual = { specversion: "1.0", id: "1", source: "/", type: "dev.knative.apiserver.ref.add" };
    const reference = { apiVersion: "test.example/v1", kind: "Widget", namespace: "shop", name: "a" };
    const sent = { ...usual, data: { ...reference, ...Object.fromEntries(data) }, ...Object.fromEntries(attributes) };
    const asHeaders = Object.entries(sent).map(([name, part]) => [`ce-${name}`, asText(part).replace(/[^ -ÿ]/g, "?")]);
    const [headers, body] = {
      binary: [[...asHeaders, ["content-type", "application/json"]], sent.data],
      structured: [{ "content-type": "application/cloudevents+json" }, sent],
      batch: [{ "content-type": "application/cloudevents-batch+json" }, [sent]],
    }[mode];
    const { status } = await mesh.app.request("/", { method: "POST", headers, body: JSON.stringify(body) });
    expect([204, 400]).toContain(status);
  });
});

test("a regex is refused, or becomes values that Istio can take", () =>
  check(
    soup("/", "a", ".", "*", ".*", "+", "?", "$", "^", "|", "(", "(?:", ")", "(a|b)", "[^/]+", "[", "]", "{2}", "\\"),
    (regex) => {
      const results = [translatePath(regex, "smi"), translatePath(regex, "narrow")].map(({ value }) => value?.paths);
      for (const values of [...results, translateHeaderValue(regex).value].filter(Boolean)) {
        expect(values.length).toBeWithin(1, 1024);
        expect(values).not.toContain("");
      }
    },
  ));

test("a field path is refused, or can be written and read back", () =>
  check(soup("/", ".", "a", "0", "~", "~0", "~1", '"', '\\"', "\\u00", "[", "]", "metadata.labels."), (text) => {
    for (const { value: path } of [parsePointer(text), parseDotted(text)].filter(({ ok }) => ok)) {
      expect(valueAt(setAt({}, path, "set"), path)).toBe("set");
      expect(valueAt({}, path)).toBeUndefined();
      expect(parsePointer(toPointer(path)).value).toEqual(path);
    }
  }));

test("a quantity or a duration is refused, or is a number", () =>
  check(soup("0", "1", "9", ".", "-", "+", "e", "E", "m", "Ki", "G", "h", "s", " "), (text) => {
    expect(sameQuantity(text, text)).toBe(parseQuantity(text) !== undefined);
    expect(parseDuration(text) ?? 0).toBeGreaterThanOrEqual(0);
  }));

test("a limit's condition is refused, or is one comparison of two string literals", () => {
  const text = soup("a", " ", "'", '"', "\\", "=", "!", "]", "||", "\n");
  const conditions = fc.oneof(
    text,
    fc.tuple(text, fc.constantFrom("==", " != "), text).map((parts) => parts.join("")),
  );
  return check(conditions, (condition) => {
    const limit = { namespace: "preauth", max_value: 1, seconds: 1, conditions: [condition], variables: [] };
    const written = translateLimit(widget("a"), limit).value?.limit.conditions[1];
    const outsideLiterals = written?.replace(/"(?:[^"\\\n]|\\.)*"/g, "_");
    expect([undefined, "descriptors[0][_] == _", "descriptors[0][_] != _"]).toContain(outsideLiterals);
  });
});

const cueText = [
  "a",
  ": ",
  "{",
  "}",
  "[",
  "]",
  "(",
  ")",
  '"',
  '"""',
  "#",
  "\\(",
  "\n",
  ",",
  "//",
  "@a(",
  "if true ",
  "1",
];

test("the outline of any CUE text loses none of it", () =>
  check(soup(...cueText, "import ", "package "), (source) => {
    const { header, body } = parseOutline(source);
    expect(header + body).toBe(source);
  }));

const cue = createCue(createOutbound({ origins: [], namespaces: [] }, systemClock), systemClock);
afterAll(() => cue.close());

test("no CUE text gets out of its wrapper", () =>
  check(
    fc.array(fc.constantFrom(...cueText, "\nresult: [2]\n", "\n_policy: out: 2\n"), { maxLength: 5 }),
    async (pieces) => {
      const answer = await cue
        .evaluate(`out: given\ngiven: _\n${pieces.join("")}`, { given: 1 }, "out", {})
        .catch((error) => error);
      if (answer !== 1) expect(answer).toBeInstanceOf(CueError);
    },
    RUNS / 10,
  ));
