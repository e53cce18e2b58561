/** What a user sees as inputs and outputs change. It runs in memory and on a real API server. */
import { describe, expect, test } from "bun:test";
import { fallbackName } from "../../shared/cluster/generated-names.ts";
import { account, closedFor, httpRule, LABEL, MARK, READ, type Shop, tcpRule } from "./shop.ts";

const POST = { method: "POST" };
const HOLD = { finalizers: ["example.com/hold"] };

export function lifecycle(newShop: () => Shop): void {
  async function openShop(): Promise<Shop> {
    const shop = newShop();
    await shop.given(shop.pod(), shop.group(), shop.target());
    expect([await shop.reaches(), await shop.reaches(POST)]).toEqual([true, true]);
    return shop;
  }

  describe("a target", () => {
    test("yields a policy that it owns, and every Pod of its namespace is labelled", async () => {
      const shop = newShop();
      const pods = [shop.pod("api"), shop.pod("other", { labels: { app: "x", [LABEL]: "api" } }), shop.pod("")];
      await shop.given(...pods, shop.group([READ]), shop.tcpRoute([8080]));
      await shop.given(shop.target("api", { rules: [tcpRule(), httpRule()], sources: [account("scraper", "ops")] }));

      const [{ metadata, spec }, ...others] = await shop.policies();
      expect(others).toEqual([]);
      expect(spec).toEqual({
        ...closedFor("api"),
        rules: [
          {
            from: [{ source: { principals: ["cluster.local/ns/ops/sa/scraper"] } }],
            to: [{ operation: { ports: ["8080"], methods: ["GET"], paths: ["/items"] } }],
          },
        ],
      });
      const { uid } = (await shop.get(shop.target())).metadata;
      expect(metadata).toMatchObject({
        name: "smi-api",
        annotations: { [MARK]: "api" },
        ownerReferences: [{ kind: "TrafficTarget", name: "api", uid, controller: true }],
      });
      const labels = await Promise.all(pods.map(async (pod) => (await shop.get(pod)).metadata.labels));
      expect(labels).toEqual([{ [LABEL]: "api" }, { app: "x", [LABEL]: "other" }, { [LABEL]: "default" }]);
      await shop.expectQuiet();
    });

    test("labels a Pod that comes later, and restores a label that was changed", async () => {
      const shop = await openShop();
      await shop.given(shop.pod("late"));
      await shop.patch(shop.pod(), { metadata: { labels: { [LABEL]: "late" } } });
      await shop.settle();
      for (const name of ["api", "late"]) expect((await shop.get(shop.pod(name))).metadata.labels[LABEL]).toBe(name);
    });

    test("with the longest names has a policy and a label that the API server accepts", async () => {
      const shop = newShop();
      const long = `${"a".repeat(51)}.${"b".repeat(201)}`;
      await shop.given(shop.pod(long), shop.group([READ]), shop.target(long));
      const destination = `${shop.namespace}/${long}`;
      expect([await shop.reaches({ destination }), await shop.reaches({ destination, ...POST })]).toEqual([
        true,
        false,
      ]);
      expect(await shop.reasons()).toEqual([]);
    });

    test("with more matches than a policy holds grants the first 512", async () => {
      const shop = newShop();
      const headers = [{ host: ".*\\.example\\.com", "x-any": ".*" }];
      const matches = Array.from({ length: 513 }, (_, n) => ({
        name: `m${n}`,
        pathRegex: `/${n}/[^/]+`,
        methods: ["*"],
        headers,
      }));
      await shop.given(shop.group(matches), shop.target());
      const operations = await shop.operations();
      expect([operations.length, operations.at(-1).paths]).toEqual([512, ["/511/{*}", "/511/{*}/{**}"]]);
      expect(await shop.reasons()).toEqual(["TooManyRules"]);
    });

    test("whose policy would be too large to store grants what fits, and not what it did before", async () => {
      const shop = await openShop();
      const sources = [account("web"), ...Array.from({ length: 400 }, (_, n) => account(`client-${n}`))];
      const matches = Array.from({ length: 110 }, (_, n) => ({ name: `m${n}`, pathRegex: `/${n}$`, methods: ["*"] }));
      await shop.given(shop.group(matches), shop.target("api", { sources }));
      const verdicts = await Promise.all(["/items", "/0", "/109"].map((path) => shop.reaches({ path })));
      expect(verdicts).toEqual([false, true, false]);
      expect(await shop.reasons()).toEqual(["TooManyRules"]);
    });

    test("whose text would grow past the limit as it is stored grants what fits", async () => {
      const shop = await openShop();
      // Kubernetes stores each ampersand in six bytes.
      const matches = Array.from({ length: 210 }, (_, n) => ({
        name: `m${n}`,
        pathRegex: `/${n}$`,
        methods: ["*"],
        headers: [{ [`x-${n}`]: "&".repeat(900) }],
      }));
      await shop.given(
        shop.group([{ name: "plain", pathRegex: "/plain$", methods: ["*"] }, ...matches]),
        shop.target(),
      );
      expect([await shop.reaches({ path: "/items" }), await shop.reaches({ path: "/plain" })]).toEqual([false, true]);
      expect(await shop.reasons()).toEqual(["TooManyRules"]);
    });

    test("takes its policy with it", async () => {
      const shop = await openShop();
      await shop.without(shop.target());
      expect(await shop.policies()).toEqual([]);
    });

    test("that a finalizer holds grants nothing, and still protects", async () => {
      const shop = await openShop();
      await shop.patch(shop.target(), { metadata: HOLD });
      await shop.without(shop.target());
      expect(await shop.spec()).toEqual(closedFor("api"));

      await shop.without(shop.policy());
      expect(await shop.policies()).toEqual([]);
    });

    test("whose destination gets a typo closes its Pods, until that is mended", async () => {
      const shop = await openShop();
      await shop.given(shop.target("api", { destination: { kind: "Serviceaccount", name: "api" } }));
      expect(await shop.spec()).toEqual(closedFor("api"));
      expect(await shop.reasons()).toEqual(["InvalidDestination"]);

      await shop.given(shop.target());
      expect(await shop.reaches()).toBe(true);
    });
  });

  describe("a grant is revoked, with no edit to its target", () => {
    test("when its group is narrowed", async () => {
      const shop = await openShop();
      await shop.given(shop.group([READ]));
      expect([await shop.reaches(), await shop.reaches(POST)]).toEqual([true, false]);
    });

    test("when its group is deleted, and returns with the group", async () => {
      const shop = await openShop();
      await shop.without(shop.group());
      expect(await shop.spec()).toEqual(closedFor("api"));
      expect(await shop.reasons()).toEqual(["RouteNotFound"]);

      await shop.given(shop.group());
      expect(await shop.reaches()).toBe(true);
    });

    test("when its group's deletion is held by a finalizer", async () => {
      const shop = await openShop();
      await shop.patch(shop.group(), { metadata: HOLD });
      await shop.without(shop.group());
      expect(await shop.reaches()).toBe(false);
    });

    test("when its TCPRoute is narrowed or deleted", async () => {
      const shop = newShop();
      await shop.given(shop.tcpRoute([5432, 80]), shop.target("api", { rules: [tcpRule()] }));
      expect(await shop.operations()).toEqual([{ ports: ["80", "5432"] }]);
      await shop.given(shop.tcpRoute([5432]));
      expect(await shop.operations()).toEqual([{ ports: ["5432"] }]);
      await shop.without(shop.tcpRoute([]));
      expect(await shop.spec()).toEqual(closedFor("api"));
    });
  });

  describe("a generated policy", () => {
    test.each([
      ["given a rule", ({ rules }) => ({ spec: { rules: [...rules, {}] } })],
      ["turned into an audit", () => ({ spec: { action: "AUDIT" } })],
      ["pointed at other Pods", () => ({ spec: { selector: { matchLabels: { app: "none" } } } })],
      ["put into dry run", () => ({ metadata: { annotations: { "istio.io/dry-run": "true" } } })],
    ])("comes back when it is %s", async (_, patchOf) => {
      const shop = await openShop();
      const { spec, metadata } = await shop.get(shop.policy());
      await shop.patch(shop.policy(), patchOf(spec));
      await shop.settle();
      const now = await shop.get(shop.policy());
      expect([now.spec, now.metadata.annotations]).toEqual([spec, metadata.annotations]);
    });

    test("comes back when it is deleted", async () => {
      const shop = await openShop();
      const spec = await shop.spec();
      await shop.without(shop.policy());
      expect(await shop.spec()).toEqual(spec);
    });

    test("that a finalizer holds loses its rules with its target", async () => {
      const shop = await openShop();
      await shop.patch(shop.policy(), { metadata: HOLD });
      await shop.without(shop.target());
      const { spec, metadata } = await shop.get(shop.policy());
      expect(spec).toEqual(closedFor("api"));
      expect(metadata.deletionTimestamp).toBeString();
      await shop.expectQuiet();
    });

    test("leaves a user's own of the same name untouched, and takes the name once it is free", async () => {
      const shop = newShop();
      const [own] = await shop.apply(shop.policy("smi-api", { selector: { matchLabels: { app: "mine" } } }));
      await shop.given(shop.pod(), shop.group([READ]), shop.target());
      expect(await shop.get(own)).toEqual(own);
      expect(await shop.policyNames()).toEqual(["smi-api", fallbackName("smi-api")]);
      expect([await shop.reaches(), await shop.reaches(POST)]).toEqual([true, false]);
      expect(await shop.reasons()).toEqual(["NameConflict"]);
      await shop.expectQuiet();

      await shop.without(own);
      expect(await shop.policyNames()).toEqual(["smi-api"]);
      expect([await shop.reaches(), await shop.reaches(POST)]).toEqual([true, false]);
    });
  });

  describe("default deny", () => {
    test("comes and goes with its label, with no target at all", async () => {
      const shop = newShop();
      await shop.given(shop.pod(), shop.defaultDeny());
      expect(await shop.spec("smi.default-deny")).toEqual({ action: "ALLOW" });
      await shop.given(shop.defaultDeny(false));
      expect(await shop.policies()).toEqual([]);
    });

    test("keeps an account closed after its last target, and needs no warning", async () => {
      const shop = newShop();
      await shop.given(shop.defaultDeny(), shop.pod(), shop.group(), shop.target());
      expect(await shop.findings(shop.namespace)).toEqual([]);
      await shop.without(shop.target());
      expect(await shop.reaches()).toBe(false);
    });

    test("is recommended by one Event on each target elsewhere", async () => {
      const shop = await openShop();
      await shop.ping();
      expect(await shop.findings(shop.namespace)).toMatchObject([
        { object: "TrafficTarget api", type: "Warning", reason: "DefaultAllow" },
      ]);
    });
  });

  test("one ping reconciles what already existed, and removes orphans wherever they are", async () => {
    const [shop, abandoned, closed] = [newShop(), newShop(), newShop()];
    const orphan = abandoned.policy("smi-gone", { rules: [{}] }, { annotations: { [MARK]: "gone" } });
    const foreign = abandoned.policy("mine", { rules: [{}] });
    await shop.apply(shop.pod(), shop.group([READ]), shop.target(), orphan, foreign, closed.defaultDeny());

    await shop.ping();
    expect([await shop.reaches(), await shop.reaches(POST)]).toEqual([true, false]);
    expect([await shop.get(orphan), (await shop.get(foreign)).spec]).toEqual([undefined, foreign.spec]);
    expect(await shop.get(closed.policy("smi.default-deny"))).toBeDefined();
    await shop.expectQuiet();
  });
}
