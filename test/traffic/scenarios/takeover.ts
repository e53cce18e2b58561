/**
 * The move from host-based protection to a guard, under traffic. It starts from the stored objects of the last release
 * that had no guards. With `MESHWRIGHT_TEST_MESH_CHECKOUT`, that checkout's own function writes them.
 */
import { expect, test } from "bun:test";
import { join } from "node:path";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { AuthConfig } from "../../../shared/mesh/authorino/auth-config.ts";
import { readObjects } from "../../support/harness.ts";
import type { Rig } from "../rig/rig.ts";
import { apiKey } from "./builders.ts";
import { portable } from "./render.ts";

const CHECKOUT = process.env.MESHWRIGHT_TEST_MESH_CHECKOUT;
const KEYS = ["members", "staff", "docs", "wild", "moved", "edge"];
const URLS = [
  ...["/", "/orders", "/admin"].map((path) => `api.shop.test${path}`),
  ...["/", "/private", "/privateer"].map((path) => `docs.shop.test${path}`),
  ...["x.wild.test/", "blog.test/", "moved.test/", "broken.test/"],
];
const PROBES = URLS.flatMap((url) => ["none", ...KEYS].map((key) => ({ url, key, title: `${url} with ${key}` })));

export function takeoverScenarios(rig: Rig): void {
  async function passes({ url, key }): Promise<boolean> {
    const [, host, path] = /^([^/]+)(.*)$/.exec(url);
    return (await rig.callGateway(`GET ${path}`, { host, headers: { authorization: `KEY ${key}` } })).reached;
  }

  async function listPassing(): Promise<string[]> {
    const passing = [];
    for (const probe of PROBES) if (await passes(probe)) passing.push(probe.title);
    return passing;
  }

  async function restore(name: string): Promise<void> {
    const stored = readObjects(join(import.meta.dir, "../../fixtures/takeover", `${name}.yaml`));
    const ofKind = (kind: string) => stored.filter((object) => object.kind === kind);
    const [edge] = await rig.apply(
      ...ofKind("Gateway").map(portable),
      ...rig.backend("shop", "api"),
      ...KEYS.map((key) => apiKey(key, key)),
    );
    await rig.route(...ofKind("HTTPRoute").map(portable));
    await rig.gateway(edge);

    const policies = ofKind("AuthPolicy").map(portable);
    if (CHECKOUT) {
      // One policy has been edited to name another namespace since its objects were written.
      const unedited = ({ spec, ...policy }) => ({
        ...policy,
        spec: { ...spec, targetRef: { ...spec.targetRef, namespace: undefined } },
      });
      for (const version of [policies.map(unedited), policies]) {
        await rig.apply(...version);
        await rig.reconcileWith(CHECKOUT, "auth-policy");
      }
      await rig.reconcileWith(CHECKOUT, "auth-policy");
      return;
    }
    const uids = new Map((await rig.apply(...policies)).map(({ metadata }) => [metadata.name, metadata.uid]));
    const owned = (config) => {
      const ownerReferences = config.metadata.ownerReferences.map((owner) => ({ ...owner, uid: uids.get(owner.name) }));
      return { ...portable(config), metadata: { ...portable(config).metadata, ownerReferences } };
    };
    await rig.apply(
      ...ofKind("AuthConfig").map(owned),
      ...["AuthorizationPolicy", "EnvoyFilter"].flatMap(ofKind).map(portable),
    );
    await rig.inForce();
  }

  test.each(["route-policies", "gateway-policy"])("from %s, no request is opened and none is refused", async (name) => {
    await restore(name);
    const before = await listPassing();

    const seen = { passed: new Set(), refused: new Set(), requests: 0 };
    let isOver = false;
    const traffic = [0, 1, 2].map(async (caller) => {
      for (let at = caller * 23; !isOver; at++) {
        const probe = PROBES[at % PROBES.length];
        seen[(await passes(probe)) ? "passed" : "refused"].add(probe.title);
        seen.requests++;
      }
    });
    const startedAt = Date.now();
    const listsHostnames = async () =>
      (await rig.user.list(AuthConfig, "shop")).some(({ spec }) =>
        spec.hosts.some((host) => !host.startsWith("meshwright/")),
      );
    // Each round stands for the event of Authorino's status.
    for (let round = 0; round < 5 && (await listsHostnames()); round++) {
      await rig.reconcile(authPolicy, { MESHWRIGHT_ISTIO_PUSH_SECONDS: undefined });
    }
    isOver = true;
    await Promise.all(traffic);
    console.log(`The takeover took ${Math.round((Date.now() - startedAt) / 1000)} s, under ${seen.requests} requests.`);

    // The old rule for the prefix /private also caught /privateer.
    const after = await listPassing();
    const isAccident = (title: string) => title.startsWith("docs.shop.test/privateer");
    expect(after.filter((title) => !isAccident(title))).toEqual(before.filter((title) => !isAccident(title)));
    expect([...seen.passed].filter((title) => !after.includes(title))).toEqual([]);
    expect([...seen.refused].filter((title) => before.includes(title))).toEqual([]);
    expect(before).toEqual(
      expect.arrayContaining([
        "api.shop.test/orders with members",
        "api.shop.test/admin with staff",
        "x.wild.test/ with wild",
      ]),
    );

    const policies = await rig.user.list(AuthorizationPolicy, "shop");
    expect([policies.map(({ metadata }) => metadata.name), await listsHostnames()]).toEqual([
      ["guard-edge", "guard-edge-deny"],
      false,
    ]);
  });
}
