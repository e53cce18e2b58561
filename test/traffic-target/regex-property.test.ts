/** RE2 is the oracle. Requests are made from the translation, so each one probes something that Istio would admit. */
import { expect, test } from "bun:test";
import fc from "fast-check";
import { RE2JS } from "re2js";
import { translateHeaderValue } from "../../functions/traffic-target/regex/header.ts";
import { translatePath } from "../../functions/traffic-target/regex/path.ts";

const { raw } = String;
const RUNS = { seed: 20260101, numRuns: 6000 };

const oneOf = (...texts: string[]) => fc.constantFrom(...texts);
const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((texts) => texts.join(""));
const several = (part: fc.Arbitrary<string>, maxLength: number, separator = "") =>
  fc.array(part, { minLength: 1, maxLength }).map((texts) => texts.join(separator));

const word = oneOf(
  "a",
  "api",
  "v1",
  "x-y",
  "_",
  "~",
  "é",
  " ",
  ".",
  "a.b",
  ...raw`\. \- \/ \\ \$ \| \( \[ \^ \+`.split(" "),
);
const choice = joined(oneOf("(", "(?:"), several(word, 3, "|"), oneOf(")"));
const anySegment = oneOf("[^/]+", "[^/]+", raw`[^\/]+`, "[^(/)]+");
const segment = fc.oneof(word, oneOf("a", "api"), anySegment, choice, joined(word, choice));
const start = oneOf("", "", "", "^", ".*", "^.*");
const pathEnd = oneOf("", "$", ".*", ".*$", "/?$", "/?", "(/.*)?$", "(/.*)?", "(/|$)", "/*", "/*$", "/.*", "/.*$", "/");
const pathBranch = joined(start, several(joined(oneOf("/", "/", raw`\/`), segment), 3), pathEnd);
const headerBranch = joined(start, several(fc.oneof(word, choice), 2), oneOf("", "", "$", ".*", ".*$"));

const stray = oneOf(
  ..."* + ? . | ( ) [ ] { } ^ $ \\ / : {2} {0} (?i) (?: () .+ .*? \\d \\b \\Q \\* \\? \\{ [^/] [^/]* {*}".split(" "),
);

/** A regex of a form that translates; half the time with one character changed, dropped or added. */
function regexes(branch: fc.Arbitrary<string>) {
  const wellFormed = several(fc.oneof({ arbitrary: branch, weight: 30 }, oneOf(".*", "", "^")), 2, "|");
  const nearMiss = fc
    .tuple(wellFormed, fc.nat(), fc.nat(1), fc.oneof(stray, oneOf("")))
    .map(([regex, position, dropped, added]) => {
      const at = position % (regex.length + 1);
      return regex.slice(0, at) + added + regex.slice(at + dropped);
    });
  return fc.oneof(wellFormed, nearMiss);
}

const ANY_TEXT = ["", "a", "ary", "/", "//", "/a", "/a/b/", ".", "$", "\\", "é"];
const ONE_SEGMENT = ["a", "7", "a.b", "%2F", "(a)"];

/** Texts that Istio admits for a value. It looks for a leading `*` before a trailing one. */
function admitted(value: string): string[] {
  if (value.startsWith("*")) return ANY_TEXT.map((text) => text + value.slice(1));
  if (value.endsWith("*")) return ANY_TEXT.map((text) => value.slice(0, -1) + text);
  return [value];
}

function admittedPaths(path: string): string[] {
  if (!/\{\*\*?\}/.test(path)) return admitted(path);
  return ONE_SEGMENT.flatMap((one) => ANY_TEXT.map((rest) => path.split("{*}").join(one).split("{**}").join(rest)));
}

/** Checks each regex that translates, and that both many do and many do not. */
function checkAgainstRe2(
  arbitrary,
  textsFor: (regex: string) => string[] | undefined,
  anchoring: "lookingAt" | "matches",
) {
  let translated = 0;
  fc.assert(
    fc.property(arbitrary, (regex: string) => {
      const texts = textsFor(regex);
      if (!texts) return;
      translated++;
      const oracle = RE2JS.compile(regex);
      expect(texts.filter((text) => !oracle.matcher(text)[anchoring]())).toEqual([]);
    }),
    RUNS,
  );
  expect(translated / RUNS.numRuns).toBeWithin(0.1, 0.9);
}

test.each([
  ["smi", "lookingAt"],
  ["narrow", "matches"],
] as const)("no translated path admits a request that the regex refuses, in the %s reading", (reading, anchoring) => {
  const requests = (regex: string) => {
    // An empty pathRegex is an absent one in both readings.
    const result = regex === "" ? undefined : translatePath(regex, reading);
    return result?.ok ? (result.value.paths ?? ["*"]).flatMap(admittedPaths) : undefined;
  };
  checkAgainstRe2(regexes(pathBranch), requests, anchoring);
});

test("no translated header admits a value that the regex refuses", () => {
  const values = (regex: string) => {
    const result = translateHeaderValue(regex);
    return result.ok ? result.value.flatMap(admitted) : undefined;
  };
  checkAgainstRe2(regexes(headerBranch), values, "matches");
});
