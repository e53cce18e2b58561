/** What the commands make of routes that share a hostname. */

import { expect, test } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import {
  ask,
  authPolicy,
  chainOf,
  gateway,
  httpRoute,
  modelAsItIs,
  modelOfObjects,
  object,
  prefix,
} from "./support.ts";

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
    expect.stringMatching(/^route check \| EnvoyFilter shop\/guard-edge-admin-\w+ \| shop\.admin\.0/),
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
    const urls = access.map(({ example }) => example.request.url);
    const paths = urls.map((url) => new URL(url).pathname);
    expect(paths.length).toBeGreaterThan(0);
    for (const path of paths) expect(path).toMatch(/^\/(admin|audit)/);
    expect(access.map(({ direction }) => direction)).not.toContain("narrowed");
  }
});

test("a VirtualService on a guarded gateway's pods is denied once a policy names the Gateway", async () => {
  const servers = [{ port: { number: 80, name: "http", protocol: "HTTP" }, hosts: ["old.test"] }];
  const selector = { "gateway.networking.k8s.io/gateway-name": "edge" };
  const http = [{ route: [{ destination: { host: "example.com" } }] }];
  const istio = [
    object("networking.istio.io/v1", "Gateway", "old", { selector, servers }),
    object("networking.istio.io/v1", "VirtualService", "old", { hosts: ["old.test"], gateways: ["old"], http }),
  ];
  const verdictUnder = async (policy) =>
    ask(await modelOfObjects(network, istio, policy), { url: "http://old.test/" }).verdict;
  expect(await verdictUnder(members)).toBe("allow");
  expect(await verdictUnder(authPolicy("all", "edge", {}, "Gateway"))).toBe("deny");
});
