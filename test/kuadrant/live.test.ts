/** Both functions under their own roles, on our CRDs and on Kuadrant's. */
import { expect, test } from "bun:test";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { liveSuite } from "../support/live.ts";
import { NO_WAITS } from "../support/no-waits.ts";
import { auth, gateway, ISTIO_CLASS, keyRules, LIMITADOR, limit, perHour, route, World, when } from "./objects.ts";

const edge = gateway();
const cart = route("shop/cart", ["a.test"]);
const limits = { all: perHour(1) };
const withRule = (rule) => ({ rules: { authentication: { rule } } });

const VALID = [
  auth("a", cart, { defaults: { when: when("true"), patterns: { p: { allOf: [] } }, ...keyRules("k") } }),
  auth("b", cart, { overrides: { strategy: "merge", rules: { response: { unauthorized: { code: 403 } } } } }, "rule-1"),
  auth("c", cart, { rules: { response: { success: { filters: { f: { plain: { expression: "1" } } } } } } }),
  auth("d", cart, withRule({ jwt: { jwksUrl: "http://a.test", issuerUrl: "" } })),
  limit("a", cart, { when: when("true"), defaults: { limits } }),
];
const INVALID = [
  auth("x", cart, {}),
  auth("x", cart, { defaults: { rules: { authentication: {} } } }),
  auth("x", cart, { when: when("true"), overrides: keyRules("k") }),
  auth("x", cart, { defaults: keyRules("k"), overrides: keyRules("k") }),
  auth("x", cart, withRule({ jwt: { jwksUrl: "http://a.test", issuerUrl: "http://a.test" } })),
  auth("x", { ...cart, kind: "Service" }, keyRules("k")),
  limit("x", cart, { limits: {} }),
  limit("x", cart, { limits, overrides: { limits } }),
  limit("x", cart, { limits: { all: { rates: [{ limit: 1, window: "1d" }] } } }),
];

liveSuite("Kuadrant v1", { crds: ["kuadrant-v1", "gateway-api", "istio", "authorino", "limitador"] }, (live) => {
  test("both kinds are enforced, and a sweep then has nothing to write", async () => {
    const world = new World({ cluster: live.cluster, env: NO_WAITS });
    const policies = [auth("own", edge, keyRules("staff")), limit("own", cart, { limits })];
    await world.apply(
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
      ISTIO_CLASS,
      LIMITADOR,
      edge,
      cart,
      ...policies,
    );
    await world.ping();
    expect(await world.outcome("a.test/")).toEndWith("all staff");
    expect((await world.conditions(policies[1])).Enforced).toStartWith("True");
    expect((await world.get(cart)).status.parents[1].conditions).toHaveLength(2);
    await world.expectQuiet();
    expect(await world.findings()).toEqual([]);
    await world.delete(...policies);
    await world.ping();
    expect([await world.list(AuthConfig), (await world.get(cart)).status.parents.length]).toEqual([[], 1]);
  });

  test("the API server and the offline commands accept, keep and refuse the same policies", async () => {
    const world = new World({ cluster: live.cluster });
    for (const policy of VALID)
      expect((await world.apply(policy))[0].spec).toMatchObject(JSON.parse(JSON.stringify(policy.spec)));
    for (const policy of INVALID) {
      expect(await world.apply(policy).catch(({ status }) => status), JSON.stringify(policy.spec)).toBe(422);
      expect((await (await new World().add(edge, cart, policy)).conditions(policy)).Accepted).toStartWith(
        "False Invalid",
      );
    }
  });
});
