/** Clusters that the release with host-based protection settled, taken over one write at a time. */
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { describeAccessChanges } from "../../cli/operate/access-changes.ts";
import { locateFunctions } from "../../cli/operate/installation.ts";
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { Snapshot } from "../../shared/offline/snapshot.ts";
import { sweepAll } from "../../shared/reconcile/settle.ts";
import { deployment, service } from "../explain/support.ts";
import { readObjects } from "../support/harness.ts";
import { isWrite } from "../support/intercept.ts";
import { dataPlane } from "./data-plane.ts";
import { authorinoStatus, GENERATED } from "./objects.ts";
import { World } from "./world.ts";

const HOSTS = "api.shop.test API.shop.test:81 docs.shop.test x.wild.test blog.test moved.test broken.test".split(" ");
const PATHS = ["/", "/orders", "/carts/1", "/admin", "/private", "/privateer"];
const REQUESTS = HOSTS.flatMap((host) => PATHS.map((path) => ({ gateway: "shop/edge", host, path })));

function listOutcomes(objects): Record<string, string> {
  const plane = dataPlane(objects);
  return Object.fromEntries(REQUESTS.map((request) => [request.host + request.path, plane.outcome(request)]));
}

/** Authorino takes up every AuthConfig as it is now, and says so. The function is not told. */
async function loadConfigs(world: World) {
  const configs = await world.list(AuthConfig);
  for (const config of configs) await world.patch(config, { status: authorinoStatus(config) }, "status");
  return configs;
}

async function restore(name: string) {
  const stored = readObjects(join(import.meta.dir, "../fixtures/takeover", `${name}.yaml`));
  const world = new World();
  // The new cluster must not give a new object the uid of a stored one.
  world.cluster.load(JSON.parse(JSON.stringify(stored).replaceAll("00000000-0000-4000", "00000000-0001-4000")));
  return { world, loaded: await loadConfigs(world) };
}

const readSpecs = async (world: World) =>
  (await world.generated()).map(({ kind, metadata, spec }) => [kind, metadata.name, spec]);

async function finish(world: World): Promise<void> {
  for (let round = 0; round < 2; round++) {
    await world.send(pingEvent());
    await loadConfigs(world);
  }
  await world.send(pingEvent());
}

describe.each(["route-policies", "gateway-policy"])("from the stored objects of %s", (name) => {
  test("no request is opened, refused or misjudged at any write, however late Authorino is", async () => {
    let { world, loaded } = await restore(name);
    const before = listOutcomes(await world.objects());
    const seen = [];
    for (let round = 0; round < 3; round++) {
      for (const { write, objects } of await world.recordStates(() => world.ping())) {
        const withLateAuthorino = [...objects.filter(({ kind }) => kind !== "AuthConfig"), ...loaded];
        seen.push(
          [write, listOutcomes(objects)],
          [`${write}, before Authorino has seen it`, listOutcomes(withLateAuthorino)],
        );
      }
      loaded = await loadConfigs(world);
    }

    // The old rule for the prefix /private also caught /privateer.
    const after = listOutcomes(await world.objects());
    expect(after).toEqual({ ...before, "docs.shop.test/privateer": "open" });
    expect(new Set(Object.values(after)).size).toBeGreaterThan(6);
    for (const [write, outcomes] of seen) {
      const strays = Object.entries(outcomes).filter(
        ([request, outcome]) => outcome !== before[request] && outcome !== after[request],
      );
      expect(strays, write).toEqual([]);
    }

    expect((await world.names()).filter((each) => each.startsWith("on-"))).toEqual([]);
    const hosts = (await world.list(AuthConfig)).flatMap(({ spec }) => spec.hosts);
    expect(hosts.filter((host) => !host.startsWith("meshwright/"))).toEqual([]);
    await world.ping();
    await world.expectQuiet();
  });

  test("a process that dies after any write leaves a cluster that the next one brings to the same end", async () => {
    const undisturbed = (await restore(name)).world;
    await finish(undisturbed);
    const total = undisturbed.writes.filter(({ kind }) => GENERATED.includes(kind)).length;
    expect(total).toBeGreaterThan(25);

    for (let allowed = 1; allowed < total; allowed += 2) {
      const { world } = await restore(name);
      let remaining = allowed;
      world.interceptor = (call, proceed) =>
        isWrite(call) && GENERATED.includes(call.kind) && remaining-- <= 0
          ? Promise.reject(new ApiError(401, "Unauthorized", "gone"))
          : proceed();
      await finish(world);
      const successor = new World({ cluster: world.cluster });
      await finish(successor);
      expect(await readSpecs(successor), `after ${allowed} writes`).toEqual(await readSpecs(undisturbed));
    }
  });

  test("where EnvoyFilters are refused, the old protection stays in force, and the policies say so", async () => {
    const { world } = await restore(name);
    const before = listOutcomes(await world.objects());
    world.refuse(({ kind, metadata }) => kind === "EnvoyFilter" && metadata.name.startsWith("guard-"));
    await finish(world);
    expect(listOutcomes(await world.objects())).toEqual(before);
    const members = (await world.list(AuthPolicy)).find(({ metadata }) => metadata.name === "members");
    expect((await world.conditions(members)).Enforced).toMatch(/^False.*no, thank you/);
  });

  test("a dry run goes to the end, and lists the requests that would open or close", async () => {
    const { world } = await restore(name);
    await world.patch(
      { apiVersion: "kuadrant.io/v1beta2", kind: "AuthPolicy", metadata: { namespace: "shop", name: "wild" } },
      { spec: { when: [{ selector: "request.method", operator: "neq", value: "get" }] } },
    );
    await world.apply(service("api"), deployment("api"));
    const cluster = new Snapshot(world.cluster);
    const deployed = await locateFunctions([authPolicy], { cluster, env: {}, dryRun: true });
    const { changes } = await sweepAll([deployed[0].meshFunction], deployed[0].runtime);
    expect(
      changes.filter(({ verb, object }) => verb === "delete" && object.metadata.name === "on-edge-using-docs"),
    ).toHaveLength(1);
    const text = await describeAccessChanges(cluster, deployed, changes);
    expect(text).toMatch(/Access widened\n.*\/privatex on docs\.shop\.test.*\n( {6}.*\n)+\n/);
    expect(text).not.toContain("Cannot be judged");
    expect(text).toMatch(/Access narrowed\n.*wild\.test/);
  });
});
