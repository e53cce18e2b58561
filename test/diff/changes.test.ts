import { describe, expect, test } from "bun:test";
import {
  ask,
  authPolicy,
  deployment,
  from,
  gateway,
  grant,
  httpRoute,
  JWT,
  modelOfObjects,
  namespace,
  object,
  policy,
  prefix,
  route,
  selecting,
  service,
  to,
} from "../explain/support.ts";
import { changes } from "./support.ts";

const api = deployment("api");
const orders = (methods = ["GET"], sources = ["web"], name = "api") =>
  grant(name, name, sources, [{ pathRegex: "/orders/.*", methods }]);
const allowing = (...rules) => policy("own", { ...selecting("api"), rules });

describe("inside the mesh", () => {
  test("a new method is one line, in the words of the policy", async () => {
    expect(await changes([orders()], [orders(["GET", "DELETE"])])).toEqual([
      "+ shop/web may now DELETE /orders/* on shop/api",
    ]);
  });

  test("callers, methods and destinations with the same news share a line", async () => {
    const all = (methods) => ["a", "b", "c", "d", "e"].map((name) => orders(methods, ["web", "cart"], name));
    expect(await changes(all(["GET"]), all(["GET", "PUT", "POST"]))).toEqual([
      "+ shop/cart and shop/web may now POST and PUT /orders/* on shop/a, shop/b, shop/c and 2 more",
    ]);
  });

  test("deleting an account's last TrafficTarget only narrows, since the account stays closed", async () => {
    expect(await changes([orders()], [])).toEqual(["- shop/web may no longer GET /orders/* on shop/api"]);
  });

  test("mistyping a destination only narrows on the real account", async () => {
    const [target, group] = orders();
    const mistyped = { ...target, spec: { ...target.spec, destination: { kind: "ServiceAccount", name: "apu" } } };
    const lines = await changes([api, target, group], [api, mistyped, group]);
    expect(lines).toContain("- shop/web may no longer GET /orders/* on shop/api");
    expect(lines.filter((line) => !line.startsWith("-"))).toEqual([]);
  });

  test("deleting a workload's last ALLOW policy opens it, and that is shown first", async () => {
    const zoo = deployment("zoo");
    const [first, ...rest] = await changes([zoo, policy("own", selecting("zoo")), orders()], [zoo, orders(["POST"])]);
    expect(first).toBe("+ shop/zoo is now open to everyone: no ALLOW policy protects it any longer");
    expect(rest).toEqual([
      "+ shop/web may now POST /orders/* on shop/api",
      "- shop/web may no longer GET /orders/* on shop/api",
    ]);
  });

  test("under default denial the same deletion only narrows", async () => {
    const closed = namespace("shop", { "access.smi-spec.io/default-deny": "true" });
    expect(await changes([closed, orders()], [closed])).toEqual(["- shop/web may no longer GET /orders/* on shop/api"]);
  });

  test("a grant that another already covers changes nothing", async () => {
    const wide = allowing(to({ paths: ["/orders*"] }));
    expect(await changes([api, wide], [api, wide, orders()])).toEqual([]);
  });

  test("a widening that only the overlap of two patterns shows is found", async () => {
    const denying = (operation) => policy("deny", { action: "DENY", ...selecting("api"), rules: [to(operation)] });
    const allowed = allowing(to({ paths: ["/files/{*}/raw/{**}"] }));
    expect(
      await changes(
        [api, allowed, denying({ paths: ["*.key", "*.pem"] })],
        [api, allowed, denying({ paths: ["*.key"] })],
      ),
    ).toEqual([expect.stringMatching(/^\+ anyone may now send any request for .*\*\.pem.* to shop\/api$/)]);
  });

  test("a policy whose workload is not in the files is still compared", async () => {
    expect(await changes([allowing(to({ ports: ["80"] }))], [allowing(to({ ports: ["80", "9090"] }))])).toEqual([
      "+ anyone may now reach pods with app=api in shop, port 9090",
    ]);
  });

  test("a workload that sheds a label or changes its account leaves its policies", async () => {
    expect(await changes([api, allowing()], [deployment("api", "api", { app: "api2" }), allowing()])).toEqual([
      expect.stringMatching(/^\+ shop\/api is now open/),
    ]);
    expect(await changes([api, orders()], [deployment("api", "default"), orders()])).toEqual([
      expect.stringMatching(/^\+ shop\/default \(api\) is now open/),
      "? Deployment shop/api: now runs as shop/default, and so has all of its grants",
    ]);
  });

  test("a rule on the query that only closes is a narrowing, and its undoing cannot be judged", async () => {
    const onQuery = (...values) => [api, allowing({ when: [{ key: "request.headers[:path]", values }] })];
    expect(await changes(onQuery("*?a", "*?b"), onQuery("*?a"))).toEqual([
      expect.stringMatching(/^- .* may now be refused/),
    ]);
    expect(await changes(onQuery("*?a"), onQuery("*?a", "*?b"))).toEqual([expect.stringMatching(/^\? /)]);
  });

  test.each([
    ["fields that are not known", { future: 1 }, { future: 2 }],
    [
      "the query",
      { when: [{ key: "request.headers[:path]", values: ["*?a"] }] },
      { when: [{ key: "request.headers[:path]", values: ["*?b"] }] },
    ],
  ])("an edit of %s cannot be judged, and one beside it can", async (_, earlier, later) => {
    const lines = await changes([api, allowing(earlier)], [api, allowing(later)]);
    expect([...new Set(lines.map(([mark]) => mark))]).toEqual(["?"]);
    expect(
      await changes(
        [api, allowing(earlier), orders(["GET"], ["web"], "db")],
        [api, allowing(earlier), orders(["PUT"], ["web"], "db")],
      ),
    ).toHaveLength(2);
  });

  test.each([
    [
      from({ ipBlocks: ["10.0.0.0/24"] }),
      from({ ipBlocks: ["10.0.0.0/8"] }),
      "reach shop/api, with address 10.0.0.0/8 (except 10.0.0.0/24)",
    ],
    [
      from({ requestPrincipals: ["login/ann"] }),
      from({ requestPrincipals: ["login/*"] }),
      "send any HTTP request to shop/api, with claim iss login and claim sub other than ann",
    ],
  ])("addresses and tokens are searched: %j, then %j", async (narrow, wide, news) => {
    expect(await changes([api, allowing(narrow)], [api, allowing(wide)])).toEqual([`+ anyone may now ${news}`]);
    expect(await changes([api, allowing(wide)], [api, allowing(narrow)])).toEqual([`- anyone may no longer ${news}`]);
  });

  test("a mesh-wide policy reaches workloads in every namespace", async () => {
    expect(await changes([api, policy("istio-system/closed", {})], [api])).toEqual([
      "+ shop/api, any other workload in shop and any other workload are now open to everyone: no ALLOW policy protects them any longer",
    ]);
  });
});

describe("from outside", () => {
  const site = [gateway(), httpRoute("site", ["api.example.com"], [prefix("/admin"), prefix("/shop")])];
  const staff = (spec) => authPolicy("staff", "site", spec);

  test("losing and gaining authentication", async () => {
    const narrowed = staff({ routeSelectors: [{ matches: [prefix("/shop")] }] });
    expect(await changes([site, staff()], [site, narrowed])).toEqual([
      "+ api.example.com/admin is no longer authenticated",
    ]);
    expect(await changes([site], [site, staff()])).toEqual([
      "- /admin and /shop on api.example.com now require authentication",
    ]);
  });

  test("a condition that skips Authorino's checks is a widening", async () => {
    const when = [{ selector: "request.headers.x-debug", operator: "neq", value: "1" }];
    expect(await changes([site, staff()], [site, staff({ when })])).toEqual([
      "+ /admin and /shop on api.example.com, with x-debug 1, are no longer authenticated",
    ]);
  });

  test.each([
    [{ sso: { jwt: { issuerUrl: "https://other.example" } } }, "the authorizer or its rules changed"],
    [{ ...JWT, guests: { anonymous: {} } }, "it now needs no credentials"],
  ])("edited authentication rules cannot be judged", async (authentication, doubt) => {
    expect(await changes([site, staff()], [site, staff({ rules: { authentication } })])).toEqual([
      `? /admin and /shop on api.example.com: ${doubt}`,
    ]);
  });

  test("a condition on the query, which the search does not vary, cannot be judged", async () => {
    const when = [{ selector: "request.query", operator: "neq", value: "debug" }];
    expect(await changes([site, staff()], [site, staff({ when })])).toEqual([expect.stringMatching(/^\? /)]);
  });

  test("renaming a gateway, a route, a policy and its rule changes nothing", async () => {
    const renamed = [
      gateway("door"),
      httpRoute("www", ["api.example.com"], [prefix("/shop"), prefix("/admin")], { parent: "door" }),
      authPolicy("people", "www", { rules: { authentication: { login: JWT.sso } } }),
    ];
    expect(await changes([site, staff()], renamed)).toEqual([]);
  });

  test("a route that a second gateway starts to serve is a widening there", async () => {
    const both = { ...site[1], spec: { ...site[1].spec, parentRefs: [{ name: "edge" }, { name: "public" }] } };
    expect(await changes([site, gateway("public")], [gateway(), gateway("public"), both])).toEqual([
      "+ /admin and /shop on api.example.com at Gateway shop/public are now reachable, with no authentication",
    ]);
  });

  test("a Route that loses its annotation is no longer authenticated", async () => {
    const spec = { host: "r.example" };
    expect(await changes([service("api"), route("r", spec, "authz")], [service("api"), route("r", spec)])).toEqual([
      "+ r.example is no longer authenticated",
    ]);
  });

  test("among many policies on one gateway, the edited ones are found", async () => {
    const many = (edited) =>
      Array.from({ length: 40 }, (_, n) => [
        httpRoute(`r${n}`, [`h${n}.example`], [prefix("/a"), prefix("/b")]),
        authPolicy(`r${n}`, `r${n}`, edited.includes(n) ? { routeSelectors: [{ matches: [prefix("/a")] }] } : {}),
      ]);
    expect(await changes([gateway(), many([5])], [gateway(), many([0, 3, 39])])).toEqual([
      "+ /b on h0.example, h3.example and h39.example is no longer authenticated",
      "- h5.example/b now requires authentication",
    ]);
  });

  test("a search that is given up is reported as not judged", async () => {
    const regex = httpRoute("site", ["api.example.com"], [{ path: { type: "RegularExpression", value: "/\\ba" } }]);
    expect(await changes([gateway()], [gateway(), regex])).toEqual([
      expect.stringMatching(/^\? .*given up.*word boundary/),
    ]);
  });
});

test.each([
  [object("cilium.io/v2", "CiliumNetworkPolicy", "own", {}), "is not modelled"],
  [object("networking.istio.io/v1alpha3", "EnvoyFilter", "own", {}), "is not modelled"],
  [
    object("v1", "Secret", "key", undefined, { labels: { "authorino.kuadrant.io/managed-by": "authorino" } }),
    "credentials",
  ],
  [object("authorino.kuadrant.io/v1beta3", "AuthConfig", "own", { hosts: ["a.example"] }), "no AuthPolicy made it"],
  [object("v1", "ConfigMap", "istio-system/istio"), "the mesh's authorizers"],
  [authPolicy("staff", "elsewhere"), "its target is not known"],
  [httpRoute("site", [], [prefix("/")]), "its Gateway is not known"],
  [route("r", {}, "authz"), "it has no host"],
])("deleting %#, whose effect the files do not show, cannot be judged", async (deleted, doubt) => {
  expect(await changes([deleted], [])).toEqual([expect.stringMatching(new RegExp(`^\\? ${deleted.kind} .*${doubt}`))]);
});

test("taking a namespace out of the mesh cannot be judged", async () => {
  expect(await changes([namespace("shop", { "istio-injection": "enabled" })], [namespace("shop")])).toEqual([
    expect.stringMatching(/^\? Namespace shop: the label istio-injection/),
  ]);
});

test.each([
  authPolicy("staff", "edge", {}, "Gateway"),
  policy("own", {
    targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }],
    action: "DENY",
    rules: [to({ paths: ["/admin"] })],
  }),
])("deleting a gateway's $kind cannot be judged when the routes are in other files", async (deleted) => {
  expect(await changes([gateway(), deleted], [gateway()])).toEqual([
    expect.stringMatching(/^\? .*no route of its Gateway is in the files/),
  ]);
});

describe("a way in that changes while no policy does", () => {
  const site = (options) => [gateway(), httpRoute("site", ["a.example"], [prefix("/docs")], options)];
  const rewriting = (replacePrefixMatch) =>
    site({
      backend: "api",
      filters: [{ type: "URLRewrite", urlRewrite: { path: { type: "ReplacePrefixMatch", replacePrefixMatch } } }],
    });
  const mirroring = (name, backend = "api") =>
    site({ backend, filters: [{ type: "RequestMirror", requestMirror: { backendRef: { name, port: 80 } } }] });
  const routed = (annotations, name = "api") => [
    api,
    service("api"),
    service("admin"),
    route("site", { host: "a.example", to: { kind: "Service", name } }, undefined, annotations),
  ];
  const haproxy = (key, value) => routed({ [`haproxy.router.openshift.io/${key}`]: value });
  const secured = (own, tls = undefined) => {
    const edge = gateway("edge", [{ name: "https", port: 443, protocol: "HTTPS", tls: own }]);
    return [{ ...edge, spec: { ...edge.spec, tls } }, site()[1]];
  };
  const trusting = (name, mode = undefined) =>
    secured({}, { frontend: { default: { validation: { caCertificateRefs: [{ name }], mode } } } });
  const exposed = (more) => [{ ...service("api"), spec: { ...service("api").spec, ...more } }];
  const balanced = (...loadBalancerSourceRanges) => exposed({ type: "LoadBalancer", loadBalancerSourceRanges });
  const mutual = secured({ options: { "gateway.istio.io/tls-terminate-mode": "MUTUAL" } });

  test.each([
    ["another backend", site({ backend: "api" }), site({ backend: "admin" }), "now goes to Service shop/admin"],
    ["another rewrite", rewriting("/public"), rewriting("/admin"), "changes it in another way"],
    ["a new mirror", site({ backend: "api" }), mirroring("audit"), "a mirror may now get copies"],
    ["another mirror", mirroring("audit"), mirroring("admin"), "a mirror may now get copies"],
    ["a Route's other Service", routed({}), routed({}, "admin"), "now goes to Service shop/admin"],
    ["a Route's other rewrite", haproxy("rewrite-target", "/a"), haproxy("rewrite-target", "/"), "in another way"],
    ["no list of addresses", haproxy("ip_whitelist", "10.0.0.0/8"), routed({}), "addresses 10.0.0.0/8"],
    ["other addresses", haproxy("ip_allowlist", "10.0.0.1"), haproxy("ip_allowlist", "0.0.0.0/0"), "0.0.0.0/0"],
    ["no client certificate", mutual, secured({}), "with a certificate"],
    ["another authority", trusting("ours"), trusting("theirs"), "with a certificate"],
    ["an optional certificate", trusting("ours"), trusting("ours", "AllowInsecureFallback"), "with a certificate"],
    ["a node port", exposed({}), exposed({ type: "NodePort" }), "outside the cluster"],
    ["a load balancer for all", balanced("10.0.0.0/8"), balanced(), "outside the cluster"],
  ])("%s cannot be judged", async (_, earlier, later, doubt) => {
    expect(await changes(earlier, later)).toEqual([expect.stringMatching(new RegExp(`^\\? .*${doubt}`))]);
  });

  test("a backend in place of a redirect is a widening", async () => {
    expect(await changes(site({ filters: [{ type: "RequestRedirect" }] }), site({ backend: "api" }))).toEqual([
      "+ a.example/docs is now reachable, with no authentication",
    ]);
  });

  test("a mirror that goes, or stays as it is, is not reported", async () => {
    expect(await changes(mirroring("audit"), site({ backend: "api" }))).toEqual([]);
    expect(await changes(mirroring("audit"), mirroring("audit", "admin"))).toEqual([
      expect.stringContaining("now goes"),
    ]);
  });

  test("a backend or a load balancer that goes widens nothing", async () => {
    expect(await changes(site({ backend: "api" }), site())).toEqual([]);
    expect(await changes(balanced(), exposed({}))).toEqual([]);
  });
});

describe("a port that bypasses the sidecar", () => {
  const capturing = (key, ports) => [
    deployment("api", "api", { app: "api" }, { [`traffic.sidecar.istio.io/${key}InboundPorts`]: ports }),
    orders(),
  ];

  test.each([
    ["exclude", "9090", "9090, 8080"],
    ["include", "8080,8443", "8443"],
  ])("opens alone: %s %s, then %s", async (key, earlier, later) => {
    const model = await modelOfObjects(capturing(key, earlier).flat());
    const verdictOn = (port) => ask(model, { from: "shop/other", to: "shop/api", port }).verdict;
    expect([8080, 9090].map(verdictOn)).toEqual(["deny", "allow"]);

    const lines = await changes(capturing(key, earlier), capturing(key, later));
    expect(lines).toContainEqual(expect.stringMatching(/^\+ .*port 8080/));
    expect(lines.filter((line) => !line.includes("port 8080"))).toEqual([]);
  });
});

describe("on a protected route", () => {
  const site = httpRoute("site", ["a.example"], [prefix("/")]);
  const telling = (value) =>
    authPolicy("staff", "site", {
      rules: { authentication: JWT, response: { success: { headers: { "x-role": { plain: { value } } } } } },
    });

  test("another header for the backend cannot be judged", async () => {
    expect(await changes([gateway(), site, telling("user")], [gateway(), site, telling("admin")])).toEqual([
      expect.stringMatching(/^\? AuthConfig .*tells backends something else/),
    ]);
  });

  test("a move to a class of gateway that is not in the files cannot be judged", async () => {
    const moved = { ...gateway(), spec: { ...gateway().spec, gatewayClassName: "other" } };
    expect(await changes([gateway(), site, telling("user")], [moved, site, telling("user")])).toEqual([
      expect.stringMatching(/^\? Gateway shop\/edge: its new GatewayClass other/),
    ]);
  });
});
