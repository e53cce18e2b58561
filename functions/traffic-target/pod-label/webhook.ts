/** Labels a Pod as it is admitted, so that it never runs unprotected or with another account's grants. */
import { webhookBuilder } from "../../../shared/admission/builder.ts";
import type { RegistrationOptions } from "../../../shared/admission/registration.ts";
import type { Webhook } from "../../../shared/admission/webhook.ts";
import { Pod } from "../../../shared/cluster/core-kinds.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import { DEFAULT_DENY_LABEL } from "../labels.ts";
import { labelFor } from "./label.ts";

/** A later webhook may change the Pod's account or labels, so this one is then called again. */
function whereDefaultDeny(operator: "In" | "NotIn"): RegistrationOptions {
  return {
    namespaceSelector: { matchExpressions: [{ key: DEFAULT_DENY_LABEL, operator, values: ["true"] }] },
    reinvocationPolicy: "IfNeeded",
  };
}

/** It labels every Pod, with or without a target in its namespace, and so needs no call to the API server. */
export function podLabelWebhook(): Webhook {
  return webhookBuilder()
    .mutate(Pod, (pod) => {
      pod.metadata.labels = { ...pod.metadata.labels, [ACCOUNT_LABEL]: labelFor(pod.spec) };
    })
    .register({ name: "default-deny", ...whereDefaultDeny("In"), failurePolicy: "Fail" })
    .register({ name: "default-allow", ...whereDefaultDeny("NotIn"), failurePolicy: "Ignore" })
    .build();
}
