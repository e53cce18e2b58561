import * as z from "zod";
import { crdOf } from "../../shared/cluster/crd.ts";
import { ClusterOverridePolicy, ClusterValidatePolicy, OverridePolicy } from "./policy/kinds.ts";
import { overrideSpec, validateSpec } from "./policy/schema.ts";

export const crds = [
  crdOf({ kind: OverridePolicy, schema: z.object({ spec: overrideSpec.optional() }), shortNames: ["op"] }),
  crdOf({ kind: ClusterOverridePolicy, schema: z.object({ spec: overrideSpec.optional() }), shortNames: ["cop"] }),
  crdOf({ kind: ClusterValidatePolicy, schema: z.object({ spec: validateSpec.optional() }), shortNames: ["cvp"] }),
];
