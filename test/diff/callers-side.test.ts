/** What a caller's own proxy does can open something, although the destination's pods admit nothing new. */
import { expect, test } from "bun:test";
import { deployment, from, namespace, object, policy, selecting, service, to } from "../explain/support.ts";
import { changes } from "./support.ts";

const networking = (kind, spec) => object("networking.istio.io/v1", kind, "api", spec);
const apps = [
  namespace("shop", { "istio-injection": "enabled" }),
  deployment("api", "api", { app: "api", version: "v1" }),
  deployment("web"),
  service("api"),
];
const routing = (prefix, destination = {}) =>
  networking("VirtualService", {
    hosts: ["api"],
    http: [{ match: [{ uri: { prefix } }], route: [{ destination: { host: "api", ...destination } }] }],
  });
const web = from({ principals: ["cluster.local/ns/shop/sa/web"] });
const granting = (...methods) => policy("api", { ...selecting("api"), rules: [{ ...web, ...to({ methods }) }] });

test("a route in the mesh that stops refusing a request is a widening", async () => {
  expect(await changes([apps, granting("GET"), routing("/a")], [apps, granting("GET"), routing("/")])).toEqual([
    "+ shop/web may now GET any path (except /a*) on Service shop/api, port 80",
  ]);
});

test("an edit of a policy behind routes that stay is reported once", async () => {
  expect(await changes([apps, routing("/a"), granting("GET")], [apps, routing("/a"), granting("GET", "PUT")])).toEqual([
    "+ shop/web may now PUT any path on shop/api",
  ]);
});

test("a subset can give callers the identity that their Service takes from them", async () => {
  const subsets = [{ name: "v1", labels: { version: "v1" }, trafficPolicy: { tls: { mode: "ISTIO_MUTUAL" } } }];
  const rule = networking("DestinationRule", { host: "api", trafficPolicy: { tls: { mode: "DISABLE" } }, subsets });
  const lasting = [apps, rule, routing("/", { subset: "v1" })];
  expect(await changes([lasting, granting("GET")], [lasting, granting("GET", "PUT")])).toContain(
    "+ shop/web may now PUT any path on Service shop/api, port 80",
  );
});

const fromNamespace = object("networking.k8s.io/v1", "NetworkPolicy", "api", {
  podSelector: { matchLabels: { app: "api" } },
  ingress: [{ from: [{ podSelector: {} }] }],
});

test("a caller that a NetworkPolicy admits gets past a rule on its identity once plaintext is taken", async () => {
  const peers = (mode) =>
    object("security.istio.io/v1", "PeerAuthentication", "peers", { ...selecting("api"), mtls: { mode } });
  const lasting = [apps, fromNamespace, policy("api", { ...selecting("api"), action: "DENY", rules: [web] })];
  expect(await changes([lasting, peers("STRICT")], [lasting, peers("PERMISSIVE")])).toEqual([
    "+ any account in shop may now reach shop/api (by pod address)",
  ]);
  expect(await changes([lasting, peers("PERMISSIVE")], [lasting, peers("STRICT")])).toEqual([]);
});

test("what opens alike by a pod's address and by its Service is reported once", async () => {
  const opening = (...paths) => policy("api", { ...selecting("api"), rules: [web, to({ paths })] });
  const lines = await changes([apps, fromNamespace, opening("/a")], [apps, fromNamespace, opening("/a", "/b")]);
  expect(lines).toEqual([
    "+ any account in shop (except shop/web) may now send any request for /b to shop/api",
    "+ shop/web may now send any request for /b to shop/api (by pod address)",
  ]);
});
