/** Requests that a route rewrites, where the verdicts alone may not tell an edit from none. */
import { expect, test } from "bun:test";
import * as make from "../explain/support.ts";
import { changes } from "./support.ts";

const API = [make.gateway(), make.deployment("api"), make.service("api")];
const TO_ADMIN = [{ type: "URLRewrite", urlRewrite: { path: { type: "ReplaceFullPath", replaceFullPath: "/admin" } } }];
const rewriting = (matches) => make.httpRoute("site", ["a.example"], matches, { backend: "api", filters: TO_ADMIN });
const denying = (name, operation) =>
  make.policy(name, { ...make.selecting("api"), action: "DENY", rules: [make.to(operation)] });
const NO_ADMIN = denying("no-admin", { ports: ["8080"], paths: ["/admin"] });

test("dropping a rule that a rewritten request meets is reported at the route's URL too", async () => {
  const others = [API, rewriting([make.prefix("/public")]), denying("no-debug", { ports: ["9090"] })];
  expect(await changes([others.flat(), NO_ADMIN], [others.flat()])).toContain(
    "+ a.example/public is now reachable, with no authentication",
  );
});

const header = (name, value) => ({ headers: [{ name, value }] });
const parameter = (value) => ({ queryParams: [{ name: "v", value }] });
const swapped = (one, other) => {
  const matches = [make.prefix("/a", one), make.prefix("/a", other)];
  return changes([API, NO_ADMIN, rewriting(matches)], [API, NO_ADMIN, rewriting(matches.toReversed())]);
};

test.each([
  ["methods", { method: "GET" }, { method: "POST" }],
  ["values of a header", header("x-tier", "gold"), header("X-Tier", "tin")],
  ["values of a parameter", parameter("1"), parameter("2")],
])("rules for different %s may swap places", async (_, one, other) => {
  expect(await swapped(one, other)).toEqual([]);
});

test("rules that one request can fit may swap places only if they send it the same way", async () => {
  const [gold, red] = [header("x-tier", "gold"), header("x-team", "red")];
  expect(await swapped(gold, red)).toEqual([]);

  const route = rewriting([make.prefix("/a", gold), make.prefix("/a", red)]);
  const [rewritten, plain] = [route.spec.rules[0], { ...route.spec.rules[1], filters: undefined }];
  const withRules = (...rules) => [API, { ...route, spec: { ...route.spec, rules } }];
  expect(await changes(withRules(plain, rewritten), withRules(rewritten, plain))).toEqual([
    expect.stringMatching(/^\? a\.example\/a, with x-team red and x-tier gold: the route changes it in another way/),
  ]);
});
