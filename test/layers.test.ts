/** Holds the source to the layers that docs/internals.md draws. Type imports count like any other. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./support/cli.ts";

/** A folder may import only from the folders after it. The functions stand between `cli` and `shared`. */
const SHARED_FOLDERS = [
  ...["index.ts", "analysis", "offline", "deploy"],
  ...["mesh", "desired"],
  ...["app", "admission", "reconcile"],
  ...["events", "cluster", "patch", "runtime"],
];

const files = [...new Bun.Glob("{cli,functions,shared}/**/*.ts").scanSync({ cwd: ROOT })].sort();
const importsByFile = new Map(
  files.map((file) => {
    const found = readFileSync(join(ROOT, file), "utf8").matchAll(/(?:from |import ?\(?)"(\.[^"]+\.ts)"/g);
    return [file, [...found].map(([, path]) => join(dirname(file), path))];
  }),
);

function isAllowed(from, to) {
  const [[fromTop, fromFolder], [toTop, toFolder, toFile]] = [from.split("/"), to.split("/")];
  if (toTop === "cli") return fromTop === "cli";
  if (toTop === "functions") {
    return fromTop === "cli" ? toFile === "index.ts" : fromTop === "functions" && fromFolder === toFolder;
  }
  if (!SHARED_FOLDERS.includes(toFolder)) return false;
  return fromTop !== "shared" || SHARED_FOLDERS.indexOf(fromFolder) <= SHARED_FOLDERS.indexOf(toFolder);
}

function findCircles(graph) {
  const circles = [];
  const finished = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return void circles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    if (finished.has(file)) return;
    for (const next of graph.get(file) ?? []) visit(next, [...path, file]);
    finished.add(file);
  };
  for (const file of graph.keys()) visit(file, []);
  return circles;
}

test("no import goes up a layer, from one function to another, or past a function's index.ts", () => {
  const imports = [...importsByFile].flatMap(([from, targets]) => targets.map((to) => [from, to]));
  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(([from, to]) => !isAllowed(from, to))).toEqual([]);
});

test("no files import each other in a circle", () => {
  expect(findCircles(importsByFile)).toEqual([]);
});

test.each([
  ["shared/cluster/object.ts", "shared/mesh/re2.ts"],
  ["shared/analysis/model.ts", "functions/route/index.ts"],
  ["functions/route/plan.ts", "functions/auth-policy/index.ts"],
  ["functions/route/plan.ts", "cli/exit.ts"],
  ["cli/main.ts", "functions/route/marks.ts"],
])("the check refuses %s importing %s", (from, to) => {
  expect(isAllowed(from, to)).toBe(false);
});

test("the check finds a circle", () => {
  expect(findCircles(new Map(Object.entries({ a: ["b"], b: ["c"], c: ["b"] })))).toEqual(["b -> c -> b"]);
});
