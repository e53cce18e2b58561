import { expect, test } from "bun:test";
import { join } from "node:path";
import { ConfigMap, CustomResourceDefinition } from "../../shared/cluster/core-kinds.ts";
import { KindNotServedError, UnreachableError } from "../../shared/cluster/errors.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { ifServed } from "../../shared/cluster/reader.ts";
import { installCrds } from "../support/api-server/crds.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { liveSuite } from "../support/live.ts";
import { clusterContract } from "./contract.ts";
import { Filter, failureOf, objectOf, take, until, Widget } from "./fixtures.ts";

liveSuite("a real API server", { crds: ["istio"], controllerManager: true, only: "project" }, (live) => {
  const { cluster } = live;
  const name = { namespace: "default", name: "a" };

  clusterContract(cluster);

  test("a CRD is followed as it is installed in an older version, and removed", async () => {
    const Gadget = { ...Widget, kind: "Gadget", plural: "gadgets" };
    expect(await failureOf(cluster.get(Gadget, name))).toBeInstanceOf(KindNotServedError);
    const crd = standInCrd({ ...Gadget, versions: ["v1"] });
    await installCrds(cluster, [crd]);
    await until(() => ifServed(cluster.list(Gadget)));
    expect(await cluster.get(Gadget, name)).toBeUndefined();
    const created = await cluster.create(Gadget, objectOf(Gadget, name));
    expect(created.apiVersion).toBe("example.com/v1");

    await cluster.delete(CustomResourceDefinition, crd.metadata);
    await until(async () => (await cluster.list(Gadget).catch((error) => error)) instanceof KindNotServedError);
  });

  test.each([
    ["a served group", { ...Filter, plural: "widgets" }],
    ["the core group", { ...ConfigMap, plural: "widgets" }],
    ["a version that is not served", { ...Filter, versions: ["v9"] }],
  ])("an unknown resource in %s is not served, rather than absent", async (_, kind) => {
    expect(await failureOf(cluster.get(kind, name))).toBeInstanceOf(KindNotServedError);
  });

  test("writes are recorded under our name", async () => {
    const created = await cluster.create(Filter, objectOf(Filter, name, { spec: {} }));
    expect(created.metadata.managedFields).toMatchObject([{ manager: "meshwright" }]);
  });

  test("a create in a namespace that does not exist names the namespace", async () => {
    const error = await failureOf(cluster.create(Filter, objectOf(Filter, { namespace: "nowhere", name: "a" })));
    expect(error).toMatchObject({ status: 404, message: 'namespaces "nowhere" not found' });
  });

  test("a forbidden read is a failure that names the account", async () => {
    const nobody = connectCluster({ env: { KUBECONFIG: await live.kubeconfigFor("default", "nobody") } });
    const forbidden = { status: 403, message: expect.stringContaining("system:serviceaccount:default:nobody") };
    expect(await failureOf(nobody.get(ConfigMap, name))).toMatchObject(forbidden);
  });

  test("the client works under Node, over one connection", async () => {
    const outdir = join(import.meta.dir, "../../.cache/node-client");
    const entrypoints = [join(import.meta.dir, "node-client.ts")];
    const { outputs } = await Bun.build({ entrypoints, outdir, target: "node", packages: "external" });
    const env = { PATH: process.env.PATH, KUBECONFIG: live.kubeconfig };
    expect(await Bun.$`node ${outputs[0].path}`.env(env).json()).toEqual({
      bun: false,
      data: { text: "naïve" },
      absent: true,
      unserved: "KindNotServedError",
      connections: 1,
      events: ["ADDED", "MODIFIED", "DELETED"],
      aborted: "enough",
    });
  });

  test("calls and watches fail while the API server is down, and calls work when it is back", async () => {
    const { resourceVersion } = await cluster.list(ConfigMap, name);
    const stored = await cluster.create(ConfigMap, objectOf(ConfigMap, name));
    const events = cluster.watch(ConfigMap, { ...name, resourceVersion });
    await events.next();
    await live.stopApiServer();
    expect(await failureOf(take(events))).toBeInstanceOf(UnreachableError);
    expect(await failureOf(cluster.get(ConfigMap, name))).toBeInstanceOf(UnreachableError);
    await live.startApiServer();
    expect(await cluster.get(ConfigMap, name)).toEqual(stored);
    expect(await failureOf(take(cluster.watch(ConfigMap, { resourceVersion: "1" })))).toMatchObject({ status: 410 });
  });
});
