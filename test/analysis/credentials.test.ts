/** An `anonymous` rule sends a request to Authorino, but it is not authentication, and no report may call it that. */
import { expect, test } from "bun:test";
import { changes } from "../diff/support.ts";
import { ask, authPolicy, gateway, httpRoute, modelOfObjects, prefix } from "../explain/support.ts";

const site = (...paths) => [
  gateway(),
  httpRoute(
    "site",
    ["a.example"],
    paths.map((path) => prefix(path)),
  ),
];
const anonymous = authPolicy("site", "site", { rules: { authentication: { all: { anonymous: {} } } } });
const withToken = authPolicy("site", "site");

test("explain says whether credentials are required", async () => {
  const askWith = async (...policies) => ask(await modelOfObjects(site("/a"), policies), { url: "http://a.example/a" });
  expect(await askWith(withToken)).toMatchObject({ verdict: "external", credentials: "required" });
  expect(await askWith(anonymous)).toMatchObject({ verdict: "external", credentials: "none" });
  expect(await askWith()).toMatchObject({ verdict: "allow", credentials: "none" });
});

test.each([
  [
    "a new path",
    [site("/a"), anonymous],
    [site("/a", "/b"), anonymous],
    "+ a.example/b is now reachable, with no authentication",
  ],
  [
    "a new path behind a token",
    [site("/a"), withToken],
    [site("/a", "/b"), withToken],
    "+ a.example/b is now reachable, after authentication",
  ],
  [
    "a new policy",
    [site("/a")],
    [site("/a"), anonymous],
    "- a.example/a is now checked by an authorizer, which asks for no credentials",
  ],
  [
    "a deleted policy",
    [site("/a"), anonymous],
    [site("/a")],
    "+ a.example/a is no longer checked by an authorizer, which asked for no credentials",
  ],
  ["a dropped token", [site("/a"), withToken], [site("/a"), anonymous], "? a.example/a: it now needs no credentials"],
])("diff on %s", async (_, before, after, line) => {
  expect(await changes(before, after)).toContain(line);
});
