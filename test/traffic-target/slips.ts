/** Slips that would open an account. It runs in memory and on a real API server. */
import { describe, expect, test } from "bun:test";
import { shortHash } from "../../shared/cluster/generated-names.ts";
import { controllerReference } from "../../shared/cluster/ownership.ts";
import { account, closedFor, DEFAULT_DENY, LABEL, MARK, READ, type Shop } from "./shop.ts";

const STRANGER = { source: "elsewhere/stranger" };
const POST = { method: "POST" };

export function slips(newShop: () => Shop): void {
  const grantedShop = () => {
    const shop = newShop();
    return shop.given(shop.pod(), shop.group(), shop.target());
  };
  const eventsFor = async (shop: Shop, wanted: string) =>
    (await shop.findings(shop.namespace)).filter(({ reason }) => reason === wanted);

  describe("an account that has had a target", () => {
    test("stays closed when the last one is deleted, until the command in its Event is run", async () => {
      const shop = await grantedShop();
      await shop.without(shop.target());
      expect([await shop.reaches(), await shop.reaches(STRANGER)]).toEqual([false, false]);
      expect(await eventsFor(shop, "AccountClosed")).toMatchObject([
        {
          object: "AuthorizationPolicy smi.closed-api",
          message: expect.stringContaining(
            `kubectl delete authorizationpolicy --namespace ${shop.namespace} --selector access.smi-spec.io/closed-account=api`,
          ),
        },
      ]);
      await shop.expectQuiet();

      await shop.without(shop.policy("smi.closed-api"));
      await shop.expectQuiet();
      expect(await shop.reaches(STRANGER)).toBe(true);
    });

    test("stays closed when its destination is mistyped, and the typo is reported", async () => {
      const shop = await grantedShop();
      await shop.given(shop.target("api", { destination: account("apu") }));
      expect([await shop.reaches(), await shop.reaches(STRANGER)]).toEqual([false, false]);
      expect(await shop.reasons()).toEqual(["DestinationNotFound"]);

      await shop.given(shop.target());
      expect([await shop.reaches(), await shop.closedAccounts()]).toEqual([true, ["api"]]);
    });

    test("cannot be opened by deleting its closing policy while it has a target", async () => {
      const shop = await grantedShop();
      await shop.without(shop.policy("smi.closed-api"));
      expect(await shop.spec("smi.closed-api")).toEqual(closedFor("api"));
    });

    test("stays closed while it is scaled to zero, and a new Pod gets its label", async () => {
      const shop = await grantedShop();
      await shop.given(shop.serviceAccount());
      await shop.without(shop.target(), shop.pod());
      await shop.ping();
      await shop.given(shop.pod());
      expect(await shop.reaches(STRANGER)).toBe(false);
    });

    test("leaves nothing behind once its Pods and its ServiceAccount are gone", async () => {
      const shop = await grantedShop();
      await shop.given(shop.serviceAccount());
      await shop.without(shop.target(), shop.serviceAccount());
      await shop.ping();
      expect(await shop.closedAccounts()).toEqual(["api"]);
      await shop.without(shop.pod());
      await shop.ping();
      expect([await shop.closedAccounts(), await shop.policies()]).toEqual([[], []]);
    });

    test.each(["deleted", "deleted with the label", "moved"])(
      "stays closed after default deny, if its target began under it and was %s",
      async (fate) => {
        const shop = newShop();
        await shop.given(shop.defaultDeny(), shop.pod(), shop.pod("other"), shop.group());
        await shop.given(shop.target());
        expect(await shop.closedAccounts()).toEqual([]);

        // The garbage collector takes the target's policy before the function hears of the deletion.
        if (fate === "moved") await shop.apply(shop.target("api", { destination: account("cart") }));
        else await shop.delete(shop.policy(), shop.target());
        if (fate !== "deleted with the label") await shop.settle();
        await shop.given(shop.defaultDeny(false));
        await shop.ping();
        const other = { ...STRANGER, destination: `${shop.namespace}/other` };
        expect([await shop.reaches(STRANGER), await shop.reaches(other)]).toEqual([false, true]);
        expect(await eventsFor(shop, "AccountClosed")).toHaveLength(1);
      },
    );

    test("can be released under default deny, by deleting its closing policy", async () => {
      const shop = newShop();
      await shop.given(shop.defaultDeny(), shop.pod(), shop.group(), shop.target());
      await shop.without(shop.target());
      expect(await shop.closedAccounts()).toEqual(["api"]);
      await shop.without(shop.policy("smi.closed-api"));
      await shop.given(shop.defaultDeny(false));
      expect(await shop.reaches(STRANGER)).toBe(true);
    });

    test("is still closed after default deny has come and gone", async () => {
      const shop = await grantedShop();
      await shop.given(shop.defaultDeny());
      await shop.without(shop.target());
      await shop.given(shop.defaultDeny(false));
      expect(await shop.reaches(STRANGER)).toBe(false);
    });
  });

  describe("what version 0.1.0 stored", () => {
    /** A target and its policy as that version wrote it, with no closing policy. */
    async function storedShop(): Promise<Shop> {
      const shop = newShop();
      const [target] = await shop.apply(
        shop.target(),
        shop.group([READ]),
        shop.pod("api", { labels: { [LABEL]: "api" } }),
      );
      const rule = {
        from: [{ source: { principals: [`cluster.local/ns/${shop.namespace}/sa/web`] } }],
        to: [{ operation: { methods: ["GET"], paths: ["/items"] } }],
      };
      const metadata = { annotations: { [MARK]: "api" }, ownerReferences: [controllerReference(target)] };
      await shop.apply(shop.policy("smi-api", { ...closedFor("api"), rules: [rule] }, metadata));
      shop.pending = [];
      return shop;
    }

    test("stays as it is, and the first sweep adds the closing policy", async () => {
      const shop = await storedShop();
      await shop.ping();
      expect(shop.writes.map(({ verb, name }) => `${verb} ${name}`)).toEqual(["create smi.closed-api"]);
    });

    test("is closed before its policy leaves, if the target moved before that sweep", async () => {
      const shop = await storedShop();
      shop.interceptor = async (_, proceed) => {
        const result = await proceed();
        expect(await shop.reaches(STRANGER)).toBe(false);
        return result;
      };
      await shop.given(shop.target("api", { destination: account("cart") }));
      expect([await shop.spec(), await shop.closedAccounts()]).toMatchObject([closedFor("cart"), ["api", "cart"]]);
    });

    test("has its closing policy renamed", async () => {
      const shop = newShop();
      const annotations = { "access.smi-spec.io/closes": "api" };
      const old = shop.policy(`smi.closed-${shortHash("api")}`, closedFor("api"), { annotations });
      await shop.apply(shop.pod(), old);
      await shop.ping();
      expect([await shop.get(old), await shop.closedAccounts()]).toEqual([undefined, ["api"]]);
    });
  });

  test("a destination is found by its ServiceAccount before any Pod runs", async () => {
    const shop = newShop();
    await shop.given(shop.serviceAccount(), shop.group(), shop.target(), shop.target("cart"));
    expect(await eventsFor(shop, "DestinationNotFound")).toMatchObject([{ object: "TrafficTarget cart" }]);
  });

  test("a match without methods is reported, and one that names every method is not", async () => {
    const shop = newShop();
    await shop.given(shop.group([{ name: "implied" }, { name: "stated", methods: ["*"] }]), shop.target());
    expect(await eventsFor(shop, "AllMethods")).toMatchObject([{ message: expect.stringContaining('"implied"') }]);
  });

  describe("in a terminating namespace", () => {
    async function terminatingShop(): Promise<Shop> {
      const shop = await grantedShop();
      await shop.patch(shop.defaultDeny(), { metadata: { finalizers: ["example.com/hold"] } });
      await shop.without(shop.defaultDeny());
      return shop;
    }

    test("a revocation applies", async () => {
      const shop = await terminatingShop();
      await shop.given(shop.group([READ]));
      expect([await shop.reaches(), await shop.reaches(POST)]).toEqual([true, false]);
      await shop.without(shop.target());
      expect(await shop.reaches()).toBe(false);
    });

    test("a policy never leaves its Pods, and nothing is created", async () => {
      const shop = await terminatingShop();
      shop.calls.length = 0;
      await shop.without(shop.policy("smi.closed-api"));
      await shop.given(shop.target("api", { destination: account("cart") }));
      expect(await shop.spec()).toEqual(closedFor("api"));
      expect(shop.writes.map(({ verb }) => verb)).toEqual(["update"]);
    });
  });

  describe("the label for default deny", () => {
    /** Only a sweep is sent, which has to find the namespace by that label alone. */
    async function sweptWith(metadata: object) {
      const shop = newShop();
      const namespace = { ...shop.defaultDeny(), metadata: { name: shop.namespace, ...metadata } };
      await shop.apply(namespace, shop.pod());
      await shop.ping();
      const events = (await shop.findings("default")).filter(({ object }) => object === `Namespace ${shop.namespace}`);
      return { open: await shop.reaches(STRANGER), reasons: events.map(({ reason }) => reason) };
    }

    test.each(["True", "TRUE", "yes", "1", "enabled"])("closes when it is %p", async (value) => {
      expect(await sweptWith({ labels: { [DEFAULT_DENY]: value } })).toEqual({ open: false, reasons: [] });
    });

    test.each([
      { labels: { [DEFAULT_DENY]: "ture" } },
      { labels: { [DEFAULT_DENY]: "" } },
      { labels: { "access.smi-spec.io/defaultdeny": "true" } },
      { labels: { "smi-spec.io/default-dney": "true" } },
      { annotations: { [DEFAULT_DENY]: "true" } },
    ])("closes, with an error, for the near miss %j", async (metadata) => {
      expect(await sweptWith(metadata)).toEqual({ open: false, reasons: ["InvalidLabel"] });
    });

    test.each([
      { [DEFAULT_DENY]: "false" },
      { [DEFAULT_DENY]: "False" },
      { "access.smi-spec.io/defaultdeny": "false" },
      { "network.example.com/default-deny": "true" },
      { "default-deny": "true" },
    ])("is off for %j", async (labels) => {
      expect(await sweptWith({ labels })).toEqual({ open: true, reasons: [] });
    });
  });
}
