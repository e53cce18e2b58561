import { expect, test } from "bun:test";
import { RE2JS } from "re2js";
import { toPlaces } from "../../shared/analysis/solver/alphabet.ts";
import { buildAutomaton, TooComplex } from "../../shared/analysis/solver/automaton.ts";
import { and, FormulaTable } from "../../shared/analysis/solver/formula.ts";
import { search } from "../../shared/analysis/solver/search.ts";
import { listClasses } from "../../shared/analysis/solver/value-classes.ts";
import { normalizePath } from "../../shared/mesh/istio/path.ts";
import { Random } from "../simulation/random.ts";

const PIECES = ["a", "b", "/", "a*", "[^/]+", ".*", "(a|/b)", "(?i:B)", "b?", "\\.", "(?:/|$)"];
const table = new FormulaTable();
const present = (field) => table.test(field, { regex: "" });
const onPath = (regex) => table.test("path", { regex });

function* pathsUpTo(length, path = "/") {
  if (normalizePath(path) === path) yield path;
  if (path.length < length) for (const character of "ab/B.") yield* pathsUpTo(length, path + character);
}

test("each class's value matches what it claims, and no short path falls outside every class", () => {
  const paths = [...pathsUpTo(5)];
  for (let seed = 1; seed <= 60; seed++) {
    const random = new Random(seed);
    const regexOf = () =>
      random.pick(["^/", ""]) +
      random
        .some([1, 2, 3])
        .map(() => random.pick(PIECES))
        .join("") +
      random.pick(["$", ""]);
    const tests = [...new Set([1, 2, 3, 4].map(regexOf))].map(onPath);
    const compiled = tests.map(({ regex }) => RE2JS.compile(regex));
    const signatureOf = (path) => compiled.map((regex) => regex.matcher(path).find()).join();

    const classes = listClasses("path", tests);
    for (const { value, matched } of classes)
      expect(tests.map((each) => matched.has(each)).join(), `seed ${seed}`).toBe(signatureOf(value));
    const found = new Set(classes.map(({ value }) => signatureOf(value)));
    expect(
      paths.filter((path) => !found.has(signatureOf(path))),
      `seed ${seed}`,
    ).toEqual([]);
  }
});

test("a pattern that begins with plain text matches what RE2 says it does", () => {
  const texts = [...pathsUpTo(5), "/a:", "/a.b:1", "/a+"];
  const ends = ["", "$", "(?:/|$)", "(?::|$)", "(?:/|b)", "*", "?$", "|b", "(?:/|$)?", "(?:^|b)", "\\.?(?::|$)"];
  for (const start of ["^/a", "(?i)^/b", "^/B/", "(?i)^/a\\.B", "^/a\\+", "^/\\w"]) {
    for (const regex of ends.map((end) => start + end)) {
      const compiled = RE2JS.compile(regex);
      const accepts = (text) =>
        toPlaces(text).reduce((state, place) => state.next(place), buildAutomaton(regex)).accepts;
      expect(texts.filter(accepts), regex).toEqual(texts.filter((text) => compiled.matcher(text).find()));
    }
  }
});

test.each(["\\bword", "/é", "(", "a.{20}$"])("the search is given up on %s, rather than left incomplete", (regex) => {
  expect(() => listClasses("path", [onPath(regex)])).toThrow(TooComplex);
});

test("the search is given up on rules that make more than 100,000 regions", () => {
  const side = (last) =>
    new Map(
      Array.from({ length: 17 }, (_, at) => [`rule ${at}`, and([present(`header a${at}`), present(`header ${last}`)])]),
    );
  const sides = { before: side("y"), after: side("z"), onlyHttp: false };
  expect(() => search(sides, () => undefined)).toThrow("its rules combine in too many ways");
}, 60_000);
