/** Requests whose verdict is `unknown`, where only the signals can tell an edit from none. */
import { expect, test } from "bun:test";
import * as make from "../explain/support.ts";
import { changes } from "./support.ts";

const API = [make.gateway(), make.deployment("api"), make.service("api")];
const TO_ADMIN = [{ type: "URLRewrite", urlRewrite: { path: { type: "ReplaceFullPath", replaceFullPath: "/admin" } } }];
const rewriting = (matches) => make.httpRoute("site", ["a.example"], matches, { backend: "api", filters: TO_ADMIN });
const denying = (name, operation) =>
  make.policy(name, { ...make.selecting("api"), action: "DENY", rules: [make.to(operation)] });
const NO_ADMIN = denying("no-admin", { ports: ["8080"], paths: ["/admin"] });

test("dropping a rule that a rewritten request may meet is reported at the route's URL too", async () => {
  const others = [API, rewriting([make.prefix("/public")]), denying("no-debug", { ports: ["9090"] })];
  expect(await changes([others.flat(), NO_ADMIN], [others.flat()])).toContain(
    "? a.example/public: the route may rewrite request.path, which its backend's policies test",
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

test("rules that one request can fit may not", async () => {
  expect(await swapped(header("x-tier", "gold"), header("x-team", "red"))).not.toEqual([]);
});
