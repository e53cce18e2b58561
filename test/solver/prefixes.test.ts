/** The search skips a pattern for every value whose key does not begin with its prefix, and trusts its sample. */

import { expect, test } from "bun:test";
import { RE2JS } from "re2js";
import { clusterByPrefix, FormulaTable } from "../../shared/analysis/solver/formula.ts";
import { textPattern } from "../../shared/mesh/istio/values.ts";
import { exact, hostname, ignoringCase, pathPrefix, routerHostname } from "../../shared/mesh/predicate/patterns.ts";
import { indexKey } from "../../shared/mesh/predicate/prefixes.ts";

const table = new FormulaTable();

function* spellings(text: string, endings: string[], length: number): Generator<string> {
  yield text;
  if (length > 0) for (const ending of endings) yield* spellings(text + ending, endings, length - 1);
}

const HOSTS = [...spellings("", ["a", "A", "b", ".", "8"], 5)].flatMap((name) =>
  /^\w+(?:\.\w+)*\.?$/.test(name) ? [name, `${name}:8`, `${name}:80`] : [],
);
const ISTIO_HOSTS = [
  "a.b",
  "A.b:8",
  "a.b.",
  "a.*",
  "a.b:*",
  "a.b.:*",
  "a.b:8*",
  "*.b",
  "*b",
  "*.b.",
  "*.b:80",
  "*:8",
  "*8",
];
const NAMES = ["a.b", "*.b", "a.8"];

const TESTS = {
  host: [
    ...ISTIO_HOSTS.map((value) => ignoringCase(textPattern(value))),
    ...NAMES.flatMap((name) => [hostname(name), routerHostname(name)]),
    exact("A.b:8"),
  ].map((pattern) => table.test("host", pattern)),
  path: [
    ...["/a", "/a*", "/A/*", "/a/", "*b", "*/"].map((value) => table.test("path", textPattern(value, "/x"))),
    ...["/a", "/a/", "/A/b"].map((path) => table.test("path", pathPrefix(path))),
  ],
};

test.each([
  ["host", HOSTS],
  ["path", [...spellings("/", ["a", "A", "b", "/"], 5)]],
])("the key of each %s that a pattern matches begins with its prefix", (field, values) => {
  for (const { regex, prefix, sample } of TESTS[field]) {
    const compiled = RE2JS.compile(regex);
    const matches = values.filter((value) => compiled.test(value));
    expect(matches.length, regex).toBeGreaterThan(0);
    expect(
      matches.filter((value) => !indexKey(field, value).startsWith(prefix)),
      regex,
    ).toEqual([]);
    expect(compiled.test(sample), regex).toBe(true);
  }
});

test("a wildcard shares a cluster with the names under it, and with no others", () => {
  const tests = ["x.a.com", "b.com", "*.a.com", "xa.com", "*.x.a.com"].map((name) =>
    table.test("host", hostname(name)),
  );
  const clusters = [...clusterByPrefix(tests).values()].map((cluster) => cluster.map(({ name }) => name));
  expect(clusters).toEqual([["x.a.com", "*.a.com", "*.x.a.com"], ["b.com"], ["xa.com"]]);
});
