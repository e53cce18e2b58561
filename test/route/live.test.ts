import { afterEach, expect, test } from "bun:test";
import { route } from "../../functions/route/function.ts";
import { CustomResourceDefinition } from "../../shared/cluster/core-kinds.ts";
import { hasStatus } from "../../shared/cluster/errors.ts";
import { resourceName } from "../../shared/cluster/kind.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { Limitador, RateLimitPolicy } from "../../shared/mesh/limitador/kinds.ts";
import { Route } from "../../shared/mesh/routing/openshift-route.ts";
import { casesOf, clearCase, expectCase } from "../support/cases.ts";
import { Harness, readObjects } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { referencePath } from "../support/reference.ts";
import {
  aLimitador,
  aPolicy,
  aRoute,
  aService,
  aSlice,
  change,
  filtersOf,
  fixed,
  limitNamesOf,
  limitsOf,
  operationOf,
  othersLimit,
  outputNamesOf,
  policiesOf,
  preauth,
  rateLimitsOf,
  reasonsOf,
  remove,
  SHARED,
} from "./objects.ts";
import { slips } from "./slips.ts";

const GENERATED = [AuthorizationPolicy, EnvoyFilter];

liveSuite("route", { crds: ["istio", "openshift", "kuadrant-apim", "limitador"] }, (live) => {
  const replica = () => new Harness([route], { cluster: live.cluster });
  afterEach(() => clearCase(replica(), { input: [] }, [Route, RateLimitPolicy, Limitador, ...GENERATED]));

  /** Two limited Routes to one Service. */
  async function twoRoutesIn(namespace) {
    const mesh = replica();
    const routes = ["a", "b"].map((name) => aRoute(name, { namespace, policy: "basic" }));
    await change(mesh, aLimitador(), aService("web", { namespace }), aPolicy("basic", { namespace }), ...routes);
    return { mesh, routes };
  }

  for (const sample of casesOf("route")) {
    test(`the case ${sample.name} holds, and a second pass writes nothing`, () =>
      expectCase(replica(), sample, GENERATED));
  }

  // No CRD bears on these, so one run is enough.
  if (!live.upstream) slips(replica);

  test("an edit to a RateLimitPolicy reaches every Route that names it, and the Limitador", async () => {
    const namespace = "edited";
    const { mesh } = await twoRoutesIn(namespace);
    await change(mesh, aPolicy("basic", { namespace, rateLimits: preauth(fixed("plan", "gold")), limits: [] }));
    const filters = await filtersOf(mesh, namespace);
    for (const name of ["route-a", "route-b"])
      expect(rateLimitsOf(filters[name])[0].actions[0]).toEqual(fixed("plan", "gold"));
    expect(await limitsOf(mesh)).toEqual([]);
  });

  test("a change to a Service's selector, port or EndpointSlices reaches the outputs", async () => {
    const namespace = "moved";
    const { mesh } = await twoRoutesIn(namespace);
    const changeService = async (spec) => {
      await mesh.patch(aService("web", { namespace }), { spec });
      await mesh.settle();
    };
    const ports = async () => operationOf((await policiesOf(mesh, namespace)).b).ports;

    await changeService({ selector: { app: "next" } });
    expect((await policiesOf(mesh, namespace)).a.spec.selector.matchLabels).toEqual({ app: "next" });
    expect((await filtersOf(mesh, namespace))["route-b"].spec.workloadSelector.labels).toEqual({ app: "next" });
    await changeService({ ports: [{ name: "http", port: 80, targetPort: 9090 }] });
    expect(await ports()).toEqual(["9090"]);
    await changeService({ ports: [{ name: "http", port: 80, targetPort: "web" }] });
    expect(await ports()).toBeUndefined();
    await change(mesh, aSlice("web-1", "web", [{ name: "http", port: 7070 }], namespace));
    expect(await ports()).toEqual(["7070"]);
  });

  test("deleting one of two Routes keeps the shared filter, and deleting the second removes it", async () => {
    const namespace = "emptied";
    const { mesh, routes } = await twoRoutesIn(namespace);
    await remove(mesh, routes[0]);
    expect(await outputNamesOf(mesh, namespace)).toEqual(["b", SHARED, "route-b"]);
    await remove(mesh, routes[1]);
    expect(await outputNamesOf(mesh, namespace)).toEqual([]);
    expect(await mesh.list(Route)).toEqual([]);
  });

  /** Runs `meanwhile` just before the replica's first such call, and gives the errors that the call met. */
  function overtake(slow, verb, name, meanwhile) {
    const errors = [];
    slow.interceptor = async (call, proceed) => {
      if (call.verb !== verb || call.name !== name) return proceed();
      slow.interceptor = (_, next) => next();
      await meanwhile();
      return proceed().catch((error) => {
        errors.push(error);
        throw error;
      });
    };
    return errors;
  }

  test("a replica that writes the Limitador late conflicts, and no entry is lost", async () => {
    const [slow, fast] = [replica(), replica()];
    await change(fast, aLimitador());
    const errors = overtake(slow, "patch", "limitador", async () => {
      await fast.patch(aLimitador(), { spec: { limits: [othersLimit] } });
      await change(fast, aPolicy("second"));
    });
    await change(slow, aPolicy("first"));
    expect(errors.map((error) => hasStatus(error, 409))).toEqual([true]);
    expect(await limitNamesOf(slow)).toEqual(["billing", "rlp/shop/first/1", "rlp/shop/second/1"]);
  });

  test("two replicas that write the Limitador at once lose no entry", async () => {
    await change(replica(), aLimitador({ limits: [othersLimit] }), aPolicy("0"));
    const shares = [
      ["1", "3", "5", "7"],
      ["2", "4", "6", "8"],
    ];
    await Promise.all(
      shares.map(async (names) => {
        const mesh = replica();
        for (const name of names) await change(mesh, aPolicy(name));
      }),
    );
    expect(await limitNamesOf(replica())).toEqual(["billing", ...[..."012345678"].map((name) => `rlp/shop/${name}/1`)]);
  });

  test("a replica that is late to delete the shared filter cannot take it from a new Route", async () => {
    const namespace = "raced";
    const { mesh: slow, routes } = await twoRoutesIn(namespace);
    const errors = overtake(slow, "delete", SHARED, () =>
      change(replica(), aRoute("c", { namespace, policy: "basic" })),
    );
    await remove(slow, ...routes);
    expect(errors.map((error) => hasStatus(error, 409))).toEqual([true]);
    expect(await outputNamesOf(slow, namespace)).toEqual(["c", SHARED, "route-c"]);
  });

  test("the CRD takes exactly one kind in an action", async () => {
    const both = { remote_address: {}, ...fixed("plan", "gold") };
    const refusal = await replica()
      .apply(aPolicy("basic", { rateLimits: preauth(both) }))
      .catch((error) => error);
    expect(refusal).toMatchObject({ status: 422 });
  });

  test.skipIf(!live.upstream)("upstream's example policies become limits", async () => {
    const mesh = replica();
    const examples = ["toystore", "stages"].flatMap((name) =>
      readObjects(referencePath(`samples/route/${name}-ratelimitpolicy.yaml`)),
    );
    await change(
      mesh,
      aLimitador(),
      ...examples.map((policy, index) => ({ ...policy, metadata: { name: `p${index}`, namespace: "examples" } })),
    );
    expect(await limitsOf(mesh)).toHaveLength(examples.flatMap(({ spec }) => spec.limits).length);
  });

  test("a cluster without the Limitador CRD still gets authorization, and limits once it is installed", async () => {
    const namespace = "bare";
    const name = resourceName(Limitador);
    const { apiVersion, kind, metadata, spec } = await live.cluster.get(CustomResourceDefinition, { name });
    await live.kubectl(["delete", "crd", name]);
    const mesh = replica();
    await change(
      mesh,
      aService("web", { namespace }),
      aPolicy("basic", { namespace }),
      aRoute("a", { namespace, policy: "basic" }),
    );
    expect(await outputNamesOf(mesh, namespace)).toEqual(["a"]);
    expect(await reasonsOf(mesh, namespace)).toEqual(["Route a: LimitadorNotFound"]);

    await live.installCrds([{ apiVersion, kind, metadata: { name, annotations: metadata.annotations }, spec }]);
    await change(mesh, aLimitador());
    expect(await outputNamesOf(mesh, namespace)).toEqual(["a", SHARED, "route-a"]);
  });
});
