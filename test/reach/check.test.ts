import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describeRequests } from "../../cli/print/access.ts";
import { CHECK_CODES } from "../../shared/analysis/check/finding.ts";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { check, prove, whoCan } from "../../shared/analysis/index.ts";
import * as make from "../explain/support.ts";
import { folderWith, meshwright, ROOT } from "../support/cli.ts";

const { deployment, from, object, policy, selecting, to } = make;
const api = [deployment("api"), deployment("web"), make.service("api")];
const onApi = (rules, spec = {}, name = "p") => policy(name, { ...selecting("api"), rules, ...spec });
const web = from({ principals: ["cluster.local/ns/shop/sa/web"] });
const ambient = make.namespace("shop", { "istio.io/dataplane-mode": "ambient" });
const networkPolicy = (spec) => object("networking.k8s.io/v1", "NetworkPolicy", "n", spec);
const meshConfig = { ...object("v1", "ConfigMap", "istio-system/istio"), data: { mesh: "extensionProviders: []" } };
const site = (...paths) =>
  make.httpRoute(
    "site",
    ["a.example"],
    paths.map((path) => make.prefix(path)),
    { backend: "api" },
  );
const exposed = { ...make.service("api"), spec: { ...make.service("api").spec, type: "LoadBalancer" } };
const tcpService = object("v1", "Service", "api", {
  selector: { app: "api" },
  ports: [{ name: "tcp-db", port: 8080 }],
});
const onOtherPort = object("v1", "Service", "api", { selector: { app: "api" }, ports: [{ name: "http", port: 81 }] });
const toService = { targetRefs: [{ group: "", kind: "Service", name: "api" }] };

test.each([
  [
    "a sound policy",
    [onApi([{ ...web, ...to({ methods: ["GET"], paths: ["/a/{*}/b", "*.css"], ports: ["8080"] }) }])],
    [],
  ],
  ["a misspelt field", [onApi([from({ principal: ["a"] })])], ["error invalid-policy"]],
  ["a misspelt action", [onApi([], { action: "ALOW" })], ["error invalid-policy"]],
  ["a misspelt selector", [policy("p", selecting("apu"))], ["error selects-nothing"]],
  ["a selector for pods from elsewhere", [policy("p", selecting("redis"))], ["warning selects-nothing"]],
  ["one in a namespace of which nothing is known", [policy("lab/p", selecting("redis"))], []],
  [
    "a NetworkPolicy's misspelt selector",
    [networkPolicy({ podSelector: { matchLabels: { app: "apu" } } })],
    ["error selects-nothing"],
  ],
  [
    "a principal with a scheme",
    [onApi([from({ principals: ["spiffe://cluster.local/ns/shop/sa/web"] })])],
    ["error impossible-value"],
  ],
  [
    "a star inside a principal",
    [onApi([from({ notPrincipals: ["cluster.local/ns/*/sa/web"] })])],
    ["error impossible-value"],
  ],
  ["another trust domain's principal", [onApi([from({ principals: ["partner.example/billing"] })])], []],
  ["a misspelt account", [onApi([from({ principals: ["cluster.local/ns/shop/sa/wep"] })])], ["warning unknown-caller"]],
  ["a lower-case method", [onApi([to({ methods: ["get"] })])], ["error impossible-value"]],
  ["a path with a query", [onApi([to({ paths: ["/a?b=1"] })])], ["error impossible-value"]],
  ["a contradiction", [onApi([to({ paths: ["/a/b"], notPaths: ["/a*"] })])], ["error rule-matches-nothing"]],
  [
    "a grant that a DENY undoes",
    [onApi([web]), policy("d", { action: "DENY", rules: [from({ namespaces: ["shop"] })] })],
    ["error shadowed-rule"],
  ],
  ["a grant that a DENY narrows", [onApi([web]), policy("d", { action: "DENY", rules: [to({ ports: ["1"] })] })], []],
  ["a rule that another repeats", [onApi([web, web])], ["warning shadowed-rule"]],
  ["a namespace's rule that one workload's repeats", [policy("all", { rules: [web] }), onApi([{}])], []],
  ["HTTP fields in ambient mode", [ambient, onApi([to({ methods: ["GET"] })])], ["error http-at-layer-4"]],
  ["HTTP fields on a TCP port", [tcpService, onApi([to({ methods: ["GET"] })])], ["error http-at-layer-4"]],
  ["a Service without a waypoint", [ambient, policy("p", toService)], ["error not-enforced"]],
  [
    "pods without a sidecar",
    [make.namespace("shop", { "istio-injection": "disabled" }), onApi([web])],
    ["error not-enforced"],
  ],
  [
    "an undeclared provider",
    [meshConfig, onApi([{}], { action: "CUSTOM", provider: { name: "sso" } })],
    ["error undeclared-provider"],
  ],
  ["a Service's port", [onApi([to({ ports: ["80"] })])], ["warning service-port"]],
  ["a token that nothing verifies", [onApi([from({ requestPrincipals: ["*"] })])], ["warning no-token-verifier"]],
  ["an open route", [make.gateway(), site("/")], ["warning open-to-outside"]],
  ["a route whose backend refuses the gateway", [make.gateway(), site("/"), onApi([web])], []],
  [
    "a route with a rule that gets nothing",
    [make.gateway(), site("/a", "/a"), make.authPolicy("site", "site")],
    ["warning shadowed-rule"],
  ],
  ["a route to a port that its Service lacks", [make.gateway(), site("/"), onOtherPort], ["warning dead-backend"]],
  [
    "a VirtualService to such a port",
    [
      object("networking.istio.io/v1", "Gateway", "old", {
        selector: { istio: "ingressgateway" },
        servers: [{ hosts: ["*"], port: { number: 80, name: "http", protocol: "HTTP" } }],
      }),
      object("networking.istio.io/v1", "VirtualService", "site", {
        hosts: ["a.example"],
        gateways: ["old"],
        http: [{ route: [{ destination: { host: "api", port: { number: 81 } } }] }],
      }),
    ],
    ["warning dead-backend"],
  ],
  ["an open load balancer", [exposed], ["warning open-to-outside"]],
])("%s", async (_, objects, expected) => {
  const findings = check(await make.modelOfObjects(api, objects));
  expect(findings.map(({ severity, code }) => `${severity} ${code}`)).toEqual(expected);
});

describe("a statement", () => {
  const onlyWeb = { to: "shop/api", only: ["shop/web"] };
  const admin = { from: "outside", paths: ["/admin"], expect: "authenticated" };
  const byLabel = networkPolicy({
    podSelector: {},
    ingress: [{ from: [{ podSelector: { matchLabels: { app: "web" } } }] }],
  });
  const guarded = [make.gateway(), site("/admin"), make.authPolicy("site", "site")];
  const elsewhere = make.httpRoute("other", ["b.example"], [make.prefix("/admin/debug")], { backend: "api" });
  const behindWaypoint = [
    make.namespace("shop", { "istio.io/dataplane-mode": "ambient", "istio.io/use-waypoint": "waypoint" }),
    policy("p", { ...toService, rules: [web] }),
  ];

  const fromOutside = { from: "outside", to: "shop/api", expect: "denied" };
  const viaGateway = [make.gateway(), onApi([from({ namespaces: ["shop"] })])];
  const toAdmin = [
    { type: "URLRewrite", urlRewrite: { path: { type: "ReplaceFullPath", replaceFullPath: "/admin" } } },
  ];
  const rewriting = make.httpRoute("site", ["a.example"], [make.prefix("/a")], { backend: "api", filters: toAdmin });
  const datagrams = {
    ...exposed,
    metadata: { namespace: "shop", name: "dns" },
    spec: { ...exposed.spec, ports: [{ port: 53, targetPort: 5353, protocol: "UDP" }] },
  };
  const patching = (operation) =>
    object("networking.istio.io/v1alpha3", "EnvoyFilter", "own", {
      configPatches: [{ match: { subFilter: { name: "envoy.filters.http.rbac" } }, patch: { operation } }],
    });
  const nowhere = make.httpRoute("site", ["a.example"], [make.prefix("/")], { backend: "gone" });

  test.each([
    ["of outside, with no route to the pods", fromOutside, viaGateway, "proven"],
    ["of outside, with a route to them", fromOutside, [...viaGateway, site("/a")], "broken"],
    [
      "of a path that the route does not serve",
      { ...fromOutside, paths: ["/admin"] },
      [...viaGateway, site("/a")],
      "proven",
    ],
    [
      "of a path that the route rewrites to",
      { ...fromOutside, paths: ["/admin"] },
      [...viaGateway, rewriting],
      "broken",
    ],
    [
      "of the Service's port",
      { ...fromOutside, to: "Service/shop/api", ports: [80] },
      [...viaGateway, site("/a")],
      "broken",
    ],
    ["of outside, with a load balancer for UDP", { from: "outside", expect: "denied" }, [datagrams], "broken"],
    ["of that Service's port", { to: "Service/shop/dns", ports: [53], only: [] }, [datagrams], "broken"],
    ["of /admin, which UDP does not have", admin, [datagrams], "proven"],
    [
      "of a caller that can drop its identity",
      { ...fromOutside, from: "shop/web" },
      [onApi([web], { action: "DENY" })],
      "broken",
    ],
    ["of a misspelt caller", { ...fromOutside, from: "shop/wbe" }, [onApi([web])], "undecided"],
    ["of a caller that is in no file", { ...fromOutside, from: "shop/job" }, [onApi([web])], "proven"],
    ["of a port that the Service lacks", { to: "Service/shop/api", ports: [8080], only: [] }, [], "undecided"],
    ["of the sidecar's own port", { ...onlyWeb, ports: [15090] }, [onApi([web])], "undecided"],
    ["with a filter that removes authorization", onlyWeb, [onApi([web]), patching("REMOVE")], "undecided"],
    ["with one that inserts something beside it", onlyWeb, [onApi([web]), patching("INSERT_AFTER")], "proven"],
    [
      "that a URL is served, by pods that are not known",
      { url: "http://a.example/", expect: "allowed" },
      [make.gateway(), nowhere, onApi([])],
      "undecided",
    ],
    ["of one caller", onlyWeb, [onApi([web])], "proven"],
    ["with one more rule", onlyWeb, [onApi([web, to({ paths: ["/metrics"] })])], "broken"],
    ["with a second workload that the policy misses", onlyWeb, [onApi([web]), deployment("worker", "api")], "broken"],
    ["with a waypoint that can be passed by", onlyWeb, behindWaypoint, "broken"],
    ["with a rule that is not understood", onlyWeb, [onApi([{ future: 1 }])], "undecided"],
    ["of a misspelt destination", { to: "shop/apu", only: [] }, [policy("closed", {})], "undecided"],
    ["of an account, where any account may carry the label", onlyWeb, [byLabel], "broken"],
    ["of that label", { to: "shop/api", only: ["shop/app=web"] }, [byLabel], "proven"],
    ["that known pods get through", { from: "shop/web", to: "shop/api", expect: "allowed" }, [byLabel], "proven"],
    [
      "that they get through on every path",
      { from: "shop/web", to: "shop/api", methods: "GET", expect: "allowed" },
      [onApi([to({ notPaths: ["/x"] })])],
      "broken",
    ],
    ["of /admin", admin, guarded, "proven"],
    ["of /admin, with a part of it open on another host", admin, [...guarded, elsewhere], "broken"],
    ["of /admin, with a load balancer beside the gateway", admin, [...guarded, exposed], "broken"],
    [
      "of /admin, with an Ingress that is not followed",
      admin,
      [object("networking.k8s.io/v1", "Ingress", "i", { rules: [{ host: "c.example" }] })],
      "undecided",
    ],
    [
      "of /admin, with a listener for raw TCP",
      admin,
      [...guarded, make.gateway("raw", [{ name: "t", port: 9000, protocol: "TCP" }])],
      "undecided",
    ],
    ["of one URL", { url: "http://a.example/admin", expect: "authenticated" }, [...guarded, elsewhere], "proven"],
  ])("%s", async (_, statement, objects, status) => {
    const model = await make.modelOfObjects(api, objects);
    const proof = prove(model, { name: "it", ...statement });
    expect(proof.status).toBe(status);
    if (status === "broken")
      expect(make.ask(model, proof.example).verdict).toBe(statement.expect === "allowed" ? "deny" : "allow");
  });

  const run = (files, ...args) =>
    meshwright(["check", "-f", ".", ...args], {
      cwd: folderWith({ "in.yaml": make.stream(api, onApi([web])), ...files }),
    });
  const stating = (text) => ({ "meshwright.yaml": `statements:\n  - { name: it, ${text} }\n` });

  test("fails the command if something was not read", async () => {
    expect((await run(stating("to: shop/api, only: shop/web"))).code).toBe(0);
    const result = await run(
      { ...stating("to: shop/api, only: shop/web"), "more.yaml": "kind: AuthorizationPolicy\nspec: {{ a }}" },
      "-o",
      "sarif",
    );
    expect([result.code, JSON.parse(result.stdout).runs[0].results[0].ruleId]).toEqual([1, "statement-undecided"]);
  });

  test("counts an error in the files among the errors", async () => {
    const misspelt = make.stream(make.gateway(), site("/"), make.authPolicy("site", "site", { rule: {} }));
    const { code, stdout } = await run({ "more.yaml": misspelt });
    expect([code, stdout]).toEqual([1, "1 error, 0 warnings.\n"]);
  });

  test.each([
    ["to: shop/api", "needs expect or only"],
    ["to: shop/api, paths: /admin*, expect: denied", "without wildcards"],
    ["to: shop/api, only: [], environments: prd", 'no environment "prd"'],
  ])("with %s is refused", async (text, problem) => {
    expect(await run(stating(text))).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`meshwright.yaml:2: .*${problem}`),
    });
  });
});

test("the manual lists every code, and shows what the example prints", async () => {
  const page = readFileSync(join(ROOT, "docs/who-can.md"), "utf8");
  expect([...page.matchAll(/^\| `([a-z]+-[a-z\d-]+)` \|/gm)].map(([, code]) => code)).toEqual([...CHECK_CODES]);
  const { code, stdout } = await meshwright(["check", "--env", "bank"], { cwd: join(ROOT, "docs/examples/check") });
  expect(code).toBe(1);
  expect(page).toContain(stdout);
});

test("who-can lists the ports that nothing declares last, and marks them", async () => {
  const rules = [{ ...web, ...to({ ports: ["70"], methods: ["GET"] }) }, to({ ports: ["8080"], methods: ["PUT"] })];
  const entries = whoCan(await make.modelOfObjects(api, onApi(rules)), { to: "shop/api" });
  expect(entries.map(({ requests, undeclaredPorts }) => [requests.port.only, undeclaredPorts])).toEqual([
    [["8080"], undefined],
    [["70"], true],
  ]);
});

describe("a gateway in a namespace outside the mesh", () => {
  const namespaces = [make.namespace("shop", { "istio-injection": "enabled" }), make.namespace("ingress")];
  const grant = onApi([web, from({ principals: ["cluster.local/ns/ingress/sa/public-istio"] })]);
  const onlyWeb = { name: "it", to: ["shop/api"], only: ["shop/web"] };
  const request = { from: "ingress/public-istio", to: "shop/api", port: 8080 };

  test("is a caller with an identity, for explain, who-can and statements", async () => {
    const model = await make.modelOfObjects(api, namespaces, grant, make.gateway("ingress/public"));
    expect(make.ask(model, request)).toMatchObject({ verdict: "allow", notes: [] });
    expect(whoCan(model, { from: request.from, to: "shop/api" })).toMatchObject([{ verdict: "allow" }]);
    expect(whoCan(model, { to: "shop/api" }).flatMap(({ requests }) => requests.source.only)).toContain(request.from);
    expect(prove(model, onlyWeb)).toMatchObject({ status: "broken", example: { from: request.from } });
  });

  test("keeps `only` from being proven where the files hold nothing of it but its grant", async () => {
    expect(prove(await make.modelOfObjects(api, namespaces, grant), onlyWeb)).toEqual({
      status: "undecided",
      summary: expect.stringContaining("ingress/public-istio is outside the mesh"),
    });
    expect(prove(await make.modelOfObjects(api, namespaces, onApi([web])), onlyWeb).status).toBe("proven");
  });
});

describe("a condition on the path with its query", () => {
  const guarded = [
    make.gateway(),
    site("/"),
    {
      ...make.authPolicy("site", "site", { when: [{ predicate: "request.path != '/a'" }] }),
      apiVersion: "kuadrant.io/v1",
    },
  ];
  const closed = { name: "it", url: ["http://a.example/a"], expect: "denied" };

  test("does not keep a route that denies everything from being judged", async () => {
    const [earlier, later] = [[api, guarded].flat(), [api, guarded, onOtherPort].flat()];
    const [before, after] = await make.modelsOfChange(earlier, later);
    expect(prove(after, closed).status).toBe("proven");
    expect(whoCan(after, { url: closed.url[0] })).toEqual([]);
    const lines = compareModels(before, after).access.filter(({ summary }) => summary.includes("a.example"));
    expect([...new Set(lines.map(({ direction }) => direction))]).toEqual(["narrowed"]);
  });
});

test("explain warns of a caller that seems misspelt, and takes a Service's DNS name", async () => {
  const model = await make.modelOfObjects(api, onApi([web]));
  const ask = (from, to) => make.ask(model, { from, to, port: 80, method: "GET" });
  expect(ask("shop/wep", "Service/shop/api").notes).toEqual([
    "Warning: no workload runs as shop/wep. Did you mean shop/web?",
  ]);
  for (const name of ["api.shop.svc", "api.shop.svc.cluster.local"])
    expect(ask("shop/web", name)).toEqual(ask("shop/web", "Service/shop/api"));
});

test("who-can writes a prefix without the path itself as what is below it", () => {
  const path = { only: ["/a", "/b/"], except: ["/a (exactly)", "/b/ (exactly)"] };
  expect(describeRequests({ destination: "http port 80", requests: { path } })).toBe(
    "any request for /a/*, /b/ (except /b/ (exactly))",
  );
});
