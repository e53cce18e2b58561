/** Labels a Pod as it is admitted, so that it never runs unprotected or with another account's grants. */
import { type Mutator, webhookBuilder } from "../../../shared/admission/builder.ts";
import type { RegistrationOptions } from "../../../shared/admission/registration.ts";
import type { Webhook } from "../../../shared/admission/webhook.ts";
import { Pod } from "../../../shared/cluster/core-kinds.ts";
import type { LabelRequirement } from "../../../shared/cluster/selector.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import { DEFAULT_DENY_LABEL } from "../labels.ts";
import { labelFor } from "./label.ts";

const accountLabelIn = (object: string) => `${object}.metadata.?labels[?"${ACCOUNT_LABEL}"].orValue("")`;

/** A kubelet writes a Pod's status all the time, and must not depend on us for it. */
const SPARE_STATUS_WRITES = {
  name: "not-only-status",
  expression: `request.?subResource.orValue("") != "status" || ${accountLabelIn("object")} != ${accountLabelIn("oldObject")}`,
};

const onCreate = (created: string, updated: string) => `(oldObject == null ? ${created} : ${updated})`;
const earlierLabel = onCreate('""', accountLabelIn("oldObject"));
const account = `${onCreate("object", "oldObject")}.spec.?serviceAccountName.orValue("default")`;

/** While the webhook is up, the earlier entries have put the label right, and this holds only for a hashed name. */
const SETS_WRONG_LABEL = {
  name: "sets-wrong-label",
  expression: `${accountLabelIn("object")} != ${earlierLabel} && ${accountLabelIn("object")} != ${account}`,
};

/** A later webhook may change the Pod's account or labels, so this one is then called again. */
function inNamespaces(...matchExpressions: LabelRequirement[]): RegistrationOptions {
  return {
    namespaceSelector: { matchExpressions },
    matchConditions: [SPARE_STATUS_WRITES],
    reinvocationPolicy: "IfNeeded",
  };
}

/** The account is immutable. A write of the status may name another in a `spec` that the API server then discards. */
const setAccountLabel: Mutator = (pod, { oldObject }) => {
  pod.metadata.labels = { ...pod.metadata.labels, [ACCOUNT_LABEL]: labelFor((oldObject ?? pod).spec) };
};

/** It labels every Pod, with or without a target in its namespace, and so needs no call to the API server. */
export function podLabelWebhook(): Webhook {
  const key = DEFAULT_DENY_LABEL;
  // A selector cannot ignore case. Any other spelling of "no" fails closed while the webhook is down.
  const saysNo = { key, values: ["false", "False", "FALSE", "no", "off", "0", "disabled"] };
  return (
    webhookBuilder()
      .mutate(Pod, setAccountLabel)
      // The API server stores the labels of a status write: https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/registry/core/pod/strategy.go
      .mutate({ kinds: [Pod], subresource: "status", operations: ["UPDATE"] }, setAccountLabel)
      .register({
        name: "default-deny",
        ...inNamespaces({ key, operator: "Exists" }, { ...saysNo, operator: "NotIn" }),
        failurePolicy: "Fail",
      })
      .register({ name: "default-allow", ...inNamespaces({ key, operator: "DoesNotExist" }), failurePolicy: "Ignore" })
      .register({ name: "default-deny-off", ...inNamespaces({ ...saysNo, operator: "In" }), failurePolicy: "Ignore" })
      // Even while the webhook is down, no Pod takes another account's label or drops its own.
      .register({ name: "wrong-label", matchConditions: [SETS_WRONG_LABEL], failurePolicy: "Fail" })
      .build()
  );
}
