/** What holds between the writes of one change, and when some of them fail. */
import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { HTTPRouteGroup, TCPRoute, TrafficTarget } from "../../functions/traffic-target/smi/kinds.ts";
import { Namespace, Pod } from "../../shared/cluster/core-kinds.ts";
import { ApiError, UnreachableError } from "../../shared/cluster/errors.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { apiServerEvent } from "../../shared/events/knative.ts";
import { isWrite } from "../support/intercept.ts";
import { allows } from "./istio.ts";
import { rbacOf, SERVICE_ROLES } from "./legacy.ts";
import { account, closedFor, MARK, READ, Shop, WRITE } from "./shop.ts";

const ACCOUNTS = ["a", "b", "c"];
const SOURCES = ["web", "cart", "stranger"];

/** Each `source>account` that is allowed now. It reads in one step, so that no write falls in between. */
function allowedNow({ cluster }: Shop): string[] {
  const ofKind = (wanted: string) => cluster.objects().filter(({ kind }) => kind === wanted);
  const policies = ofKind("AuthorizationPolicy");
  const request = { port: 80, method: "GET", path: "/items" };
  return ofKind("Pod").flatMap(({ metadata }) =>
    SOURCES.filter((source) => allows(policies, metadata.labels, { ...request, source: `shop/${source}` })).map(
      (source) => `${source}>${metadata.name}`,
    ),
  );
}

/** Deletes a target as `--cascade=orphan` does, so that the garbage collector leaves its policy to the function. */
async function deleteAlone(shop: Shop, name: string): Promise<void> {
  await shop.patch(shop.policy(`smi-${name}`), { metadata: { ownerReferences: null } });
  await shop.delete(shop.target(name));
}

test.each([{ annotations: { "istio.io/dry-run": "true" } }, { labels: { "istio.io/rev": "other" } }])(
  "default deny goes only after a policy that was switched off by %j is repaired",
  async (metadata) => {
    const shop = new Shop();
    await shop.apply(shop.defaultDeny(), shop.group(), shop.target());
    await shop.settle();
    await shop.apply(shop.defaultDeny(false));
    await shop.patch(shop.policy(), { metadata });
    const before = shop.writes.length;
    await shop.settle();
    expect(shop.writes.slice(before).map(({ verb, name }) => `${verb} ${name}`)).toEqual([
      "update smi-api",
      "create smi.closed-api",
      "delete smi.default-deny",
    ]);
  },
);

describe("from any state to any other", () => {
  const target = fc.record({ destination: fc.constantFrom(...ACCOUNTS), source: fc.constantFrom("web", "cart") });
  const state = fc.record({
    defaultDeny: fc.boolean(),
    targets: fc.dictionary(fc.constantFrom("t1", "t2", "t3", "t4"), target),
  });

  async function enter(shop: Shop, { defaultDeny, targets }): Promise<Shop> {
    for (const target of await shop.list(TrafficTarget)) {
      if (!targets[target.metadata.name]) await shop.delete(target);
    }
    const objects = Object.entries(targets).map(([name, { destination, source }]) =>
      shop.target(name, { destination: account(destination), sources: [account(source)] }),
    );
    await shop.apply(
      shop.defaultDeny(defaultDeny),
      shop.group(),
      ...ACCOUNTS.map((name) => shop.pod(name)),
      ...objects,
    );
    return shop;
  }

  test("no write allows what neither state does, and the end is that of a fresh start but for the accounts that stay closed", async () => {
    const property = fc.asyncProperty(state, state, fc.infiniteStream(fc.nat(30)), async (from, to, delays) => {
      const [shop, fresh] = [await enter(new Shop(), from), await enter(new Shop(), to)];
      await Promise.all([shop.ping(), fresh.ping()]);
      const legitimate = new Set([...allowedNow(shop), ...allowedNow(fresh)]);

      const opened: string[] = [];
      shop.interceptor = async (call, proceed) => {
        if (!isWrite(call)) return proceed();
        // Writes that are sent together land in any order.
        for (let turns = delays.next().value; turns > 0; turns--) await Promise.resolve();
        const result = await proceed();
        opened.push(...allowedNow(shop).filter((pair) => !legitimate.has(pair)));
        return result;
      };
      await (await enter(shop, to)).ping();

      expect(opened).toEqual([]);
      const remembered = Object.entries(from.targets);
      const isTargeted = (name) => Object.values(to.targets).some(({ destination }) => destination === name);
      const stayClosed = remembered.map(([, { destination }]) => destination).filter((name) => !isTargeted(name));
      const allowed = allowedNow(fresh).filter((pair) => !stayClosed.some((name) => pair.endsWith(`>${name}`)));
      expect([allowedNow(shop), await shop.policyNames()]).toEqual([allowed, await fresh.policyNames()]);
    });
    await fc.assert(property, { seed: 20260102, numRuns: 200 });
  }, 120_000);
});

function openShop(env = {}): Promise<Shop> {
  const shop = new Shop({ env });
  return shop.given(shop.pod(), shop.group(), shop.target());
}

describe("when the API server refuses", () => {
  test("a policy's new rules, its old ones end, and other targets go on", async () => {
    const shop = await openShop();
    shop.refuse(({ name }, policy) => name === "smi-api" && policy.spec.rules);
    await shop.given(shop.group([READ]), shop.pod("cart"), shop.target("cart"));
    expect(await shop.spec()).toEqual(closedFor("api"));
    expect(await shop.operations("smi-cart")).toHaveLength(1);
    expect(await shop.reasons()).toEqual(["PolicyRefused"]);

    shop.refuse(() => false);
    await shop.ping();
    expect(await shop.reaches()).toBe(true);
  });

  test("a policy for its new account, it closes the old one", async () => {
    const shop = await openShop();
    shop.refuse(({ name }, policy) => name === "smi-api" && !Bun.deepEquals(policy.spec, closedFor("api")));
    await shop.given(shop.target("api", { destination: account("cart") }));
    expect(await shop.spec()).toEqual(closedFor("api"));
  });

  test.each([422, 500])("a successor with %d, the old policy stays and loses its rules", async (status) => {
    const shop = await openShop();
    shop.refuse(({ name }) => name === "smi-next" || name === "smi.closed-api", status);
    await shop.delete(shop.policy("smi.closed-api"));
    await deleteAlone(shop, "api");
    const [next] = await shop.apply(shop.target("next", { destination: account("api"), sources: [account("cart")] }));
    await shop.send(apiServerEvent("add", next));
    expect((await shop.policies()).map(({ spec }) => spec)).toEqual([closedFor("api")]);

    shop.refuse(() => false);
    await shop.ping();
    expect(await shop.policyNames()).toEqual(["smi-next"]);
  });

  test("a Pod's label, default deny outlasts its own label", async () => {
    const shop = new Shop();
    shop.refuse(({ kind }) => kind === Pod, 403);
    await shop.given(shop.defaultDeny(), shop.pod(), shop.group(), shop.target());
    await shop.given(shop.defaultDeny(false));
    expect(await shop.reaches({ source: "shop/stranger" })).toBe(false);

    shop.refuse(() => false);
    await shop.ping();
    expect(await shop.policyNames()).toEqual(["smi-api"]);
  });

  test.each(["ServiceRole", "ServiceRoleBinding"])("a %s, nobody stays bound", async (refused) => {
    const shop = await openShop(SERVICE_ROLES);
    shop.refuse(({ kind, verb }) => kind.kind === refused && verb !== "delete");
    await shop.given(shop.group([READ]), shop.target("api", { sources: [account("web"), account("cart")] }));
    expect((await rbacOf(shop)).bindings).toEqual([]);
    expect(await shop.reasons()).toEqual(["PolicyRefused"]);
  });
});

test("no source holds a mixture of an old and a new ServiceRole", async () => {
  const shop = new Shop({ env: SERVICE_ROLES });
  await shop.given(shop.group([READ]), shop.target());
  const held = new Set<string>();
  shop.interceptor = async (_, proceed) => {
    const result = await proceed();
    const { roles, bindings } = await rbacOf(shop);
    for (const { user } of bindings[0]?.spec.subjects ?? []) held.add(`${roles[0].spec.rules[0].methods} ${user}`);
    return result;
  };
  await shop.given(shop.group([WRITE]), shop.target("api", { sources: [account("cart")] }));
  expect([...held]).toEqual(["GET cluster.local/ns/shop/sa/web", "POST cluster.local/ns/shop/sa/cart"]);
});

test("a copy made by hand does not lead an invalid target's policy away from its Pods", async () => {
  const shop = await openShop();
  const copy = shop.policy("smi-api-copy", closedFor("other"), { annotations: { [MARK]: "api" } });
  await shop.given(copy, { ...shop.target(), spec: 7 });
  expect((await shop.policies()).map(({ spec }) => spec)).toEqual([closedFor("api")]);
});

describe("a failed read", () => {
  const KINDS = [TrafficTarget, HTTPRouteGroup, TCPRoute, Namespace, Pod, AuthorizationPolicy];

  for (const error of [new UnreachableError("no answer"), new ApiError(403, "Forbidden", "not for you")]) {
    test.each(KINDS)(`of $plural (${error.name}) gets 503 and changes nothing`, async (kind) => {
      const shop = await openShop();
      await shop.given(shop.defaultDeny());
      shop.calls.length = 0;
      shop.interceptor = (call, proceed) => (call.kind === kind ? Promise.reject(error) : proceed());
      expect(await shop.send(apiServerEvent("delete", shop.target(), "Reference"))).toBe(503);
      expect(shop.writes).toEqual([]);
    });
  }
});
