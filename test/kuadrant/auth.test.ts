import { expect, test } from "bun:test";
import { allFunctions } from "../../cli/functions.ts";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { loadObjects } from "../../shared/analysis/load.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { isWrite } from "../support/intercept.ts";
import { auth, gateway, ISTIO_CLASS, keyRules, route, World, when } from "./objects.ts";

const edge = gateway();
const cart = route("cart/cart", ["a.test"], [["/pay", "pay"], ["/"]]);
const worldWith = (...objects) => new World().add(ISTIO_CLASS, edge, cart, ...objects);
const merged = (body) => ({ strategy: "merge", ...body });
const ownSecrets = (policy, value = "own") => ({
  ...policy,
  metadata: { ...policy.metadata, annotations: { "meshwright.io/secrets": value } },
});
const load = async (...objects) => loadObjects(await allFunctions(), [edge, cart, ...objects], { env: {} });

/** Plays Authorino's status controller. */
async function report(world: World, reason = "Reconciled") {
  for (const config of await world.list(AuthConfig)) {
    const conditions = [{ type: "Ready", status: reason === "Reconciled" ? "True" : "False", reason }];
    await world.patch(
      config,
      { status: { conditions, summary: { hostsReady: reason === "Reconciling" ? [] : config.spec.hosts } } },
      "status",
    );
  }
  await world.settle();
}

test("Enforced waits for Authorino, and targets name their policies until those go", async () => {
  const floor = auth("floor", edge, { defaults: merged(keyRules("staff")) });
  const own = auth("own", cart, keyRules("staff"), "pay");
  const world = await worldWith(floor, own);
  expect((await world.conditions(floor)).Enforced).toStartWith(
    "False Unknown: AuthPolicy waiting for the following components to sync: [AuthConfig",
  );
  await report(world);
  expect(await world.conditions(floor)).toEqual({
    Accepted: "True Accepted: AuthPolicy has been accepted",
    Enforced: "True Enforced: AuthPolicy has been partially enforced",
  });
  expect((await world.conditions(own)).Enforced).toBe("True Enforced: AuthPolicy has been successfully enforced");
  expect((await world.conditions(edge))["kuadrant.io/AuthPolicyAffected"]).toBe(
    "True Accepted: Object affected by AuthPolicy [shop/floor]",
  );
  expect((await world.get(cart)).status.parents[1]).toMatchObject({
    controllerName: "kuadrant.io/policy-controller",
    conditions: [{ message: "Object affected by AuthPolicy [shop/floor cart/own]" }],
  });
  expect((await world.get(own)).metadata.finalizers).toBeUndefined();
  await world.expectQuiet();

  await world.remove(floor, own);
  expect([(await world.get(edge)).status, (await world.get(cart)).status]).toEqual([edge.status, cart.status]);
  expect(await world.list(AuthConfig)).toEqual([]);
});

test("a route's when does not switch off a merged override, which is warned of the way in that the route adds", async () => {
  const world = await worldWith(
    auth("top", edge, { overrides: merged(keyRules("staff")) }),
    auth("own", cart, { when: when("false"), ...keyRules("guests") }),
  );
  expect(await world.outcome("a.test/")).toBe("external staff guests");
  expect(await world.findings()).toContainEqual(
    expect.objectContaining({ object: "AuthPolicy top", reason: "OtherAuthentication" }),
  );
});

test("a route says who is authenticated under a merged default, and under a merged override that does not", async () => {
  const authorization = { reads: { patternMatching: { patterns: when("request.method == 'GET'") } } };
  const world = await worldWith(
    auth("top", edge, { overrides: merged({ rules: { authorization } }) }),
    auth("floor", edge, { defaults: merged(keyRules("staff")) }, "l0"),
    auth("own", cart, keyRules("guests")),
  );
  expect(await world.outcome("a.test/")).toBe("external staff guests reads");
});

const setting = (place: string, name: string, key?: string) => ({
  rules: { response: { success: { [place]: { [name]: { key, plain: { value: name } } } } } },
});

test.each([
  [
    "the pattern of its rule",
    keyRules("staff", { authorization: { admins: { patternMatching: { patterns: [{ patternRef: "admin" }] } } } }),
    {
      patterns: { admin: { allOf: [{ selector: "request.method", operator: "neq", value: "TRACE" }] } },
      ...keyRules("guests"),
    },
  ],
  ["its header", setting("headers", "x-user"), setting("headers", "mine", "X-User")],
  ["its metadata", setting("filters", "identity"), setting("filters", "mine", "identity")],
])("a route that supplies %s closes under a merged override, and not under a default", async (_, top, body) => {
  const own = auth("own", cart, body);
  const world = await worldWith(auth("top", edge, { overrides: merged(top) }), own);
  expect(await world.outcome("a.test/")).toBe("deny");
  expect((await world.conditions(own)).Enforced).toMatch(/^False Invalid.*the override shop\/top/);
  await world.add(auth("top", edge, { defaults: merged(top) }));
  expect(await world.outcome("a.test/")).not.toBe("deny");
});

test("a when that fails has the rules run, and an unsupported one counts as true", async () => {
  const policy = auth("own", cart, {
    when: when("request.headers['x-public'] != 'yes'", "request.path.lowerAscii() == '/'"),
    ...keyRules("staff"),
  });
  const world = await worldWith(policy);
  expect(await world.outcome("a.test/x")).toBe("external staff");
  expect(await world.outcome("a.test/x", { headers: { "x-public": "yes" } })).toBe("allow");
  expect((await world.conditions(policy)).Enforced).toStartWith(
    "False UnsupportedExpression: spec.when[1].predicate: lowerAscii",
  );
});

test("a missing section closes what would be open, and a typo leaves a policy where it was", async () => {
  const world = await worldWith(auth("own", cart, keyRules("staff"), "paid"));
  expect([await world.outcome("a.test/pay"), await world.outcome("a.test/")]).toEqual(["deny", "deny"]);
  await world.add(auth("own", cart, keyRules("staff"), "pay"));
  expect([await world.outcome("a.test/pay"), await world.outcome("a.test/")]).toEqual(["external staff", "allow"]);
  const mistyped = auth("own", route("cart/kart", []), keyRules("staff"), "pay");
  await world.add(mistyped);
  expect(await world.outcome("a.test/pay")).toBe("external staff");
  expect(await world.conditions(mistyped)).toEqual({
    Accepted:
      "False TargetNotFound: AuthPolicy target kart#pay was not found. Until that is corrected, the policy stays on HTTPRoute cart/cart#pay",
  });
});

test("a named Secret is in an AuthConfig only while a ReferenceGrant allows it", async () => {
  const lookup = {
    metadata: { geo: { http: { url: "http://geo.test", sharedSecretRef: { name: "token", key: "k" } } } },
  };
  const grant = (name: string) => ({
    apiVersion: "gateway.networking.k8s.io/v1beta1",
    kind: "ReferenceGrant",
    metadata: { namespace: "kuadrant-system", name: "cart" },
    spec: {
      from: [{ group: "kuadrant.io", kind: "AuthPolicy", namespace: "cart" }],
      to: [{ group: "", kind: "Secret", name }],
    },
  });
  const world = await worldWith(auth("own", cart, keyRules("staff", lookup)), grant("token"));
  expect(await world.outcome("a.test/")).toBe("external staff");
  await world.add(grant("another"));
  expect([await world.outcome("a.test/"), await world.list(AuthConfig)]).toEqual(["deny", []]);
});

test("a gateway's rule never reads a tenant's Secrets", async () => {
  const own = ownSecrets(auth("own", cart, keyRules("guests")));
  const world = await worldWith(own);
  expect((await world.list(AuthConfig)).map(({ metadata }) => metadata.namespace)).toEqual(["cart"]);
  const top = auth("top", edge, { overrides: merged(keyRules("staff")) });
  await world.add(top);
  expect(await world.outcome("a.test/")).toBe("deny");
  expect((await world.conditions(own)).Enforced).toStartWith("False SecretNamespaceConflict");
  expect((await world.conditions(top)).Enforced).toContain("mistakes in [cart/own]");
});

test.each([
  ["a misspelt annotation", ownSecrets(auth("own", cart, keyRules("guests")), "Own")],
  [
    "a misspelt attribute in a rule's when",
    auth("own", cart, keyRules("guests", { authorization: { a: { when: when("request.metod == 'POST'"), opa: {} } } })),
  ],
  [
    "a value that does not parse",
    auth(
      "own",
      cart,
      keyRules("guests", { response: { success: { headers: { a: { plain: { expression: "a +" } } } } } }),
    ),
  ],
  ["a merged default that cannot be read", auth("own", edge, { defaults: merged({ rules: 7 }) }, "l0")],
])("%s closes the route", async (_, policy) => {
  const world = await worldWith(
    auth("floor", edge, keyRules("staff")),
    policy,
    auth("pay", cart, { defaults: merged(keyRules("pay")) }, "pay"),
  );
  expect(await world.outcome("a.test/")).toBe("deny");
});

test("a path is closed while the API server or Authorino refuses its AuthConfig", async () => {
  const policy = auth("own", cart, keyRules("staff"));
  const world = await worldWith(policy);
  await report(world, "Invalid");
  expect(await world.outcome("a.test/")).toBe("deny");
  expect((await world.conditions(policy)).Enforced).toStartWith("False Invalid: Authorino rejects");
  await report(world);
  expect(await world.outcome("a.test/")).toBe("external staff");
  world.interceptor = (call, proceed) =>
    isWrite(call) && call.kind.kind === "AuthConfig" ? Promise.reject(new ApiError(422, "Invalid", "no")) : proceed();
  await world.add(auth("own", cart, keyRules("admins")));
  expect(await world.outcome("a.test/")).toBe("deny");
});

const asV1beta2 = (policy) => ({ ...policy, apiVersion: "kuadrant.io/v1beta2" });

test("a v1beta2 override replaces a route's own policy", async () => {
  const own = asV1beta2(auth("own", cart, keyRules("guests")));
  const world = await worldWith(asV1beta2(auth("top", edge, { overrides: keyRules("staff") })), own);
  expect(await world.outcome("a.test/")).toBe("external staff");
  expect((await world.conditions(own)).Enforced).toStartWith("False Overridden");
});

test("diff compares the two versions, and cannot judge another namespace of Secrets or another response", async () => {
  const policy = auth("own", cart, keyRules("staff"));
  const compare = async (before, after) =>
    compareModels((await load(before)).model, (await load(after)).model).access.map(({ direction }) => direction);
  expect(await compare(asV1beta2(policy), ownSecrets(policy))).toEqual([]);
  expect(await compare(asV1beta2(policy), policy)).toContain("unjudged");
  expect(await compare(policy, auth("renamed", cart, keyRules("staff")))).toEqual([]);
  const asAdmin = { response: { success: { headers: { "x-role": { plain: { value: "admin" } } } } } };
  expect(await compare(policy, auth("renamed", cart, keyRules("staff", asAdmin)))).toEqual(["unjudged"]);
  expect(
    await compare(
      policy,
      auth("own", cart, { when: when("!request.url_path.startsWith('/pay/x')"), ...keyRules("staff") }),
    ),
  ).toEqual(["widened"]);
});

test("an apiVersion that we do not support is named, for any kind, and its object is left out", async () => {
  const { diagnostics, model } = await load(
    { ...auth("old", cart, keyRules("staff")), apiVersion: "kuadrant.io/v1beta3" },
    { apiVersion: "security.istio.io/v9", kind: "PeerAuthentication", metadata: { namespace: "cart", name: "p" } },
    { apiVersion: "kuadrant.io/v1alpha1", kind: "TokenRateLimitPolicy", metadata: { namespace: "cart", name: "t" } },
  );
  expect(diagnostics.map(({ severity, reason }) => `${severity} ${reason}`)).toEqual([
    "error UnsupportedVersion",
    "error UnsupportedVersion",
    "warning NotEnforced",
  ]);
  expect(diagnostics[0].message).toContain("kuadrant.io/v1beta3 is not supported");
  expect(model.ofKind(AuthConfig)).toEqual([]);
});

test("a when that no request passes switches off neither a policy nor a rule", async () => {
  const policy = auth("own", cart, { when: when("request.method == 'post'"), ...keyRules("staff") });
  const world = await worldWith(policy);
  expect(await world.outcome("a.test/", { method: "POST" })).toBe("external staff");
  expect((await world.conditions(policy)).Enforced).toContain('methods are in capitals; write "POST"');

  for (const slip of ["request.method == 'post'", "request.headers['X-Role'] == 'a'", "'X-Role' in request.headers"]) {
    const authorization = { admins: { when: when(slip), patternMatching: { patterns: when("false") } } };
    await world.add(auth("own", cart, keyRules("staff", { authorization })));
    expect(await world.outcome("a.test/", { method: "POST" }), slip).toBe("deny");
    expect((await world.conditions(policy)).Enforced, slip).toStartWith("False InvalidCelExpression");
  }
});

test("a rejected AuthConfig stays closed while Authorino tries it again", async () => {
  const world = await worldWith(auth("own", cart, keyRules("staff")));
  await report(world, "Invalid");
  await report(world, "Reconciling");
  expect(await world.outcome("a.test/")).toBe("deny");
  await report(world);
  expect(await world.outcome("a.test/")).toBe("external staff");
});

test("while the write of its AuthConfig fails, a new policy's route is closed", async () => {
  const world = await worldWith();
  const own = auth("own", cart, keyRules("staff"));
  world.interceptor = (call, proceed) =>
    isWrite(call) && call.kind.kind === "AuthConfig"
      ? Promise.reject(new ApiError(500, "InternalError", "down"))
      : proceed();
  await world.apply(own);
  await world.send(pingEvent());
  expect(await world.outcome("a.test/")).toBe("deny");
  expect((await world.conditions(own)).Enforced).toMatch(/^False.*keeps failing/);
  expect(await world.findings()).toContainEqual(
    expect.objectContaining({ object: "AuthPolicy own", reason: "WriteFailed" }),
  );
});

test("a mistyped policy protects its last route when that is deleted and made again", async () => {
  const own = auth("own", cart, keyRules("staff"));
  const world = await worldWith(own);
  await world.add(auth("own", route("cart/typo", []), keyRules("staff")));
  await world.remove(cart);
  await world.expectQuiet();
  await world.add(cart);
  expect(await world.outcome("a.test/")).toBe("external staff");
  expect(await world.list(AuthConfig)).toHaveLength(1);
  await world.remove(cart);
  await world.remove(own);
  expect(await world.list(AuthConfig)).toEqual([]);
});

test("an empty selector of Secrets is reported", async () => {
  const world = await worldWith(
    auth("own", cart, { rules: { authentication: { keys: { apiKey: { selector: {} } } } } }),
  );
  expect(await world.findings()).toContainEqual(expect.objectContaining({ reason: "EmptySelector" }));
});

test("rules with one name that are too many to be told apart are denied, except the oldest route's", async () => {
  const routes = Array.from({ length: 12 }, (_, index) => {
    const built = route(`big/r${10 + index}`, ["big.test"], [["/", "main"]]);
    const matches = Array.from({ length: 60 }, (_, each) => ({ path: { type: "Exact", value: `/${index}/${each}` } }));
    return { ...built, spec: { ...built.spec, rules: [{ ...built.spec.rules[0], matches }] } };
  });
  const policies = routes.slice(6).map((each) => auth(each.metadata.name, each, keyRules("staff")));
  const world = await new World().add(ISTIO_CLASS, gateway(), ...routes, policies[0]);
  const outcomes = () => Promise.all([0, 1, 6].map((index) => world.outcome(`big.test/${index}/0`)));
  expect(await outcomes()).toEqual(["allow", "allow", "deny"]);
  await world.add(...policies);
  expect(await outcomes()).toEqual(["allow", "deny", "deny"]);
});
