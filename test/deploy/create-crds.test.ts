import { expect, test } from "bun:test";
import { FUNCTION_NAMES } from "../../cli/functions.ts";
import { createApp } from "../../shared/app/app.ts";
import { CustomResourceDefinition } from "../../shared/cluster/core-kinds.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { createMissingCrds } from "../../shared/deploy/create-crds.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { ROOT } from "../support/cli.ts";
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

test("each function that ships CRDs declares them, and no role may change or delete one", () => {
  const shipping = [...new Bun.Glob("functions/*/crds.ts").scanSync(ROOT)].map((path) => path.split("/")[1]);
  expect(FUNCTION_NAMES.filter((name) => buildFunction(name).crds).sort()).toEqual(shipping.sort());
  const rules = installWith().objects.flatMap(({ rules = [] }) => rules);
  const verbs = rules
    .filter(({ resources }) => resources[0] === CustomResourceDefinition.plural)
    .flatMap(({ verbs }) => verbs);
  expect(verbs.filter((verb) => !["get", "list", "create"].includes(verb))).toEqual([]);
});
