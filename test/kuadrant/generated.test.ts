import { expect, test } from "bun:test";
import { v1Crds } from "../../functions/auth-policy/crds.ts";
import { crds } from "../../functions/rate-limit-policy/crds.ts";
import { printYaml } from "../../shared/offline/yaml/print.ts";
import { expectGenerated } from "../support/generated.ts";
import { hasReference, referencePath } from "../support/reference.ts";

const FILES = [...v1Crds, ...crds].map((crd) => [`kuadrant.io_${crd.spec.names.plural}.yaml`, crd]);

test.each(FILES)("the shipped %s is the one that the schema gives", (file, crd) => {
  expectGenerated(`knative/crds/v1/${file}`, printYaml(crd));
});

test("the folder's kustomization lists both", () => {
  const kustomization = {
    apiVersion: "kustomize.config.k8s.io/v1beta1",
    kind: "Kustomization",
    resources: FILES.map(([file]) => file),
  };
  expectGenerated("knative/crds/v1/kustomization.yaml", printYaml(kustomization));
});

test.skipIf(!hasReference).each(FILES)(
  "%s has each of upstream's fields, with its type, default and limits",
  async (file, crd) => {
    // Upstream says in CEL what two enums say here. live.test.ts compares the validations.
    const ignored = ["description", "x-kubernetes-validations", "x-kubernetes-list-type"];
    const shapeOf = ({ spec }) => {
      const { targetRef, ...fields } = spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
      const { group: _, kind: __, ...target } = targetRef.properties;
      const text = JSON.stringify({ fields, target }, (key, value) => {
        if (ignored.includes(key)) return undefined;
        return key === "required" || key === "enum" ? value.toSorted() : value;
      });
      return JSON.parse(text);
    };
    const [upstream] = [Bun.YAML.parse(await Bun.file(referencePath("crds/kuadrant-v1", file)).text())]
      .flat()
      .filter(Boolean);
    expect(shapeOf(crd)).toEqual(shapeOf(upstream));
  },
);
