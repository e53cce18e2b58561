import { expect, test } from "bun:test";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/cli.ts";
import { expectGenerated } from "../support/generated.ts";
import { generatedFiles } from "./tree.ts";

const TREE = join(ROOT, "knative");

/** From the functions' own modules, since `npm run generate` may write their files after this runs. */
async function crdFiles(): Promise<string[]> {
  const modules = [...new Bun.Glob("functions/*/crds.ts").scanSync({ cwd: ROOT, absolute: true })];
  const exported = (await Promise.all(modules.map((path) => import(path)))).flatMap(Object.values).flat();
  const crds = exported.filter(({ kind }) => kind === "CustomResourceDefinition");
  return [...new Set(crds.map(({ spec }) => `${spec.group}_${spec.names.plural}.yaml`))].sort();
}

const files = generatedFiles(await crdFiles());

test("the committed kustomize tree is what the declarations give", () => {
  for (const [path, text] of files) expectGenerated(`knative/${path}`, text);
});

test("no generated file outlives what it was made from", () => {
  const leftovers = () =>
    readdirSync(TREE, { recursive: true })
      .filter((path) => path.endsWith(".yaml") && !path.startsWith("crds/") && !files.has(path))
      .filter((path) => readFileSync(join(TREE, path), "utf8").startsWith("# Generated"));
  if (process.env.MESHWRIGHT_TEST_GENERATE) for (const path of leftovers()) rmSync(join(TREE, path));
  expect(leftovers()).toEqual([]);
});
