import { expect, test } from "bun:test";
import { FormulaTable } from "../../shared/analysis/solver/formula.ts";
import { listClassesIn } from "../../shared/analysis/solver/layered-classes.ts";
import { listClasses } from "../../shared/analysis/solver/value-classes.ts";
import { textPattern } from "../../shared/mesh/istio/values.ts";
import { hostname, pathPrefix, wholeRegex } from "../../shared/mesh/predicate/patterns.ts";
import { changes } from "../diff/support.ts";
import { authPolicy, gateway, httpRoute, prefix } from "../explain/support.ts";
import { Random } from "../simulation/random.ts";

const table = new FormulaTable();

const spelt = (random, pieces) => Array.from({ length: 1 + random.below(3) }, () => random.pick(pieces)).join("");

// The search's first choices, `/`, `/other` and then `x`, are among the names, so that its walks run into them.
const DRAW = {
  path(random) {
    const path = `/${spelt(random, ["x", "X", "a", "a/", "other"])}`;
    const pattern = random.pick([textPattern(path), textPattern(`${path}*`), textPattern("*a", "/x")]);
    return random.pick([
      table.test("path", pathPrefix(path)),
      table.test("path", pattern),
      table.test("path", pattern),
      table.test("path", wholeRegex("/x+")),
    ]);
  },
  host(random) {
    const name = `${random.pick(["", "*."])}${spelt(random, ["x.", "a.", "any.", "other."])}example`;
    return table.test("host", random.chance(0.8) ? hostname(name) : textPattern(name));
  },
};

test.each(["path", "host"])("walking the %s layer by layer gives the classes of one walk", (field) => {
  const signaturesOf = (classes) => classes.map(({ matched }) => `${[...matched].map(({ id }) => id).sort()}`).sort();
  for (let seed = 1; seed <= 30; seed++) {
    const random = new Random(seed);
    const tests = [...new Set(Array.from({ length: 40 }, () => DRAW[field](random)))];
    expect(tests.length).toBeGreaterThan(12);
    for (const bounds of [undefined, new Set(random.some(tests))]) {
      const classes = listClassesIn(tests, field, bounds);
      expect(signaturesOf(classes), `seed ${seed}`).toEqual(signaturesOf(listClasses(field, tests, bounds)));
    }
  }
});

test("a wildcard that loses its policy over many hosts opens none of theirs", async () => {
  const named = Array.from({ length: 30 }, (_, n) => [
    httpRoute(`r${n}`, [`h${n}.example`], [prefix("/")]),
    authPolicy(`r${n}`, `r${n}`),
  ]);
  const site = [gateway(), ...named, httpRoute("rest", ["*.example"], [prefix("/")])];
  const lines = await changes([...site, authPolicy("rest", "rest")], site);
  expect(lines.filter((line) => line.includes("no longer authenticated"))).toEqual([
    expect.stringMatching(/^\+ \*\.example \(except h0\.example, h1\.example, h10\.example and 27 more\) is/),
  ]);
});
