/** Mistakes and faults close, say why, and hold up nobody else. */
import { expect, test } from "bun:test";
import { ApiError } from "../../shared/cluster/errors.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { API_KEY, gateway, policy, prefix, route } from "./objects.ts";
import { worldWith } from "./world.ts";

const catalog = route("catalog", ["a.com"], [prefix("/p")]);
const blog = route("blog", ["b.org"]);
const members = policy("members", catalog);
const checking = (patterns) => ({ rules: { authorization: { check: { patternMatching: { patterns } } } } });
const nested = (levels) => (levels === 0 ? { selector: "a", operator: "eq" } : { all: [nested(levels - 1)] });
const keyRules = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`keys${at}`, API_KEY]));

test.each([
  ["no rule", { rules: {} }, "spec.rules has no rule"],
  ["a misspelt section", { rules: { authentification: { keys: API_KEY } } }, "spec.rules has no rule"],
  [
    "two methods in a rule",
    { rules: { authentication: { keys: { ...API_KEY, anonymous: {} } } } },
    "keys needs exactly one",
  ],
  ["an unknown patternRef", checking([{ patternRef: "constructor" }]), 'names "constructor"'],
  ["no patterns to match", checking([]), "patterns is empty"],
  ["too many levels of conditions", checking([nested(33)]), "more than 32 levels"],
  ["too many rules", { rules: { authentication: keyRules(15) } }, "at most 14 rules"],
  [
    "an empty named pattern",
    { ...checking([{ patternRef: "none" }]), patterns: { none: [] } },
    "patterns.none is empty",
  ],
  ["an empty any", { when: [{ all: [{ any: [] }] }] }, "spec.when[0].all[0].any is empty"],
  [
    "two forms in a condition",
    { when: [{ patternRef: "a", selector: "b", operator: "eq" }] },
    "spec.when[0] needs exactly one",
  ],
  ["a lookahead", { when: [{ selector: "request.path", operator: "matches", value: "(?!x)" }] }, "not valid RE2"],
  ["a value of the wrong type", { rules: { authentication: { sso: { jwt: { ttl: "1h" } } } } }, "sso.jwt.ttl"],
])("a policy with %s denies its scope and says why", async (_, spec, problem) => {
  const broken = policy("members", catalog, spec);
  const world = await worldWith(catalog, blog, broken, policy("writers", blog));
  expect([await world.outcome("a.com/p"), await world.outcome("b.org/")]).toEqual(["denied", "books/writers"]);
  const { Accepted, Enforced } = await world.conditions(broken);
  expect(Accepted).toStartWith("False Invalid");
  expect(Accepted).toContain(problem);
  expect(Enforced).toBeUndefined();
});

const selecting = (...matches) => [{ matches }];
const named = (count, value) => Array.from({ length: count }, (_, at) => ({ name: `n${at}`, value }));
test.each([
  ["15", Array(16).fill({})],
  ["8", selecting(...Array(9).fill(prefix("/p")))],
  ["1024", selecting(prefix("/".repeat(1025)))],
  ["16", selecting({ headers: named(17, "a") })],
  ["253", [{ hostnames: ["a".repeat(254)] }]],
  ["256", selecting({ headers: [{ name: "a".repeat(257), value: "a" }] })],
  ["4096", selecting({ headers: named(1, "a".repeat(4097)) })],
  ["1024", selecting({ queryParams: named(1, "a".repeat(1025)) })],
])("an edit to route selectors past their limit of %s says so, and opens nothing", async (limit, routeSelectors) => {
  const world = await worldWith(catalog, members);
  await world.add(policy("members", catalog, { routeSelectors }));
  expect((await world.conditions(members)).Accepted).toMatch(new RegExp(`^False Invalid.*routeSelectors.*${limit}`));
  expect(await world.outcome("a.com/p")).not.toBe("open");
});

test("a Gateway with no room for the annotation is reported, and its policies hold", async () => {
  const full = gateway();
  full.metadata.annotations = { a: "x".repeat(256 * 1024 - 1) };
  const world = await worldWith(full, catalog, members);
  expect((await world.findings()).map(({ reason }) => reason)).toEqual(["WriteRefused"]);
  expect(await world.outcome("a.com/p")).toBe("books/members");
});

test("when a rule's selector stops matching, the route's new paths are denied", async () => {
  const keys = { ...API_KEY, routeSelectors: [{ matches: [prefix("/p")] }] };
  const world = await worldWith(catalog, policy("members", catalog, { rules: { authentication: { keys } } }));
  await world.add(route("catalog", ["a.com"], [prefix("/new")]));
  expect(await world.outcome("a.com/new")).toBe("denied");
});

test("a policy that loses its scope keeps its objects, and its route returns to the gateway policy", async () => {
  const world = await worldWith(catalog, members, policy("default", gateway()));
  const { spec } = await world.config(members);
  await world.add(policy("members", catalog, { routeSelectors: [{ matches: [prefix("/typo")] }] }));
  await world.add(route("catalog", ["a.com"], [prefix("/p"), prefix("/new")]));
  expect((await world.config(members)).spec).toEqual(spec);
  expect(await world.names()).toContain("on-edge-using-catalog");
  expect(await world.outcome("a.com/new")).toBe("denied");
  await world.expectQuiet();
});

test("what a policy without a scope keeps cannot be switched off", async () => {
  const world = await worldWith(catalog, members);
  await world.add(policy("members", catalog, { routeSelectors: [{ matches: [prefix("/typo")] }] }));
  const before = await world.istio("on-edge-using-catalog");
  const marks = { annotations: { "istio.io/dry-run": "true" }, labels: { "istio.io/rev": "none" } };
  await world.patch(before, { metadata: marks });
  await world.settle();
  const { metadata, spec } = await world.istio("on-edge-using-catalog");
  expect([metadata.labels, metadata.annotations ?? {}, spec]).toEqual([before.metadata.labels, {}, before.spec]);
  await world.expectQuiet();
});

test("a kept wildcard still guards a hostname that another policy takes later", async () => {
  const [site, api] = [route("site", ["*.a.com"], [prefix("/site")]), route("api", ["api.a.com"])];
  const world = await worldWith(site, policy("site", site));
  await world.add(policy("site", site, { routeSelectors: [{ hostnames: ["b.org"] }] }), api, policy("api", api));
  expect([await world.outcome("API.a.com/"), await world.outcome("x.a.com/site")]).toEqual(["denied", "books/site"]);
  await world.expectQuiet();
});

test("a policy cannot reach into another namespace", async () => {
  const foreign = policy("films/members", catalog, { targetRef: { ...members.spec.targetRef, namespace: "books" } });
  const world = await worldWith(catalog, foreign, members);
  expect((await world.conditions(foreign)).Accepted).toContain("spec.targetRef.namespace");
  await world.remove(foreign);
  expect(await world.outcome("a.com/p")).toBe("books/members");
});

test("if no form of the AuthConfig can be written, Istio denies the scope", async () => {
  const world = await worldWith(catalog, blog, members);
  world.refuse(({ metadata }) => metadata.name === "ap-books-members");
  await world.add(route("catalog", ["a.com"], [prefix("/new")]), policy("writers", blog));
  expect([await world.outcome("a.com/new"), await world.outcome("b.org/")]).toEqual(["denied", "books/writers"]);
  expect((await world.conditions(members)).Accepted).toContain("no, thank you");
  const before = await world.generated();
  await world.ping();
  expect(await world.generated()).toEqual(before);
});

test("the gateway policy keeps a route whose own AuthorizationPolicy is refused", async () => {
  const world = await worldWith(catalog, policy("default", gateway()));
  world.refuse(({ metadata }) => metadata.name === "on-edge-using-catalog");
  await world.add(members);
  expect(await world.outcome("a.com/p")).toBe("books/members");
  expect((await world.conditions(members)).Enforced).toMatch(/^False.*no, thank you/);
});

test("a failed list of routes changes nothing", async () => {
  const world = await worldWith(catalog, policy("default", gateway()));
  const before = world.writes.length;
  world.interceptor = (call, proceed) =>
    call.kind.kind === "HTTPRoute" ? Promise.reject(new ApiError(500, "InternalError", "down")) : proceed();
  await world.send(pingEvent());
  await world.patch(gateway(), { metadata: { labels: { touched: "yes" } } });
  expect(await world.send(world.pending[0])).toBeGreaterThanOrEqual(500);
  expect(world.writes).toHaveLength(before);
});

test("a route that cannot be read is not taken for a deleted one", async () => {
  const world = await worldWith(catalog, members);
  await world.patch(catalog, { spec: { rules: "oops" } });
  await world.settle();
  expect(await world.outcome("a.com/p")).toBe("books/members");
  expect((await world.conditions(members)).Accepted).toContain("HTTPRoute books/catalog cannot be read");
});

test("a kept AuthConfig does not decide requests that another policy's rules would", async () => {
  for (const hostname of ["a.com", "*.com"]) {
    const site = route("site", [hostname]);
    const world = await worldWith(catalog, members, site, policy("site", site));
    expect(await world.outcome("a.com/p")).toBe("books/members");
    await world.add(policy("members", catalog, { routeSelectors: [{ matches: [prefix("/typo")] }] }));
    expect(await world.outcome("a.com/p")).toBe("denied");
  }
});
