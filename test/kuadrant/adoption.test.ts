import { expect, test } from "bun:test";
import { adopt } from "../../cli/operate/adopt.ts";
import { locateFunctions } from "../../cli/operate/installation.ts";
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { rateLimitPolicy } from "../../functions/rate-limit-policy/function.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { AuthPolicy, RateLimitPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { auth, gateway, ISTIO_CLASS, keyRules, LIMITADOR, limit, perHour, route, World } from "./objects.ts";

const edge = gateway();
const cart = route("shop/cart", ["a.test"]);
const policy = auth("own", cart, keyRules("staff"));
const labels = { "kuadrant.io/managed": "true" };
const OPERATOR_OBJECTS = [
  ...["kuadrant-edge", "kuadrant-auth-edge", "kuadrant-ratelimiting-edge"].map((name) => ({
    apiVersion: "networking.istio.io/v1alpha3",
    kind: "EnvoyFilter",
    metadata: { namespace: "shop", name, labels },
    spec: {},
  })),
  {
    apiVersion: "authorino.kuadrant.io/v1beta3",
    kind: "AuthConfig",
    metadata: { namespace: "kuadrant-system", name: "f00d", labels: { ...labels, "kuadrant.io/auth": "true" } },
    spec: { hosts: ["f00d"] },
  },
];
const BESIDE = { MESHWRIGHT_BESIDE_KUADRANT: "true", MESHWRIGHT_ISTIO_PUSH_SECONDS: "0" };

const cluster = (env, ...more) =>
  new World({ env }).add(
    ISTIO_CLASS,
    LIMITADOR,
    edge,
    cart,
    ...OPERATOR_OBJECTS,
    policy,
    limit("own", cart, { limits: { all: perHour(5) } }),
    ...more,
  );

async function adoptAll(world: World, force = false) {
  const reports = [];
  for (const each of await locateFunctions([rateLimitPolicy, authPolicy], { cluster: world.cluster, env: BESIDE }))
    reports.push(await adopt(each, { force }));
  expect(reports.flatMap(({ failures }) => failures)).toEqual([]);
  return {
    deleted: reports
      .flatMap(({ changes }) => changes)
      .flatMap(({ verb, object }) => (verb === "delete" ? object.metadata.name : [])),
    refusal: reports.flatMap(({ findings }) => findings).find(({ reason }) => reason === "NotAdopted")?.message,
  };
}

async function link(world: World) {
  for (const config of await world.list(AuthConfig)) {
    await world.patch(config, { status: { conditions: [], summary: { hostsReady: config.spec.hosts } } }, "status");
  }
}

test("an install on a cluster where the operator enforces the policies changes nothing by itself", async () => {
  const world = await cluster({});
  expect(world.writes).toEqual([]);
  expect((await world.findings()).map(({ reason }) => reason)).toEqual(["NotAdopted", "NotAdopted"]);
});

test("beside the operator only the guard is written, and the operator's objects go once ours are loaded", async () => {
  const world = await cluster(BESIDE);
  expect(new Set(world.writes.map(({ kind }) => kind.kind))).toEqual(
    new Set(["AuthConfig", "EnvoyFilter", "AuthorizationPolicy"]),
  );
  expect(await world.outcome("a.test/")).toBe("external staff");
  expect(await adoptAll(world, true)).toEqual({ deleted: [], refusal: expect.stringContaining("waiting for") });
  await link(world);
  expect(await adoptAll(world)).toEqual({
    deleted: OPERATOR_OBJECTS.map(({ metadata }) => metadata.name),
    refusal: undefined,
  });
  await world.ping();
  expect(await world.outcome("a.test/")).toBe("external all staff");
});

test.each([
  ["would lose that of HTTPRoute shop/cart", route("shop/docs", ["a.test"], [["/docs"]])],
  [
    "TokenRateLimitPolicy shop/tokens",
    { ...limit("tokens", edge, {}), apiVersion: "kuadrant.io/v1alpha1", kind: "TokenRateLimitPolicy" },
  ],
  [
    "lowerAscii",
    limit(
      "odd",
      cart,
      { limits: { a: perHour(1, { counters: [{ expression: "request.host.lowerAscii()" }] }) } },
      "rule-1",
    ),
  ],
])("a gateway is adopted only by force if that says: %s", async (text, object) => {
  const world = await cluster(BESIDE, object);
  await link(world);
  expect(await adoptAll(world)).toEqual({ deleted: [], refusal: expect.stringContaining(text) });
  expect((await adoptAll(world, true)).deleted).toHaveLength(4);
  expect((await world.list(EnvoyFilter)).filter(({ metadata }) => metadata.name.startsWith("kuadrant"))).toEqual([]);
});

test("even by force, nothing is deleted on a cluster whose policies have a version that we do not read", async () => {
  const world = new World({ cluster: new MemoryCluster({ unserved: [AuthPolicy, RateLimitPolicy] }) });
  await world.apply(ISTIO_CLASS, edge, cart, ...OPERATOR_OBJECTS);
  expect(await adoptAll(world, true)).toEqual({ deleted: [], refusal: expect.stringContaining("not kuadrant.io/v1") });
});
