/** Keeps Pods and other people's policies, which are many and busy, from costing a pass or taking memory. */
import { type KubeObject, withoutContent } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import type { ObjectEvent } from "../../../shared/events/knative.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import type { Scope } from "../../../shared/reconcile/reconciler.ts";
import { CLOSED_ACCOUNT_LABEL } from "../labels.ts";
import { labelFor } from "../pod-label/label.ts";
import { TrafficTarget } from "../smi/kinds.ts";
import { readSource } from "./policies.ts";

function hasRightLabel({ metadata, spec }: KubeObject): boolean {
  return metadata.labels?.[ACCOUNT_LABEL] === labelFor(spec);
}

/** An account's last Pod going may release its closing policy, but that can wait for the sweep. */
export function isIrrelevantPodEvent({ action, object }: ObjectEvent): boolean {
  return action === "delete" || (object !== undefined && hasRightLabel(object));
}

/** Pods need their label wherever a policy selects by it: beside a target, or beside an account that stays closed. */
export async function needsPodLabels(reader: Reader, { namespace }: Scope): Promise<boolean> {
  if (await ifServed(reader.exists(TrafficTarget, { namespace }))) return true;
  return (
    (await ifServed(reader.exists(AuthorizationPolicy, { namespace, labelSelector: CLOSED_ACCOUNT_LABEL }))) ?? false
  );
}

/** Of a Pod that needs no write, the plan reads only the account and its label. */
export function trimPod(pod: KubeObject): KubeObject {
  if (!hasRightLabel(pod) || !isJsonObject(pod.spec)) return pod;
  const { serviceAccountName, serviceAccount } = pod.spec;
  const { metadata, ...type } = withoutContent(pod);
  const labels = { [ACCOUNT_LABEL]: labelFor(pod.spec) };
  return { ...type, metadata: { ...metadata, labels }, spec: { serviceAccountName, serviceAccount } };
}

/** A policy without our mark still matters under one of our names: it may have lost the mark, or be freeing the name. */
export function isAboutOthersPolicy({ name, object }: ObjectEvent): boolean {
  return object !== undefined && readSource(object) === undefined && !/^smi[-.]/.test(name);
}

export function trimOthersPolicy(policy: KubeObject): KubeObject {
  return readSource(policy) === undefined ? withoutContent(policy) : policy;
}
