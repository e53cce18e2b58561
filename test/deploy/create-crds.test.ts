import { expect, test } from "bun:test";
import { FUNCTION_NAMES } from "../../cli/functions.ts";
import { route } from "../../functions/route/function.ts";
import { createApp } from "../../shared/app/app.ts";
import { CustomResourceDefinition } from "../../shared/cluster/core-kinds.ts";
import { KindNotServedError } from "../../shared/cluster/errors.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { createMissingCrds } from "../../shared/deploy/create-crds.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { ROOT } from "../support/cli.ts";
import { intercept } from "../support/intercept.ts";
import { buildFunction, installWith } from "./declarations.ts";

const crd = (plural: string, version: string) =>
  standInCrd({ group: "example.com", kind: "Widget", plural, versions: [version] });

async function listVersionsAfter(present, preferred?: string[]) {
  const cluster = new MemoryCluster();
  cluster.load(present);
  const { runtime } = createApp([], { cluster, env: { MESHWRIGHT_LOG_LEVEL: "silent" } });
  const crds = async () => [crd("gadgets", "v1"), crd("widgets", "v1"), crd("widgets", "v2")];
  await createMissingCrds([{ name: "one", crds }, { name: "other" }], runtime, preferred);
  return (await cluster.list(CustomResourceDefinition)).items.map(({ spec }) => spec.versions[0].name);
}

test("a missing CRD is created in the chosen version, and one that is there stays as it is", async () => {
  expect(await listVersionsAfter([])).toEqual(["v1", "v1"]);
  expect(await listVersionsAfter([], ["example.com/v2"])).toEqual(["v1", "v2"]);
  expect(await listVersionsAfter([crd("widgets", "v0")], ["example.com/v2"])).toEqual(["v1", "v0"]);
});

test("route creates its RateLimitPolicy only on a cluster that has Routes", async () => {
  async function listCreated(serves) {
    const refuseUnserved = (call, proceed) =>
      serves(call.kind) ? proceed() : Promise.reject(new KindNotServedError(call.kind));
    const cluster = intercept(new MemoryCluster(), refuseUnserved);
    const { functions, runtime } = createApp([route], { cluster, env: { MESHWRIGHT_LOG_LEVEL: "silent" } });
    await createMissingCrds(functions, runtime);
    return (await cluster.list(CustomResourceDefinition)).items.map(({ metadata }) => metadata.name);
  }
  expect(await listCreated(() => true)).toEqual(["ratelimitpolicies.apim.kuadrant.io"]);
  expect(await listCreated(({ kind }) => kind !== "Route")).toEqual([]);
});

test("each function that ships CRDs declares them, and no role may change or delete one", () => {
  const shipping = [...new Bun.Glob("functions/*/crds.ts").scanSync(ROOT)].map((path) => path.split("/")[1]);
  expect(FUNCTION_NAMES.filter((name) => buildFunction(name).crds).sort()).toEqual(shipping.sort());
  const rules = installWith().objects.flatMap(({ rules = [] }) => rules);
  const verbs = rules
    .filter(({ resources }) => resources[0] === CustomResourceDefinition.plural)
    .flatMap(({ verbs }) => verbs);
  expect(verbs.filter((verb) => !["get", "list", "create"].includes(verb))).toEqual([]);
});
