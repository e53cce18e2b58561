/** Reads as much of a policy as can be read, since even an invalid one closes its target if that is known. */

import * as z from "zod";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { createSpecReader, withoutNulls } from "../../../shared/mesh/kuadrant/read-spec.ts";
import { findBody } from "../../../shared/mesh/kuadrant/schema.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import { type Parsed, parse } from "../../../shared/runtime/parse.ts";
import { labelKey } from "../labels.ts";
import { findProblems } from "./checks.ts";
import { type PolicyBody, specSchema, type TargetRef, targetRef } from "./schema.ts";

export interface Policy {
  object: KubeObject;
  /** `namespace/name`. */
  key: string;
  namespace: string;
  /** How the labels of its generated objects name it. */
  labelKey: string;
  targetRef: Parsed<TargetRef>;
  /** Absent when it does not fit the schema. */
  body: PolicyBody | undefined;
  /** Where the body is: in `spec` itself, in `spec.defaults` or in `spec.overrides`. */
  field: string;
  isOverride: boolean;
  /** What is wrong with it, whatever its target holds. */
  problems: string[];
  /** Fields that the cluster's CRD has and we do not know, which are left out of the AuthConfig. */
  ignoredFields: string[];
}

const readSpec = createSpecReader(specSchema);
const targetPart = z.object({ spec: z.object({ targetRef }) }).transform(({ spec }) => spec.targetRef);

export function readPolicy(object: KubeObject, options: { offline: boolean }): Policy {
  const { spec, problems, ignoredFields } = readSpec(object, options);
  const { body, field = "spec" } = spec ? findBody(spec) : {};
  return {
    object,
    key: qualifiedName(object.metadata),
    namespace: object.metadata.namespace ?? "",
    labelKey: labelKey(object.metadata),
    targetRef: parse(targetPart, { spec: withoutNulls(object.spec) }),
    body,
    field,
    isOverride: isJsonObject(object.spec) && Boolean(object.spec.overrides),
    problems: [...problems, ...(body ? findProblems(body, field) : [])],
    ignoredFields,
  };
}
