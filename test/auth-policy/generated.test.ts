import { expect, test } from "bun:test";
import { crds } from "../../functions/auth-policy/crds.ts";
import { printYaml } from "../../shared/offline/yaml/print.ts";
import { expectGenerated } from "../support/generated.ts";
import { readObjects } from "../support/harness.ts";
import { hasReference, referencePath } from "../support/reference.ts";

const FILE = "kuadrant.io_authpolicies.yaml";

test("the shipped AuthPolicy CRD is the one that the schema gives", () => {
  expectGenerated(`knative/crds/${FILE}`, printYaml(crds[0]));
});

test.skipIf(!hasReference)("the CRD has each of upstream's fields, with its type, default and limits", () => {
  // Upstream says in CEL what two enums say here, and its status has patterns that only a controller could break.
  const ignored = ["description", "pattern", "x-kubernetes-validations"];
  const shapeOf = ({ spec }) => {
    // The reference is older than these two blocks, which hold the same fields again.
    const {
      targetRef,
      defaults: _,
      overrides: __,
      ...fields
    } = spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
    const text = JSON.stringify(fields, (key, value) => {
      if (ignored.includes(key)) return undefined;
      return key === "required" || key === "enum" ? value.toSorted() : value;
    });
    return { fields: JSON.parse(text), target: Object.keys(targetRef.properties).sort() };
  };
  const [upstream] = readObjects(referencePath("crds/kuadrant", FILE));
  expect(shapeOf(crds[0])).toEqual(shapeOf(upstream));
});
