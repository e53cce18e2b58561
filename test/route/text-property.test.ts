/** Awkward strings go in through the app. RE2 and a CEL parser then say what the generated text means. */
import { expect, test } from "bun:test";
import { parse as parseCel } from "@marcbachmann/cel-js";
import fc from "fast-check";
import { RE2 } from "re2-wasm";
import { aLimit, aLimitador, aPolicy, aRoute, filtersOf, limitsOf, meshWith, regexesOf, shopWith } from "./objects.ts";

const RUNS = { seed: 20260101, numRuns: 250 };
const TIMEOUT_MS = 120_000;

const SYNTAX = String.raw`\ . + * ? ( ) | [ ] { } ^ $ - : / # % & < > , ; ~ = ! ' " .* \Q \E \d \u0041 (?i) (?s: [^.] {2} || && "]`;
const PLAIN = ["a", "b", "A", "0", " ", "é", "日", "😀"];
const INVISIBLE = [..."\0\t\n\r\x1b\x7f\x85\u2028\u2029\ufeff\uffff"];

const textOf = (units) =>
  fc.array(fc.constantFrom(...units), { minLength: 1, maxLength: 6 }).map((parts) => parts.join(""));
const visible = [...PLAIN, ...SYNTAX.split(" ")];
const without = (units, pattern) => units.filter((unit) => !pattern.test(unit));

/** The text, and each that differs from it by a character or is only a part of it. */
function nearMisses(text) {
  const characters = [...text];
  const edits = characters.flatMap((character, at) =>
    [[], ["x"], [character, character]].map((put) => characters.toSpliced(at, 1, ...put).join("")),
  );
  return [text, ...edits, ...text.split("|"), `x${text}`, `${text}x`, ""];
}

/** Envoy matches a header's whole value. */
function expectToMatchJust(regex, probes, isMeant) {
  const compiled = new RE2(`^(?:${regex})$`, "u");
  const matched = probes.filter((probe) => compiled.test(probe));
  // The module's heap is small and never collected.
  compiled.wrapper.delete();
  expect(matched).toEqual(probes.filter(isMeant));
  expect(matched).not.toEqual([]);
}

async function regexesFor(options, ...others) {
  const mesh = await shopWith(...others, aRoute("app", { policy: "basic", ...options }));
  return regexesOf((await filtersOf(mesh))["route-app"]);
}

test(
  "a host regex matches every spelling of the Route's hosts, and nothing else",
  async () => {
    const host = textOf(without(visible, /\*/)).map((text) => `www.${text}.com`);
    const property = fc.asyncProperty(
      fc.array(host, { minLength: 1, maxLength: 2 }),
      fc.boolean(),
      async (hosts, wildcard) => {
        const [regex] = await regexesFor({
          host: hosts[0],
          wildcardPolicy: wildcard ? "Subdomain" : "None",
          status: { ingress: hosts.map((host) => ({ host })) },
        });
        const identity = (host) => host.toLowerCase().slice(wildcard ? host.indexOf(".") : 0);
        const isMeant = (authority) => hosts.map(identity).includes(identity(authority.replace(/\.?(:\d+)?$/, "")));
        const probes = hosts.flatMap((host) => [
          ...nearMisses(host),
          ...[".", ":80", ".:8443", ":", "..", ":80x", ".evil.com"].map((end) => host + end),
          host.toUpperCase(),
          `a.${host}`,
        ]);
        expectToMatchJust(regex, probes, isMeant);
      },
    );
    await fc.assert(property, RUNS);
  },
  TIMEOUT_MS,
);

test(
  "a path regex matches the path and what is below it, or the Route is limited on its whole host",
  async () => {
    const home = aRoute("home", { managed: null, host: "app.example.com" });
    const paths = fc.tuple(textOf(visible), fc.constantFrom("", "/")).map(([text, end]) => `/p${text}${end}`);
    let narrowed = 0;
    const property = fc.asyncProperty(paths, async (path) => {
      const [, regex] = await regexesFor({ path }, home);
      if (!regex) return void expect(path).toMatch(/[*{}\\%]|\/[/.]/);
      narrowed++;
      const isMeant = (probe) =>
        probe.startsWith(path) && (path.endsWith("/") || ["/", "?", undefined].includes(probe[path.length]));
      const probes = [...nearMisses(path), ...["/", "/x/y", "?q=1", "-x"].map((end) => path + end), path.toUpperCase()];
      expectToMatchJust(regex, probes, isMeant);
    });
    await fc.assert(property, RUNS);
    expect(narrowed).toBeGreaterThan(RUNS.numRuns / 4);
  },
  TIMEOUT_MS,
);

const anything = [...visible, ...INVISIBLE];
const treeOf = (node) => [node.op, Array.isArray(node.args) ? node.args.map(treeOf) : node.args];
const read = (expression) => treeOf(parseCel(expression).ast);
const lookup = (key) => [
  "[]",
  [
    [
      "[]",
      [
        ["id", "descriptors"],
        ["value", 0n],
      ],
    ],
    ["value", key],
  ],
];
const comparison = (key, operator, value) => [operator, [lookup(key), ["value", value]]];
const GATE = comparison("kuadrant.policy", "==", "shop/basic");

const entriesFor = async (limit) =>
  limitsOf(await meshWith([aLimitador(), aPolicy("basic", { limits: [aLimit(limit)] })]));

test(
  "each condition is one comparison of the key and value given, and each variable one lookup",
  async () => {
    const quoted = (quote, forbidden) =>
      fc.record({ quote: fc.constant(quote), value: textOf(without(anything, forbidden)) });
    const property = fc.asyncProperty(
      textOf(without(anything, /[\s'"=!]/)),
      fc.constantFrom("==", "!="),
      fc.oneof(quoted("'", /'/), quoted('"', /"/), quoted("", /[\s'"]/)),
      textOf(anything),
      async (key, operator, { quote, value }, variable) => {
        const [entry] = await entriesFor({
          conditions: [`${key} ${operator} ${quote}${value}${quote}`],
          variables: [variable],
        });
        expect(entry.conditions.map(read)).toEqual([GATE, comparison(key, operator, value)]);
        expect(entry.variables.map(read)).toEqual([lookup(variable)]);
        // Limitador's operator writes the list as YAML.
        expect(
          INVISIBLE.filter((character) => [...entry.conditions, ...entry.variables].join().includes(character)),
        ).toEqual([]);
      },
    );
    await fc.assert(property, RUNS);
  },
  TIMEOUT_MS,
);

test(
  "any text at all becomes one comparison behind the policy's gate, or no entry",
  async () => {
    const conditions = fc.tuple(textOf(anything), fc.constantFrom("==", " != "), textOf(anything));
    let accepted = 0;
    const property = fc.asyncProperty(conditions, async (parts) => {
      for (const { conditions } of await entriesFor({ conditions: [parts.join("")] })) {
        accepted++;
        const text = expect.any(String);
        expect(conditions.map(read)).toEqual([GATE, comparison(text, expect.stringMatching(/^[=!]=$/), text)]);
      }
    });
    await fc.assert(property, RUNS);
    expect(accepted).toBeWithin(25, RUNS.numRuns - 25);
  },
  TIMEOUT_MS,
);
