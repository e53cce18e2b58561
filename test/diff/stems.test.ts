/** The search skips a pattern for every value whose key does not begin with its stem, and trusts its sample. */
import { expect, test } from "bun:test";
import { RE2JS } from "re2js";
import { test as testOf } from "../../shared/analysis/diff/formula.ts";
import { exactly, hostname, inAnyCase, routerHostname, starred } from "../../shared/analysis/diff/patterns.ts";
import { underPath } from "../../shared/analysis/diff/route-rules.ts";
import { clustersOf, keyOf } from "../../shared/analysis/diff/stems.ts";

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
    ...ISTIO_HOSTS.map((value) => inAnyCase(starred(value, value))),
    ...NAMES.flatMap((name) => [hostname(name), routerHostname(name)]),
    exactly("A.b:8", "a header"),
  ].map((pattern) => testOf("host", pattern)),
  path: [
    ...["/a", "/a*", "/A/*", "/a/", "*b", "*/"].map((value) => testOf("path", starred(value, value, "/x"))),
    ...["/a", "/a/", "/A/b"].map(underPath),
  ],
};

test.each([
  ["host", HOSTS],
  ["path", [...spellings("/", ["a", "A", "b", "/"], 5)]],
])("the key of each %s that a pattern matches begins with its stem", (field, values) => {
  for (const { regex, stem, sample } of TESTS[field]) {
    const compiled = RE2JS.compile(regex);
    const matches = values.filter((value) => compiled.test(value));
    expect(matches.length, regex).toBeGreaterThan(0);
    expect(
      matches.filter((value) => !keyOf(field, value).startsWith(stem)),
      regex,
    ).toEqual([]);
    expect(compiled.test(sample), regex).toBe(true);
  }
});

test("a wildcard shares a cluster with the names under it, and with no others", () => {
  const tests = ["x.a.com", "b.com", "*.a.com", "xa.com", "*.x.a.com"].map((name) => testOf("host", hostname(name)));
  const clusters = [...clustersOf(tests).values()].map((cluster) => cluster.map(({ name }) => name));
  expect(clusters).toEqual([["x.a.com", "*.a.com", "*.x.a.com"], ["b.com"], ["xa.com"]]);
});
