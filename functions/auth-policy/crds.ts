import { buildCrd } from "../../shared/cluster/crd.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { PRINTER_COLUMNS, V1_CRD_OPTIONS } from "../../shared/mesh/kuadrant/schema.ts";
import { authPolicySchema } from "./policy/schema.ts";
import { authPolicyV1Schema } from "./v1/schema.ts";

export const crds = [
  buildCrd({
    kind: { ...AuthPolicy, versions: ["v1beta2"] },
    schema: authPolicySchema,
    labels: { "gateway.networking.k8s.io/policy": "direct" },
    printerColumns: PRINTER_COLUMNS,
  }),
];

/** It has the same name as the other, so a cluster takes one or the other. */
export const v1Crds = [
  buildCrd({ kind: { ...AuthPolicy, versions: ["v1"] }, schema: authPolicyV1Schema, ...V1_CRD_OPTIONS }),
];
