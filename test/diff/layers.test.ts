import { expect, test } from "bun:test";
import { RE2JS } from "re2js";
import { isOneOfHosts } from "../../functions/auth-policy/scope/tight-condition.ts";
import { cellsOf } from "../../shared/analysis/diff/cells.ts";
import { test as testOf } from "../../shared/analysis/diff/formula.ts";
import { onListedHost } from "../../shared/analysis/diff/host-lists.ts";
import { cellsIn } from "../../shared/analysis/diff/layers.ts";
import { hostname, starred, wholly } from "../../shared/analysis/diff/patterns.ts";
import { underPath } from "../../shared/analysis/diff/route-rules.ts";
import { authPolicy, gateway, httpRoute, prefix } from "../explain/support.ts";
import { Random } from "../simulation/random.ts";
import { changes } from "./support.ts";

const spelt = (random, pieces) => Array.from({ length: 1 + random.below(3) }, () => random.pick(pieces)).join("");

// The search's first choices, `/`, `/other` and then `x`, are among the names, so that its walks run into them.
const DRAW = {
  path(random) {
    const path = `/${spelt(random, ["x", "X", "a", "a/", "other"])}`;
    const pattern = random.pick([starred(path, path), starred(`${path}*`, `${path}*`), starred("*a", "*a", "/x")]);
    return random.pick([
      underPath(path),
      testOf("path", pattern),
      testOf("path", pattern),
      testOf("path", wholly("/x+")),
    ]);
  },
  host(random) {
    const name = `${random.pick(["", "*."])}${spelt(random, ["x.", "a.", "any.", "other."])}example`;
    return testOf("host", random.chance(0.8) ? hostname(name) : starred(name, name));
  },
};

test.each(["path", "host"])("walking the %s layer by layer gives the cells of one walk", (field) => {
  const signaturesOf = (cells) => cells.map(({ matched }) => `${[...matched].map(({ id }) => id).sort()}`).sort();
  for (let seed = 1; seed <= 30; seed++) {
    const random = new Random(seed);
    const tests = [...new Set(Array.from({ length: 40 }, () => DRAW[field](random)))];
    expect(tests.length).toBeGreaterThan(12);
    for (const bounds of [undefined, new Set(random.some(tests))]) {
      const cells = cellsIn(tests, field, bounds);
      expect(signaturesOf(cells), `seed ${seed}`).toEqual(signaturesOf(cellsOf(field, tests, bounds)));
    }
  }
});

test("the hosts that a generated condition lists are read as tests that match what it does", () => {
  const { value } = isOneOfHosts(["a.example", "*.b-2.example"]);
  const tests = onListedHost(value).parts.map(({ regex }) => RE2JS.compile(regex));
  const hosts = ["a.example", "A.example:80", "a.example.", "xa.example", "b-2.example", "x.y.B-2.example:1"];
  const listed = hosts.filter((host) => tests.some((each) => each.test(host)));
  expect(listed).toEqual(hosts.filter((host) => RE2JS.compile(value).test(host)));
  expect(listed).toHaveLength(3);
  expect(onListedHost("(?i)^(a.example)(:.*)?$")).toBeUndefined();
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
