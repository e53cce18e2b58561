/** In an upgrade, two revisions may each take events, and each undo what the other wrote. */
import { expect, test } from "bun:test";
import { liveSuite } from "../support/live.ts";
import { Shop } from "../traffic-target/shop.ts";

/** Each gives up on a write that it has made ten times within a minute. */
const MOST_WRITES = 20;

liveSuite("two revisions whose output differs", { crds: ["istio", "smi"], only: "project" }, (live) => {
  test.each(["old", "new"])(
    "write a bounded number of times, and settle on the %s once the other stops",
    async (left) => {
      // A minute that never ends: the bound must not depend on how fast this machine is.
      const start = Date.now();
      const clock = { now: () => start, after: () => () => {} };
      const revision = (narrow: string) =>
        new Shop({
          cluster: live.cluster,
          clock,
          namespace: left,
          env: { MESHWRIGHT_SMI_NARROW: narrow, MESHWRIGHT_ONLY_NAMESPACES: left },
        });
      const revisions = { old: revision("false"), new: revision("true") };
      const both = Object.values(revisions);
      const [user] = both;
      await user.apply(
        user.group([{ name: "read", pathRegex: "/items" }]),
        user.target("api", { rules: [{ kind: "HTTPRouteGroup", name: "routes", matches: ["read"] }] }),
      );

      // The worst case: every event reaches both at once.
      const writes = () => both.flatMap((shop) => shop.writes).length;
      while (both.some((shop) => shop.pending.length > 0) && writes() < 200) {
        const events = both.flatMap((shop) => shop.pending.splice(0));
        for (const event of events) await Promise.all(both.map((shop) => shop.send(event)));
      }
      const { metadata } = await user.get(user.policy());
      expect(writes()).toBeLessThan(200);
      expect(metadata.generation).toBeWithin(2, MOST_WRITES + 1);
      expect(await user.reasons()).toContain("WriteContested");

      await revisions[left].ping();
      await revisions[left].settle();
      await revisions[left].expectQuiet();
      expect(await user.operations()).toMatchObject([{ paths: left === "old" ? ["/items*"] : ["/items"] }]);
    },
  );
});
