import { describe, expect, test } from "bun:test";
import {
  authPolicy,
  deployment,
  gateway,
  grant,
  httpRoute,
  namespace,
  object,
  policy,
  prefix,
  route,
  selecting,
  service,
} from "../explain/support.ts";
import { changes, edited, running } from "./support.ts";

const api = deployment("api");
const granted = grant("api", "api", ["web"], [{ pathRegex: "/orders/.*", methods: ["GET"] }]);
const site = httpRoute("site", ["a.example"], [prefix("/")]);
const labelled = (labels) => deployment("api", "api", { app: "api", ...labels });
const peers = (mode, more) =>
  object("security.istio.io/v1", "PeerAuthentication", "peers", { mtls: { mode }, ...more });
const network = object("networking.k8s.io/v1", "NetworkPolicy", "db", {
  podSelector: { matchLabels: { app: "db" } },
  ingress: [
    {
      from: [
        { podSelector: { matchLabels: { db: "client" } } },
        { namespaceSelector: { matchExpressions: [{ key: "trusted", operator: "Exists" }] } },
      ],
    },
  ],
});
const balancer = (spec, annotations) => edited(service("api"), { type: "LoadBalancer", ...spec }, { annotations });
const listening = (more) => gateway("edge", [{ name: "http", port: 80, protocol: "HTTP", ...more }]);
const secured = (tls) => listening({ port: 443, protocol: "HTTPS", tls });
const sharedWith = (namespaces) => listening({ allowedRoutes: { namespaces } });
const rollout = ({ spec }) => object("argoproj.io/v1alpha1", "Rollout", "api", spec);
const cloneSet = ({ spec }) => object("apps.kruise.io/v1alpha1", "CloneSet", "api", spec);
const knative = (labels) => object("serving.knative.dev/v1", "Service", "hook", {}, { labels });
const web = deployment("web");

test.each([
  [
    "a load balancer that is no longer internal",
    [balancer({}, { "networking.gke.io/load-balancer-type": "Internal" })],
    [balancer()],
    "outside the cluster",
  ],
  [
    "another external address",
    [edited(service("api"), { externalIPs: ["10.0.0.1"] })],
    [edited(service("api"), { externalIPs: ["192.0.2.1"] })],
    "outside the cluster",
  ],
  ["a host port", [api], [running(api, { ports: [{ containerPort: 8080, hostPort: 80 }] })], "node's address"],
  ["the host's network", [api], [running(api, {}, { hostNetwork: true })], "node's address"],
  [
    "a Knative Service that leaves the cluster",
    [knative({ "networking.knative.dev/visibility": "cluster-local" })],
    [knative()],
    "public URL",
  ],
  [
    "a gateway that is no longer internal",
    [edited(gateway(), {}, { annotations: { "networking.istio.io/service-type": "ClusterIP" } }), site],
    [gateway(), site],
    "another network",
  ],
  ["a listener for all namespaces", [gateway(), site], [sharedWith({ from: "All" }), site], "other namespaces"],
  [
    "no client certificate where the routes are in other files",
    [secured({ options: { "gateway.istio.io/tls-terminate-mode": "MUTUAL" } })],
    [secured({})],
    "listeners changed",
  ],
  ["pods that no longer ask for a sidecar", [labelled({ "sidecar.istio.io/inject": "true" })], [api], "no longer asks"],
  [
    "a label that a NetworkPolicy admits",
    [network, api],
    [network, labelled({ db: "client" })],
    "NetworkPolicy shop/db selects",
  ],
  [
    "a renamed workload with another account",
    [api],
    [deployment("v2", "admin", { app: "api" })],
    "now runs as shop/admin",
  ],
  ["a Rollout with another account", [rollout(api)], [rollout(deployment("api", "admin"))], "now runs as shop/admin"],
  [
    "a workload of a kind that is not known, which refuses its sidecar",
    [cloneSet(api)],
    [cloneSet(labelled({ "sidecar.istio.io/inject": "false" }))],
    "other policies",
  ],
  [
    "such a workload in a Deployment's place",
    [api],
    [cloneSet(labelled({ "sidecar.istio.io/inject": "false" }))],
    "other policies",
  ],
  [
    "another program with a caller's account",
    [web, granted],
    [web, granted, running(deployment("shell", "web"), { image: "busybox" })],
    "a new program runs as shop/web",
  ],
  [
    "a revision's mesh configuration",
    [],
    [{ ...object("v1", "ConfigMap", "istio-system/istio-1-24"), data: { mesh: "" } }],
    "the mesh's authorizers",
  ],
])("%s cannot be judged", async (_, earlier, later, doubt) => {
  expect(await changes(earlier, later)).toEqual([expect.stringMatching(`^\\? .*${doubt}`)]);
});

const released = (version) =>
  [network, site, authPolicy("staff", "elsewhere")].map((each) =>
    edited(each, {}, { labels: { "helm.sh/chart": version } }),
  );
const injected = namespace("shop", { "istio-injection": "enabled" });

test.each([
  ["a chart's next version", released("shop-1"), released("shop-2")],
  [
    "a timeout on a route whose Gateway is elsewhere",
    [site],
    [edited(site, { rules: [{ ...site.spec.rules[0], timeouts: { request: "5s" } }] })],
  ],
  ["a NetworkPolicy's new name", [network], [edited(network, {}, { name: "database" })]],
  ["a label that nothing selects", [network, api], [network, labelled({ version: "2" })]],
  [
    "a sidecar that the namespace gives anyway",
    [injected, labelled({ "sidecar.istio.io/inject": "true" })],
    [injected, api],
  ],
  ["a load balancer's first list of clients", [balancer()], [balancer({ loadBalancerSourceRanges: ["10.0.0.0/8"] })]],
  ["a load balancer that becomes a node port", [balancer()], [balancer({ type: "NodePort" })]],
  [
    "a load balancer's timeout",
    [balancer()],
    [balancer({}, { "service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout": "60" })],
  ],
  [
    "a listener for fewer namespaces",
    [sharedWith({ from: "All" })],
    [sharedWith({ from: "Selector", selector: { matchLabels: { a: "b" } } })],
  ],
  [
    "another server certificate",
    [secured({ certificateRefs: [{ name: "a" }] })],
    [secured({ certificateRefs: [{ name: "b" }] })],
  ],
  ["a Rollout's next image", [rollout(api)], [rollout(running(api, { image: "example.com/main:2" }))]],
  ["a second workload of a caller's program", [web, granted], [web, granted, deployment("jobs", "web")]],
  ["a caller's first workload", [granted], [web, granted]],
])("%s changes no access", async (_, earlier, later) => {
  expect(await changes(earlier, later)).toEqual([]);
});

test("a label that brings a namespace under a NetworkPolicy's rule is a widening", async () => {
  expect(await changes([network, namespace("lab")], [network, namespace("lab", { trusted: "" })])).toEqual([
    "+ any account in lab may now reach pods with app=db in shop",
  ]);
});

test("requiring mutual TLS only narrows, unless the policy leaves some pods", async () => {
  expect(await changes([api, peers("PERMISSIVE")], [api, peers("STRICT")])).toEqual([
    "- a caller with no identity may no longer reach shop/api and any other workload in shop",
  ]);
  expect(await changes([peers("STRICT")], [peers("STRICT", { selector: { matchLabels: { app: "db" } } })])).toEqual([
    "+ a caller with no identity may now reach any other workload in shop",
  ]);
});

test("a sidecar that intercepts nothing is one line, however many rules it had", async () => {
  const bypassed = deployment("api", "api", { app: "api" }, { "sidecar.istio.io/interceptionMode": "NONE" });
  expect(await changes([api, granted], [bypassed, granted])).toEqual([
    "+ the policies of shop/api are no longer enforced: its sidecar intercepts nothing",
  ]);
});

test("a listener that comes or goes does not read as the whole site", async () => {
  const both = gateway("edge", [{ ...secured({}).spec.listeners[0], name: "https" }, ...gateway().spec.listeners]);
  expect(await changes([both, site], [secured({}), site])).toEqual([
    "- a.example is no longer reachable (at https://a.example it still is)",
  ]);
  expect(await changes([secured({}), site], [both, site])).toEqual([
    "+ a.example is now reachable, with no authentication (at https://a.example it already was)",
  ]);
});

describe("the authorizer of Routes whose pods are in the files", () => {
  const pods = (names) => names.flatMap((name) => [deployment(name), service(name)]);
  const routes = (names, provider, more = {}) => [
    pods(names),
    names.map((name) => route(name, { host: `${name}.example`, to: { kind: "Service", name }, ...more }, provider)),
  ];

  test.each([
    ["authz", undefined, "+ a.example and b.example are no longer authenticated"],
    [undefined, "authz", "- a.example and b.example now require authentication"],
    ["authz", "other", "? a.example and b.example: the authorizer or its rules changed"],
  ])("going from %s to %s is one line", async (earlier, later, line) => {
    expect(await changes(routes(["a", "b"], earlier), routes(["a", "b"], later))).toEqual([line]);
  });

  test("is one line too where the router ignores a wildcard policy, on a host with no parent domain", async () => {
    const spec = { host: "intranet", wildcardPolicy: "Subdomain" };
    expect(await changes(routes(["a"], "authz", spec), routes(["a"], undefined, spec))).toEqual([
      "+ intranet is no longer authenticated",
    ]);
  });

  test("going with its Route leaves the pods open to callers in the cluster", async () => {
    expect(await changes(routes(["a"], "authz"), pods(["a"]))).toEqual([
      "+ bypassing the router, anyone may now send any HTTP request to shop/a, port 8080, as a.example, with no authentication",
      "- a.example is no longer reachable",
    ]);
    expect(await changes(routes(["a", "b"], "authz"), pods(["a", "b"]))).toEqual([
      "+ bypassing the router, anyone may now send any HTTP request to shop/a and shop/b, port 8080, each under its Route's host, with no authentication",
      "- a.example and b.example are no longer reachable",
    ]);
  });

  test("is still told inside the mesh when the router cannot reach the pods", async () => {
    expect(await changes([routes(["a"], "authz"), peers("STRICT")], [routes(["a"]), peers("STRICT")])).toEqual([
      expect.stringMatching(/^\+ bypassing the router, anyone in the mesh may now/),
    ]);
  });
});

test("a Route that STRICT no longer refuses is told by its URL", async () => {
  const routed = [api, service("api"), route("site", { host: "r.example" })];
  expect(await changes([routed, peers("STRICT")], [routed])).toContain(
    "+ r.example is now reachable, with no authentication",
  );
});

test("a new authorizer may set the header that a grant asks for", async () => {
  const gold = grant("api", "api", ["web"], [{ pathRegex: "/orders/.*", headers: [{ "x-tier": "gold" }] }]);
  const asking = policy("ask", { ...selecting("api"), action: "CUSTOM", provider: { name: "other" }, rules: [{}] });
  expect(await changes([api, gold], [api, gold, asking])).toContainEqual(
    expect.stringMatching(/^\? .*may set the header x-tier/),
  );
});

test("deleting a rule leaves no doubt on those after it", async () => {
  const tokens = policy("own", { ...selecting("api"), rules: [{ from: [{ source: { requestPrincipals: ["*"] } }] }] });
  const serving = (...paths) => [
    gateway(),
    api,
    service("api"),
    tokens,
    httpRoute(
      "site",
      ["a.example"],
      paths.map((path) => prefix(path)),
      { backend: "api" },
    ),
  ];
  expect((await changes(serving("/older", "/new"), serving("/new"))).map(([mark]) => mark)).toEqual(["-"]);
});
