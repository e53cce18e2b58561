/** Edits that open something without touching the rule that grants it. */
import { expect, test } from "bun:test";
import { deployment, from, namespace, object, policy, selecting, service } from "../explain/support.ts";
import { changes, edited, running } from "./support.ts";

const networking = (kind, name, spec) => object("networking.istio.io/v1", kind, name, spec);
const sidecars = namespace("shop", { "istio-injection": "enabled" });
const ambient = namespace("shop", { "istio.io/dataplane-mode": "ambient" });
const only = (app, account) =>
  policy(app, { ...selecting(app), rules: [from({ principals: [`cluster.local/ns/shop/sa/${account}`] })] });
const annotated = (annotations) => deployment("api", "api", { app: "api" }, annotations);
const network = (app, spec) =>
  object("networking.k8s.io/v1", "NetworkPolicy", app, { podSelector: { matchLabels: { app } }, ...spec });
const pods = (app) => [{ podSelector: { matchLabels: { app } } }];

const front = networking("Gateway", "front", {
  selector: { istio: "ingressgateway" },
  servers: [{ port: { number: 80, name: "http", protocol: "HTTP" }, hosts: ["a.test"] }],
});
const tiers = ["public", "admin"].map((tier) =>
  running(deployment(tier, tier, { app: "api", tier }), { image: `example.com/${tier}` }),
);
const toSubset = (subset, tier = "public") => [
  sidecars,
  front,
  tiers,
  service("api"),
  networking("VirtualService", "site", {
    hosts: ["a.test"],
    gateways: ["front"],
    http: [{ route: [{ destination: { host: "api", subset } }] }],
  }),
  networking("DestinationRule", "api", {
    host: "api",
    subsets: [
      { name: "public", labels: { tier } },
      { name: "admin", labels: { tier: "admin" } },
    ],
  }),
];

const trusting = (app, jwksUri) =>
  object("security.istio.io/v1", "RequestAuthentication", app, {
    ...selecting(app),
    jwtRules: [{ issuer: "login", jwksUri }],
  });
const demo = trusting("demo", "https://test.example");
const gatewayPod = (count) =>
  deployment("gw", "gw", front.spec.selector, {
    "proxy.istio.io/config": `{ gatewayTopology: { numTrustedProxies: ${count} } }`,
  });
const rawService = (name) => edited(service(name), { ports: [{ name: "tcp", port: 80, targetPort: 8080 }] });
const raw = [sidecars, deployment("api"), deployment("db"), rawService("api"), rawService("db")];
const dns = running(deployment("api"), { ports: [{ containerPort: 53, protocol: "UDP" }] });
const webOnly = [deployment("api"), deployment("web"), network("api", { ingress: [{ from: pods("web") }] })];
const leaving = (egress) => [deployment("api"), network("web", { policyTypes: ["Egress"], egress })];

test.each([
  ["a route to another subset", toSubset("public"), toSubset("admin"), "? a.test: it now goes to the subset admin"],
  ["other pods in a subset", toSubset("public"), toSubset("public", "admin"), "now reach Deployment shop/admin"],
  [
    "keys that only other pods trusted",
    [demo, trusting("pay", "https://live.example")],
    [demo, trusting("pay", "https://test.example")],
    "checked with other keys",
  ],
  [
    "plaintext that passes ztunnel by",
    [ambient, deployment("api"), only("api", "web")],
    [ambient, annotated({ "ambient.istio.io/bypass-inbound-capture": "true" }), only("api", "web")],
    "+ a caller with no identity may now reach shop/api",
  ],
  [
    "the agent's status port",
    [sidecars, deployment("api"), only("api", "web")],
    [sidecars, annotated({ "status.sidecar.istio.io/port": "8080" }), only("api", "web")],
    "+ anyone (except shop/web) may now reach shop/api, port 8080",
  ],
  [
    "a tcp route in the mesh",
    raw,
    [raw, networking("VirtualService", "api", { hosts: ["api"], tcp: [{ route: [{ destination: { host: "db" } }] }] })],
    "it now goes to Service shop/db",
  ],
  ["one more trusted proxy", [gatewayPod(1)], [gatewayPod(2)], "now trusts 2 entries of X-Forwarded-For"],
  [
    "a Rollout with no sidecar in a Deployment's place",
    [sidecars, deployment("api"), only("api", "web")],
    [
      sidecars,
      object("argoproj.io/v1alpha1", "Rollout", "api", annotated({ "sidecar.istio.io/inject": "false" }).spec),
      only("api", "web"),
    ],
    "+ the policies of shop/api are no longer enforced",
  ],
  ["a ServiceEntry", [], [networking("ServiceEntry", "all", { hosts: ["a.test"] })], "? ServiceEntry shop/all"],
  [
    "a rule that no longer names TCP",
    [dns, network("api", { ingress: [{ ports: [{ protocol: "TCP" }] }] })],
    [dns, network("api", { ingress: [{}] })],
    "+ anyone may now reach shop/api (over UDP)",
  ],
  [
    "an egress rule for UDP",
    leaving([]),
    leaving([{ to: pods("api"), ports: [{ protocol: "UDP", port: 11211 }] }]),
    "may now reach shop/api (over UDP), port 11211",
  ],
  [
    "a new program with a label that is admitted",
    webOnly,
    [webOnly, running(deployment("other", "other", { app: "web" }), { image: "busybox" })],
    "a new program has the labels that NetworkPolicy shop/api admits",
  ],
])("%s is reported", async (_, earlier, later, words) => {
  expect(await changes(earlier, later)).toContainEqual(expect.stringContaining(words));
});
