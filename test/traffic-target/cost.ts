/** Which changes are handled without a read of their namespace. It runs in memory and on a real API server. */
import { describe, expect, test } from "bun:test";
import { apiServerEvent } from "../../shared/events/knative.ts";
import { account, closedFor, httpRule, LABEL, MARK, READ, type Shop, tcpRule } from "./shop.ts";

export function cost(newShop: () => Shop): void {
  async function settledShop(): Promise<Shop> {
    const shop = newShop();
    await shop.given(shop.pod(), shop.pod("cart"), shop.group(), shop.target(), shop.target("cart"));
    shop.calls.length = 0;
    return shop;
  }
  const wholeLists = ({ calls }: Shop) => calls.filter(({ verb, args }) => verb === "list" && args[0].limit !== 1);

  describe("without a list of the namespace", () => {
    test("an edit to a target's sources is applied, in nine requests", async () => {
      const shop = await settledShop();
      await shop.given(shop.target("api", { sources: [account("cart")] }));
      expect([await shop.reaches(), await shop.reaches({ source: `${shop.namespace}/cart` })]).toEqual([false, true]);
      expect([wholeLists(shop), shop.calls.length]).toEqual([[], 9]);
    });

    test("it is applied with its routes as they are now, although their events were lost", async () => {
      const shop = await settledShop();
      await shop.apply(shop.group([READ]), shop.tcpRoute([8080]));
      shop.pending = [];
      await shop.given(shop.target("api", { rules: [httpRule(), tcpRule(), tcpRule("no/such name")] }));
      expect(await shop.operations()).toEqual([{ ports: ["8080"], methods: ["GET"], paths: ["/items"] }]);
      expect([wholeLists(shop), await shop.reasons()]).toEqual([[], ["RouteNotFound"]]);
    });

    test("a rule that was added to a generated policy is taken out", async () => {
      const shop = await settledShop();
      const spec = await shop.spec();
      await shop.patch(shop.policy(), { spec: { rules: [{}] } });
      await shop.settle();
      expect([await shop.spec(), wholeLists(shop)]).toEqual([spec, []]);
    });

    test("a new Pod is labelled", async () => {
      const shop = await settledShop();
      await shop.given(shop.pod("late"));
      expect([(await shop.get(shop.pod("late"))).metadata.labels, wholeLists(shop)]).toEqual([{ [LABEL]: "late" }, []]);
    });
  });

  describe("nothing at all is read", () => {
    test("for a change to a Pod's status, or its deletion", async () => {
      const shop = await settledShop();
      await shop.patch(shop.pod(), { status: { phase: "Running" } }, "status");
      await shop.without(shop.pod("cart"));
      expect(shop.calls).toEqual([]);
    });

    test("for someone else's policy", async () => {
      const shop = await settledShop();
      await shop.given(shop.policy("theirs", { action: "DENY", rules: [{}] }));
      expect(shop.calls).toEqual([]);
    });
  });

  describe("the namespace is read", () => {
    test("when a target moves to another account", async () => {
      const shop = await settledShop();
      await shop.given(shop.target("api", { destination: account("db") }));
      expect(await shop.closedAccounts()).toEqual(["api", "cart", "db"]);
    });

    test("when a policy loses its mark, or a copy with the mark appears", async () => {
      const shop = await settledShop();
      await shop.patch(shop.policy(), { metadata: { annotations: null } });
      await shop.settle();
      await shop.given(shop.policy("copy", { ...closedFor("cart"), rules: [{}] }, { annotations: { [MARK]: "cart" } }));
      expect(await shop.policyNames()).toEqual(["smi-api", expect.stringMatching(/^smi-api-/), "smi-cart"]);
    });
  });

  test("a forged event writes nothing of its content", async () => {
    const shop = await settledShop();
    const forged = [
      shop.target("api", { sources: [account("intruder")] }),
      shop.pod("api", { labels: { [LABEL]: "cart" } }),
      shop.policy("smi-..", {}, { annotations: { [MARK]: ".." } }),
    ];
    for (const object of forged) expect(await shop.send(apiServerEvent("update", object))).toBe(204);
    expect(shop.writes).toEqual([]);
  });
}
