/** What events cost in API requests. */
import { describe, expect, test } from "bun:test";
import { TrafficTarget } from "../../functions/traffic-target/smi/kinds.ts";
import { ManualClock } from "../support/clock.ts";
import { Shop } from "./shop.ts";

const TARGETS = 1000;

describe("1,000 stored targets and their policies cost 200 lists and 1,500 requests at most", () => {
  test.each([
    ["when every write succeeds", undefined, TARGETS + 1],
    ["when one is always refused", "smi-t500", TARGETS],
  ])(
    "%s",
    async (_, refused, policies) => {
      const clock = new ManualClock();
      const shop = new Shop({ clock });
      shop.refuse(({ name }) => name === refused);
      await shop.apply(shop.defaultDeny(), shop.group());
      shop.pending = [];
      await shop.apply(...Array.from({ length: TARGETS }, (_, n) => shop.target(`t${n}`)));

      // Time passes between events, so what the engine remembers expires on the way.
      while (shop.pending.length > 0) {
        expect(await shop.send(shop.pending.shift())).toBe(204);
        await clock.advance(20);
      }

      expect(await shop.policies()).toHaveLength(policies);
      expect(await shop.reasons()).toEqual(refused ? ["WriteRefused"] : []);
      expect(shop.calls.filter(({ verb }) => verb === "list").length).toBeLessThanOrEqual(200);
      expect(shop.calls.length).toBeLessThanOrEqual(1500);
    },
    120_000,
  );
});

test.each([false, true])(
  "a Pod's event where no target is costs two lists of one object (default deny: %p)",
  async (on) => {
    const shop = new Shop();
    await shop.apply(shop.defaultDeny(on));
    shop.pending = [];
    await shop.given(shop.pod());
    const probe = { verb: "list", args: [{ namespace: "shop", limit: 1 }] };
    expect(shop.calls).toMatchObject([{ ...probe, kind: TrafficTarget }, probe]);
  },
);

test("a sweep of 1,000 settled targets and their Pods in 100 namespaces costs 30 requests at most", async () => {
  const shop = new Shop();
  for (let n = 0; n < TARGETS; n++) {
    const namespace = `shop-${n % 100}`;
    const objects = [shop.group(), shop.target(`t${n}`), shop.pod(`t${n}`)];
    shop.cluster.load(objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace } })));
  }
  await shop.ping();
  await shop.app.runtime.clock.advance(3_600_000);
  shop.calls.length = 0;
  await shop.expectQuiet();
  expect(shop.calls.length).toBeLessThanOrEqual(30);
}, 120_000);
