/** Policies, their targets and each other. */
import { expect, test } from "bun:test";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { dataPlane } from "./data-plane.ts";
import { gateway, gatewayClass, policy, prefix, route } from "./objects.ts";
import { World, worldWith } from "./world.ts";

const catalog = route("catalog", ["a.com"]);
const members = policy("members", catalog);
const fallback = policy("default", gateway());
const annotationsOf = async (world, object) => (await world.get(object)).metadata.annotations ?? {};

test("routes of one name in two namespaces get an EnvoyFilter each", async () => {
  const routes = ["books", "films"].map((namespace) =>
    route(`${namespace}/catalog`, [`${namespace}.com`], undefined, [{ gateway: "infra/edge" }]),
  );
  const world = await worldWith(
    gateway("infra/edge"),
    ...routes,
    policy("members", routes[0]),
    policy("films/members", routes[1]),
  );
  expect(await world.outcome({ gateway: "infra/edge", host: "books.com", path: "/" })).toBe("books/members");
  expect(await world.outcome({ gateway: "infra/edge", host: "films.com", path: "/" })).toBe("films/members");
});

test("the oldest policy owns a target, a rival changes nothing, and a successor takes over with no gap", async () => {
  const [rival, heir] = [policy("a-rival", catalog), policy("heir", catalog)];
  const world = await worldWith(catalog, members, rival, heir);
  expect((await world.conditions(rival)).Accepted).toMatch(/^False Conflicted.*AuthPolicy books\/members/);
  await world.remove(rival);
  expect((await annotationsOf(world, catalog))["kuadrant.io/authpolicy"]).toBe("books/members");

  const states = await world.recordStates(() => world.remove(members));
  const outcomes = states.map(({ objects }) => dataPlane(objects).outcome({ host: "a.com", path: "/" }));
  expect([...new Set(outcomes)]).toEqual(["books/members", "books/heir"]);
  expect(await world.outcome("a.com/")).toBe("books/heir");
  expect(await world.get(members)).toBeUndefined();
});

test("each parent is judged alone, and an unprogrammed gateway still gets its objects", async () => {
  const parents = [{ gateway: "no", verdict: "False" }, { gateway: "later", verdict: null }, { gateway: "edge" }];
  const world = await worldWith(
    gateway("no"),
    gateway("later"),
    gateway("edge", { programmed: "False" }),
    route("catalog", ["a.com"], undefined, parents),
    members,
  );
  const names = await world.names();
  expect(names.filter((name) => name.endsWith("-catalog"))).toEqual(["guard-edge-catalog", "guard-later-catalog"]);
  expect((await world.conditions(members)).Enforced).toMatch(
    /books\/no has not accepted.*books\/later has not yet.*not programmed/,
  );
});

test("a route that loses its status, or a gateway its class, keeps the protection that it has", async () => {
  for (const guard of [members, fallback]) {
    const world = await worldWith(catalog, guard);
    await world.patch(catalog, { status: { parents: [] } }, "status");
    await world.remove(gatewayClass());
    expect(await world.outcome("a.com/")).toBe(`books/${guard.metadata.name}`);
  }
});

test("a parent without a namespace is in the route's own", async () => {
  const stranger = route("films/catalog", ["a.com"], undefined, [{ gateway: "edge", namespace: undefined }]);
  const world = await worldWith(stranger, fallback);
  expect((await world.conditions(fallback)).Enforced).toContain("has no attached route");
});

test("the gateway policy follows edits to a route, whatever the route's annotation claims", async () => {
  const world = await worldWith(fallback, route("catalog", ["a.com"], [prefix("/p")]));
  await world.patch(catalog, { metadata: { annotations: { "kuadrant.io/authpolicy": "books/nobody" } } });
  await world.add(route("catalog", ["a.com"], [prefix("/q")]));
  expect(await world.outcome("a.com/q")).toBe("books/default");
  expect(await annotationsOf(world, catalog)).toEqual({});
});

test("a policy that comes before its target takes effect when the target arrives, and lets go when it leaves", async () => {
  const world = await worldWith(members);
  expect((await world.conditions(members)).Accepted).toStartWith("False TargetNotFound");
  await world.add(catalog);
  expect(await world.outcome("a.com/")).toBe("books/members");
  await world.remove(catalog);
  expect(await world.names()).toEqual(["guard-edge", "guard-edge-deny"]);
});

test("retargeting leaves no protection or annotation behind", async () => {
  const blog = route("blog", ["b.org"]);
  const world = await worldWith(catalog, blog, members);
  await world.add(policy("members", blog));
  expect(await world.outcomes("a.com/", "b.org/")).toEqual(["open", "books/members"]);
  expect(await annotationsOf(world, catalog)).toEqual({});
});

test("a name too long for a label is cut and hashed", async () => {
  const long = policy("m".repeat(250), catalog);
  const world = await worldWith(catalog, long);
  expect(
    (await world.generated()).find(({ kind }) => kind === "AuthConfig").metadata.labels["kuadrant.io/authpolicy"],
  ).toMatch(/^m{54}-[0-9a-f]{8}$/);
  await world.expectQuiet();
  await world.remove(long);
  expect(await world.names()).toEqual([]);
});

test("a new policy costs five writes, in order, and a settled one costs none", async () => {
  const world = await worldWith(catalog, policy("other", route("missing", [])));
  const before = world.writes.length;
  await world.add(
    policy("members", catalog, { rules: { metadata: {}, authorization: { all: { opa: { rego: "allow = true" } } } } }),
  );
  const writes = world.writes.slice(before).map(({ verb, kind }) => `${verb} ${kind.kind}`);
  expect(writes.filter((write) => write !== "patch Gateway")).toEqual([
    "patch AuthPolicy",
    "create AuthConfig",
    "update EnvoyFilter",
    "patch HTTPRoute",
    "patch AuthPolicy",
  ]);
  await world.patch(await world.config(members), { spec: { authorization: { all: { opa: { version: "v0" } } } } });
  await world.expectQuiet();
});

test("a gateway policy with no free route is overridden, and available", async () => {
  const world = await worldWith(catalog, members, fallback);
  const { Enforced, Available } = await world.conditions(fallback);
  expect(Enforced).toMatch(/^False Overridden.*books\/members/);
  expect(Available).toStartWith("True GatewayProtected");
  expect((await annotationsOf(world, gateway()))["kuadrant.io/authpolicies"]).toBe(
    '[{"Namespace":"books","Name":"default"},{"Namespace":"books","Name":"members"}]',
  );
});

test("someone else's object keeps its name, and an orphan of ours is deleted", async () => {
  const world = await worldWith(catalog, members);
  const ours = await world.istio("guard-edge");
  await world.patch(ours, { metadata: { labels: null } });
  const orphan = (name, guard) => ({
    ...ours,
    metadata: { namespace: "books", name, labels: { "meshwright.io/guard": guard } },
  });
  await world.add(orphan("stray", "gateway.edge"), orphan("orphan", "gateway.gone"));
  expect((await world.list(AuthorizationPolicy)).map(({ metadata }) => metadata.name)).toEqual([
    "guard-edge",
    expect.stringMatching(/^guard-edge-[0-9a-f]{8}$/),
    "guard-edge-deny",
  ]);
  await world.expectQuiet();
});

test("outside MESHWRIGHT_ONLY_NAMESPACES nothing is written or pruned, and another install's patches stay as they are", async () => {
  const films = route("films/catalog", ["films.com"]);
  const everywhere = await worldWith(films, policy("films/members", films));
  const before = await everywhere.generated();
  const world = new World({ cluster: everywhere.cluster, env: { MESHWRIGHT_ONLY_NAMESPACES: "books" } });
  await world.expectQuiet();

  // A policy that nobody serves has no effect, but the guard needs a patch for its route.
  const later = route("films/later", ["later.com"]);
  await world.add(later, policy("films/later", later), catalog, members);
  expect(await world.generated()).toEqual(expect.arrayContaining(before));
  expect(await world.outcomes("a.com/", "films.com/", "later.com/")).toEqual([
    "books/members",
    "films/members",
    "open",
  ]);
  expect(world.writes.filter(({ namespace }) => namespace === "films")).toEqual([]);
});
