/** Random gateways, routes and policies, against a model of routing that shares no code with the function. */
import { expect, test } from "bun:test";
import fc from "fast-check";
import { dataPlane } from "./data-plane.ts";
import { fits, isTaken, under } from "./envoy.ts";
import { exact, gateway, gatewayClass, policy, prefix, regex, route } from "./objects.ts";
import { World } from "./world.ts";

const RUNS = Number(process.env.MESHWRIGHT_TEST_RUNS ?? 60);
const GATEWAYS = ["infra/edge", "books/inner"];
const HOSTS = ["a.com", "x.a.com", "y.x.a.com", "b.org", "*.a.com", "*.x.a.com", "*.com"];
const CALLED = ["a.com", "x.a.com", "y.x.a.com", "z.x.a.com", "z.a.com", "c.com", "b.org", "d.net"];
const PATHS = ["/", "/p", "/pq", "/p/q", "/p/%0A", "/a+b%20c", "//p", "/r/x%2Fy/s", "/p?k=v", "/p/&k=1?z=1&k=v"];
const MATCHES = [
  ...["/", "/p", "/p/", "/p/q", "/a+b%20c"].map((path) => prefix(path)),
  ...["/p", "/a+b%20c"].map((path) => exact(path)),
  ...["/r/[^/]+/s", "/.*", "/p/.+"].map((path) => regex(path)),
  prefix("/p", { method: "POST" }),
  prefix("/", { headers: [{ name: "X.Y", value: "1" }] }),
  prefix("/p", { queryParams: [{ name: "k", value: "v" }] }),
];

const oneOf = (values) => fc.constantFrom(...values);
const some = (values, minLength, maxLength) => fc.uniqueArray(oneOf(values), { minLength, maxLength });
const listener = fc.record({
  port: oneOf([80, 80, 8080]),
  hostname: oneOf([undefined, undefined, "*.a.com", "x.a.com"]),
});
const gatewayShape = fc.record({
  listeners: fc.array(listener, { minLength: 1, maxLength: 2 }),
  guarded: fc.boolean(),
});
const routeShape = fc.record({
  hostnames: some(HOSTS, 0, 2),
  matches: some(MATCHES, 1, 2),
  parents: some(GATEWAYS, 1, 2),
  sectionName: oneOf([undefined, undefined, "l0"]),
  policy: oneOf(["none", "whole", "whole", "first-rule", "invalid"]),
});
const routeShapes = fc.array(routeShape, { minLength: 4, maxLength: 4 });
const layout = fc.record({ gateways: fc.tuple(gatewayShape, gatewayShape), routes: routeShapes });

const routeKey = (index: number) => `${index % 3 === 2 ? "films" : "books"}/r${index}`;

/** The route's hostnames on one listener. */
function namesOn({ hostnames, sectionName }, { port, hostname = "*" }, index: number, listeners): string[] {
  if (sectionName && sectionName !== `l${index}`) return [];
  const own = hostnames.length > 0 ? hostnames : ["*"];
  return own
    .filter((name) => !isTaken(name, { port, hostname }, listeners))
    .flatMap((name) => (under(name, hostname) ? name : under(hostname, name) ? hostname : []));
}

function objectsOf({ gateways, routes }) {
  const edges = gateways.map(({ listeners }, index) => gateway(GATEWAYS[index], { listeners }));
  const paths = routes.map((shape, index) => {
    const parents = shape.parents.map((key) => {
      const fits = gateways[GATEWAYS.indexOf(key)].listeners.some(
        (each, at, all) => namesOn(shape, each, at, all).length > 0,
      );
      return { gateway: key, sectionName: shape.sectionName, verdict: fits ? "True" : "False" };
    });
    return route(routeKey(index), shape.hostnames, shape.matches, parents);
  });
  const specs = (shape) => ({
    whole: {},
    "first-rule": { routeSelectors: [{ matches: [shape.matches[0]] }] },
    invalid: { rules: {} },
  });
  const policies = [
    ...gateways.flatMap(({ guarded }, index) => (guarded ? policy(GATEWAYS[index], edges[index]) : [])),
    ...routes.flatMap((shape, index) =>
      shape.policy === "none" ? [] : policy(routeKey(index), paths[index], specs(shape)[shape.policy]),
    ),
  ];
  return { network: [gatewayClass(), ...edges, ...paths], policies };
}

/** What should happen to a request: the policy that decides it, `open`, or `denied` for an invalid policy. */
function owedTo({ gateways, routes }, plane, request): string | undefined {
  const chosen = plane.routeOf(request);
  if (!chosen) return undefined;
  const index = Number(chosen.route.metadata.name.slice(1));
  const { policy, matches } = routes[index];
  if (policy === "none") return gateways[GATEWAYS.indexOf(request.gateway)].guarded ? request.gateway : "open";
  if (policy === "invalid") return "denied";
  const { path, method, headers, queryParams } = matches[0];
  const isPicked = (match) =>
    Bun.deepEquals(match.path, path) &&
    [
      ["method", method],
      ["headers", headers],
      ["queryParams", queryParams],
    ].every(([field, wanted]) => !wanted || Bun.deepEquals(match[field], wanted));
  const isJudged = policy === "whole" || matches.filter(isPicked).some((match) => fits(match, request));
  return isJudged ? routeKey(index) : "open";
}

const request = fc
  .record({
    gateway: oneOf(GATEWAYS),
    port: oneOf([80, 80, 8080]),
    name: oneOf(CALLED),
    spelling: oneOf([
      (name) => name,
      (name) => name,
      (name) => name.toUpperCase(),
      (name) => name[0].toUpperCase() + name.slice(1),
    ]),
    suffix: oneOf(["", "", ":80", ":8080", ":1234", ":z.a.com", ":z.a.com:80"]),
    path: oneOf(PATHS),
    method: oneOf(["GET", "POST"]),
    headers: oneOf([{}, { "x.y": "1" }]),
  })
  .map(({ name, spelling, suffix, ...rest }) => ({ ...rest, host: spelling(name) + suffix }));
const REQUESTS = fc.sample(request, { seed: 1, numRuns: 1200 });

async function settled(shape) {
  const world = new World();
  const { network, policies } = objectsOf(shape);
  for (const object of [...network, ...policies]) {
    await world.apply(object);
    await world.app.runtime.clock.advance(1000);
  }
  await world.ping();
  return world;
}

test("every request meets the policy of its own route, and none gets past it once a kind of object is lost", async () => {
  const seen = { decided: 0, open: 0, denied: 0 };
  const holds = fc.asyncProperty(layout, async (shape) => {
    const world = await settled(shape);
    const objects = await world.objects();
    const plane = dataPlane(objects);
    const isOfKind = [
      ({ kind }) => kind === "EnvoyFilter",
      ({ kind }) => kind === "AuthConfig",
      ({ spec }) => spec.action === "CUSTOM",
      ({ spec }) => spec.action === "DENY",
    ];
    const damaged = isOfKind.map((isLost) => dataPlane(objects.filter((object) => !isLost(object))));
    for (const [index, request] of REQUESTS.entries()) {
      const owed = owedTo(shape, plane, request);
      if (!owed) continue;
      const outcome = plane.outcome(request);
      if (outcome !== owed) throw new Error(`${JSON.stringify(request)}: ${outcome}, not ${owed}`);
      const afterLoss = damaged[index % damaged.length].outcome(request);
      if (afterLoss !== owed && afterLoss !== "denied")
        throw new Error(`${JSON.stringify(request)}: ${afterLoss} after a loss`);
      seen[owed in seen ? owed : "decided"]++;
    }
    await world.expectQuiet();
  });
  await fc.assert(holds, { seed: 3, numRuns: RUNS, endOnFailure: true });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(RUNS * 10);
}, 300_000);

test("a request that is covered before and after a change is never open between two writes", async () => {
  let checks = 0;
  const changes = fc.tuple(
    layout,
    layout,
    fc.array(oneOf(["same", "policy", "policy", "all"]), { minLength: 4, maxLength: 4 }),
  );
  const holds = fc.asyncProperty(changes, async ([before, other, edits]) => {
    const edited = (shape, index) =>
      ({ same: shape, policy: { ...shape, policy: other.routes[index].policy }, all: other.routes[index] })[
        edits[index]
      ];
    const after = {
      gateways: before.gateways.map((shape, index) => ({ ...shape, guarded: other.gateways[index].guarded })),
      routes: before.routes.map(edited),
    };
    const world = await settled(before);
    const planeBefore = dataPlane(await world.objects());
    const { network, policies } = objectsOf(after);
    const stays = (old) => policies.some(({ metadata }) => Bun.deepEquals(metadata, old.metadata));
    await world.delete(...objectsOf(before).policies.filter((old) => !stays(old)));
    await world.apply(...network, ...policies);

    const states = await world.recordStates(() => world.ping());

    const planeAfter = dataPlane(await world.objects());
    const isCovered = (owed) => owed !== undefined && owed !== "open";
    // A route that was open stays so until its new policy is in force, so the request must keep its route.
    const covered = REQUESTS.slice(0, 500).filter(
      (request) =>
        isCovered(owedTo(before, planeBefore, request)) &&
        isCovered(owedTo(after, planeAfter, request)) &&
        planeBefore.routeOf(request).route.metadata.name === planeAfter.routeOf(request).route.metadata.name,
    );
    for (const { write, objects } of states) {
      const plane = dataPlane(objects);
      const open = covered.find((request) => plane.outcomes(request).includes("open"));
      if (open) throw new Error(`${JSON.stringify(open)} is open after ${write}`);
      checks += covered.length;
    }
    const fresh = objectsOf(after).policies.map(({ metadata }) => metadata.name);
    expect(
      (await world.list(world.kindOf(policy("x", network[1])))).map(({ metadata }) => metadata.name).sort(),
    ).toEqual(fresh.sort());
    await world.expectQuiet();
  });
  await fc.assert(holds, { seed: 5, numRuns: RUNS / 2, endOnFailure: true });
  expect(checks).toBeGreaterThan(1000);
}, 300_000);
