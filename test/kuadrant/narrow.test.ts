/** Which changes to v1 AuthPolicies are handled without a read of the cluster. */

import { describe, expect, test } from "bun:test";
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { Harness } from "../support/harness.ts";
import { NO_WAITS } from "../support/no-waits.ts";
import { auth, gateway, ISTIO_CLASS, keyRules, route, when } from "./objects.ts";

const edge = gateway();
const cart = route("cart/cart", ["a.test"], [["/pay"], ["/"]]);
const docs = route("cart/docs", ["b.test"]);
const ANYONE = { rules: { authentication: { staff: { anonymous: {} } } } };
const merged = (body) => ({ strategy: "merge", ...body });
const checks = (name: string) => ({
  rules: { authorization: { [name]: { patternMatching: { patterns: when("request.method != 'TRACE'") } } } },
});

/** Plays Authorino's status controller. */
async function report(mesh: Harness) {
  for (const config of await mesh.list(AuthConfig)) {
    const conditions = [{ type: "Ready", status: "True", reason: "Reconciled" }];
    await mesh.patch(config, { status: { conditions, summary: { hostsReady: config.spec.hosts } } }, "status");
  }
  await mesh.settle();
}

async function settled(...objects) {
  const mesh = new Harness([authPolicy], { env: NO_WAITS });
  await mesh.apply(ISTIO_CLASS, edge, cart, docs, auth("docs", docs, keyRules("authors")), ...objects);
  await mesh.settle();
  await report(mesh);
  await mesh.app.runtime.clock.advance(1000);
  mesh.calls.length = 0;
  return mesh;
}

async function edit(mesh: Harness, ...objects) {
  await mesh.apply(...objects);
  await mesh.settle();
}

const wasWide = ({ calls }: Harness) => calls.some(({ verb, kind }) => verb === "list" && kind.kind === "HTTPRoute");
const admitsAnyone = async (mesh: Harness) => JSON.stringify(await mesh.list(AuthConfig)).includes("anonymous");
const enforced = async (mesh: Harness, policy) => (await mesh.get(policy)).status.conditions.at(-1);

describe("an edit to a route's rules, and Authorino's report on it, need no read of the cluster", () => {
  const grpc = { ...cart, kind: "GRPCRoute", spec: { ...cart.spec, hostnames: ["c.test"], rules: [{}] } };
  const lookup = { geo: { http: { url: "http://geo.test", sharedSecretRef: { name: "token", key: "k" } } } };
  const grant = {
    apiVersion: "gateway.networking.k8s.io/v1beta1",
    kind: "ReferenceGrant",
    metadata: { namespace: "kuadrant-system", name: "cart" },
    spec: {
      from: [{ group: "kuadrant.io", kind: "AuthPolicy", namespace: "cart" }],
      to: [{ group: "", kind: "Secret" }],
    },
  };
  const onCart = (section?: string) => (body) => auth("own", cart, body, section);

  test.each([
    ["alone", onCart(), []],
    ["under a gateway's default", onCart(), [auth("top", edge, keyRules("all"))]],
    ["under a merged default", onCart(), [auth("top", edge, { defaults: merged(checks("all")) })]],
    ["under a merged override", onCart(), [auth("top", edge, { overrides: merged(checks("all")) })]],
    ["on one rule, beside the gateway's on the other", onCart("rule-1"), [auth("top", edge, keyRules("all"))]],
    [
      "merged into a rule's policy",
      (body) => auth("own", cart, { defaults: merged(body) }),
      [auth("pay", cart, checks("pay"), "rule-1")],
    ],
    ["on a GRPCRoute", (body) => auth("own", grpc, body), [grpc]],
    ["with a granted Secret", ({ rules }) => auth("own", cart, { rules: { ...rules, metadata: lookup } }), [grant]],
  ])("%s", async (_, build, others) => {
    const mesh = await settled(build(keyRules("staff")), ...others);
    await edit(mesh, build(ANYONE));
    expect([await admitsAnyone(mesh), (await enforced(mesh, build(ANYONE))).status]).toEqual([true, "False"]);
    await mesh.app.runtime.clock.advance(1000);
    await report(mesh);
    expect([(await enforced(mesh, build(ANYONE))).status, wasWide(mesh)]).toEqual(["True", false]);
    await mesh.expectQuiet();
  });
});

test("an edit takes 14 requests, and stays narrow beside a neighbour whose own edit is waiting", async () => {
  const mesh = await settled(auth("own", cart, keyRules("staff")));
  await edit(mesh, auth("own", cart, ANYONE));
  expect(mesh.calls).toHaveLength(14);
  await edit(mesh, auth("own", cart, keyRules("staff")), auth("docs", docs, keyRules("editors")));
  expect([await admitsAnyone(mesh), wasWide(mesh)]).toEqual([false, false]);
});

describe("the cluster is read", () => {
  const own = auth("own", cart, keyRules("staff"));

  test.each([
    ["a gateway's override", auth("top", edge, { overrides: keyRules("all") })],
    ["a newer policy on the route", auth("newer", cart, keyRules("all"))],
    ["a policy that has moved to the route", auth("docs", cart, { overrides: keyRules("all") })],
  ])("and the edit admits nobody, if the event of %s was lost", async (_, policy) => {
    const mesh = await settled(own);
    await mesh.apply(policy);
    mesh.pending = [];
    await edit(mesh, auth("own", cart, ANYONE));
    expect([await admitsAnyone(mesh), wasWide(mesh)]).toEqual([false, true]);
  });

  test("when a rule's new name uncovers a part of a gateway's policy whose target is mistyped", async () => {
    const floor = { defaults: merged(checks("same")) };
    const mesh = await settled(auth("own", cart, checks("same")), auth("top", edge, floor));
    await edit(mesh, auth("top", gateway("shop/typo"), floor));
    await edit(mesh, auth("own", cart, checks("other")));
    await mesh.expectQuiet();
  });

  test("when the pass that moved the policy to the route was cut short", async () => {
    const other = route("cart/other", ["c.test"]);
    const mesh = await settled(own, other);
    await mesh.app.runtime.clock.advance(1000);
    mesh.interceptor = (call, proceed) =>
      call.verb === "delete" ? Promise.reject(new ApiError(500, "InternalError", "down")) : proceed();
    await mesh.apply(auth("own", other, keyRules("staff")));
    await mesh.send(pingEvent());
    mesh.pending = [];
    mesh.interceptor = (_, proceed) => proceed();
    const restarted = new Harness([authPolicy], { env: NO_WAITS, cluster: mesh.cluster });
    await edit(restarted, auth("own", other, ANYONE));
    await restarted.expectQuiet();
  });

  test("when the route has a named rule, which an older route may have taken unseen", async () => {
    const older = route("blog/blog", ["a.test"], [["/blog"]]);
    const mesh = await settled(older, own, route("cart/cart", ["a.test"], [["/pay", "main"]]));
    await mesh.apply(route("blog/blog", ["a.test"], [["/blog", "main"]]));
    mesh.pending = [];
    await edit(mesh, auth("own", cart, ANYONE));
    expect((await enforced(mesh, own)).reason).toBe("RuleNameConflict");
  });

  test("when Authorino loads what a gateway's policy has been waiting for", async () => {
    const top = (name: string) => auth("top", edge, { defaults: merged(checks(name)) });
    const mesh = await settled(own, top("before"));
    await edit(mesh, top("after"));
    expect((await enforced(mesh, top("after"))).status).toBe("False");
    await report(mesh);
    expect((await enforced(mesh, top("after"))).status).toBe("True");
  });

  test("when the policy's status names a trouble that lies elsewhere", async () => {
    const spec = { action: "CUSTOM", provider: { name: "theirs" }, rules: [{}] };
    const metadata = { namespace: "shop", name: "theirs" };
    const mesh = await settled(own, {
      apiVersion: "security.istio.io/v1",
      kind: "AuthorizationPolicy",
      metadata,
      spec,
    });
    await edit(mesh, auth("own", cart, ANYONE));
    expect((await enforced(mesh, own)).reason).toBe("ProviderConflict");
  });
});
