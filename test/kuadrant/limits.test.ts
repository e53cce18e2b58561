import { describe, expect, test } from "bun:test";
import { allFunctions } from "../../cli/functions.ts";
import { rateLimitPolicy } from "../../functions/rate-limit-policy/function.ts";
import { route as routeFunction } from "../../functions/route/function.ts";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { loadObjects } from "../../shared/analysis/load.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { readLimitPatches } from "../../shared/mesh/istio/limit-patches.ts";
import { RateLimitPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { countBytes, MAX_LIST_BYTES } from "../../shared/mesh/limitador/budget.ts";
import { Harness } from "../support/harness.ts";
import { isWrite } from "../support/intercept.ts";
import { auth, gateway, ISTIO_CLASS, keyRules, LIMITADOR, limit, perHour, route, World, when } from "./objects.ts";

const edge = gateway();
const cart = route("cart/cart", ["a.test"], [["/pay", "pay"], ["/"]]);
const worldWith = (...objects) => new World({}, [routeFunction]).add(ISTIO_CLASS, LIMITADOR, edge, cart, ...objects);
const entries = async (world: World) => (await world.get(LIMITADOR)).spec.limits;

test("entries have Kuadrant's form, beside other people's and those of OpenShift's Routes", async () => {
  const foreign = { namespace: "other", max_value: 1, seconds: 1, conditions: [], variables: [] };
  const old = {
    apiVersion: "apim.kuadrant.io/v1alpha1",
    kind: "RateLimitPolicy",
    metadata: { namespace: "cart", name: "old" },
    spec: { limits: [{ namespace: "preauth", max_value: 5, seconds: 1, conditions: [], variables: [] }] },
  };
  const rates = [
    { limit: 9, window: "1h30m" },
    { limit: 7, window: "90m" },
    { limit: -1, window: "10ms" },
  ];
  const policy = limit("own", cart, {
    limits: { "rlp/user": { rates, counters: [{ expression: ' request.headers["x-a"] ' }] } },
  });
  const world = await worldWith({ ...LIMITADOR, spec: { limits: [foreign] } }, old, policy);
  const ours = {
    name: "_rlp/user",
    namespace: "cart/cart",
    conditions: [
      `descriptors[0]["limit.rlp_user__${new Bun.CryptoHasher("sha256").update("cart/own/rlp/user").digest("hex").slice(0, 8)}"] == "1"`,
    ],
    variables: ['descriptors[0]["request.headers[\\"x-a\\"]"]'],
  };
  const ofRoute = expect.objectContaining({ name: "rlp/cart/old/1" });
  expect(await entries(world)).toEqual([
    foreign,
    { ...ours, max_value: 7, seconds: 5400 },
    { ...ours, max_value: 0, seconds: 1 },
    ofRoute,
  ]);
  expect((await world.conditions(policy)).Enforced).toBe(
    "True Enforced: RateLimitPolicy has been successfully enforced",
  );
  await world.expectQuiet();
  await world.remove(policy);
  expect([await entries(world), await world.list(EnvoyFilter)]).toEqual([[foreign, ofRoute], []]);
});

test("a renamed limit counts after every write, and an edit to rates changes no filter", async () => {
  const world = await worldWith(limit("own", cart, { limits: { before: perHour(5) } }));
  const seen = new Set();
  world.interceptor = async (call, proceed) => {
    const result = await proceed();
    if (isWrite(call)) seen.add(await world.outcome("a.test/"));
    return result;
  };
  await world.add(limit("own", cart, { limits: { after: perHour(5) } }));
  expect([...seen]).toEqual(["allow before", "allow after"]);
  expect(await entries(world)).toHaveLength(1);
  const start = world.writes.length;
  await world.add(limit("own", cart, { limits: { after: perHour(6) } }));
  expect(world.writes.slice(start).map(({ kind }) => kind.kind)).toEqual(["Limitador", "RateLimitPolicy"]);
});

test("a route's when does not bind the limits of a merged override", async () => {
  const world = await worldWith(
    limit("top", edge, { overrides: { strategy: "merge", limits: { all: perHour(9) } } }),
    limit("own", cart, { when: when("request.method == 'POST'"), limits: { writes: perHour(5) } }),
  );
  expect([await world.outcome("a.test/"), await world.outcome("a.test/", { method: "POST" })]).toEqual([
    "allow all",
    "allow all writes",
  ]);
});

describe("rules that share a name", () => {
  const mine = limit("own", cart, { limits: { mine: perHour(5) } });
  const tillWith = (...matches) => {
    const till = route("till/till", ["a.test"], [["/till", "pay"]]);
    return { ...till, spec: { ...till.spec, rules: [{ ...till.spec.rules[0], matches }] } };
  };
  const prefix = (value: string) => ({ path: { type: "PathPrefix", value } });
  const onTill = (body = perHour(0)) => limit("own", tillWith(), { limits: { tills: body } });

  test.each(["pay", "cart.cart.1"])("keep their limits to their own requests: %s", async (name) => {
    const till = route("till/till", ["a.test"], [["/till", name]]);
    const world = await worldWith(mine, till, onTill());
    const outcomes = await Promise.all(["/till", "/pay", "/"].map((path) => world.outcome(`a.test${path}`)));
    expect(outcomes).toEqual(["allow tills", "allow mine", "allow mine"]);
    expect(await world.findings()).toContainEqual(
      expect.objectContaining({ object: "HTTPRoute till", reason: "RuleNameShared" }),
    );
  });

  test.each([
    ["a broader prefix", prefix("/"), undefined],
    ["a method", { ...prefix("/pay"), method: "PUT" }, ["/pay", { method: "PUT" }]],
    [
      "a header",
      { ...prefix("/pay"), headers: [{ name: "X-A", value: 'a"' }] },
      ["/pay", { headers: { "x-a": 'a"' } }],
    ],
    ["an exact path", { path: { type: "Exact", value: "/pay/now" } }, ["/pay/now"]],
    ["a regex", { path: { type: "RegularExpression", value: "/pa[xy]" } }, undefined],
  ])("are told apart by %s", async (_, match, [path, more] = []) => {
    const world = await worldWith(mine, tillWith(match), onTill());
    expect(await world.outcome("a.test/pay")).toBe("allow mine");
    if (path) expect(await world.outcome(`a.test${path}`, more)).toBe("allow tills");
  });

  test("keep their limits off a neighbour's requests, however many others have that name elsewhere", async () => {
    const crowd = Array.from({ length: 6 }, (_, index) => {
      const built = route(`big/r${index}`, ["a.test"], [["/", "pay"]]);
      const matches = Array.from({ length: 60 }, (_, at) => ({ path: { type: "Exact", value: `/${index}/${at}` } }));
      return { ...built, spec: { ...built.spec, rules: [{ ...built.spec.rules[0], matches }] } };
    });
    const world = await worldWith(mine, tillWith(prefix("/pay/till")), ...crowd);
    expect([await world.outcome("a.test/pay/till"), await world.outcome("a.test/pay")]).toEqual([
      "allow",
      "allow mine",
    ]);
  });

  test.each([
    ["Exact", "", "mine"],
    ["Exact", "?beta=1&a=b", "tills"],
    ["Exact", "?beta=2&beta=1", "mine tills"],
    ["RegularExpression", "", "mine tills"],
  ])("lose no limit to an earlier rule's %s test of the query: /pay%s", async (type, query, limits) => {
    const canary = tillWith({ ...prefix("/pay"), queryParams: [{ type, name: "beta", value: "1" }] });
    const world = await worldWith(mine, canary, onTill());
    expect((await world.outcome(`a.test/pay${query}`)).split(" ").slice(1).sort().join(" ")).toBe(limits);
  });

  test("lose no limit to an earlier rule's regex that is too large for CEL", async () => {
    const headers = [{ type: "RegularExpression", name: "x-trace", value: "[0-9a-f]{32}" }];
    const world = await worldWith(mine, tillWith({ ...prefix("/pay"), headers }));
    expect(await world.outcome("a.test/pay")).toBe("allow mine");
  });

  test("keep their limits where many of their matches come before and after a neighbour's", async () => {
    const tenants = Array.from({ length: 40 }, (_, index) => ({ headers: [{ name: "x-a", value: `${index}` }] }));
    const till = tillWith(prefix("/pay/till"), ...tenants);
    const [rule] = cart.spec.rules;
    const matches = [prefix("/pay"), ...[..."abcdefghijkl"].map((name) => ({ queryParams: [{ name, value: "1" }] }))];
    const world = await worldWith(
      { ...cart, spec: { ...cart.spec, rules: [{ ...rule, matches }] } },
      mine,
      till,
      onTill(),
    );
    const outcomes = ["/pay/till", "/pay", "/"].map((path) =>
      world.outcome(`a.test${path}`, { headers: { "x-a": "7" } }),
    );
    expect(await Promise.all(outcomes)).toEqual(["allow tills", "allow mine", "allow tills"]);
  });

  test("count apart under a gateway's default, and together under its override", async () => {
    const top = (block: string) => limit("top", edge, { [block]: { limits: { all: perHour(9) } } });
    const world = await worldWith(tillWith(prefix("/till")), top("defaults"));
    const outcomes = async () => [await world.outcome("a.test/pay"), await world.outcome("a.test/till")];
    expect([await outcomes(), (await entries(world)).length]).toEqual([["allow all", "allow all"], 2]);
    await world.add(top("overrides"));
    expect([await outcomes(), (await entries(world)).length]).toEqual([["allow all", "allow all"], 1]);
  });

  test("count together under a gateway's default if they are too many to be told apart", async () => {
    const routes = Array.from({ length: 30 }, (_, index) =>
      route(`big/r${index}`, ["a.test"], [[`/${index}${"x".repeat(1000)}`, "pay"]]),
    );
    const limits = Object.fromEntries(["a", "b", "c", "d", "e"].map((name) => [name, perHour(9)]));
    const world = await worldWith(...routes, limit("top", edge, { limits }));
    for (const { spec } of [cart, routes[0], routes[29]]) {
      expect(await world.outcome(`a.test${spec.rules[0].matches[0].path.value}`)).toBe("allow a b c d e");
    }
    // Five are for the shared name, and five for the other rule of the cart.
    expect(await entries(world)).toHaveLength(10);
  });

  test("do not move each other's limits behind the authorizer", async () => {
    const perUser = onTill(perHour(1, { counters: [{ expression: "auth.identity.id" }] }));
    const world = await worldWith(mine, tillWith(prefix("/till")), perUser);
    const patches = (await world.list(EnvoyFilter))
      .flatMap(readLimitPatches)
      .filter((each) => each.routeName === "pay");
    const stages = patches.map(({ isAfterAuth, keys }) => [isAfterAuth, /mine|tills/.exec([...keys.keys()].join())[0]]);
    expect(stages).toEqual([
      [false, "mine"],
      [true, "tills"],
    ]);
    expect([await world.outcome("a.test/pay"), await world.outcome("a.test/till")]).toEqual([
      "allow mine",
      "allow tills",
    ]);
  });

  test("take neither a neighbour's limits nor an override away by having huge matches", async () => {
    const matches = Array.from({ length: 60 }, (_, index) => prefix(`/pay/${index}${"x".repeat(900)}`));
    const top = limit("top", edge, { overrides: { strategy: "merge", limits: { all: perHour(9) } } });
    const world = await worldWith(mine, top, tillWith(...matches), onTill());
    expect(await world.outcome("a.test/pay")).toBe("allow all mine");
    expect(await world.outcome(`a.test${matches[0].path.value}`)).toStartWith("allow all");
    expect((await world.conditions(onTill())).Enforced).toStartWith("False TooManyLimits: Rules that share a name");
  });
});

test("without a Limitador, limits in force stay and new ones wait", async () => {
  const policy = limit("own", cart, { limits: { all: perHour(5) } });
  const world = await new World().add(ISTIO_CLASS, edge, cart, policy);
  expect(await world.list(EnvoyFilter)).toEqual([]);
  expect((await world.conditions(policy)).Enforced).toBe(
    "False MissingResource: limitador is not installed, please create resource",
  );
  await world.add(LIMITADOR);
  await world.remove(LIMITADOR);
  expect(await world.list(EnvoyFilter)).toHaveLength(2);
});

test("a tenant that fills the list loses its own last limits, and neither its neighbour's nor the gateway's", async () => {
  const many = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`l${index}`, perHour(5)]));
  const routes = Array.from({ length: 40 }, (_, index) => route(`big/r${index}`, [`r${index}.test`]));
  const policies = routes.map((each) => limit(each.metadata.name, each, { limits: many }));
  const top = limit("top", edge, { overrides: { strategy: "merge", limits: { all: perHour(9) } } });
  const world = new World();
  await world.apply(
    ISTIO_CLASS,
    LIMITADOR,
    edge,
    cart,
    ...routes,
    ...policies,
    top,
    limit("own", cart, { limits: { mine: perHour(5) } }),
  );
  await world.ping();
  const names = (await entries(world)).map(({ name }) => name);
  expect([names.filter((name) => name === "all").length, names.includes("mine")]).toEqual([41, true]);
  expect((await world.conditions(policies[9])).Enforced).toStartWith("False TooManyLimits");
});

test("diff lists a limit that is raised or lost, and not one that is renamed", async () => {
  const load = async (limits) =>
    (await loadObjects(await allFunctions(), [edge, cart, limit("own", cart, { limits })], { env: {} })).model;
  const compare = async (limits) =>
    compareModels(await load({ all: perHour(5) }), await load(limits)).access.map(({ direction }) => direction);
  expect(await compare({ renamed: perHour(5) })).toEqual([]);
  expect(await compare({ all: perHour(50) })).toContain("widened");
  expect(await compare({ all: perHour(5, { when: when("request.method == 'POST'") }) })).toContain("widened");
});

test("diff lists a limit that begins to fail open", async () => {
  const objects = [edge, cart, limit("own", cart, { limits: { all: perHour(5) } })];
  const load = async (mode) =>
    (await loadObjects(await allFunctions(), objects, { env: { RATELIMIT_SERVICE_FAILURE_MODE: mode } })).model;
  const [closed, open] = [await load("deny"), await load("allow")];
  expect(compareModels(closed, open).access).toMatchObject([
    { code: "limit-raised", summary: expect.stringContaining("no longer holds while Limitador is down") },
  ]);
  expect(compareModels(open, closed).access).toMatchObject([{ code: "limit-lowered" }]);
});

test("while the Limitador refuses an edit, the limits from before it go on counting", async () => {
  const world = await worldWith(limit("own", cart, { limits: { before: perHour(5) } }));
  world.interceptor = (call, proceed) =>
    isWrite(call) && call.kind.kind === "Limitador" ? Promise.reject(new ApiError(422, "Invalid", "no")) : proceed();
  const edited = limit("own", cart, { limits: { after: perHour(5) } });
  await world.add(edited);
  expect(await world.outcome("a.test/")).toBe("allow before");
  expect((await world.conditions(edited)).Enforced).toEndWith("to sync: [Limitador]");
});

test("limits go with the RateLimitPolicy CRD, but not while it only serves other versions", async () => {
  const settled = await worldWith(limit("own", cart, { limits: { all: perHour(5) } }));
  const cluster = new MemoryCluster({ unserved: [RateLimitPolicy] });
  cluster.load(settled.cluster.objects().filter(({ kind }) => kind !== "RateLimitPolicy"));
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "ratelimitpolicies.kuadrant.io" },
  };
  const world = new World({ cluster });
  const count = async () => [(await world.list(EnvoyFilter)).length, (await entries(world))?.length ?? 0];
  await world.apply(crd);
  await world.send(pingEvent());
  expect(await count()).toEqual([2, 1]);

  await world.delete(crd);
  world.logs.length = 0;
  await world.ping();
  await world.ping();
  expect(await count()).toEqual([0, 0]);
});

test("a limit above 2^53 is valid", async () => {
  const policy = limit("own", cart, { limits: { few: perHour(5), many: perHour(2 ** 63) } });
  const world = await worldWith(policy);
  expect((await entries(world)).map(({ max_value }) => max_value)).toEqual([5, Number.MAX_SAFE_INTEGER]);
  expect((await world.conditions(policy)).Enforced).toStartWith("True");
});

const byDefault = limit("top", edge, { limits: { all: perHour(9) } });

test.each([
  ["rate", { limits: { mine: { rates: [{ limit: 1, window: "1d" }, ...perHour(5).rates] } } }],
  ["limit", { limits: { mine: perHour(5), other: "none" } }],
  ["predicate", { when: [{}], limits: { mine: perHour(5, { when: when(""), counters: [{}] }) } }],
  ["strategy", { defaults: { strategy: "both", limits: { mine: perHour(5) } } }],
  ["block", { overrides: {}, limits: { mine: perHour(5) } }],
])("a policy with an invalid %s keeps its valid limits, beside the gateway's", async (_, body) => {
  const policy = limit("own", cart, body);
  const world = await worldWith(byDefault, policy);
  expect(await world.outcome("a.test/")).toBe("allow all mine");
  expect((await world.conditions(policy)).Accepted).toStartWith("False Invalid");
});

test.each([
  [{ limits: { typo: {} } }, "allow all"],
  [{ limits: { all: { rates: [] } } }, "allow all"],
  [{ when: when("request.method == 'POST'"), limits: { typo: {} } }, "allow all"],
  [{ limits: { typo: {}, mine: perHour(5) } }, "allow all mine"],
])("a limit with no rates replaces no default, and is reported: %j", async (body, outcome) => {
  const policy = limit("own", cart, body);
  const world = await worldWith(byDefault, policy);
  expect(await world.outcome("a.test/")).toBe(outcome);
  expect((await world.conditions(policy)).Enforced).toMatch(/^False Invalid: spec.limits.\w+ has no rates/);
  expect((await world.conditions(byDefault)).Enforced).toEndWith("successfully enforced");
});

test("an override with no rates leaves a route's limits in force", async () => {
  const top = limit("top", edge, { overrides: { limits: { mine: {} } } });
  const world = await worldWith(top, limit("own", cart, { limits: { mine: perHour(5) } }));
  expect(await world.outcome("a.test/")).toBe("allow mine");
});

test("a renamed rule keeps its limit until the policy follows it", async () => {
  const onRule = (section: string) => limit("own", cart, { limits: { pays: perHour(5) } }, section);
  const world = await worldWith(onRule("pay"), limit("rest", cart, { limits: { rest: perHour(7) } }, "rule-2"));
  const outcomes = async () => [await world.outcome("a.test/pay"), await world.outcome("a.test/")];
  await world.add(route("cart/cart", ["a.test"], [["/pay", "checkout"], ["/"]]));
  await world.expectQuiet();
  expect(await outcomes()).toEqual(["allow pays", "allow rest"]);
  expect((await world.conditions(onRule("pay"))).Accepted).toMatch(/^False TargetNotFound.*count on each rule/);
  await world.add(onRule("checkout"));
  expect(await outcomes()).toEqual(["allow pays", "allow rest"]);
  expect((await world.conditions(onRule("checkout"))).Enforced).toStartWith("True");
});

test("a renamed listener keeps its limit", async () => {
  const world = await worldWith(limit("top", edge, { limits: { all: perHour(9) } }, "l0"));
  await world.add({ ...edge, spec: { ...edge.spec, listeners: [{ ...edge.spec.listeners[0], name: "web" }] } });
  expect(await world.outcome("a.test/")).toBe("allow all");
});

test("an HTTPRoute and a GRPCRoute of one name count apart", async () => {
  const rules = [{ backendRefs: [{ name: "api", port: 80 }] }];
  const grpc = { ...cart, kind: "GRPCRoute", spec: { ...cart.spec, hostnames: ["b.test"], rules } };
  const world = await worldWith(byDefault, grpc);
  const domains = async () => (await entries(world)).map(({ namespace }) => namespace).sort();
  const call = () => world.outcome("b.test/a.B/C", { method: "POST" });
  expect(await domains()).toEqual(["cart/cart", "cart/cart/grpc"]);
  expect([await world.outcome("a.test/"), await call()]).toEqual(["allow all", "allow all"]);
  await world.remove(cart);
  expect([await domains(), await call()]).toEqual([["cart/cart"], "allow all"]);
});

/** Other people's entries leave this many bytes of the list. */
function nearlyFull(room: number) {
  const entry = { name: "", namespace: "other", max_value: 1, seconds: 1, conditions: [], variables: [] };
  const name = "x".repeat(MAX_LIST_BYTES - room - countBytes([entry]));
  return { ...LIMITADOR, spec: { limits: [{ ...entry, name }] } };
}

describe("when the list is full", () => {
  const routes = Array.from({ length: 10 }, (_, index) => route(`big/r${index}`, [`r${index}.test`]));
  const policies = routes.map((each) => limit(each.metadata.name, each, { limits: { own: perHour(5) } }));
  const outcomes = (world: World) => Promise.all(routes.map(({ spec }) => world.outcome(`${spec.hostnames[0]}/`)));

  test("a route whose limit is cut gets the default that it had replaced, and the older routes keep theirs", async () => {
    const world = await new World().add(ISTIO_CLASS, nearlyFull(1100), edge, byDefault, ...routes, ...policies);
    expect(await outcomes(world)).toEqual([...Array(6).fill("allow own"), ...Array(4).fill("allow all")]);
    expect((await world.conditions(policies[9])).Enforced).toStartWith("False TooManyLimits");
    await world.expectQuiet();
    await world.add(LIMITADOR);
    expect(await outcomes(world)).toEqual(Array(10).fill("allow own"));
  });

  test("a tenant does not escape an override by having more routes than entries", async () => {
    const top = limit("top", edge, { overrides: { limits: { all: perHour(9) } } });
    const world = await new World().add(ISTIO_CLASS, nearlyFull(500), edge, top, ...routes);
    expect(await outcomes(world)).toEqual(Array(10).fill("allow all"));
    expect((await entries(world)).map(({ namespace }) => namespace)).toEqual(["other", "big/*", "big/r0", "big/r1"]);
    expect(await world.findings()).toContainEqual(
      expect.objectContaining({ object: "HTTPRoute r9", reason: "TooManyLimits" }),
    );
  });

  test("nor by filling its share with the older policy of a Gateway of its own", async () => {
    const own = gateway("big/own");
    const [first] = routes;
    const both = { ...first, spec: { ...first.spec, parentRefs: [...first.spec.parentRefs, own.metadata] } };
    const limits = Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`own-${index}`, perHour(5)]));
    const world = await new World().add(ISTIO_CLASS, nearlyFull(500), edge, own, both, limit("own", own, { limits }));
    await world.add(limit("top", edge, { overrides: { limits: { all: perHour(9) } } }));
    expect((await entries(world)).map(({ name }) => name)).toContain("all");
  });
});

describe("text that grows when the API server stores it", () => {
  const top = limit("top", edge, { overrides: { strategy: "merge", limits: { all: perHour(9) } } });
  const measureAsGo = (object) => Buffer.byteLength(JSON.stringify(object).replace(/[<>&]/g, "\\u0000"));

  test("makes no filter too large to hold the gateway's override", async () => {
    const big = route(
      "big/big",
      ["big.test"],
      Array.from({ length: 16 }, (_, index) => [`/${index}`]),
    );
    const long = perHour(5, { when: when(`request.query != '${"<".repeat(7000)}'`) });
    const limits = Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`l${index}`, long]));
    const world = await worldWith(top, big, limit("own", big, { limits }));
    expect(Math.max(...(await world.list(EnvoyFilter)).map(measureAsGo))).toBeLessThan(520 * 1024);
    expect(await world.outcome("big.test/15")).toBe("allow all l0");
  });

  test("does not make the Limitador's list too large for everyone", async () => {
    const routes = Array.from({ length: 4 }, (_, index) => route(`big/r${index}`, [`r${index}.test`]));
    const rates = Array.from({ length: 50 }, (_, index) => ({ limit: 5, window: `${index + 1}s` }));
    const limits = { counted: { rates, counters: [{ expression: `request.host // ${"&".repeat(1000)}` }] } };
    const world = await worldWith(top, ...routes, ...routes.map((each) => limit(each.metadata.name, each, { limits })));
    expect(measureAsGo(await entries(world))).toBeWithin(MAX_LIST_BYTES / 2, MAX_LIST_BYTES + 1024);
    expect(await world.outcome("a.test/")).toBe("allow all");
  });
});

test("a long name or message is not cut inside a character, which the API server would store as another", async () => {
  const limits = {
    [`${"a".repeat(252)}\u{1F600}`]: perHour(5),
    [`b${"\u{1F600}".repeat(2100)}`]: {},
    [`${"\u{1F600}".repeat(2100)}`]: {},
  };
  const policy = limit("own", cart, { limits });
  const world = await worldWith(policy);
  expect(JSON.stringify([await entries(world), await world.conditions(policy)])).not.toContain("\\ud83d");
});

describe("merged policies fit in a filter, and those that are cut replace no default", () => {
  const long = (text: string) => when(`request.url_path != '/${text.padEnd(7000, "x")}'`);
  const merging = (name: string, body) => limit(name, cart, { defaults: { strategy: "merge", ...body } });
  const limitsOf = (name: string, count: number, more = {}) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`${name}-${index}`, perHour(5, more)]));
  const names = Array.from({ length: 40 }, (_, index) => `p${10 + index}`);

  test.each([
    ["many", names.map((name) => merging(name, { limits: limitsOf(name, 8, { when: long(name) }) }))],
    [
      "with one long when",
      [merging("p0", { limits: limitsOf("p0", 150) }), merging("p1", { when: long("p1"), limits: limitsOf("p1", 1) })],
    ],
  ])("%s", async (title, policies) => {
    const world = await worldWith(byDefault, ...policies);
    const sizes = (await world.list(EnvoyFilter)).map((filter) => countBytes([filter]));
    expect(Math.max(...sizes)).toBeLessThan(300 * 1024);
    expect(await world.outcome("a.test/")).toStartWith("allow all p");
    if (title === "many") expect((await world.conditions(policies.at(-1))).Enforced).toStartWith("False TooManyLimits");
  });
});

test.each([
  [
    "a mistyped target",
    undefined,
    (world) => world.add(limit("own", route("cart/typo", []), { limits: { mine: perHour(5) } })),
  ],
  ["a renamed section", "pay", (world) => world.add(route("cart/cart", ["a.test"], [["/pay", "checkout"]]))],
])("a policy with %s limits its last route when that is deleted and made again", async (_, section, slip) => {
  const policy = limit("own", cart, { limits: { mine: perHour(5) } }, section);
  const world = await worldWith(policy);
  await slip(world);
  await world.remove(cart);
  await world.expectQuiet();
  await world.add(route("cart/cart", ["a.test"], [["/pay", "checkout"]]));
  expect([await world.outcome("a.test/pay"), (await world.list(EnvoyFilter)).length]).toEqual(["allow mine", 2]);
  await world.remove(cart);
  await world.remove(policy);
  expect(await world.list(EnvoyFilter)).toEqual([]);
});

test("the status of a limit that reads auth follows the AuthPolicies, with no help from auth-policy", async () => {
  const policy = limit("own", cart, {
    limits: { users: perHour(5, { counters: [{ expression: "auth.identity.id" }] }) },
  });
  const world = new Harness([rateLimitPolicy]);
  const readReason = async () => (await world.get(policy)).status.conditions.at(-1).reason;
  await world.apply(ISTIO_CLASS, LIMITADOR, edge, cart, policy);
  await world.settle();
  expect(await readReason()).toBe("InvalidCelExpression");
  await world.apply(auth("own", cart, keyRules("staff")));
  await world.settle();
  expect(await readReason()).toBe("Enforced");
});
