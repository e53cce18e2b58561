import { expect, test } from "bun:test";
import { crds } from "../../functions/override-policy/crds.ts";
import { printYaml } from "../../shared/offline/yaml/print.ts";
import { expectGenerated } from "../support/generated.ts";
import { readObjects } from "../support/harness.ts";
import { hasReference, referencePath } from "../support/reference.ts";

const OPEN = "x-kubernetes-preserve-unknown-fields";

/** Each place in which `ours` would refuse or prune something that `theirs` stores. */
function* narrowings(ours, theirs, path) {
  if (!ours) return yield `${path} is pruned`;
  if (ours.type && ours.type !== theirs.type) yield `${path} has another type`;
  if (ours.enum && !theirs.enum?.every((value) => ours.enum.includes(value))) yield `${path} has fewer choices`;
  for (const limit of ["pattern", "format", "minimum", "maximum"]) {
    if (limit in ours && ours[limit] !== theirs[limit]) yield `${path} has a ${limit}`;
  }
  for (const name of ours.required ?? []) if (!theirs.required?.includes(name)) yield `${path} requires ${name}`;
  if (ours[OPEN]) return;
  if (theirs[OPEN]) yield `${path} is closed`;
  for (const part of ["items", "additionalProperties"]) {
    if (theirs[part]) yield* narrowings(ours[part], theirs[part], `${path}[]`);
  }
  for (const [name, property] of Object.entries(theirs.properties ?? {})) {
    yield* narrowings(ours.properties?.[name], property, `${path}.${name}`);
  }
}

for (const crd of crds) {
  const { group, names, scope, versions } = crd.spec;
  const file = `${group}_${names.plural}.yaml`;

  test(`the shipped ${names.kind} CRD is the one that the schema gives`, () => {
    expectGenerated(`knative/crds/${file}`, printYaml(crd));
  });

  test.skipIf(!hasReference)(`the ${names.kind} CRD accepts and keeps all that upstream's does`, () => {
    const [{ spec: theirs }] = readObjects(referencePath("crds/kinitiras", file));
    expect({ names, scope }).toEqual({ names: theirs.names, scope: theirs.scope });
    const schemaOf = ([version]) => version.schema.openAPIV3Schema;
    expect([...narrowings(schemaOf(versions), schemaOf(theirs.versions), "")]).toEqual([]);
  });
}
