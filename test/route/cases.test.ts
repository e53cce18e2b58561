import { expect, test } from "bun:test";
import { join } from "node:path";
import { route } from "../../functions/route/function.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { casesOf, expectCase, narrowed } from "../support/cases.ts";
import { Harness, objectsIn, readObjects } from "../support/harness.ts";
import { meshWith } from "./objects.ts";
import { slips } from "./slips.ts";

for (const sample of casesOf("route")) {
  test(`the case ${sample.name} holds, and a second pass writes nothing`, () =>
    expectCase(new Harness([route]), sample, [AuthorizationPolicy, EnvoyFilter]));
}

slips(() => new Harness([route]));

test("the manual's example yields the objects that the manual shows, and no finding", async () => {
  const docs = join(import.meta.dir, "../../docs");
  const mesh = await meshWith(readObjects(join(docs, "examples/route/library.yaml")));
  const manual = await Bun.file(join(docs, "route.md")).text();
  const shown = [...manual.matchAll(/```yaml\n(.*?)```/gs)].flatMap(([, yaml]) => objectsIn(yaml));

  expect(shown.map(({ kind }) => kind)).toEqual(["Route", "RateLimitPolicy", "AuthorizationPolicy", "Limitador"]);
  for (const object of shown) expect(narrowed(await mesh.get(object), object)).toEqual(object);
  expect(await mesh.findings()).toEqual([]);
});
