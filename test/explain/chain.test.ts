import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { ROOT } from "../support/cli.ts";
import {
  ask,
  authPolicy,
  chainOf,
  deployment,
  from,
  gateway,
  grant,
  httpRoute,
  JWT,
  modelOfFiles,
  modelOfObjects,
  namespace,
  object,
  policy,
  prefix,
  route,
  selecting,
  service,
  to,
} from "./support.ts";

const orders = grant("web", "api", ["web"], [{ pathRegex: "/orders/.*", methods: ["GET"] }]);
const call = { from: "shop/web", to: "shop/api", port: 8080, method: "GET", path: "/orders/7" };

describe("inside the mesh", () => {
  test("an allowed request names its workload, its source policy with file and line, and the generated rule", async () => {
    const answer = ask(await modelOfObjects(deployment("api"), orders), call);
    expect(answer).toMatchObject({ verdict: "allow", summary: "granted by TrafficTarget shop/web", notes: [] });
    expect(chainOf(answer)).toEqual([
      "workload | Deployment shop/api",
      "policy | TrafficTarget shop/web",
      "rule | AuthorizationPolicy shop/smi-web | ALLOW rules[0] | principals: shop/web | methods: GET | paths: /orders/*",
    ]);
    expect(answer.steps[1]).toMatchObject({ file: "test.yaml", line: 2 });
  });

  test.each([
    [{ method: "DELETE" }, "methods: GET, but the method is DELETE"],
    [{ path: "/admin" }, "paths: /orders/*, but the path is /admin"],
    [{ from: "lab/web" }, "principals: shop/web, but the caller is lab/web"],
    [{ from: "outside" }, "principals: shop/web, but the caller has no identity"],
    [{ method: "", path: "" }, "methods: GET, but raw TCP has no such field"],
  ])("a denial with %j shows the nearest rule and the field that missed", async (change, missed) => {
    const { verdict, steps } = ask(await modelOfObjects(orders), { ...call, ...change });
    expect(verdict).toBe("deny");
    expect(steps.at(-1)).toMatchObject({ stage: "nearest", object: "AuthorizationPolicy shop/smi-web" });
    expect(steps.at(-1).details[0]).toBe(missed);
  });

  test("an allow that no policy gave says that nothing protects it, and an account with no workload gets a note", async () => {
    const { verdict, summary, notes } = ask(await modelOfObjects(orders), { ...call, to: "shop/db" });
    expect([verdict, summary]).toEqual(["allow", "nothing protects this: no policy selects the workload"]);
    expect(notes).toEqual([expect.stringContaining("no workload runs as shop/db")]);
  });

  test("default denial is traced to its Namespace", async () => {
    const model = await modelOfObjects(namespace("shop", { "access.smi-spec.io/default-deny": "true" }));
    expect(chainOf(ask(model, call))).toContain("policy | Namespace shop");
  });

  test("a user's own DENY wins over a grant", async () => {
    const deny = policy("freeze", { ...selecting("api"), action: "DENY", rules: [to({ paths: ["*/7"] })] });
    const answer = ask(await modelOfObjects(deployment("api"), orders, deny), call);
    expect(answer).toMatchObject({ verdict: "deny", summary: "refused by AuthorizationPolicy shop/freeze" });
  });

  test.each(["StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"])(
    "a %s's template is a workload",
    async (kind) => {
      const { spec } = deployment("api");
      const workload = object(
        kind.endsWith("Job") ? "batch/v1" : "apps/v1",
        kind,
        "api",
        kind === "CronJob" ? { jobTemplate: { spec } } : spec,
      );
      expect(ask(await modelOfObjects(workload, policy("closed", selecting("api"))), call).verdict).toBe("deny");
    },
  );

  test("pods of one account that disagree give unknown, until one is picked", async () => {
    const model = await modelOfObjects(
      deployment("api"),
      deployment("worker", "api"),
      policy("closed", selecting("worker")),
    );
    const verdicts = [{}, { workload: "api" }, { workload: "worker" }, { labels: ["app=worker"] }];
    expect(verdicts.map((pick) => ask(model, { ...call, ...pick }).verdict)).toEqual([
      "unknown",
      "allow",
      "deny",
      "deny",
    ]);
  });

  test("a fact that the command lacks gives unknown, with the reason", async () => {
    const office = policy("office", { rules: [from({ ipBlocks: ["10.0.0.0/8"] })] });
    expect(ask(await modelOfObjects(office), call)).toMatchObject({
      verdict: "unknown",
      summary: expect.stringContaining("address"),
    });
    const tokens = await modelOfObjects(policy("tokens", { rules: [from({ requestPrincipals: ["*"] })] }));
    expect([{}, { authorization: "Bearer x" }].map((headers) => ask(tokens, { ...call, headers }).verdict)).toEqual([
      "deny",
      "unknown",
    ]);
  });

  test("a workload that refuses its sidecar is not called protected", async () => {
    const bare = deployment("api", "api", { app: "api" }, { "sidecar.istio.io/inject": "false" });
    expect(ask(await modelOfObjects(bare, orders), { ...call, method: "PUT" }).verdict).toBe("allow");
  });
});

test.each([
  [{ "istio.io/dataplane-mode": "ambient" }, "deny"],
  [{ "sidecar.istio.io/inject": "false" }, "allow"],
  [{ "sidecar.istio.io/inject": "false", istio: "ingressgateway" }, "deny"],
])("a closed workload labelled %j gets %s", async (labels, expected) => {
  const model = await modelOfObjects(deployment("api", "api", labels), policy("closed", {}));
  expect(ask(model, { from: "shop/web", to: "shop/api", port: 8080 }).verdict).toBe(expected);
});

describe("through a gateway", () => {
  const site = httpRoute("site", ["a.example"], [prefix("/"), prefix("/admin")]);
  const url = "http://a.example/admin/users";

  test("the chain runs from the listener to the rules of the AuthConfig that apply", async () => {
    const authorization = {
      admins: { opa: { rego: "allow = true" }, routeSelectors: [{ matches: [prefix("/admin")] }] },
      writers: { opa: { rego: "allow = true" }, when: [{ selector: "request.method", operator: "eq", value: "POST" }] },
      guests: {
        opa: { rego: "allow = true" },
        when: [{ selector: "auth.identity.guest", operator: "eq", value: "true" }],
      },
    };
    const model = await modelOfObjects(
      gateway(),
      site,
      authPolicy("staff", "site", { rules: { authentication: JWT, authorization } }),
    );
    const answer = ask(model, { url });
    expect(answer.verdict).toBe("external");
    expect(chainOf(answer)).toEqual([
      "gateway | Gateway shop/edge | listener http (HTTP 80)",
      "route | HTTPRoute shop/site | rules[1]: PathPrefix /admin",
      "policy | AuthPolicy shop/staff",
      expect.stringMatching(
        /^route check \| EnvoyFilter shop\/guard-edge-site-\w+ \| shop.site.1 is tagged protected$/,
      ),
      "rule | AuthorizationPolicy shop/guard-edge | CUSTOM rules[0] | route tag: protected",
      "auth config | AuthConfig shop/ap-shop-staff",
      "authentication | sso (jwt)",
      "authorization | admins (opa)",
      "authorization | guests (opa), if auth.identity.guest eq true",
    ]);
  });

  test("a request that the AuthConfig's conditions pass over is allowed, not external", async () => {
    const when = [{ selector: "request.method", operator: "neq", value: "GET" }];
    const model = await modelOfObjects(gateway(), site, authPolicy("staff", "site", { when }));
    expect(["GET", "POST"].map((method) => ask(model, { url, method }).verdict)).toEqual(["allow", "external"]);
  });

  test("among many policies, a request meets those of its host, and still a second provider of another", async () => {
    const custom = (n, name = "authz") =>
      policy(`p${n}`, {
        action: "CUSTOM",
        provider: { name },
        rules: [to({ hosts: [`H${n}.example`, `h${n}.example:*`] })],
      });
    const many = [gateway(), httpRoute("all", [], [prefix("/")]), ...Array.from({ length: 40 }, (_, n) => custom(n))];
    const verdictsIn = (model) =>
      ["h7.example", "H39.example:80", "h40.example"].map((host) => ask(model, { url: `http://${host}` }).verdict);
    expect(verdictsIn(await modelOfObjects(many))).toEqual(["external", "external", "allow"]);
    expect(verdictsIn(await modelOfObjects(many, custom(99, "other")))).toEqual(["deny", "deny", "allow"]);
  });

  test("the most specific hostname hides a wildcard's routes", async () => {
    const model = await modelOfObjects(
      gateway(),
      httpRoute("all", ["*.example"], [prefix("/")]),
      httpRoute("one", ["a.example"], [prefix("/x")]),
    );
    expect(["a", "b"].map((host) => ask(model, { url: `http://${host}.example/y` }).verdict)).toEqual([
      "deny",
      "allow",
    ]);
  });

  test("the backend's own policies judge the gateway's identity", async () => {
    const base = [
      gateway(),
      httpRoute("site", ["a.example"], [prefix("/")], { backend: "api" }),
      service("api", "web"),
      deployment("api"),
    ];
    const granting = (caller) => modelOfObjects(base, grant("in", "api", [caller], [{ pathRegex: "/admin/.*" }]));
    expect(ask(await granting("web"), { url }).verdict).toBe("deny");
    const model = await granting("edge-istio");
    expect(chainOf(ask(model, { url }))).toContain("backend | Service shop/api, pod port 8080");
    expect(ask(model, { url }).verdict).toBe("allow");
  });

  test("two gateways that disagree give unknown, until one is picked", async () => {
    const inner = httpRoute("inner", ["a.example"], [prefix("/")], { parent: "inner" });
    const model = await modelOfObjects(gateway(), gateway("inner"), site, inner, authPolicy("staff", "site"));
    expect(["", "shop/edge", "shop/inner"].map((via) => ask(model, { url, via }).verdict)).toEqual([
      "unknown",
      "external",
      "allow",
    ]);
  });

  test("a URL that nothing serves is denied with a hint, unless its gateway may be in other files", async () => {
    expect(ask(await modelOfObjects(gateway(), site), { url: "https://a.example/" })).toMatchObject({
      verdict: "deny",
      notes: ["Gateway shop/edge serves a.example over http on port 80."],
    });
    expect(ask(await modelOfObjects(site), { url }).verdict).toBe("unknown");
  });
});

describe("through a Route", () => {
  const limitsOf = (answer) => chainOf(answer).filter((line) => /^(descriptors|limit)/.test(line));

  test("the descriptors are those sent, and the limits those that count the request", async () => {
    const model = await modelOfFiles(join(ROOT, "test/fixtures/route/stages.in.yaml"));
    expect(limitsOf(ask(model, { url: "https://books.example.com/", method: "POST" }))).toEqual([
      "descriptors | preauth | api = books | remote_address = <the client's address> | kuadrant.policy = books/tiers",
      "limit | RateLimitPolicy books/tiers | limits[0] | 100 requests in 60 s for each remote_address",
      expect.stringMatching(
        /^descriptors \| postauth \| api = books \| user-id = <ext_auth_data.user-id .*method = POST/,
      ),
      "limit | RateLimitPolicy books/tiers | limits[1] | 2 requests in 30 s, if user-id == bob",
      "limit | RateLimitPolicy books/tiers | limits[2] | 50 requests in 60 s for each user-id",
    ]);
    expect(limitsOf(ask(model, { url: "https://books.example.com/" })).join()).not.toContain("limits[1]");
  });

  test("a neighbour's requests send no descriptor", async () => {
    const model = await modelOfFiles(join(ROOT, "test/fixtures/route/hosts-and-paths.in.yaml"));
    expect(
      ["/", "/admin"].map((path) => limitsOf(ask(model, { url: `http://portal.example.com${path}` })).length),
    ).toEqual([0, 2]);
  });

  test("passthrough TLS is denied, and a missing Service gives unknown", async () => {
    const passthrough = route("r", { host: "r.example", tls: { termination: "passthrough" } }, "authz");
    expect(ask(await modelOfObjects(service("api"), passthrough), { url: "https://r.example" }).verdict).toBe("deny");
    expect(
      ask(await modelOfObjects(route("r", { host: "r.example" }, "authz")), { url: "https://r.example" }).verdict,
    ).toBe("unknown");
  });
});
