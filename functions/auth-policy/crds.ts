import { buildCrd } from "../../shared/cluster/crd.ts";
import { AuthPolicy } from "./policy/kind.ts";
import { authPolicySchema } from "./policy/schema.ts";

const conditionColumn = (type: string) => ({
  name: type,
  type: "string",
  jsonPath: `.status.conditions[?(@.type=="${type}")].status`,
});

export const crds = [
  buildCrd({
    kind: AuthPolicy,
    schema: authPolicySchema,
    labels: { "gateway.networking.k8s.io/policy": "direct" },
    printerColumns: [
      { name: "Kind", type: "string", jsonPath: ".spec.targetRef.kind" },
      { name: "Target", type: "string", jsonPath: ".spec.targetRef.name" },
      conditionColumn("Accepted"),
      conditionColumn("Enforced"),
      { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
    ],
  }),
];
