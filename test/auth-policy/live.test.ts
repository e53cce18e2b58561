import { afterEach, beforeEach, expect, test } from "bun:test";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { Gateway, HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import { casesOf, clearCase, expectCase } from "../support/cases.ts";
import { liveSuite } from "../support/live.ts";
import { cost } from "./cost.ts";
import { API_KEY, GENERATED, gateway, gatewayClass, policy, prefix, route } from "./objects.ts";
import { World } from "./world.ts";

const catalog = route("catalog", ["a.com"], [prefix("/p")]);
const blog = route("blog", ["b.org"]);
const members = policy("members", catalog);

liveSuite("auth-policy on a real API server", { crds: ["istio", "gateway-api", "authorino", "kuadrant"] }, (live) => {
  let world: World;
  const annotationsOf = async (object) => (await world.get(object)).metadata.annotations ?? {};
  beforeEach(() => {
    world = new World({ cluster: live.cluster });
  });
  afterEach(async () => {
    const inputs = await Promise.all([AuthPolicy, HTTPRoute, Gateway].map((kind) => world.list(kind)));
    await clearCase(world, { input: inputs.flat() }, GENERATED);
  });

  for (const each of casesOf("auth-policy")) {
    test(`${each.name} holds, and a second pass writes nothing`, async () => {
      await expectCase(world, each);
      await clearCase(world, each, GENERATED);
    });
  }

  cost(() => world);

  test("create, edit, retarget and delete each settle, with nothing left behind", async () => {
    await world.add(gatewayClass(), gateway(), catalog, blog, members);
    expect(await world.outcome("a.com/p")).toBe("books/members");
    expect((await world.get(members)).metadata.finalizers).toEqual(["authpolicy.kuadrant.io/finalizer"]);

    await world.add(
      policy("members", catalog, { rules: { authorization: { all: { opa: { rego: "allow = true" } } } } }),
    );
    expect(Object.keys((await world.config(members)).spec).sort()).toEqual(["authorization", "hosts"]);
    await world.expectQuiet();

    await world.add(policy("members", blog));
    expect(await world.outcomes("a.com/p", "b.org/")).toEqual(["open", "books/members"]);
    expect([await annotationsOf(catalog), await annotationsOf(blog)]).toEqual([
      {},
      { "kuadrant.io/authpolicy": "books/members" },
    ]);

    await world.remove(members);
    expect([await world.get(members), await world.names(), await annotationsOf(blog)]).toEqual([undefined, [], {}]);
    expect(await annotationsOf(gateway())).toEqual({ "kuadrant.io/authpolicies": "[]" });
  });

  test("a policy can be deleted with its target gone", async () => {
    await world.add(gatewayClass(), gateway(), catalog, members);
    await world.remove(catalog, gateway(), members);
    expect([await world.get(members), await world.names()]).toEqual([undefined, []]);
  });

  test("a new route comes under the gateway policy, also on a shared hostname", async () => {
    await world.add(gatewayClass(), gateway(), policy("default", gateway()), catalog, members);
    await world.add(blog, route("rest", ["a.com"]));
    const outcomes = await Promise.all(["b.org/", "a.com/p", "a.com/x", "A.com/p"].map((each) => world.outcome(each)));
    expect(outcomes).toEqual(["books/default", "books/members", "books/default", "books/members"]);
    await world.expectQuiet();
  });

  test("the AuthConfig's readiness reaches Enforced", async () => {
    await world.add(gatewayClass(), gateway(), catalog, members);
    await world.report(members, "False", "CachingError");
    expect((await world.conditions(members)).Enforced).toMatch(/^False Unknown.*CachingError/);
    await world.report(members);
    expect(await world.conditions(members)).toMatchObject({
      Enforced: expect.stringMatching(/^True Enforced/),
      Available: expect.stringMatching(/^True HTTPRouteProtected/),
    });

    // The status that Authorino gave the old rules says nothing of the new ones.
    await world.add(policy("members", catalog, { rules: { authentication: { staff: API_KEY } } }));
    expect((await world.conditions(members)).Enforced).toMatch(/^False Unknown.*has not loaded its latest rules/);
  });

  test("hand edits to the outputs are reverted", async () => {
    await world.add(gatewayClass(), gateway(), catalog, members);
    const before = await world.generated();
    const [istio, config, filter] = [
      await world.istio("guard-edge-deny"),
      await world.config(members),
      await world.filter(catalog),
    ];
    await world.patch(filter, { spec: { configPatches: [] } });
    await world.patch(istio, { metadata: { annotations: { "istio.io/dry-run": "true" } }, spec: { rules: [{}] } });
    await world.patch(config, { spec: { authentication: { guests: { anonymous: {} } } } });
    await world.settle();
    expect((await world.generated()).map(({ spec }) => spec)).toEqual(before.map(({ spec }) => spec));
    expect(await annotationsOf(istio)).toEqual({});
  });

  test("the CRD refuses route selectors on a Gateway", async () => {
    const keys = { ...API_KEY, routeSelectors: [{}] };
    const refused = await world
      .apply(policy("default", gateway(), { rules: { authentication: { keys } } }))
      .catch(String);
    expect(refused).toContain("route selectors not supported when targeting a Gateway");
  });

  // Only Authorino's own CRD has the checks that refuse it.
  test.if(live.upstream)("a refused AuthConfig closes its scope, says why, and holds up no other policy", async () => {
    await world.add(gatewayClass(), gateway(), catalog, blog, members);
    await world.add(
      policy("members", catalog, { rules: { authentication: { sso: { jwt: {} } } } }),
      policy("writers", blog),
    );
    expect([await world.outcome("a.com/p"), await world.outcome("b.org/")]).toEqual(["denied", "books/writers"]);
    expect((await world.conditions(members)).Accepted).toMatch(/^False Invalid.*jwksUrl, issuerUrl/);
    const before = [await world.get(members), await world.generated()];
    await world.ping();
    expect([await world.get(members), await world.generated()]).toEqual(before);
  });
});
