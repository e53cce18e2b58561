/** What test/traffic/layers cannot show with real proxies: the network, the caller's side, partial files and the wording. */
import { describe, expect, test } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { createIssuer } from "./issuer.ts";
import {
  ask,
  deployment,
  from,
  gateway,
  httpRoute,
  modelAsItIs,
  namespace,
  object,
  policy,
  prefix,
  route,
  selecting,
  service,
  to,
} from "./support.ts";

const SIDECARS = { "istio-injection": "enabled" };
const AMBIENT = { "istio.io/dataplane-mode": "ambient" };
const APPS = [deployment("api"), deployment("web"), deployment("qa/tool", "tool", { app: "tool" }), service("api")];
const inMesh = (labels, ...objects) => [namespace("shop", labels), namespace("qa", labels), ...APPS, ...objects];
const CALL = { from: "shop/web", to: "shop/api", port: 8080 };

const verdictOf = (objects, query = {}) => ask(modelAsItIs(objects), { ...CALL, ...query }).verdict;
const atUrl = (objects, url) => ask(modelAsItIs(objects), { url }).verdict;
const listChanges = (before, after) => compareModels(modelAsItIs(before), modelAsItIs(after)).access;
const listDirections = (before, after) => [...new Set(listChanges(before, after).map(({ direction }) => direction))];

describe("NetworkPolicy", () => {
  const pods = (app) => ({ podSelector: { matchLabels: { app } } });
  const network = (app, spec) => object("networking.k8s.io/v1", "NetworkPolicy", app, { ...pods(app), ...spec });
  const admitting = (...ingress) => network("api", { ingress });
  const inQa = { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "qa" } } };
  const office = { from: [{ ipBlock: { cidr: "198.51.100.0/24", except: ["198.51.100.128/25"] } }] };

  test.each([
    [{ from: [pods("web")] }, {}, "allow"],
    [{ from: [pods("web")] }, { fromLabels: { app: "other" } }, "deny"],
    [{ from: [pods("tool")] }, { from: "qa/tool" }, "deny"],
    [{ from: [{ ...pods("tool"), ...inQa }] }, { from: "qa/tool" }, "allow"],
    [{ from: [{ ...pods("web"), ...inQa }] }, {}, "deny"],
    [{ ports: [{ port: "web" }] }, {}, "allow"],
    [{ ports: [{ port: 8000, endPort: 8079 }] }, {}, "deny"],
    [{ ports: [{ port: 8080 }] }, { protocol: "UDP" }, "deny"],
    [office, { from: "outside", sourceIp: "198.51.100.1" }, "allow"],
    [office, { from: "outside", sourceIp: "198.51.100.200" }, "deny"],
    [office, { from: "outside" }, "unknown"],
  ])("the rule %j gives %j the verdict %s", (rule, query, verdict) => {
    expect(verdictOf(inMesh(SIDECARS, admitting(rule)), query)).toBe(verdict);
  });

  test("the caller's own policy must let the request out", () => {
    const leaving = (app) =>
      inMesh(SIDECARS, network("web", { policyTypes: ["Egress"], egress: [{ to: [pods(app)] }] }));
    expect([verdictOf(leaving("api")), verdictOf(leaving("db"))]).toEqual(["allow", "deny"]);
  });

  test("diff passes a new policy, and reports a wider one", () => {
    const narrow = inMesh(SIDECARS, admitting({ from: [pods("web")] }));
    expect(listDirections(inMesh(SIDECARS), narrow)).toEqual(["narrowed"]);
    expect(listDirections(narrow, inMesh(SIDECARS, admitting({ from: [pods("web"), inQa] })))).toEqual(["widened"]);
  });
});

describe("a waypoint", () => {
  const waypoint = object("gateway.networking.k8s.io/v1", "Gateway", "waypoint", {
    gatewayClassName: "istio-waypoint",
    listeners: [{ name: "mesh", port: 15008, protocol: "HBONE" }],
  });
  const readOnly = policy("read", {
    targetRefs: [{ group: "", kind: "Service", name: "api" }],
    rules: [to({ methods: ["GET"] })],
  });
  const objects = [namespace("shop", { ...AMBIENT, "istio.io/use-waypoint": "waypoint" }), ...APPS, waypoint, readOnly];
  const only = (account) =>
    policy("pod", { ...selecting("api"), rules: [from({ principals: [`cluster.local/ns/shop/sa/${account}`] })] });

  test("does not see a call to a pod's address, which the pod's own policy can refuse", () => {
    expect(verdictOf(objects, { method: "DELETE" })).toBe("deny");
    expect(verdictOf(objects, { method: "DELETE", direct: true })).toBe("allow");
    expect(verdictOf([...objects, only("waypoint")], { method: "DELETE", direct: true })).toBe("deny");
  });

  test("is the caller that the pod sees", () => {
    expect(["waypoint", "web"].map((account) => verdictOf([...objects, only(account)], { method: "GET" }))).toEqual([
      "allow",
      "deny",
    ]);
  });
});

describe("tokens", () => {
  const login = createIssuer("https://login.test");
  const accepting = (rule) =>
    object("security.istio.io/v1", "RequestAuthentication", "tokens", {
      jwtRules: [{ issuer: login.issuer, ...rule }],
    });
  const admins = policy("admins", { rules: [{ when: [{ key: "request.auth.claims[roles]", values: ["admin"] }] }] });
  const token = login.sign({ sub: "ann", roles: ["admin"] });
  const headers = { authorization: `Bearer ${token}` };

  test("one is verified against inline keys, and is never printed", () => {
    const explanation = ask(modelAsItIs(inMesh(SIDECARS, accepting({ jwks: login.jwks }), admins)), {
      ...CALL,
      headers,
    });
    expect(explanation.verdict).toBe("allow");
    expect(JSON.stringify(explanation)).not.toContain(token);
  });

  test("with keys elsewhere, only claims give a verdict", () => {
    const objects = inMesh(SIDECARS, accepting({ jwksUri: "https://login.test/keys" }), admins);
    const claiming = (roles) => ({ claims: { iss: login.issuer, roles } });
    expect([{ headers }, claiming(["admin"]), claiming(["guest"])].map((query) => verdictOf(objects, query))).toEqual([
      "unknown",
      "allow",
      "deny",
    ]);
  });

  test("diff does not pass a new route to a backend that looks for its token elsewhere than the gateway", () => {
    const verifying = (name, selector, rule) =>
      object("security.istio.io/v1", "RequestAuthentication", name, {
        ...selector,
        jwtRules: [{ issuer: login.issuer, jwks: login.jwks, ...rule }],
      });
    const atGateway = { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }] };
    const compare = (place) => {
      const before = inMesh(
        SIDECARS,
        gateway(),
        verifying("edge", atGateway),
        verifying("api", selecting("api"), place),
        { ...admins, spec: { ...admins.spec, ...selecting("api") } },
      );
      const after = [...before, httpRoute("api", ["a.test"], [prefix("/")], { backend: "api" })];
      const { verdict } = ask(modelAsItIs(after), { url: "http://a.test/", headers: { "x-jwt": token } });
      return [verdict, listDirections(before, after)];
    };
    expect(compare({ fromHeaders: [{ name: "x-jwt" }] })).toEqual(["allow", ["unjudged"]]);
    // The gateway takes the token off the request, so nothing gets through.
    expect(compare({})).toEqual(["deny", []]);
  });

  test("diff passes a tightening at a backend that looks in more places than the gateway", () => {
    const fromHeaders = [{ name: "Authorization", prefix: "Bearer " }];
    const atGateway = accepting({ jwks: login.jwks, fromHeaders, forwardOriginalToken: true });
    const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }];
    const admitting = (...values) =>
      inMesh(
        SIDECARS,
        gateway(),
        httpRoute("api", ["a.test"], [prefix("/")], { backend: "api" }),
        object(atGateway.apiVersion, atGateway.kind, "edge", { ...atGateway.spec, targetRefs }),
        object(atGateway.apiVersion, atGateway.kind, "api", {
          ...accepting({ jwks: login.jwks }).spec,
          ...selecting("api"),
        }),
        policy("api", {
          ...selecting("api"),
          rules: values.map((role) => ({ when: [{ key: "request.auth.claims[roles]", values: [role] }] })),
        }),
      );
    expect(listDirections(admitting("admin", "clerk"), admitting("admin"))).toEqual(["narrowed"]);
    expect(listDirections(admitting("admin"), admitting("admin", "clerk"))).toContain("widened");
  });

  test.each([{ fromParams: ["jwt"] }, { fromHeaders: [{ name: "x-jwt" }] }, { fromCookies: ["jwt"] }])(
    "diff reports that forged tokens get through once %j is no longer checked",
    (place) => {
      const [before, after] = [{ issuer: "https://partner.test", ...place }, {}].map((rule) =>
        inMesh(SIDECARS, accepting({ jwks: login.jwks, ...rule })),
      );
      const junk = listChanges(before, after).filter(
        ({ direction, example }) => direction === "widened" && !example.request.claims,
      );
      expect(junk.map(({ example }) => JSON.stringify(example.request)).join()).toContain("jwt");
    },
  );
});

describe("at a gateway", () => {
  test("the backend's policies see the rewritten path, in explain and in diff", () => {
    const closed = policy("closed", { ...selecting("api"), action: "DENY", rules: [to({ paths: ["/admin/*"] })] });
    const filters = [
      { type: "URLRewrite", urlRewrite: { path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/" } } },
    ];
    const open = inMesh(
      SIDECARS,
      gateway(),
      httpRoute("api", ["a.test"], [prefix("/v1")], { backend: "api", filters }),
    );
    expect(["/v1/admin/1", "/v1/orders"].map((path) => atUrl([...open, closed], `http://a.test${path}`))).toEqual([
      "deny",
      "allow",
    ]);
    expect(
      listChanges([...open, closed], open)
        .map(({ example }) => example.request.url)
        .join(),
    ).toContain("/v1/admin/");
  });

  test("a rule with no backend answers 500, unless the files give its route none at all", () => {
    const route = httpRoute("api", ["a.test"], [prefix("/a"), prefix("/b")]);
    const explainAt = (path, rules) =>
      ask(modelAsItIs(inMesh(SIDECARS, gateway(), { ...route, spec: { ...route.spec, rules } })), {
        url: `http://a.test${path}`,
      });
    const [bare, other] = route.spec.rules;
    const to = (weight) => ({ ...other, backendRefs: [{ name: "api", port: 80, weight }] });
    expect(explainAt("/a", [bare, to(1)]).verdict).toBe("deny");
    expect(explainAt("/b", [to(0)]).verdict).toBe("deny");
    expect(explainAt("/a", [bare, other])).toMatchObject({
      verdict: "allow",
      assumptions: [expect.stringContaining("HTTPRoute shop/api gets backends")],
    });
  });

  test.each([
    ["green", "allow"],
    ["r*", "deny"],
    ["blue", "unknown"],
    ["red,blue", "unknown"],
  ])("where a route appends blue to the header red, a DENY of %s gives %s", (value, verdict) => {
    const filters = [
      { type: "RequestHeaderModifier", requestHeaderModifier: { add: [{ name: "team", value: "blue" }] } },
    ];
    const route = httpRoute("api", ["a.test"], [prefix("/")], { backend: "api", filters });
    const rules = [{ when: [{ key: "request.headers[team]", values: [value] }] }];
    const objects = inMesh(SIDECARS, gateway(), route, policy("p", { ...selecting("api"), action: "DENY", rules }));
    expect(ask(modelAsItIs(objects), { url: "http://a.test/", headers: { team: "red" } }).verdict).toBe(verdict);
  });

  test.each([80, 8080])("Istio's default gateway serves a server on port %d at port 80", (number) => {
    const istio = (kind, spec) => object("networking.istio.io/v1", kind, "front", spec);
    const objects = inMesh(
      SIDECARS,
      istio("Gateway", {
        selector: { istio: "ingressgateway" },
        servers: [{ port: { number, name: "http", protocol: "HTTP" }, hosts: ["*"] }],
      }),
      istio("VirtualService", {
        hosts: ["a.test"],
        gateways: ["front"],
        http: [{ route: [{ destination: { host: "api" } }] }],
      }),
    );
    expect(["a.test", "b.test"].map((host) => atUrl(objects, `http://${host}/`))).toEqual(["allow", "deny"]);
  });
});

test("an assumption is named only while the files leave it open", () => {
  const webOnly = policy("api", { ...selecting("api"), rules: [from({ namespaces: ["shop"] })] });
  const assume = (objects) => ask(modelAsItIs(objects), CALL).assumptions;
  expect(assume([...APPS, webOnly])).toEqual(["Deployment shop/api has a sidecar", "shop/web is in the mesh"]);
  expect(assume(inMesh(SIDECARS, webOnly))).toEqual([]);
});

test.each([
  ["DENY", "/a", ["AuthorizationPolicy shop/trial is a dry run, and would refuse this request."]],
  ["DENY", "/b", []],
  ["ALLOW", "/a", []],
  ["ALLOW", "/b", ["AuthorizationPolicy shop/trial is a dry run, and would not grant this request."]],
])("a dry run of %s lets %s through, and says what it would refuse", (action, path, notes) => {
  const trial = policy("trial", { action, rules: [to({ paths: ["/a"] })] });
  trial.metadata.annotations = { "istio.io/dry-run": "true" };
  expect(ask(modelAsItIs(inMesh(SIDECARS, trial)), { ...CALL, path })).toMatchObject({ verdict: "allow", notes });
});

test.each([
  ["hosts", (list) => to({ [list]: ["a.test"] }), "notHosts"],
  ["ipBlocks", (list) => from({ [list]: ["198.51.100.0/24"] }), "notIpBlocks"],
])("a widening that holds for all %s is proved, although each rule names some", (list, rule, opposite) => {
  const both = policy("api", { ...selecting("api"), rules: [rule(list), rule(opposite)] });
  const closed = policy("closed", { action: "DENY", rules: [to({ methods: ["GET"], ports: ["8080"] })] });
  expect(listDirections(inMesh(SIDECARS, both, closed), inMesh(SIDECARS, both))).toEqual(["widened"]);
});

describe("a caller's own sidecar", () => {
  const strict = object("security.istio.io/v1", "PeerAuthentication", "peers", { mtls: { mode: "STRICT" } });
  const sidecar = (name, hosts, more = {}) =>
    object("networking.istio.io/v1", "Sidecar", name, { egress: [{ hosts }], ...more });
  const registryOnly = { outboundTrafficPolicy: { mode: "REGISTRY_ONLY" } };
  const toService = { from: "qa/tool", to: "Service/shop/api", port: 80 };

  test.each([
    ["knows the Service", [strict, sidecar("qa/default", ["shop/*.svc.cluster.local"])], "allow"],
    ["sends plaintext to one that it does not know", [sidecar("qa/default", ["./*"])], "allow"],
    ["so that STRICT refuses it", [strict, sidecar("istio-system/default", ["./*"])], "deny"],
    ["or refuses the call itself", [sidecar("qa/default", ["./*"], registryOnly)], "deny"],
    [
      "follows the Sidecar that selects it",
      [
        strict,
        sidecar("qa/default", ["./*"]),
        sidecar("qa/own", ["*/*"], { workloadSelector: { labels: { app: "tool" } } }),
      ],
      "allow",
    ],
  ])("%s", (_, objects, verdict) => {
    const verdicts = [toService, { from: "qa/tool" }].map((query) => verdictOf(inMesh(SIDECARS, ...objects), query));
    expect(verdicts).toEqual([verdict, verdict]);
  });

  test("lets out only what is registered, if it is told so", () => {
    const closed = inMesh(SIDECARS, sidecar("default", ["*/*"], registryOnly));
    const entry = object("networking.istio.io/v1", "ServiceEntry", "other", {});
    const verdicts = [inMesh(SIDECARS), closed, [...closed, entry]].map((each) =>
      verdictOf(each, { to: "203.0.113.5" }),
    );
    expect(verdicts).toEqual(["allow", "deny", "unknown"]);
  });

  test("gives no identity on a port that is kept from it", () => {
    const excluding = (port) => {
      const job = deployment("job", "job", {}, { "traffic.sidecar.istio.io/excludeOutboundPorts": `1, ${port}` });
      return verdictOf(inMesh(SIDECARS, strict, job), { ...toService, from: "shop/job" });
    };
    expect([excluding(80), excluding(81)]).toEqual(["deny", "allow"]);
  });
});

test("no policy applies to a sidecar's own metrics", () => {
  const closed = inMesh(SIDECARS, policy("closed", {}));
  expect([15090, 15091].map((port) => verdictOf(closed, { from: "outside", port }))).toEqual(["allow", "deny"]);
});

test("a block of one address admits the pod that is known to have it", () => {
  const ingress = [{ from: [{ ipBlock: { cidr: "10.1.2.3/32" } }] }];
  const objects = inMesh(SIDECARS, object("networking.k8s.io/v1", "NetworkPolicy", "n", { podSelector: {}, ingress }));
  const verdicts = ["10.1.2.3", "10.1.2.4", undefined].map((sourceIp) => verdictOf(objects, { sourceIp }));
  expect(verdicts).toEqual(["allow", "deny", "deny"]);
});

test("a Gateway's wildcard does not hide the host of an Ingress", () => {
  const ingress = object("networking.k8s.io/v1", "Ingress", "admin", { rules: [{ host: "admin.test" }] });
  const objects = inMesh(SIDECARS, gateway(), httpRoute("api", [], [prefix("/")], { backend: "api" }), ingress);
  expect(["admin.test", "a.test"].map((host) => atUrl(objects, `http://${host}/`))).toEqual(["unknown", "allow"]);
});

test("an API key is not printed, wherever a policy looks for it", () => {
  const authentication = {
    query: { credentials: { queryString: { name: "k" } } },
    header: { credentials: { customHeader: { name: "X-Who" } } },
  };
  const model = modelAsItIs([object("kuadrant.io/v1", "AuthPolicy", "keys", { rules: { authentication } })]);
  const { request } = ask(model, { url: "http://a.test/?k=hush&v=2", headers: { "x-who": "hush" } });
  expect(request).toBe("GET http://a.test/?k=…&v=2 (x-who: …)");
});

describe("a CORS preflight", () => {
  const headers = { origin: "https://app.test", "access-control-request-method": "PUT" };
  const preflight = { url: "http://a.test/", method: "OPTIONS", headers };
  const closed = policy("closed", selecting("api"));
  const site = (filters) => [gateway(), httpRoute("api", ["a.test"], [prefix("/")], { backend: "api", filters })];
  const withCors = site([{ type: "CORS", cors: { allowOrigins: ["https://other.test"] } }]);
  const verdictAt = (objects, query) => ask(modelAsItIs(inMesh(SIDECARS, ...objects)), query).verdict;

  test("is answered by the gateway, after its own policies and before the backend's", () => {
    expect(verdictAt([...withCors, closed], preflight)).toBe("allow");
    expect(verdictAt([...withCors, policy("all", {})], preflight)).toBe("deny");
    expect(verdictAt([...site([]), closed], preflight)).toBe("deny");
    for (const other of [{ method: "GET" }, { headers: { origin: headers.origin } }])
      expect(verdictAt([...withCors, closed], { ...preflight, ...other })).toBe("deny");
  });

  test.each([
    [{ allowOrigins: [{ prefix: "https://app." }] }, "allow"],
    [{ allowOrigins: [{ exact: "*" }] }, "allow"],
    [{ allowOrigin: ["https://app.test"] }, "allow"],
    [{ allowOrigins: [{ exact: "https://other.test" }] }, "deny"],
    [{ allowOrigins: [{ exact: "https://other.test" }], unmatchedPreflights: "IGNORE" }, "allow"],
  ])("under a VirtualService's policy %j gets the verdict %s", (corsPolicy, verdict) => {
    const http = [{ route: [{ destination: { host: "api" } }], corsPolicy }];
    const routes = object("networking.istio.io/v1", "VirtualService", "api", { hosts: ["api"], http });
    const query = { ...CALL, to: "Service/shop/api", port: 80, method: "OPTIONS", headers };
    expect(verdictAt([routes, closed], query)).toBe(verdict);
  });

  test("hides no opening from diff, and is none itself", () => {
    const isPreflight = Object.entries(headers).map(([name, value]) => ({
      key: `request.headers[${name}]`,
      values: [name === "origin" ? "*" : value],
    }));
    const opened = policy("open", {
      ...selecting("api"),
      rules: [{ ...to({ methods: ["OPTIONS"] }), when: isPreflight }],
    });
    const before = inMesh(SIDECARS, ...withCors, closed);
    expect(listChanges(before, [...before, opened]).flatMap(({ affects }) => affects)).toContain("a.test");
    expect(listChanges(inMesh(SIDECARS, ...site([]), closed), before)).toEqual([]);
  });
});

test("the address of a known Pod or Service stands for that object", () => {
  const labels = { app: "api" };
  const pod = {
    ...object("v1", "Pod", "api-1", { containers: [{ name: "istio-proxy" }] }, { labels }),
    status: { podIP: "fd00::7" },
  };
  const named = service("api");
  const withAddress = { ...named, spec: { ...named.spec, clusterIP: "10.96.0.9" } };
  const objects = [pod, withAddress, policy("closed", selecting("api"))];
  const queries = [{ to: "fd00:0::7" }, { to: "10.96.0.9", port: 80 }, { to: "10.96.0.10", port: 80 }];
  expect(queries.map((query) => verdictOf(objects, query))).toEqual(["deny", "deny", "allow"]);
});

test("a Pod's second address stands for it too, and a Service is followed over UDP", () => {
  const labels = { app: "dns" };
  const podIPs = [{ ip: "10.244.0.9" }, { ip: "fd00::9" }];
  const pod = { ...object("v1", "Pod", "qa/dns", {}, { labels }), status: { podIP: "10.244.0.9", podIPs } };
  const ports = [{ port: 53, targetPort: 5353, protocol: "UDP" }];
  const objects = [
    deployment("web"),
    pod,
    object("v1", "Service", "qa/dns", { clusterIP: "10.96.0.10", selector: labels, ports }),
    object("v1", "Service", "qa/other", { clusterIP: "10.96.0.11", ports }),
    object("networking.k8s.io/v1", "NetworkPolicy", "out", {
      podSelector: {},
      policyTypes: ["Egress"],
      egress: [{ to: [{ namespaceSelector: {} }], ports: [{ port: 5353, protocol: "UDP" }] }],
    }),
  ];
  const overUdp = (to, port) => verdictOf(objects, { to, port, protocol: "UDP" });
  expect([overUdp("fd00::9", 5353), overUdp("fd00::9", 53)]).toEqual(["allow", "deny"]);
  expect([overUdp("10.96.0.10", 53), overUdp("Service/qa/dns", 53)]).toEqual(["allow", "allow"]);
  expect([overUdp("10.96.0.10", 5353), overUdp("10.96.0.11", 53)]).toEqual(["deny", "unknown"]);
});

test("a route's Service that is not in the files is assumed to exist", () => {
  const objects = inMesh(SIDECARS, gateway(), httpRoute("api", ["a.test"], [prefix("/")], { backend: "gone" }));
  expect(ask(modelAsItIs(objects), { url: "http://a.test/" }).assumptions).toEqual(["Service shop/gone exists"]);
});

test.each([
  ["http://r.test/", undefined, []],
  ["https://r.test/", { termination: "edge" }, []],
  ["http://r.test/", { termination: "edge", insecureEdgeTerminationPolicy: "Allow" }, []],
  ["http://r.test/", { termination: "edge" }, ["http reaches Route shop/r, although its spec.tls does not say so"]],
  ["https://r.test/", undefined, ["https reaches Route shop/r, although its spec.tls does not say so"]],
  ["http://r.test:8080/", undefined, ["port 8080 leads to the router"]],
])("%s at a Route with the TLS settings %j assumes %j", (url, tls, assumptions) => {
  const objects = inMesh(SIDECARS, route("r", { host: "r.test", tls }));
  expect(ask(modelAsItIs(objects), { url }).assumptions).toEqual(assumptions);
});
