import { expect } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dir, "../..");

/** Fails when a committed file is stale. `npm run generate` runs the same tests and rewrites the files instead. */
export function expectGenerated(pathFromRoot: string, text: string): void {
  const path = join(ROOT, pathFromRoot);
  if (process.env.MESHWRIGHT_TEST_GENERATE) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  expect(readFileSync(path, "utf8"), `${pathFromRoot} is stale: run "npm run generate"`).toBe(text);
}
