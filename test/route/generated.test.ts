import { expect, test } from "bun:test";
import { crds } from "../../functions/route/crds.ts";
import { printYaml } from "../../shared/offline/yaml/print.ts";
import { expectGenerated } from "../support/generated.ts";
import { readObjects } from "../support/harness.ts";
import { hasReference, referencePath } from "../support/reference.ts";

const FILE = "apim.kuadrant.io_ratelimitpolicies.yaml";

test("the shipped RateLimitPolicy CRD is the one that the schema gives", () => {
  expectGenerated(`knative/crds/${FILE}`, printYaml(crds[0]));
});

test.skipIf(!hasReference)("the CRD differs from upstream's in its descriptions alone", () => {
  const rulesOf = ({ spec }) =>
    JSON.parse(JSON.stringify(spec), (key, value) => {
      if (key === "description") return undefined;
      return key === "required" ? value.toSorted() : value;
    });
  const [upstream] = readObjects(referencePath("crds/kuadrant-apim", FILE));
  expect(rulesOf(crds[0])).toEqual(rulesOf(upstream));
});
