/** Which changes are handled without a read of the cluster. It runs in memory and on a real API server. */
import { describe, expect, test } from "bun:test";
import { authorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { envoyFilter } from "../../shared/desired/envoy-filter.ts";
import { apiServerEvent } from "../../shared/events/knative.ts";
import { gateway, gatewayClass, nameOf, policy, prefix, route, service } from "./objects.ts";
import type { World } from "./world.ts";

const catalog = route("catalog", ["a.com"], [prefix("/orders"), prefix("/docs")]);
const blog = route("blog", ["b.org"]);
const GUESTS = { rules: { authentication: { guests: { anonymous: {} } } } };
const ONLY_ORDERS = { routeSelectors: [{ matches: [prefix("/orders")] }] };
const members = policy("members", catalog);

const othersConfig = (host: string) => ({
  apiVersion: "authorino.kuadrant.io/v1beta3",
  kind: "AuthConfig",
  metadata: nameOf("default/theirs"),
  spec: { hosts: [host] },
});

export function cost(getWorld: () => World): void {
  async function settledWorld(...objects): Promise<World> {
    const world = getWorld();
    await world.add(gatewayClass(), gateway(), catalog, blog, policy("authors", blog), members, ...objects);
    await world.report(members);
    world.calls.length = 0;
    return world;
  }
  const wasWide = ({ calls }: World) => calls.some(({ verb, kind }) => verb === "list" && kind.kind === "HTTPRoute");
  const listMethods = async (world: World) => Object.keys((await world.config(members))?.spec.authentication ?? {});

  describe("without a read of the cluster", () => {
    test("an edit to a policy's rules is applied, in 14 requests", async () => {
      const world = await settledWorld();
      await world.add(policy("members", catalog, GUESTS));
      expect([await listMethods(world), wasWide(world), world.calls.length]).toEqual([["guests"], false, 14]);
      expect((await world.conditions(members)).Enforced).toContain("has not loaded its latest rules");
      await world.expectQuiet();
    });

    test("Authorino's reports reach the policy's status", async () => {
      const world = await settledWorld();
      await world.report(members, "False", "Reconciling");
      expect((await world.conditions(members)).Enforced).toStartWith("False");
      await world.report(members);
      expect([(await world.conditions(members)).Enforced, wasWide(world)]).toEqual([
        expect.stringMatching(/^True/),
        false,
      ]);
    });

    test("the gateway may have the address of a Service", async () => {
      const addresses = [{ type: "Hostname", value: "ingress" }];
      const world = await settledWorld(service("ingress", { app: "ingress" }), gateway("edge", { addresses }));
      await world.add(policy("members", catalog, GUESTS));
      expect([await listMethods(world), wasWide(world)]).toEqual([["guests"], false]);
      await world.expectQuiet();
    });
  });

  test("nothing at all is read for other people's objects that bear on no policy", async () => {
    const world = await settledWorld();
    const others = [
      authorizationPolicy(nameOf("theirs"), { action: "DENY", rules: [{}] }),
      envoyFilter(nameOf("theirs"), { configPatches: [] }),
      othersConfig("c.net"),
    ];
    await world.add(...others);
    expect(world.calls).toEqual([]);
  });

  describe("the cluster is read", () => {
    test("when an edit changes which rules a policy covers", async () => {
      const world = await settledWorld(policy("members", catalog, ONLY_ORDERS));
      expect(await world.outcome("a.com/docs")).toBe("open");
      await world.add(members);
      expect(await world.outcome("a.com/docs")).toBe("books/members");
    });

    test("when an older policy has come to name the route, although its event was lost", async () => {
      const world = await settledWorld();
      await world.apply(policy("authors", catalog));
      world.pending = [];
      await world.add(policy("members", catalog, GUESTS));
      expect([await world.outcome("a.com/docs"), await listMethods(world)]).toEqual(["books/authors", []]);
    });

    test("when the policy's status names a trouble that lies elsewhere", async () => {
      const spec = { action: "CUSTOM", provider: { name: "theirs" }, rules: [{}] };
      const world = await settledWorld(authorizationPolicy(nameOf("theirs"), spec));
      await world.add(policy("members", catalog, GUESTS));
      expect((await world.conditions(members)).Enforced).toStartWith("False ProviderConflict");
    });

    test("when Authorino loses a key that someone else's AuthConfig would answer for", async () => {
      const world = await settledWorld(othersConfig("*"));
      expect(await world.outcome("a.com/docs")).toBe("books/members");
      await world.report(members, "False", "CachingError");
      expect(await world.outcome("a.com/docs")).toBe("denied");
    });
  });

  test("a forged event writes nothing of its content", async () => {
    const world = await settledWorld();
    const config = await world.config(members);
    const metadata = { ...config.metadata, resourceVersion: undefined };
    const forged = [policy("members", catalog, GUESTS), { ...config, metadata, spec: {} }];
    for (const object of forged) expect(await world.send(apiServerEvent("update", object))).toBe(204);
    expect(world.writes).toEqual([]);
  });
}
