/** A card with no mark reads as protected, so whatever is open, or may be, must have one. */
import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { CLI_TIMEOUT_MS } from "../support/cli.ts";
import { authPolicy, gateway, httpRoute, istioPolicy, namespace, object, service } from "./manifests.ts";
import { draw, marksOf, rowsOf } from "./support.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const edge = gateway("infra/edge", "*.example.com");
const withSpec = (base, spec) => ({ ...base, spec: { ...base.spec, ...spec } });
const path = (value, type = "PathPrefix") => ({ path: { type, value } });
const route = (name, ...matches) =>
  withSpec(httpRoute(`shop/${name}`, "infra/edge", "api.example.com", []), {
    rules: matches.map((match) => ({ matches: [match], backendRefs: [{ name: "api", port: 8080 }] })),
  });
const guard = (name, spec = {}) => withSpec(authPolicy(`shop/${name}`, "HTTPRoute", name), spec);
const when = (selector, operator, value) => ({ when: [{ selector, operator, value }] });
const onEdge = (spec) =>
  istioPolicy("infra/own", {
    targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }],
    ...spec,
  });
const cardOf = async (id, objects) => {
  const { marks, notes } = (await draw(objects)).cards.find((card) => card.id === id);
  return [...marks, ...notes].join(": ");
};

describe("a route", () => {
  const site = route("site", path("/"));
  const markOn = (objects) => cardOf("HTTPRoute shop/site", objects);

  test.each([
    ["a method that its policy exempts", [site, guard("site", when("request.method", "neq", "POST"))], "POST "],
    ["a path that its policy exempts", [site, guard("site", when("request.url_path", "neq", "/debug"))], "/debug "],
    [
      "a rule that selectors leave out",
      [route("site", path("/a"), path("/b")), guard("site", { routeSelectors: [{ matches: [path("/a")] }] })],
      "/b ",
    ],
    ["an anonymous policy", [site, guard("site", { rules: { authentication: { all: { anonymous: {} } } } })], "GET "],
    ["a regex path", [route("site", path("/v[0-9]+/items", "RegularExpression"))], "/items "],
    [
      "a regex header",
      [route("site", { headers: [{ type: "RegularExpression", name: "x-v", value: "[0-9]+" }] })],
      "x-v: ",
    ],
    [
      "all but the path that a guarded route takes",
      [site, route("home", path("/", "Exact")), guard("home")],
      "/other ",
    ],
    [
      "all but the method that the gateway denies",
      [site, onEdge({ action: "DENY", rules: [{ to: [{ operation: { methods: ["GET"] } }] }] })],
      "POST ",
    ],
    [
      "a Host with a port, which a CUSTOM policy forgets",
      [
        site,
        onEdge({
          action: "CUSTOM",
          provider: { name: "sso" },
          rules: [{ to: [{ operation: { hosts: ["api.example.com"] } }] }],
        }),
      ],
      "host: api.example.com:",
    ],
  ])("is unprotected by %s, and a request shows it", async (_, objects, example) => {
    expect(await markOn([edge, ...objects])).toMatch(new RegExp(`^unprotected: .*${example}.*gets through`));
  });

  const foreign = {
    ...object("gateway.networking.k8s.io/v1", "GatewayClass", "/", { controllerName: "example.com/other" }),
    metadata: { name: "istio" },
  };
  test.each([
    ["its Gateway is not in the files", [site], "Gateway infra/edge asks for is not known"],
    [
      "its parent is of another kind",
      [withSpec(site, { parentRefs: [{ kind: "ListenerSet", name: "more" }] })],
      "ListenerSet",
    ],
    ["its Gateway is not Istio's", [edge, foreign, site, guard("site")], "not by Istio"],
    [
      "its policy has a condition that is not modelled",
      [edge, site, guard("site", when("source.address", "neq", "192.0.2.1"))],
      "source.address",
    ],
    [
      "its policy has a condition that is not searched",
      [edge, site, guard("site", when("request.query", "neq", "debug"))],
      "not searched",
    ],
  ])("is unknown when %s", async (_, objects, reason) => {
    expect(await markOn(objects)).toMatch(new RegExp(`^unknown: .*${reason}`));
  });

  test("is unprotected when only some addresses are denied", async () => {
    const denying = onEdge({ action: "DENY", rules: [{ from: [{ source: { ipBlocks: ["192.0.2.0/24"] } }] }] });
    expect(await markOn([edge, site, denying])).toMatch(/^unprotected: .*from the address/);
  });

  test("is searched however many headers its rules test", async () => {
    const other = httpRoute("shop/other", "infra/edge", "other.example.com", ["api"]);
    const marksWith = async (length) => {
      const matches = Array.from({ length }, (_, index) => ({ headers: [{ name: `x-${index}`, value: "1" }] }));
      return marksOf(await draw([edge, route("site", ...matches), other, guard("other")]));
    };
    expect(await marksWith(8)).toEqual({ "HTTPRoute shop/site": "unprotected" });
    expect(await marksWith(16)).toEqual({ "HTTPRoute shop/site": "unprotected" });
  });

  const token = onEdge({ rules: [{ from: [{ source: { requestPrincipals: ["*"] } }] }] });
  const rewriting = withSpec(site, {
    rules: [{ ...site.spec.rules[0], filters: [{ type: "URLRewrite", urlRewrite: { hostname: "api.internal" } }] }],
  });
  const reads = istioPolicy("shop/reads", { rules: [{ to: [{ operation: { methods: ["GET"] } }] }] });
  const writers = { opa: { rego: "allow = true" }, ...when("request.query", "eq", "write") };
  test.each([
    ["a policy covers all of it", [site, guard("site")]],
    [
      "a policy covers its regex and its query",
      [
        route("site", { ...path("/v[0-9]+/.*", "RegularExpression"), queryParams: [{ name: "q", value: "1" }] }),
        guard("site"),
      ],
    ],
    [
      "only a further rule has a condition that is not searched",
      [site, guard("site", { rules: { ...guard("site").spec.rules, authorization: { writers } } })],
    ],
    ["the gateway wants a token", [site, token]],
    ["only its backend's verdict is unknown", [rewriting, guard("site"), ...service("shop/api"), reads]],
    ["an open route takes its plainest request", [site, guard("site"), route("home", path("/", "Exact"))]],
  ])("has no mark when %s", async (_, objects) => {
    expect(await markOn([edge, ...objects])).toBe("");
  });

  test.each([
    [
      "unprotected: POST",
      { host: "a.example.com" },
      [...service("shop/api"), istioPolicy("shop/own", { rules: [{ to: [{ operation: { methods: ["POST"] } }] }] })],
    ],
    ["unknown: .*Service shop/api are not known", { host: "a.example.com" }, []],
    ["unknown: .*no host", {}, service("shop/api")],
  ])("of OpenShift is %s", async (expected, spec, objects) => {
    const own = object("route.openshift.io/v1", "Route", "shop/site", {
      ...spec,
      to: { kind: "Service", name: "api" },
    });
    expect(await cardOf("Route shop/site", [own, ...objects])).toMatch(new RegExp(`^${expected}`));
  });
});

describe("on a shared hostname", () => {
  const routes = [route("site", path("/")), route("admin", path("/admin")), route("public", path("/public"))];
  const guarded = [edge, ...routes, guard("site"), guard("admin")];
  const guardRows = [
    "  AuthorizationPolicy infra/guard-edge",
    "  AuthorizationPolicy infra/guard-edge-deny",
    "  EnvoyFilter infra/guard-edge",
  ];

  test("each EnvoyFilter is under its policy, and the open route beside them is unprotected", async () => {
    const graph = await draw(guarded);
    for (const name of ["site", "admin"]) {
      const [policy, ...outputs] = rowsOf(graph, `HTTPRoute shop/${name}`);
      expect(policy).toBe(`AuthPolicy shop/${name}`);
      expect(outputs).toContainEqual(expect.stringContaining(`  EnvoyFilter infra/guard-edge-${name}-`));
    }
    expect(rowsOf(graph, "Gateway infra/edge")).toEqual(guardRows);
    expect(rowsOf(graph, "HTTPRoute shop/public")).toEqual([]);
    expect(marksOf(graph)).toEqual({ "HTTPRoute shop/public": "unprotected" });
  });

  test("each route's card has its paths", async () => {
    const details = (await draw(guarded)).cards.filter(({ role }) => role === "route").map(({ detail }) => detail);
    expect(details).toEqual(["api.example.com/admin", "api.example.com/public", "api.example.com"]);
  });

  test("the gateway's policy covers that route, and has its own EnvoyFilter", async () => {
    const graph = await draw([...guarded, authPolicy("infra/staff", "Gateway", "edge")]);
    expect(rowsOf(graph, "Gateway infra/edge")).toEqual([
      ...guardRows,
      "AuthPolicy infra/staff",
      "  AuthConfig infra/ap-infra-staff",
      expect.stringContaining("  EnvoyFilter infra/guard-edge-public-"),
    ]);
    expect(marksOf(graph)).toEqual({});
  });
});

describe("an account", () => {
  const closed = istioPolicy("shop/closed", {});
  const api = ({ spec, ...metadata } = {}) => {
    const [deployment] = service("shop/api");
    const { template } = deployment.spec;
    return withSpec(deployment, {
      template: { metadata: { ...template.metadata, ...metadata }, spec: { ...template.spec, ...spec } },
    });
  };
  const markOn = (objects) => cardOf("ServiceAccount shop/api", objects);

  test.each([[{}], [{ to: [{ operation: { paths: ["/*"], methods: ["*"] } }] }]])(
    "is unprotected by the rule %j, which admits everything",
    async (rule) => {
      expect(await markOn([api(), closed, istioPolicy("shop/own", { rules: [rule] })])).toMatch(
        /^unprotected: .*shop\/own/,
      );
    },
  );

  test.each([
    [
      "refuses a sidecar by annotation",
      [api({ annotations: { "sidecar.istio.io/inject": "false" } })],
      "refuses a sidecar",
    ],
    ["refuses a sidecar by label", [api({ labels: { "sidecar.istio.io/inject": "false" } })], "refuses a sidecar"],
    ["is on the host's network", [api({ spec: { hostNetwork: true } })], "host's network"],
    [
      "has a port that bypasses its sidecar",
      [api({ annotations: { "traffic.sidecar.istio.io/excludeInboundPorts": "9090" } })],
      "9090",
    ],
    [
      "is in a namespace without sidecars",
      [api(), namespace("shop", { "istio-injection": "disabled" })],
      "refuses sidecars",
    ],
  ])("is unprotected when its workload %s", async (_, objects, reason) => {
    expect(await markOn([closed, ...objects])).toMatch(new RegExp(`^unprotected: .*${reason}`));
  });

  test.each([
    [
      "has an ALLOW policy that cannot be read",
      [api(), istioPolicy("shop/own", { rules: [{ when: [{ key: "typo", values: ["x"] }] }] })],
      "shop/own",
    ],
  ])("is unknown when its workload %s", async (_, objects, reason) => {
    expect(await markOn([closed, ...objects])).toMatch(new RegExp(`^unknown: .*${reason}`));
  });

  test.each([
    { action: "DENY", rules: [{ to: [{ operation: { notPorts: ["8080"] } }] }] },
    { action: "DENY", rules: [{ to: [{ operation: { notMethods: ["GET"] } }] }] },
    { action: "CUSTOM", provider: { name: "sso" }, rules: [{ to: [{ operation: { notPaths: ["/api*"] } }] }] },
  ])("is unprotected with no ALLOW policy, although %j stops some requests", async (spec) => {
    expect(await markOn([api(), istioPolicy("shop/own", spec)])).toMatch(/^unprotected: No ALLOW policy/);
  });

  test("whose workload cannot be read leaves that workload on a card of its own", async () => {
    expect(await cardOf("Deployment shop/api", [api({ labels: { version: 2 } })])).toMatch(/^invalid: .*version/);
  });
});
