import { expect, test } from "bun:test";
import { deployment, from, namespace, object, policy, service, to } from "../explain/support.ts";
import { draw } from "./support.ts";

const listArrows = ({ arrows }) => arrows.map(({ from, to, label }) => `${from} -${label ?? ""}> ${to}`);
const listRows = ({ cards }, id) => cards.find((card) => card.id === id).rows.map((row) => row.id);
const shop = [deployment("api"), deployment("web"), service("api")];

test("a NetworkPolicy is a row, with an arrow from each peer", async () => {
  const network = (name, spec) => object("networking.k8s.io/v1", "NetworkPolicy", name, spec);
  const ingress = [
    {
      from: [{ podSelector: { matchLabels: { app: "web" } } }, { ipBlock: { cidr: "192.0.2.0/24" } }],
      ports: [{ port: 8080 }],
    },
  ];
  const graph = await draw([
    ...shop,
    network("closed", { podSelector: {} }),
    network("api", { podSelector: { matchLabels: { app: "api" } }, ingress }),
  ]);
  expect(listArrows(graph)).toEqual([
    "Callers 192.0.2.0/24 -:8080> ServiceAccount shop/api",
    "ServiceAccount shop/web -:8080> ServiceAccount shop/api",
  ]);
  expect([listRows(graph, "Namespace shop"), listRows(graph, "ServiceAccount shop/api")]).toEqual([
    ["NetworkPolicy shop/closed"],
    ["NetworkPolicy shop/api"],
  ]);
  expect(graph.cards.flatMap(({ marks }) => marks)).toEqual([]);
});

test("Istio's Gateways of the same pods share a card, and a VirtualService and a load balancer are ways in", async () => {
  const gateway = (name) =>
    object("networking.istio.io/v1", "Gateway", name, {
      selector: { istio: "ingressgateway" },
      servers: [{ port: { number: 80, protocol: "HTTP", name: "http" }, hosts: [`${name}.example`] }],
    });
  const virtual = object("networking.istio.io/v1", "VirtualService", "site", {
    hosts: ["b.example"],
    gateways: ["b"],
    http: [{ route: [{ destination: { host: "api" } }] }],
  });
  const balancer = { ...service("web"), spec: { ...service("web").spec, type: "LoadBalancer" } };
  const graph = await draw([...shop, gateway("a"), gateway("b"), virtual, balancer]);
  expect(listArrows(graph)).toEqual([
    "Gateway shop/a -> VirtualService shop/site",
    "Service shop/web -> ServiceAccount shop/web",
    "VirtualService shop/site -> ServiceAccount shop/api",
  ]);
  expect(listRows(graph, "Gateway shop/a")).toEqual(["Gateway shop/b"]);
  expect(graph.cards.find(({ id }) => id === "Service shop/web").marks).toEqual(["unprotected"]);
});

test("a waypoint's policy is on what it protects, and a gRPC grant names its calls", async () => {
  const waypoint = object("gateway.networking.k8s.io/v1", "Gateway", "waypoint", {
    gatewayClassName: "istio-waypoint",
    listeners: [{ name: "mesh", port: 15008, protocol: "HBONE" }],
  });
  const rule = {
    ...from({ principals: ["cluster.local/ns/shop/sa/web"] }),
    ...to({ methods: ["POST"], paths: ["/shop.Orders/List"] }),
  };
  const graph = await draw([
    ...shop,
    namespace("shop", { "istio.io/dataplane-mode": "ambient", "istio.io/use-waypoint": "waypoint" }),
    waypoint,
    policy("api", { targetRefs: [{ group: "", kind: "Service", name: "api" }], rules: [rule] }),
  ]);
  expect(listArrows(graph)).toEqual([
    "Gateway shop/waypoint -> ServiceAccount shop/api",
    "ServiceAccount shop/web -List> ServiceAccount shop/api",
  ]);
  expect(listRows(graph, "ServiceAccount shop/api")).toEqual(["AuthorizationPolicy shop/api"]);
});
