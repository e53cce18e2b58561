/** Mistakes and faults close, say why, and hold up nobody else. */
import { expect, test } from "bun:test";
import { ApiError } from "../../shared/cluster/errors.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { isWrite } from "../support/intercept.ts";
import { dataPlane } from "./data-plane.ts";
import { API_KEY, gateway, gatewayClass, policy, prefix, route } from "./objects.ts";
import { World, worldWith } from "./world.ts";

const catalog = route("catalog", ["a.com"], [prefix("/p")]);
const blog = route("blog", ["b.org"]);
const members = policy("members", catalog);
const checking = (patterns) => ({ rules: { authorization: { check: { patternMatching: { patterns } } } } });
const is = (selector, value, operator = "eq") => ({ selector, operator, value });
const guarding = (condition) => ({ rules: { authentication: { keys: { ...API_KEY, when: [condition] } } } });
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
  ["a misspelt attribute", { when: [is("request.methd", "POST")] }, "spec.when[0].selector names request.methd"],
  ["a misspelt root", guarding(is("contxt.request.http.path", "/")), "keys.when[0].selector names contxt,"],
  ["a header in capitals", guarding(is("request.headers.X-Team", "a")), "headers are named in lower case"],
  ["an identity in its own when", { when: [is("auth.identity.sub", "a")] }, "empty until the policy's rules have run"],
  ["a method in lower case", { when: [is("request.method", "post")] }, `"post" is no request's method`],
  ["a misspelt method", guarding(is("context.request.http.method", "PSOT")), `"PSOT" is no request's method`],
  ["a regex that fits no method", { when: [is("request.method", "post|put", "matches")] }, "is no request's method"],
  [
    "a slip in a pattern that a when names",
    { patterns: { writes: [is("request.method", "post")] }, when: [{ any: [{ patternRef: "writes" }] }] },
    "spec.patterns.writes[0].value",
  ],
  ["a misspelt part of a peer", { when: [is("context.source.adress", "x")] }, "names context.source.adress"],
  ["a leading dot", { when: [is(".request.method", "POST")] }, "has a stray dot"],
  ["a trailing dot", { when: [is("request.method.", "POST")] }, "has a stray dot"],
  ["a field of a text", { when: [is("request.host.name", "a.com")] }, "names request.host.name"],
  ["a selector in braces", { when: [is("{request.method}", "POST")] }, "whose braces build an object"],
  ["all headers for one", { when: [is("request.headers", "x")] }, "which is an object"],
  ["Envoy's address for an IP", guarding(is("context.source.address", "10.0.0.1")), "which is an object"],
  ["a path without its slash", { when: [is("request.url_path", "admin")] }, "paths start with a slash"],
  ["a regex for such a path", { when: [is("request.path", "^admin/", "matches")] }, "paths start with a slash"],
  ["a slip in what it forbids", checking([is("request.methd", "TRACE", "neq")]), "names request.methd"],
  ["a selector that picks nothing", { routeSelectors: [{ matches: [prefix("/typo")] }] }, "picks no rule"],
  ["a selector for a stranger's host", { routeSelectors: [{ hostnames: ["b.org"] }] }, "no hostname of HTTPRoute"],
  ["a value of the wrong type", { rules: { authentication: { sso: { jwt: { ttl: "1h" } } } } }, "sso.jwt.ttl"],
])("a policy with %s denies its target, even under a gateway policy, and says why", async (_, spec, problem) => {
  const broken = policy("members", catalog, spec);
  const world = await worldWith(catalog, blog, broken, policy("writers", blog), policy("default", gateway()));
  expect([await world.outcome("a.com/p"), await world.outcome("b.org/")]).toEqual(["denied", "books/writers"]);
  const { Accepted, Enforced } = await world.conditions(broken);
  expect(Accepted).toStartWith("False Invalid");
  expect(Accepted).toContain(problem);
  expect(Enforced).toBeUndefined();
});

test.each([
  ["a modifier", guarding(is('request.headers.x-team.@extract:{"sep":"."}|@case:lower', "a"))],
  ["a claim", guarding(is("auth.identity.realm_access.roles", "a", "incl"))],
  ["a query", guarding(is('context.metadata_context.filter_metadata.envoy\\.lb.#(a=="b")', "a"))],
  ["a peer's address", { when: [is("context.source.address.Address.SocketAddress.address", "10.0.0.1")] }],
  ["a field of a built object", { when: [is("{request.method,request.host}.method", "POST")] }],
  ["a search of all headers", { when: [is("request.headers", "x-team", "matches")] }],
  ["the names of all headers", { when: [is("request.headers.@keys", "x-team", "incl")] }],
  ["a test for an absent object", { when: [is("source.labels", "")] }],
  [
    "a search of the path",
    { when: [is("request.url_path", "admin", "matches"), is("request.path", "^a?/", "matches")] },
  ],
  ["the path of OPTIONS *", { when: [is("request.path", "*")] }],
  ["a method of WebDAV", { when: [is("request.method", "PROPFIND")] }],
  ["a regex for methods", { when: [is("request.method", "(?i)^(get|put)$", "matches")] }],
  ["a requirement that no request meets", checking([is("request.method", "NEVER")])],
])("a condition with %s is accepted", async (_, spec) => {
  const world = await worldWith(catalog, policy("members", catalog, spec));
  expect((await world.conditions(members)).Accepted).toStartWith("True");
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
  expect(await world.outcome("a.com/p")).toBe("denied");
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

const shop = route("catalog", ["a.com"], [prefix("/p"), prefix("/admin"), prefix("/docs")]);
const both = (...paths) => paths.map((path) => ({ matches: [prefix(path)] }));
test.each([
  ["one of two selectors", { routeSelectors: both("/p", "/amdin") }, "spec.routeSelectors[1]"],
  [
    "one match of a selector",
    { routeSelectors: selecting(prefix("/p"), prefix("/amdin")) },
    "routeSelectors[0].matches[1]",
  ],
  [
    "one of a rule's selectors",
    {
      rules: {
        authentication: { keys: API_KEY },
        authorization: { staff: { opa: { rego: "allow = true" }, routeSelectors: both("/p", "/amdin") } },
      },
    },
    "staff.routeSelectors[1]",
  ],
])("when %s picks nothing, the rules that nothing picks are denied", async (_, spec, field) => {
  const world = await worldWith(shop, policy("members", shop, spec));
  expect(await world.outcomes("a.com/p", "a.com/admin", "a.com/docs")).toEqual(["books/members", "denied", "denied"]);
  const { Enforced } = await world.conditions(members);
  expect(Enforced).toStartWith("False Invalid");
  expect(Enforced).toContain(field);
});

const aimedAt = (original, changes) => ({
  ...original,
  spec: { ...original.spec, targetRef: { ...original.spec.targetRef, ...changes } },
});
test.each([
  ["a route that does not exist", members, { name: "catalgo" }, "TargetNotFound"],
  ["a Gateway that does not exist", policy("members", gateway()), { name: "egde" }, "TargetNotFound"],
  ["another namespace", members, { namespace: "films" }, "Invalid"],
])("a policy that is edited to name %s keeps protecting what it had", async (_, original, changes, reason) => {
  const world = await worldWith(catalog, original);
  await world.add(aimedAt(original, changes));
  expect((await world.conditions(members)).Accepted).toMatch(new RegExp(`^False ${reason}.*keeps protecting`));
  await world.add(route("catalog", ["a.com"], [prefix("/p"), prefix("/new")]));
  expect(await world.outcomes("a.com/p", "a.com/new")).toEqual(["books/members", "books/members"]);

  // Either object alone remembers the target.
  for (const lost of [() => world.config(members), () => world.filter(catalog)]) {
    await world.remove(await lost());
    expect(await world.outcome("a.com/p")).toBe("books/members");
  }
  await world.expectQuiet();

  await world.add(blog, policy("members", blog));
  expect(await world.outcomes("a.com/p", "b.org/")).toEqual(["open", "books/members"]);
  await world.add(aimedAt(members, changes));
  await world.remove(members);
  expect(await world.names()).toEqual([]);
});

test("an edit that weakens a policy and takes a rule from it never judges that rule by the weaker policy", async () => {
  const shop = route("shop", ["c.com"], [prefix("/news"), prefix("/orders")]);
  const world = await worldWith(shop, policy("default", gateway()), policy("shop", shop));
  const before = world.writes.length;
  const rules = { authentication: { anyone: { anonymous: {} } } };
  await world.add(policy("shop", shop, { rules, routeSelectors: [{ matches: [prefix("/news")] }] }));

  const kinds = world.writes.slice(before).map(({ kind }) => kind.kind);
  const generated = kinds.filter((kind) => kind === "EnvoyFilter" || kind === "AuthConfig");
  expect(generated.slice(0, 2)).toEqual(["EnvoyFilter", "AuthConfig"]);
  const [news, orders] = await world.outcomes("c.com/news", "c.com/orders");
  expect(news).toBe("books/shop");
  expect(orders).not.toBe("books/shop");
  await world.expectQuiet();
});

test("a policy that is edited to name an older policy's route keeps protecting its own", async () => {
  const writers = policy("writers", blog);
  const world = await worldWith(catalog, blog, writers, members);
  await world.add(policy("members", blog));
  expect(await world.outcomes("a.com/p", "b.org/")).toEqual(["books/members", "books/writers"]);
  expect((await world.conditions(members)).Accepted).toMatch(
    /^False Conflicted.*keeps protecting HTTPRoute books\/catalog/,
  );
  await world.expectQuiet();
  await world.remove(writers);
  expect(await world.outcomes("a.com/p", "b.org/")).toEqual(["open", "books/members"]);
});

test.each([
  ["route", catalog, { name: "typo" }],
  ["route", catalog, { namespace: "films" }],
  ["Gateway", gateway(), { name: "typo" }],
])("a mistyped policy protects its last %s when that is deleted and made again", async (_, target, changes) => {
  const original = policy("members", target);
  const world = await worldWith(catalog, original);
  await world.add(aimedAt(original, changes));
  await world.remove(target);
  await world.expectQuiet();
  await world.apply(target);
  expect(await world.outcome("a.com/p")).toBe("denied");
  await world.settle();
  expect(await world.outcome("a.com/p")).toBe("books/members");
  await world.remove(target);
  await world.remove(members);
  expect(await world.names()).toEqual([]);
});

test("a route and its policy guard a Gateway of their namespace before it exists, and none of another", async () => {
  const early = route("catalog", ["a.com"], [prefix("/p")], [{ gateway: "edge" }, { gateway: "infra/theirs" }]);
  const world = new World();
  await world.add(gatewayClass(), members, early);
  expect(await world.names()).toEqual(["ap-books-members", "guard-edge", "guard-edge-deny"]);
  await world.apply(gateway());
  expect(await world.outcome("a.com/p")).toBe("denied");
  await world.settle();
  expect(await world.outcome("a.com/p")).toBe("books/members");
});

test.each([
  ["AuthConfig", "denied", /^False.*ap-books-members keeps failing/],
  ["AuthPolicy", "books/members", /^False.*Authorino has not reported/],
])("while writes to an %s fail, a new policy's route is not open", async (kind, outcome, enforced) => {
  const world = await worldWith(catalog, blog, policy("writers", blog));
  const usual = world.interceptor;
  world.interceptor = (call, proceed) =>
    isWrite(call) && call.kind.kind === kind && !call.args[2]?.subresource
      ? Promise.reject(new ApiError(500, "InternalError", "down"))
      : proceed();
  await world.apply(members);
  for (const _sweep of [1, 2]) {
    await world.send(pingEvent());
    expect(await world.outcomes("a.com/p", "b.org/")).toEqual([outcome, "books/writers"]);
    expect((await world.conditions(members)).Enforced).toMatch(enforced);
  }
  expect(await world.findings()).toContainEqual(expect.objectContaining({ reason: "WriteFailed" }));
  world.interceptor = usual;
  world.logs.length = 0;
  await world.ping();
  expect(await world.outcome("a.com/p")).toBe("books/members");
});

test("an empty selector of Secrets is reported", async () => {
  const rules = { authentication: { keys: { apiKey: { selector: {} } }, others: API_KEY } };
  const world = await worldWith(catalog, policy("members", catalog, { rules }));
  expect((await world.findings()).map(({ reason }) => reason)).toEqual(["EmptySelector"]);
});

test("while Authorino rejects an AuthConfig, its paths are denied", async () => {
  const world = await worldWith(catalog, blog, members, policy("writers", blog));
  await world.report(members, "False", "Invalid");
  expect(await world.outcomes("a.com/p", "b.org/")).toEqual(["denied", "books/writers"]);
  expect((await world.conditions(members)).Enforced).toMatch(
    /^False Invalid: Authorino rejects AuthConfig books\/ap-books-members/,
  );
  await world.report(members, "False", "Reconciling");
  expect(await world.outcome("a.com/p")).toBe("denied");
  await world.report(members);
  expect(await world.outcome("a.com/p")).toBe("books/members");
  // Once it has been loaded, another round of Authorino's is no cause to close.
  await world.report(members, "False", "Reconciling");
  expect(await world.outcome("a.com/p")).toBe("books/members");
});

test("an AuthConfig that is restored without its owner is still ours", async () => {
  const world = await worldWith(catalog, members);
  const loseOwner = async () => world.patch(await world.config(members), { metadata: { ownerReferences: null } });
  await loseOwner();
  await world.settle();
  expect((await world.config(members)).metadata.ownerReferences).toHaveLength(1);
  expect(await world.findings()).toEqual([]);

  await loseOwner();
  await world.patch(members, { metadata: { finalizers: null } });
  await world.remove(members);
  expect(await world.names()).toEqual([]);
});

test("generated objects go with the AuthPolicy CRD, but not while it only serves other versions", async () => {
  const settled = await worldWith(catalog, members);
  const before = await settled.names();
  const cluster = new MemoryCluster({ unserved: [AuthPolicy] });
  const orphan = ({ metadata: { ownerReferences: _, ...metadata }, ...object }) => ({ ...object, metadata });
  cluster.load(
    settled.cluster
      .objects()
      .filter(({ kind }) => kind !== "AuthPolicy")
      .map(orphan),
  );
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "authpolicies.kuadrant.io" },
  };
  const world = new World({ cluster });
  await world.apply(crd);
  await world.send(pingEvent());
  expect(await world.names()).toEqual(before);

  await world.delete(crd);
  world.logs.length = 0;
  await world.ping();
  expect(await world.names()).toEqual([]);
});

test("a policy cannot reach into another namespace", async () => {
  const foreign = policy("films/members", catalog, { targetRef: { ...members.spec.targetRef, namespace: "books" } });
  const world = await worldWith(catalog, foreign, members);
  expect((await world.conditions(foreign)).Accepted).toContain("spec.targetRef.namespace");
  await world.remove(foreign);
  expect(await world.outcome("a.com/p")).toBe("books/members");
});

test("if no form of the AuthConfig can be written, the route is closed", async () => {
  const world = await worldWith(catalog, blog, members);
  world.refuse(({ metadata }) => metadata.name === "ap-books-members");
  const edited = policy("members", catalog, { rules: { authentication: { staff: API_KEY } } });
  await world.add(edited, route("catalog", ["a.com"], [prefix("/new")]), policy("writers", blog));
  expect([await world.outcome("a.com/new"), await world.outcome("b.org/")]).toEqual(["denied", "books/writers"]);
  expect((await world.conditions(members)).Accepted).toContain("no, thank you");
  const before = await world.generated();
  await world.ping();
  expect(await world.generated()).toEqual(before);
});

test.each([
  ["in its protecting form", ({ spec }) => JSON.stringify(spec).includes("context_extensions")],
  ["in any form", () => true],
])("a route whose EnvoyFilter is refused %s is denied, and no other", async (_, isRefused) => {
  const world = await worldWith(catalog, blog, policy("writers", blog));
  world.refuse((object) => object.metadata.name.startsWith("guard-edge-catalog") && isRefused(object));
  await world.add(members);
  expect(await world.outcomes("a.com/p", "b.org/")).toEqual(["denied", "books/writers"]);
  expect((await world.conditions(members)).Enforced).toMatch(/^False.*no, thank you/);
  expect(await world.findings()).toContainEqual(
    expect.objectContaining({ object: "HTTPRoute catalog", reason: "WriteRefused" }),
  );
});

test("a route whose EnvoyFilter keeps failing does not keep another's policy from taking effect", async () => {
  const world = await worldWith(catalog, blog);
  world.interceptor = (call, proceed) =>
    call.name?.startsWith("guard-edge-blog") ? Promise.reject(new ApiError(500, "InternalError", "down")) : proceed();
  await world.apply(members);
  await world.send(pingEvent());
  expect(await world.outcomes("a.com/p", "b.org/")).toEqual(["books/members", "open"]);
});

test("where the guard's filter is refused, the gateway is not closed, and the policy says that it is not enforced", async () => {
  const world = await worldWith(catalog, blog);
  world.refuse(({ kind }) => kind === "EnvoyFilter");
  await world.add(members);
  expect(await world.outcome("b.org/")).toBe("open");
  expect((await world.conditions(members)).Enforced).toMatch(/^False.*EnvoyFilter books\/guard-edge: no, thank you/);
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
  // The gateway may still serve the route as it last understood it.
  const stillServed = [...(await world.generated()), gateway(), catalog];
  expect(dataPlane(stillServed).outcome({ host: "a.com", path: "/p" })).toBe("denied");
  expect((await world.conditions(members)).Accepted).toContain("HTTPRoute books/catalog cannot be read");
});
