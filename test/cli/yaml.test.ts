import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { parse } from "yaml";
import { MAX_DEPTH, parseYaml } from "../../shared/offline/yaml/parse.ts";
import { printWithLibrary, printYaml } from "../../shared/offline/yaml/print.ts";
import { findProgram } from "../support/api-server/programs.ts";
import { Child, CLI_TIMEOUT_MS } from "../support/cli.ts";

const read = (text) => [...parseYaml(text, "in.yaml")][0].value;

const SCALARS = [
  ...["y", "Y", "yes", "yEs", "n", "NO", "on", "Off", "True", "~", "Null", "nULL", "=", "<<", "1:30", "2001-01-01"],
  ...["8080", "0o7", "017", "089", "0x1F", "0X1f", "-0x1f", "0b11", "0x", "0xFFFFFFFFFFFFFFFFFF", "1_000", "_1", "1_"],
  ...["1e3", "1e", "1e400", "1.10", "1.", ".5", "-.5", "._5", "+1", "1.2.3", "2001-12-14t21:59:43.10-05:00"],
];

const awkwardText = fc.oneof(
  fc.constantFrom(...SCALARS, ".inf", ".NaN", "---", "...", "- a", "a: b", "#", ""),
  fc.string({ unit: fc.constantFrom(..." \t\n\r\"'\\#:-|>{[&*!%a0.\u0085\u00a0\u2028\ufeff\u007f\0é😀") }),
);
const awkwardMaps = fc.sample(fc.dictionary(awkwardText, awkwardText, { noNullPrototype: true }), {
  seed: 1,
  numRuns: 500,
});

describe("reading", () => {
  test("a merge overrides the keys above it and yields to those below, and an earlier source wins", () => {
    const { above, below } = read("a: &a {x: 1, z: 2}\nabove: {x: 5, <<: *a}\nbelow: {<<: [*a, {x: 9, w: 1}], z: 7}");
    expect({ above, below }).toEqual({ above: { x: 1, z: 2 }, below: { x: 1, z: 7, w: 1 } });
  });

  test("__proto__ is an ordinary key", () => {
    expect(JSON.stringify(read("__proto__: {a: 1}\nb: {<<: {__proto__: 2}}"))).toBe(
      '{"__proto__":{"a":1},"b":{"__proto__":2}}',
    );
  });

  test.each([
    ["a: 1\npassword: hunter2: x", 2],
    ['a: 1\npassword: "hunter2\\q"', 2],
    ["a: 1\npassword: *hunter2", 2],
    ["password: |hunter2\n  x", 1],
    ["a: 1\npassword: @hunter2", 2],
    ["a:\n\tpassword: hunter2", 2],
    ["a: 1\n---\n{a: 1} hunter2", 3],
    ["a: 1\nname: {{ .Values.hunter2 }}", 2],
    ["a: &hunter2 [*hunter2]", 1],
  ])("the error for %j gives its line and none of its text", (text, line) => {
    expect(() => [...parseYaml(text, "in.yaml")]).toThrow(new RegExp(`^in\\.yaml:${line}: (?!.*hunter2)`));
  });

  test("a no-break space is named as the cause", () => {
    expect(() => read("kind:\u00a0Pod\nspec: {}")).toThrow("no-break space");
  });

  test("aliases of aliases are refused before they are expanded", () => {
    const levels = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`);
    expect(() => read(["a0: &a0 x", ...levels].join("\n"))).toThrow("aliases expand to more than");
  });

  test("aliases of long text are refused, however the text is written", () => {
    const text = "x".repeat(100_000);
    for (const anchored of [text, `[${text}]`, `\n- |\n  ${text}`]) {
      expect(() => read(`a: &a ${anchored}\nb: [${Array(1000).fill("*a")}]`)).toThrow("MiB of text");
    }
  });

  test("nesting is limited, whether it is written out or built from aliases", () => {
    const nested = (depth, inner) => "[".repeat(depth) + inner + "]".repeat(depth);
    expect(read(nested(MAX_DEPTH, "1"))).toBeArray();
    expect(() => read(nested(MAX_DEPTH + 1, "1"))).toThrow("nested");
    expect(() => read(nested(100_000, "1"))).toThrow("nested");
    expect(() => read(`a: &a ${nested(150, "1")}\nb: ${nested(150, "*a")}`)).toThrow("nested");
  });
});

test("what is printed reads back the same, here and under YAML 1.1 and 1.2", () => {
  for (const value of awkwardMaps) {
    const text = printYaml(value);
    expect([read(text), parse(text), parse(text, { version: "1.1" })]).toEqual([value, value, value]);
  }
});

test("the quick layout gives the library's own text", () => {
  const words = fc.string({ unit: fc.constantFrom(..."aeEyn01./*_-") });
  const text = fc.oneof(awkwardText, words);
  const { value } = fc.letrec((again) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, fc.integer(), fc.constantFrom(true, null, undefined, 0.5)),
      fc.array(again("value"), { maxLength: 3 }),
      fc.dictionary(text, again("value"), { maxKeys: 3, noNullPrototype: true }),
    ),
  }));
  for (const sample of fc.sample(value, { seed: 1, numRuns: 3000 })) {
    expect(printYaml({ sample })).toBe(printWithLibrary({ sample }));
  }
});

const kubectl = findProgram("kubectl");

describe.skipIf(!kubectl)("against kubectl", () => {
  const head = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n";
  async function asKubectlReads(body) {
    const child = new Child([kubectl, "label", "--local", "-f", "-", "-o", "json", "a=b"], { stdin: head + body });
    await child.exited;
    expect(child.stderr).toBe("");
    return JSON.parse(child.stdout).spec;
  }

  test(
    "scalars, keys, tags and merges mean the same",
    async () => {
      const body = `spec:
  scalars: [${SCALARS.join(", ")}, !!str 1, !!int "3", !other 12, !!binary aGk=]
  keys: {on: 1, 010: 2, 1.50: 3, "<<": 4, twice: 1, twice: 2}
  base: &base {x: 1, z: 2}
  merged: [{x: 5, <<: *base}, {<<: [*base, {x: 9, w: 1}], z: 7}]
  again: [{x: 5, <<: *base, x: 6}, {<<: {80: a}, 80: b}, {80: b, <<: {80: a}}, {<<: *base, <<: {x: 3}}]
  loose: [
  "closed at the parent's indentation"
  ]
`;
      expect(read(body).spec).toEqual(await asKubectlReads(body));
    },
    CLI_TIMEOUT_MS,
  );

  test(
    "what is printed reads back the same",
    async () => {
      expect(await asKubectlReads(printYaml({ spec: awkwardMaps }))).toEqual(awkwardMaps);
    },
    CLI_TIMEOUT_MS,
  );
});
