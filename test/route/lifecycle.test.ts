import { describe, expect, test } from "bun:test";
import { EndpointSlice } from "../../shared/cluster/core-kinds.ts";
import { fallbackName } from "../../shared/cluster/generated-names.ts";
import { typeMeta } from "../../shared/cluster/kind.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { Route } from "../../shared/mesh/routing/openshift-route.ts";
import { isWrite } from "../support/intercept.ts";
import {
  aLimitador,
  aPolicy,
  aRoute,
  aService,
  aSlice,
  change,
  FINALIZER,
  failCalls,
  filtersOf,
  meshWith,
  operationOf,
  outputNamesOf,
  policiesOf,
  reasonsOf,
  remove,
  SHARED,
  shopWith,
} from "./objects.ts";

const limited = (name = "app", options = {}) => aRoute(name, { policy: "basic", ...options });
const finalizersOf = async (mesh, name = "app") => (await mesh.get(aRoute(name))).metadata.finalizers;
const ownersOf = ({ metadata }) => metadata.ownerReferences.map(({ name, controller }) => [name, controller]);

describe("the label and the finalizer", () => {
  test.each(["false", "False", "no", null])(
    'the label %j does nothing, and a change to "true" is seen',
    async (managed) => {
      const mesh = await shopWith(aRoute("app", { managed }));
      expect([await finalizersOf(mesh), await outputNamesOf(mesh)]).toEqual([undefined, []]);
      await change(mesh, aRoute("app"));
      expect([await finalizersOf(mesh), await outputNamesOf(mesh)]).toEqual([[FINALIZER], ["app"]]);
    },
  );

  test("a Route whose label is set to false is cleaned up, and only our finalizer goes", async () => {
    const mesh = await shopWith(limited("app", { finalizers: ["example.com/backup"] }));
    expect(await finalizersOf(mesh)).toEqual(["example.com/backup", FINALIZER]);
    await change(mesh, limited("app", { managed: "false" }));
    expect([await finalizersOf(mesh), await outputNamesOf(mesh)]).toEqual([["example.com/backup"], []]);
  });

  test.each([
    ["provider", { provider: null }, [SHARED, "route-app"]],
    ["policy", { policy: null }, ["app"]],
  ])("a Route that loses its %s annotation loses just that protection", async (_, options, left) => {
    const mesh = await shopWith(limited());
    await change(mesh, limited("app", options));
    expect([await finalizersOf(mesh), await outputNamesOf(mesh)]).toEqual([[FINALIZER], left]);
  });

  test("a deleted Route keeps its objects until it is gone", async () => {
    const mesh = await shopWith(limited());
    failCalls(mesh, 403, (call) => call.kind === Route && isWrite(call));
    await remove(mesh, limited());
    expect([await finalizersOf(mesh), await outputNamesOf(mesh)]).toEqual([[FINALIZER], ["app", SHARED, "route-app"]]);

    failCalls(mesh, 403, () => false);
    await mesh.ping();
    expect([await mesh.get(limited()), await outputNamesOf(mesh)]).toEqual([undefined, []]);
  });

  test("a sweep frees an unlabelled Route whose event was lost", async () => {
    const mesh = await shopWith();
    await mesh.apply(aRoute("app", { managed: null, provider: null, finalizers: [FINALIZER] }));
    await mesh.ping();
    expect(await finalizersOf(mesh)).toBeUndefined();
  });

  test.each([403, 409, 500])("a Route is protected although its finalizer meets a %d", async (status) => {
    const mesh = await shopWith();
    failCalls(mesh, status, (call) => call.kind === Route && isWrite(call));
    await mesh.apply(limited());
    await mesh.send(mesh.pending[0]);
    expect(await outputNamesOf(mesh)).toEqual(["app", SHARED, "route-app"]);
  });

  test("a Route in Istio's root namespace is denied on its own host and port, and gets nothing else", async () => {
    const namespace = "mesh";
    const objects = [
      aLimitador(),
      aService("web", { namespace }),
      aPolicy("basic", { namespace }),
      limited("app", { namespace }),
      limited("wildcard", { namespace, wildcardPolicy: "Subdomain" }),
    ];
    const mesh = await meshWith(objects, { env: { MESHWRIGHT_ISTIO_ROOT_NAMESPACE: namespace } });
    expect(await outputNamesOf(mesh, namespace)).toEqual(["app"]);
    const { app } = await policiesOf(mesh, namespace);
    expect([app.spec.action, operationOf(app).hosts[0], operationOf(app).ports]).toEqual([
      "DENY",
      "app.example.com",
      ["8080"],
    ]);
    expect(await reasonsOf(mesh)).toEqual(["Route app: RootNamespace", "Route wildcard: RootNamespace"]);
  });

  test("a Route that cannot be read keeps its protection, and stalls no other", async () => {
    const mesh = await shopWith(limited());
    await change(mesh, limited("app", { alternateBackends: "web" }), aRoute("next"));
    expect(await outputNamesOf(mesh)).toEqual(["app", SHARED, "next", "route-app"]);
    expect(await reasonsOf(mesh)).toEqual(["Route app: InvalidRoute"]);
  });
});

describe("ownership", () => {
  test.each([
    ["is deleted", (mesh) => remove(mesh, limited("a"))],
    ["is switched off", (mesh) => change(mesh, limited("a", { managed: "false" }))],
    ["asks for no limits", (mesh) => change(mesh, aRoute("a"))],
  ])("the shared filter stays for the others when a Route %s", async (_, leave) => {
    const mesh = await shopWith(limited("a"), limited("b"));
    const before = await filtersOf(mesh);
    expect(before["route-a"].metadata.ownerReferences).toBeUndefined();
    expect(ownersOf(before[SHARED])).toEqual([
      ["a", undefined],
      ["b", undefined],
    ]);

    await leave(mesh);
    const after = (await filtersOf(mesh))[SHARED];
    expect([after.metadata.uid, ownersOf(after)]).toEqual([before[SHARED].metadata.uid, [["b", undefined]]]);
  });

  test("a user's object of the same name is neither overwritten nor deleted", async () => {
    const metadata = { name: "app", namespace: "shop" };
    const theirs = {
      apiVersion: "security.istio.io/v1",
      kind: "AuthorizationPolicy",
      metadata,
      spec: { action: "ALLOW" },
    };
    const mesh = await shopWith(theirs);
    const before = await policiesOf(mesh);
    await change(mesh, aRoute("app"));
    expect(await outputNamesOf(mesh)).toEqual(["app", fallbackName("app")]);
    expect(await reasonsOf(mesh)).toEqual(["Route app: NameConflict"]);
    await remove(mesh, aRoute("app"));
    expect(await policiesOf(mesh)).toEqual(before);
  });

  test("a Route named like another's backend gets objects of its own", async () => {
    const mesh = await shopWith(aService("b"), limited("a", { alternates: ["b"] }));
    await change(mesh, limited("a--b"));
    const policies = await policiesOf(mesh);
    expect(operationOf(policies["a--b"]).hosts[0]).toBe("a.example.com");
    expect(operationOf(policies[fallbackName("a--b")]).hosts[0]).toBe("a--b.example.com");
    await mesh.expectQuiet();
  });

  test("a Route with the longest name gets every object", async () => {
    const mesh = await shopWith(aService("b"), limited("r".repeat(253), { host: "r.example.com", alternates: ["b"] }));
    expect(await outputNamesOf(mesh)).toHaveLength(5);
    expect(await mesh.findings()).toEqual([]);
    await mesh.expectQuiet();
  });

  test("generated objects that are edited, switched off or deleted are restored", async () => {
    const mesh = await shopWith(limited());
    const [{ app }, filters] = [await policiesOf(mesh), await filtersOf(mesh)];
    await mesh.patch(app, {
      metadata: { annotations: { "istio.io/dry-run": "true" } },
      spec: { rules: [], targetRefs: [] },
    });
    await mesh.patch(filters["route-app"], { spec: { priority: 5 } });
    await remove(mesh, filters[SHARED]);

    for (const object of [app, ...Object.values(filters)]) {
      const { spec, metadata } = await mesh.get(object);
      expect([spec, metadata.annotations]).toEqual([object.spec, object.metadata.annotations]);
    }
  });

  test("what is kept for a Service without a selector cannot be switched off either", async () => {
    const mesh = await shopWith(limited());
    await change(mesh, aService("web", { selector: null }));
    for (const object of [(await policiesOf(mesh)).app, (await filtersOf(mesh))["route-app"]]) {
      await mesh.patch(object, { metadata: { labels: { "istio.io/rev": "none" } } });
      await mesh.settle();
      const { spec, metadata } = await mesh.get(object);
      expect([spec, metadata.labels]).toEqual([object.spec, undefined]);
    }
  });
});

describe("cost", () => {
  test("where no Route is managed, an EndpointSlice event costs one small read, and a Service event four", async () => {
    const mesh = await meshWith([aRoute("open", { managed: null, provider: null })]);
    const first = (kind) => ({ verb: "list", kind, args: [{ namespace: "shop", limit: 1 }] });
    mesh.calls.length = 0;
    await change(mesh, aSlice("web-1", "web", []));
    expect(mesh.calls).toMatchObject([first(Route)]);
    mesh.calls.length = 0;
    await change(mesh, aService());
    expect(mesh.calls).toMatchObject([first(Route), first(Route), first(AuthorizationPolicy), { verb: "get" }]);
  });

  test("an EndpointSlice event costs two small reads unless its Service has a named target port", async () => {
    const mesh = await shopWith(limited());
    mesh.calls.length = 0;
    await change(mesh, aSlice("web-1", "web", []));
    expect(mesh.calls).toMatchObject([
      { kind: Route, args: [{ limit: 1 }] },
      { verb: "get", name: "web" },
    ]);
  });

  test("an event for someone else's policy costs one small read", async () => {
    const mesh = await shopWith(limited());
    mesh.calls.length = 0;
    await change(mesh, {
      ...typeMeta(AuthorizationPolicy),
      metadata: { namespace: "shop", name: "smi-api" },
      spec: {},
    });
    expect(mesh.calls).toMatchObject([{ verb: "get", kind: Route }]);
  });

  test.each(["app", "app--b", "route-app"])("but %s is made again when it loses its mark", async (name) => {
    const mesh = await shopWith(aService("b"), limited("app", { alternates: ["b"] }));
    const objects = { ...(await policiesOf(mesh)), ...(await filtersOf(mesh)) };
    await mesh.patch(objects[name], { metadata: { annotations: null } });
    await mesh.settle();
    expect(await outputNamesOf(mesh)).toContain(fallbackName(name));
  });

  test("an event on another Limitador reads nothing", async () => {
    const mesh = await shopWith(limited());
    mesh.calls.length = 0;
    await change(mesh, aLimitador({}, { name: "other" }));
    expect(mesh.calls).toEqual([]);
  });

  test("the reads of a pass do not grow with its Routes, and skip EndpointSlices unless a port is named", async () => {
    const readsFor = async (count) => {
      const mesh = await shopWith(...Array.from({ length: count }, (_, index) => limited(`r${index}`)));
      mesh.calls.length = 0;
      await change(mesh, aService("another"));
      return mesh.calls.map(({ kind }) => kind);
    };
    const reads = await readsFor(40);
    expect(reads).toEqual(await readsFor(1));
    expect(reads).toContain(AuthorizationPolicy);
    expect(reads).not.toContain(EndpointSlice);
  });
});
