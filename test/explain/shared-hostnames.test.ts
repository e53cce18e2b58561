/** What the commands make of routes that share a hostname. */

import { expect, test } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { ask, authPolicy, chainOf, gateway, httpRoute, modelAsItIs, modelOfObjects, prefix } from "./support.ts";

const HOSTS = ["api.example.com"];
const network = [
  gateway(),
  httpRoute("site", HOSTS, [prefix("/")]),
  httpRoute("admin", HOSTS, [prefix("/admin"), prefix("/audit")]),
  httpRoute("public", HOSTS, [prefix("/public")]),
];
const members = authPolicy("members", "site");
const staff = (authentication = { keys: { apiKey: { selector: {} } } }) =>
  authPolicy("staff", "admin", { rules: { authentication } });
const at = (model, path: string) => ask(model, { url: `http://api.example.com${path}` });
const edited = (model, edit) => modelAsItIs(model.objects.flatMap(edit));

test("explain follows each route to its own AuthConfig, or to none", async () => {
  const model = await modelOfObjects(network, members, staff());
  const configOf = (path) => at(model, path).steps.find(({ stage }) => stage === "auth config")?.object;
  expect(["/", "/admin", "/public"].map(configOf)).toEqual([
    "AuthConfig shop/ap-shop-members",
    "AuthConfig shop/ap-shop-staff",
    undefined,
  ]);
  expect(["/", "/admin", "/public"].map((path) => at(model, path).verdict)).toEqual(["external", "external", "allow"]);
  expect(chainOf(at(model, "/admin"))).toContainEqual(
    expect.stringMatching(/^route check \| EnvoyFilter shop\/on-edge-using-admin \| shop\.admin\.0/),
  );
});

test("explain sees that a missing or stale filter denies", async () => {
  const model = await modelOfObjects(network, members, staff());
  const bare = edited(model, (object) => (object.kind === "EnvoyFilter" ? [] : object));
  expect(at(bare, "/admin").verdict).toBe("deny");
  const reordered = edited(model, (object) =>
    object.metadata.name === "admin"
      ? { ...object, spec: { ...object.spec, rules: object.spec.rules.toReversed() } }
      : object,
  );
  expect(at(reordered, "/admin")).toMatchObject({ verdict: "deny", summary: expect.stringContaining("EnvoyFilter") });
});

test("diff puts a change of one policy on that policy's paths alone", async () => {
  const before = await modelOfObjects(network, members, staff());
  for (const later of [[], [staff({ anyone: { anonymous: {} } })]]) {
    const { access } = compareModels(before, await modelOfObjects(network, members, later));
    // Another spelling of the host also changes, since Authorino goes by Host again once nothing is shared.
    const urls = access.map(({ example }) => example.request.url).filter((url) => url.includes(HOSTS[0]));
    const paths = urls.map((url) => new URL(url).pathname);
    expect(paths.length).toBeGreaterThan(0);
    for (const path of paths) expect(path).toMatch(/^\/(admin|audit)/);
    expect(access.map(({ direction }) => direction)).not.toContain("narrowed");
  }
});
