import { expect, test } from "bun:test";
import { route } from "../../../functions/route/function.ts";
import { askLimitador } from "../rig/kuadrant.ts";
import { ADDRESS } from "../rig/network.ts";
import { serviceAt } from "../rig/objects.ts";
import type { Rig } from "../rig/rig.ts";
import { apiKey } from "./builders.ts";

const LIMITADOR = {
  apiVersion: "limitador.kuadrant.io/v1alpha1",
  kind: "Limitador",
  metadata: { namespace: "kuadrant-system", name: "limitador" },
  spec: {},
};
const AUTH = { "kuadrant.io/auth-provider": "kuadrant-authorization" };
const LIMITED = { "kuadrant.io/ratelimitpolicy": "limits" };
const PORT = 3000;

/** A Route to the Service `store`, whose port 80 is the pod's `PORT`. */
function managedRoute(namespace: string, annotations, { name = "store", ...spec } = {}) {
  return {
    apiVersion: "route.openshift.io/v1",
    kind: "Route",
    metadata: { namespace, name, annotations, labels: { "kuadrant.io/managed": "true" } },
    spec: { host: `${namespace}.example.com`, to: { kind: "Service", name: "store" }, ...spec },
  };
}

function limitPolicy(namespace: string, stage: string, limits, actions = []) {
  const marked = { generic_key: { descriptor_key: "all", descriptor_value: "yes" } };
  const defaults = { namespace: "preauth", seconds: 3600, conditions: ["all == yes"], variables: [] };
  return {
    apiVersion: "apim.kuadrant.io/v1alpha1",
    kind: "RateLimitPolicy",
    metadata: { namespace, name: "limits" },
    spec: {
      rateLimits: [{ stage, actions: [marked, ...actions] }],
      limits: limits.map((limit) => ({ ...defaults, ...limit })),
    },
  };
}

/** For Routes, the AuthConfig is the user's own. */
const AUTH_CONFIG = {
  apiVersion: "authorino.kuadrant.io/v1beta3",
  kind: "AuthConfig",
  metadata: { namespace: "shop", name: "store" },
  spec: {
    hosts: ["shop.example.com"],
    authentication: { key: { apiKey: { selector: { matchLabels: { group: "members" } } } } },
    response: { success: { dynamicMetadata: { user: { plain: { selector: "auth.identity.metadata.name" } } } } },
  },
};

export function routeScenarios(rig: Rig): void {
  async function startStore(namespace: string): Promise<void> {
    const labels = { app: "store" };
    const ports = [{ name: "http", port: 80, targetPort: PORT }];
    await rig.apply(...serviceAt(ADDRESS.sidecar, { namespace, name: "store", selector: labels, pod: "store" }, ports));
    await rig.sidecar({ namespace, name: "store", account: "store", labels });
  }

  async function enforce(...objects): Promise<void> {
    await rig.apply(LIMITADOR, apiKey("ann", "members"), apiKey("bob", "members"), AUTH_CONFIG, ...objects);
    await rig.reconcile(route);
    await rig.limit((await rig.user.get(LIMITADOR)).spec.limits ?? []);
  }

  /** In plain text, as OpenShift's router calls a pod. */
  const call = ({ host = "shop.example.com", path = "/", key = undefined, headers = {} } = {}) =>
    rig.callPod({
      port: PORT,
      http: { method: "GET", path, host, headers: { ...headers, ...(key && { authorization: `Bearer ${key}` }) } },
    });

  async function statuses(...requests): Promise<number[]> {
    const seen = [];
    for (const request of requests) seen.push((await call(request)).status);
    return seen;
  }

  const SPELLINGS = ["shop.example.com:80", "shop.example.com.", "shop.example.com.:443", "SHOP.example.com"];

  test("authorization applies to every spelling of the Route's host, and to no other host", async () => {
    await startStore("shop");
    await enforce(managedRoute("shop", AUTH));
    expect(await statuses({}, { key: "eve" }, { key: "ann" }, { host: "internal" })).toEqual([401, 401, 200, 200]);
    for (const host of SPELLINGS) expect((await call({ host })).reached, host).toBe(false);
  });

  test("a provider that the mesh does not declare denies", async () => {
    await startStore("shop");
    await enforce(managedRoute("shop", { "kuadrant.io/auth-provider": "misspelt" }));
    expect(await statuses({ key: "ann" })).toEqual([403]);
  });

  test("the request past the limit gets 429 under every spelling of the host, and 500 without Limitador", async () => {
    await startStore("shop");
    await enforce(managedRoute("shop", LIMITED), limitPolicy("shop", "PREAUTH", [{ max_value: 2 }]));
    expect(await statuses({}, {}, {}, { host: "internal" })).toEqual([200, 200, 429, 200]);
    expect(await statuses(...SPELLINGS.map((host) => ({ host })))).toEqual([429, 429, 429, 429]);
    await rig.limitador.stop();
    expect(await statuses({}, { host: "internal" })).toEqual([500, 200]);
  });

  test("two tenants share no counter, though one names the other's policy in its descriptor", async () => {
    const forged = { generic_key: { descriptor_key: "kuadrant.policy", descriptor_value: "bank/limits" } };
    await startStore("shop");
    await rig.apply(
      ...serviceAt(ADDRESS.backend, { namespace: "bank", name: "store", selector: { app: "store" } }, [
        { name: "http", port: 80, targetPort: PORT },
      ]),
    );
    await enforce(
      managedRoute("shop", LIMITED),
      limitPolicy("shop", "PREAUTH", [{ max_value: 2 }], [forged]),
      managedRoute("bank", LIMITED),
      limitPolicy("bank", "PREAUTH", [{ max_value: 2 }]),
    );
    expect(await statuses({}, {}, {})).toEqual([200, 200, 429]);
    await startStore("bank");
    const toBank = { host: "bank.example.com" };
    expect(await statuses(toBank, toBank, toBank)).toEqual([200, 200, 429]);
  });

  test("each stage counts a request once, though two Routes match it, and only PREAUTH counts a refused one", async () => {
    await startStore("shop");
    const limits = ["preauth", "postauth"].map((namespace) => ({ namespace, max_value: 100 }));
    await enforce(
      managedRoute("shop", { ...AUTH, ...LIMITED }),
      managedRoute("shop", { ...AUTH, ...LIMITED }, { name: "cart", path: "/cart" }),
      limitPolicy("shop", "BOTH", limits),
    );
    expect(await statuses({ key: "ann" }, { key: "ann", path: "/cart" }, {})).toEqual([200, 200, 401]);
    const remaining = async (stage) => (await askLimitador(`/counters/${stage}`)).map((counter) => counter.remaining);
    expect([await remaining("preauth"), await remaining("postauth")]).toEqual([[97], [98]]);
  });

  test("a variable counts each user apart, by the identity that Authorino found", async () => {
    const metadata_key = { key: "envoy.filters.http.ext_authz", path: [{ key: "user" }] };
    const perUser = { namespace: "postauth", max_value: 1, variables: ["user"] };
    await startStore("shop");
    await enforce(
      managedRoute("shop", { ...AUTH, ...LIMITED }),
      limitPolicy("shop", "POSTAUTH", [perUser], [{ metadata: { descriptor_key: "user", metadata_key } }]),
    );
    expect(await statuses({ key: "ann" }, { key: "ann" }, { key: "bob" })).toEqual([200, 429, 200]);
  });

  test("a variable counts each client apart, by the last address in X-Forwarded-For", async () => {
    const perClient = { max_value: 1, variables: ["remote_address"] };
    await startStore("shop");
    await enforce(managedRoute("shop", LIMITED), limitPolicy("shop", "PREAUTH", [perClient], [{ remote_address: {} }]));
    const chains = ["203.0.113.1", "203.0.113.2, 203.0.113.1", "203.0.113.2"];
    expect(await statuses(...chains.map((chain) => ({ headers: { "x-forwarded-for": chain } })))).toEqual([
      200, 429, 200,
    ]);
  });

  test("a wildcard Route guards and counts every subdomain, with or without a port", async () => {
    await startStore("shop");
    await enforce(
      managedRoute("shop", { ...AUTH, ...LIMITED }, { host: "www.example.com", wildcardPolicy: "Subdomain" }),
      limitPolicy("shop", "PREAUTH", [{ max_value: 2 }]),
    );
    const hosts = ["shop.example.com", "shop.example.com:80", "other.example.com:80"];
    expect(await statuses(...hosts.map((host) => ({ host })))).toEqual([401, 401, 429]);
  });

  test("leaving out or emptying a header that a descriptor names escapes no other limit", async () => {
    const actions = [{ request_headers: { header_name: "x-plan", descriptor_key: "plan" } }, { remote_address: {} }];
    await startStore("shop");
    await enforce(managedRoute("shop", LIMITED), limitPolicy("shop", "PREAUTH", [{ max_value: 1 }], actions));
    const variants = [{ "x-plan": "gold" }, {}, { "x-plan": "" }, { "x-forwarded-for": "not an address" }];
    expect(await statuses(...variants.map((headers) => ({ headers })))).toEqual([200, 429, 429, 429]);
  });

  test("a limit on a Route's path counts every spelling of that path, and not a sibling's", async () => {
    await startStore("shop");
    await enforce(
      managedRoute("shop", {}),
      managedRoute("shop", { ...AUTH, ...LIMITED }, { name: "cart", path: "/cart" }),
      limitPolicy("shop", "PREAUTH", [{ max_value: 1 }]),
    );
    const paths = ["/cart", "/cart/", "/cart?a", "/cart#a", "/%63art", "/x/../cart", "/cartoon", "/"];
    expect(await statuses(...paths.map((path) => ({ path })))).toEqual([401, 429, 429, 429, 429, 429, 200, 200]);
  });
}
