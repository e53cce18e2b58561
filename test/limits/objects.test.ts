/** The manual's examples, each time with one field made into something that nobody would write. */
import { afterEach, expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { route } from "../../functions/route/function.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { createApp, MemoryCluster } from "../../shared/index.ts";
import { settle } from "../../shared/reconcile/settle.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { post, reviewOf } from "../admission/support.ts";
import { readObjects } from "../support/harness.ts";
import { expectCleanPrototypes, INHERITED, RUNS, SEED, soup } from "./inputs.ts";

afterEach(expectCleanPrototypes);

const EXAMPLES = join(import.meta.dir, "../../docs/examples");
const FUNCTIONS = {
  "traffic-target": trafficTarget,
  "auth-policy": authPolicy,
  route,
  "override-policy": overridePolicy,
};

/** The API server lets JSON nest this deeply. */
const deep = () => JSON.parse(`${'{"all":['.repeat(1000)}{}${"]}".repeat(1000)}`);
const oddities = fc.oneof(
  fc.constantFrom(null, "", 0, -1, 1.5, 2 ** 60, true, [], {}, [null], [[]], [{}]),
  soup("a", "*", ".", "/", "%", "{", "(", " ", ":"),
  fc.constantFrom(...INHERITED).map((key) => JSON.parse(`{"${key}": {"polluted": true}}`)),
  fc.constant("deep"),
);

function pathsIn(value, path) {
  const children = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return [path, ...children.flatMap(([key, child]) => pathsIn(child, [...path, key]))];
}

for (const [name, factory] of Object.entries(FUNCTIONS)) {
  const files = [...new Bun.Glob("*.yaml").scanSync({ cwd: join(EXAMPLES, name), absolute: true })].sort();
  // CUE has a test of its own, and starting an evaluator for each case would take minutes.
  const objects = files.flatMap(readObjects).filter((object) => !JSON.stringify(object).includes('"cue"'));
  const fields = objects.flatMap(({ spec, status }, index) => [
    ...pathsIn(spec, [index, "spec"]),
    ...pathsIn(status, [index, "status"]),
  ]);

  test(`no object makes ${name} fail`, async () => {
    const property = fc.asyncProperty(fc.constantFrom(...fields), oddities, async (path, oddity) => {
      const changed = structuredClone(objects);
      path.slice(0, -1).reduce((parent, key) => parent[key], changed)[path.at(-1)] =
        oddity === "deep" ? deep() : oddity;
      const cluster = new MemoryCluster();
      cluster.load(changed);
      const problems = [];
      const log = createLogger("error", (entry) => problems.push(entry));
      const app = createApp([factory], { cluster, env: {}, offline: true, dryRun: true, log });

      const { failures } = await settle(app.functions, app.runtime);
      for (const object of name === "override-policy" ? changed : []) {
        for (const phase of ["mutate", "validate"]) await post(app, `/${name}/${phase}`, reviewOf(object));
      }
      await app.close();
      expect([...failures.map(({ error }) => error.stack), ...problems]).toEqual([]);
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS / 5 });
  });
}
