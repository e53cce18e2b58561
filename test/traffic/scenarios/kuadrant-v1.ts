/** AuthPolicy and RateLimitPolicy v1. The first test moves the rig's cluster from the v1beta2 CRD to those of v1. */
import { beforeEach, expect, test } from "bun:test";
import { generateKeyPairSync, sign } from "node:crypto";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { rateLimitPolicy } from "../../../functions/rate-limit-policy/function.ts";
import { AuthConfig } from "../../../shared/mesh/authorino/auth-config.ts";
import { generateExpressions } from "../../cel/generate.ts";
import { auth, keyRules, LIMITADOR, limit, perHour, when } from "../../kuadrant/objects.ts";
import { askLimitador } from "../rig/kuadrant.ts";
import type { Rig } from "../rig/rig.ts";
import { apiKey, gateway, grpcRoute, httpRoute, keyPolicy, prefix, withRules } from "./builders.ts";

const HOST = "api.shop.test";
const ISSUER = "http://127.0.0.1:19500";

/** An OpenID provider with one key. */
function startIssuer() {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const documents = {
    "/.well-known/openid-configuration": {
      issuer: ISSUER,
      jwks_uri: `${ISSUER}/keys`,
      id_token_signing_alg_values_supported: ["RS256"],
    },
    "/keys": { keys: [{ ...publicKey.export({ format: "jwk" }), kid: "one", alg: "RS256", use: "sig" }] },
  };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 19500,
    fetch: ({ url }) => Response.json(documents[new URL(url).pathname]),
  });
  function issue(claims) {
    const parts = [
      { alg: "RS256", kid: "one" },
      { iss: ISSUER, exp: Math.floor(Date.now() / 1000) + 3600, ...claims },
    ];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `Bearer ${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
  }
  return { issue, [Symbol.dispose]: () => server.stop(true) };
}

export function kuadrantV1Scenarios(rig: Rig): void {
  const edge = gateway("shop", "edge");
  const orders = withRules(httpRoute("orders", [HOST], prefix("/admin"), prefix("/")), ([admin, rest]) => [
    { ...admin, name: "admin" },
    rest,
  ]);
  const sharedKey = (key: string, group: string) => {
    const secret = apiKey(key, group);
    return { ...secret, metadata: { ...secret.metadata, namespace: "kuadrant-system" } };
  };

  async function enforce(...policies): Promise<void> {
    await rig.serveKuadrant("kuadrant-v1");
    await rig.apply(LIMITADOR, ...policies);
    await rig.reconcile(authPolicy);
    await rig.reconcile(rateLimitPolicy);
    const { limits } = (await rig.user.get(LIMITADOR)).spec;
    if (limits) await rig.limit(limits);
  }

  /** Each request is `[line, key or Authorization header, more]`. */
  async function statuses(...requests): Promise<number[]> {
    const answers = [];
    for (const [line, key, { headers = {}, ...more } = {}] of requests) {
      const credentials = key && { authorization: key.includes(" ") ? key : `KEY ${key}` };
      answers.push(
        (await rig.callGateway(line, { host: HOST, ...more, headers: { ...headers, ...credentials } })).status,
      );
    }
    return answers;
  }

  const enforced = async (policy) =>
    (await rig.user.get(policy)).status.conditions.find(({ type }) => type === "Enforced").message;

  beforeEach(async () => {
    await rig.apply(
      edge,
      ...rig.backend("shop", "api"),
      sharedKey("ann", "members"),
      sharedKey("bob", "members"),
      sharedKey("root", "admins"),
    );
    await rig.gateway(edge);
    await rig.route(orders);
  });

  test("a move from v1beta2 leaves requests checked at each step", async () => {
    await rig.serveKuadrant("kuadrant");
    const old = keyPolicy("members", orders);
    await rig.apply(old, apiKey("local", "members"));
    await rig.reconcile(authPolicy);
    const check = async () =>
      expect(await statuses(["GET /"], ["GET /", "local"], ["GET /", "ann"])).toEqual([401, 200, 401]);
    await check();
    await rig.user.patch(old, { metadata: { finalizers: null } });
    await rig.serveKuadrant("kuadrant-v1");
    await check();
    const moved = auth("members", orders, keyRules("members"));
    await enforce({ ...moved, metadata: { ...moved.metadata, annotations: { "meshwright.io/secrets": "own" } } });
    await check();
    expect((await rig.user.list(AuthConfig)).map(({ metadata }) => metadata.name)).toEqual([
      expect.stringMatching(/^meshwright-/),
    ]);
  });

  test("API keys protect a route, one of its rules and a GRPCRoute, with the statuses that tools wait on", async () => {
    const rpc = grpcRoute("rpc", ["rpc.shop.test"], "shop.Orders");
    await rig.route(rpc);
    const members = auth("members", orders, { when: when("request.url_path != '/health'"), ...keyRules("members") });
    const admins = auth("admins", orders, keyRules("admins"), "admin");
    await enforce(
      members,
      admins,
      auth("rpc", rpc, { when: when("request.grpc.method != 'Ping'"), ...keyRules("admins") }),
    );
    expect(await statuses(["GET /"], ["GET /", "ann"], ["GET /", "root"], ["GET /health"])).toEqual([
      401, 200, 401, 200,
    ]);
    expect(await statuses(["GET /admin"], ["GET /admin", "ann"], ["GET /admin", "root"])).toEqual([401, 401, 200]);
    const call = async (method: string, key?: string, type = "application/grpc") => {
      const headers = { "content-type": type, ...(key && { authorization: `KEY ${key}` }) };
      return (await rig.callGateway(`POST /shop.Orders/${method}`, { host: "rpc.shop.test", headers })).reached;
    };
    expect([
      await call("List"),
      await call("List", "root"),
      await call("Ping"),
      await call("Ping", undefined, "text/plain"),
    ]).toEqual([false, true, true, false]);

    await rig.reconcile(authPolicy);
    expect([await enforced(members), await enforced(admins)]).toEqual([
      "AuthPolicy has been partially enforced",
      "AuthPolicy has been successfully enforced",
    ]);
    expect(JSON.stringify((await rig.user.get(orders)).status)).toContain(
      "Object affected by AuthPolicy [shop/members shop/admins]",
    );
    await (await rig.reconcile(authPolicy)).expectQuiet();
  });

  test("an override requires a JWT, whatever the route's policy says, and each user has a limit", async () => {
    using issuer = startIssuer();
    const rules = {
      authentication: { sso: { jwt: { issuerUrl: ISSUER } } },
      authorization: { staff: { patternMatching: { patterns: when("auth.identity.team == 'staff'") } } },
      response: {
        success: {
          filters: { identity: { json: { properties: { userid: { expression: "auth.identity.number" } } } } },
        },
      },
    };
    const anyone = {
      authentication: { sso: { anonymous: {} }, guests: { anonymous: {}, priority: 1 } },
      authorization: { staff: { opa: { rego: "allow = true" } } },
    };
    const perUser = limit("users", orders, {
      limits: { user: perHour(2, { counters: [{ expression: "auth.identity.userid" }] }) },
    });
    await enforce(
      auth("top", edge, { overrides: { strategy: "merge", rules } }),
      auth("weak", orders, { when: when("false"), rules: anyone }),
      perUser,
    );
    const [ann, bob, guest] = [
      ["staff", 12345678],
      ["staff", 12345679],
      ["guests", 1],
    ].map(([team, number]) => issuer.issue({ team, number }));
    expect(await statuses(["GET /"], ["GET /", guest], ["GET /", `${ann}x`])).toEqual([403, 403, 403]);
    expect(await statuses(["GET /", ann], ["GET /admin", ann], ["GET /", ann], ["GET /", bob])).toEqual([
      200, 200, 429, 200,
    ]);
    expect(await enforced(perUser)).toBe("RateLimitPolicy has been successfully enforced");
    expect(JSON.stringify((await rig.user.get(edge)).status.listeners)).toContain("AuthPolicyAffected");

    const forging = { authentication: { guests: { anonymous: {}, overrides: { team: { value: "staff" } } } } };
    await enforce(auth("top", edge, { overrides: { rules } }), auth("weak", orders, { rules: forging }));
    expect(await statuses(["GET /"], ["GET /", guest], ["GET /", bob])).toEqual([401, 403, 200]);
  });

  test("rules that share a name have their own limits, before and after the authorizer", async () => {
    const matches = [
      prefix("/till"),
      { ...prefix("/canary"), method: "PUT", headers: [{ name: "X-Canary", type: "RegularExpression", value: "y.s" }] },
    ];
    const till = withRules(httpRoute("till", [HOST], prefix("/till")), ([rule]) => [
      { ...rule, name: "shop.orders.1", matches },
    ]);
    await rig.route(till);
    const identity = { json: { properties: { group: { expression: "auth.identity.metadata.labels.group" } } } };
    await enforce(
      auth("top", edge, keyRules("members", { response: { success: { filters: { identity } } } })),
      limit("own", orders, { limits: { all: perHour(4) } }),
      limit("till", till, { limits: { tills: perHour(1, { counters: [{ expression: "auth.identity.group" }] }) } }),
    );
    const canary = (value: string) => ["PUT /canary", "ann", { headers: { "x-canary": value } }];
    expect(await statuses(["GET /till"], ["GET /till", "ann"], ["GET /till/a", "ann"], canary("yes"))).toEqual([
      401, 200, 429, 429,
    ]);
    expect(await statuses(["GET /tills", "ann"], canary("yes!"), ["PUT /canary", "ann"], ["GET /"], ["GET /"])).toEqual(
      [200, 200, 200, 401, 429],
    );
  });

  test("a rule keeps its limit beside a namesake that tests the query", async () => {
    const matches = [{ ...prefix("/"), queryParams: [{ name: "beta", value: "1" }] }];
    const canary = withRules(httpRoute("canary", [HOST], prefix("/")), ([rule]) => [
      { ...rule, name: "shop.orders.1", matches },
    ]);
    await rig.route(canary);
    await enforce(limit("own", orders, { limits: { all: perHour(1) } }));
    const queries = ["", "?a=b", "?beta=1", "?beta=1&beta=2", "?beta=2&beta=1", "?beta=11"];
    expect(await statuses(...queries.map((query) => [`GET /${query}`]))).toEqual([200, 429, 200, 200, 429, 429]);
  });

  test("Limitador counts by a counter and a limit's name whatever characters they hold", async () => {
    const texts = [
      "'",
      '"',
      "\\",
      "\\n",
      '\\"',
      "\t\u0000\b\f",
      "é中\u{1F600}",
      "\u2028\u0085",
      "<&>",
      ": #",
      '"] || ["',
    ];
    const limits = texts.map((text, index) => [
      `${index}${text}`,
      perHour(1, {
        when: when(`request.url_path == '/${index}'`),
        counters: [{ expression: `request.headers['x-a'] // ${text}.\n` }],
      }),
    ]);
    const policy = limit("own", orders, { limits: Object.fromEntries(limits) });
    await enforce(policy);
    expect(await enforced(policy)).toBe("RateLimitPolicy has been successfully enforced");
    for (const [index, text] of texts.entries()) {
      const requests = ["a", "a", "b"].map((value) => [`GET /${index}`, undefined, { headers: { "x-a": value } }]);
      expect([text, await statuses(...requests)]).toEqual([text, [200, 429, 200]]);
    }
  });

  test("a mistyped RateLimitPolicy limits its last route when that is deleted and made again", async () => {
    const policy = limit("own", orders, { limits: { all: perHour(1) } });
    await enforce(policy);
    await enforce({ ...policy, spec: { ...policy.spec, targetRef: { ...policy.spec.targetRef, name: "typo" } } });
    await rig.user.delete(orders);
    await enforce();
    await rig.route(orders);
    await enforce();
    expect(await statuses(["GET /"], ["GET /"])).toEqual([200, 429]);
  });

  test("limits follow their conditions, count callers with no value together, and refuse while Limitador is down", async () => {
    const limits = {
      writes: perHour(1, {
        when: when("request.method == 'POST'"),
        counters: [{ expression: "request.headers['x-account']" }],
      }),
      free: perHour(1, {
        when: when("request.headers['x-plan'] == 'free'"),
        counters: [{ expression: "source.remote_address" }],
      }),
    };
    await enforce(
      limit("own", orders, { limits }),
      limit("admin", orders, { limits: { all: perHour(1) } }, "admin"),
      auth("admins", orders, keyRules("admins"), "admin"),
    );
    const post = (account?: string) => ["POST /", undefined, { headers: account ? { "x-account": account } : {} }];
    const free = (sourceIp: string) => ["GET /", undefined, { headers: { "x-plan": "free" }, sourceIp }];
    expect(await statuses(post("a"), post("a"), post("b"), post(), post(), ["GET /"], ["GET /"])).toEqual([
      200, 429, 200, 200, 429, 200, 200,
    ]);
    expect(await statuses(free("198.51.100.1"), free("198.51.100.1"), free("198.51.100.2"))).toEqual([200, 429, 200]);
    expect(await statuses(["GET /admin"], ["GET /admin", "root"])).toEqual([401, 429]);
    expect(await askLimitador("/counters/shop%2Forders")).toHaveLength(6);
    await rig.limitador.stop();
    expect(await statuses(post("c"), ["GET /"])).toEqual([500, 200]);
  });

  test("istiod, Envoy and Limitador take generated expressions, and a broken policy closes only its own route", async () => {
    const generated = Map.groupBy(generateExpressions(2, 150), ({ use }) => use);
    const sources = (use: string) => generated.get(use).map(({ source }) => source);
    const limits = sources("counter").map((expression, index) => [
      `l${index}`,
      perHour(99, { when: when(sources("limit")[index]), counters: [{ expression }] }),
    ]);
    await enforce(
      auth("many", orders, {
        when: when(...sources("auth").slice(0, 32)),
        rules: { authentication: { anyone: { anonymous: {} } } },
      }),
      auth("broken", orders, { when: when("request.path =="), ...keyRules("admins") }, "admin"),
      limit("many", orders, { limits: Object.fromEntries(limits) }),
    );
    expect(await statuses(["GET /"], ["GET /admin", "root"])).toEqual([200, 403]);
    expect((await askLimitador("/limits/shop%2Forders")).length).toBe(limits.length);
  });
}
