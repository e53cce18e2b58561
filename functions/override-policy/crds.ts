import * as z from "zod";
import { buildCrd } from "../../shared/cluster/crd.ts";
import { ClusterOverridePolicy, ClusterValidatePolicy, OverridePolicy } from "./policy/kinds.ts";
import { overrideSpec, validateSpec } from "./policy/schema.ts";

export const crds = [
  buildCrd({ kind: OverridePolicy, schema: z.object({ spec: overrideSpec.optional() }), shortNames: ["op"] }),
  buildCrd({ kind: ClusterOverridePolicy, schema: z.object({ spec: overrideSpec.optional() }), shortNames: ["cop"] }),
  buildCrd({ kind: ClusterValidatePolicy, schema: z.object({ spec: validateSpec.optional() }), shortNames: ["cvp"] }),
];
