/** Two things that look alike to the search must not be taken for one, or removing one of them would pass. */
import { expect, test } from "bun:test";
import * as make from "../explain/support.ts";
import { changes, edited } from "./support.ts";

const site = make.httpRoute("site", ["a.example"], [make.prefix("/")], { backend: "api" });
const BASE = [make.gateway(), make.service("api"), make.deployment("api")];
const AT_GATEWAY = { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }] };
const isAboutSite = expect.stringMatching(/^\? a\.example/);

test.each([
  { rules: [make.from({ ipBlocks: ["10.0.0.0/8"] })] },
  { action: "DENY", rules: [make.from({ notIpBlocks: ["10.0.0.0/8"] })] },
  { rules: [{ when: [{ key: "request.headers[x-forwarded-for]", values: ["10.*"] }] }] },
  { action: "CUSTOM", provider: { name: "sso" }, rules: [{}] },
])("%j at a backend does not stand in for the same at the gateway", async (spec) => {
  const atBackend = [BASE, site, make.policy("behind", { ...spec, ...make.selecting("api") })];
  expect(await changes([...atBackend, make.policy("before", { ...spec, ...AT_GATEWAY })], atBackend)).toContainEqual(
    isAboutSite,
  );
});

test("a parameter that comes first is not one that comes later", async () => {
  const unless = (separator) => ({
    selector: `request.path.@extract:{"sep":"${separator}public=","pos":1}|@extract:{"sep":"&"}`,
    operator: "neq",
    value: "1",
  });
  const guardedUnless = (...when) => [BASE, site, make.authPolicy("site", "site", { when })];
  expect(await changes(guardedUnless(unless("?")), guardedUnless(unless("?"), unless("&")))).toContainEqual(
    isAboutSite,
  );
});

test("replacing one prefix is not replacing another", async () => {
  const filters = [
    { type: "URLRewrite", urlRewrite: { path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/" } } },
  ];
  const stripping = (...paths) => [
    BASE,
    make.httpRoute(
      "site",
      ["a.example"],
      paths.map((path) => make.prefix(path)),
      { backend: "api", filters },
    ),
  ];
  expect(await changes(stripping("/app"), stripping("/app", "/app/v2"))).toContainEqual(
    expect.stringMatching(/^\? a\.example\/app\/v2: /),
  );

  const route = (name, path) =>
    make.route(name, { host: "r.example", path }, undefined, { "haproxy.router.openshift.io/rewrite-target": "/" });
  const [app, v2] = [route("app", "/app"), route("v2", "/app/v2")];
  expect(await changes([BASE, app], [BASE, app, v2])).toContainEqual(
    expect.stringMatching(/^\? r\.example\/app\/v2: /),
  );
});

test("a policy for one revision of istiod is not that policy for another", async () => {
  const refusal = make.policy("refusal", { action: "DENY", rules: [{}] });
  const forRevision = (revision) => [
    make.deployment("api"),
    edited(refusal, {}, { labels: { "istio.io/rev": revision } }),
  ];
  expect(await changes(forRevision("stable"), forRevision("gone"))).toContainEqual(
    expect.stringMatching(/^\? .*istio\.io\/rev/),
  );
});
