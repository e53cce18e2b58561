import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { objectsIn, readObjects } from "../support/harness.ts";
import { hasReference, referencePath } from "../support/reference.ts";
import { CASES, expectVerdicts } from "./cases.ts";
import { cost } from "./cost.ts";
import { legacy } from "./legacy.ts";
import { lifecycle } from "./lifecycle.ts";
import { Shop } from "./shop.ts";
import { slips } from "./slips.ts";

const DOCS = join(import.meta.dir, "../../docs");

let opened = 0;
const newShop = (env = {}) => new Shop({ namespace: `shop-${++opened}`, env });

describe("in memory", () => {
  for (const testCase of CASES) test(`the case ${testCase.name} holds`, () => expectVerdicts(new Shop(), testCase));
  lifecycle(newShop);
  slips(newShop);
  cost(newShop);
  legacy(newShop);
});

test("the manual's example yields the policy that the manual shows", async () => {
  const files = ["shop.yaml", "pods.yaml"].map((file) => join(DOCS, "examples/traffic-target", file));
  const shop = await new Shop().given(...files.flatMap(readObjects));
  const page = readFileSync(join(DOCS, "traffic-target.md"), "utf8");
  const [inputs, [shown]] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, yaml]) => objectsIn(yaml));

  for (const object of [...inputs, shown]) expect(await shop.get(object)).toMatchObject(object);
  expect(await shop.findings()).toEqual([]);
  const toDatabase = { destination: "shop/database", port: 5432, method: undefined, path: undefined };
  expect(await shop.reaches({ ...toDatabase, source: "shop/cart" })).toBe(true);
  expect(await shop.reaches({ ...toDatabase, source: "shop/storefront" })).toBe(false);
});

test.skipIf(!hasReference).each(["bookinfo-v1alpha1", "spec-l4-v1alpha3", "spec-l7-v1alpha3"])(
  "every target in upstream's example %s grants something",
  async (name) => {
    const objects = readObjects(referencePath("samples/traffic-target", `${name}.yaml`));
    const shop = new Shop({ namespace: "default" });
    await shop.given(
      ...objects.map((object) => ({ ...object, metadata: { namespace: "default", ...object.metadata } })),
    );
    const granting = (await shop.policies()).filter(({ spec }) => spec.rules);
    expect(granting).toHaveLength(objects.filter(({ kind }) => kind === "TrafficTarget").length);
  },
);
