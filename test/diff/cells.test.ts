import { expect, test } from "bun:test";
import { RE2JS } from "re2js";
import { placesOf } from "../../shared/analysis/diff/alphabet.ts";
import { automatonOf, TooComplex } from "../../shared/analysis/diff/automaton.ts";
import { cellsOf } from "../../shared/analysis/diff/cells.ts";
import { and, present, test as testOf } from "../../shared/analysis/diff/formula.ts";
import { search } from "../../shared/analysis/diff/search.ts";
import { normalizePath } from "../../shared/mesh/istio/index.ts";
import { Random } from "../simulation/random.ts";

const PIECES = ["a", "b", "/", "a*", "[^/]+", ".*", "(a|/b)", "(?i:B)", "b?", "\\.", "(?:/|$)"];
const onPath = (regex) => testOf("path", { regex });

function* pathsUpTo(length, path = "/") {
  if (normalizePath(path) === path) yield path;
  if (path.length < length) for (const character of "ab/B.") yield* pathsUpTo(length, path + character);
}

test("each cell's value matches what it claims, and no short path falls outside every cell", () => {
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

    const cells = cellsOf("path", tests);
    for (const { value, matched } of cells)
      expect(tests.map((each) => matched.has(each)).join(), `seed ${seed}`).toBe(signatureOf(value));
    const found = new Set(cells.map(({ value }) => signatureOf(value)));
    expect(
      paths.filter((path) => !found.has(signatureOf(path))),
      `seed ${seed}`,
    ).toEqual([]);
  }
});

test("a pattern that begins with plain text matches what RE2 says it does", () => {
  const texts = [...pathsUpTo(5), "/a:", "/a.b:1", "/a+"];
  const ends = ["", "$", "(?:/|$)", "(?::|$)", "(?:/|b)", "*", "?$", "|b", "(?:/|$)?", "(?:^|b)"];
  for (const start of ["^/a", "(?i)^/b", "^/B/", "(?i)^/a\\.B", "^/a\\+", "^/\\w"]) {
    for (const regex of ends.map((end) => start + end)) {
      const compiled = RE2JS.compile(regex);
      const accepts = (text) => placesOf(text).reduce((state, place) => state.next(place), automatonOf(regex)).accepts;
      expect(texts.filter(accepts), regex).toEqual(texts.filter((text) => compiled.matcher(text).find()));
    }
  }
});

test.each(["\\bword", "/é", "(", "a.{20}$"])("the search is given up on %s, rather than left incomplete", (regex) => {
  expect(() => cellsOf("path", [onPath(regex)])).toThrow(TooComplex);
});

test("the search is given up on rules that make more than 100,000 regions", () => {
  const side = (last) =>
    Array.from({ length: 17 }, (_, at) => ({
      label: `rule ${at}`,
      formula: and([present(`header a${at}`), present(`header ${last}`)]),
    }));
  const sides = { before: side("y"), after: side("z"), isMesh: true };
  expect(() => search(sides, () => undefined)).toThrow("its rules combine in too many ways");
}, 60_000);
