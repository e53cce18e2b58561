/** The label and annotations by which a Route asks for protection, and the ownership mark on what is generated for it. */
import { fitName } from "../../shared/cluster/generated-names.ts";
import { findNearMiss, readSwitch } from "../../shared/cluster/near-miss.ts";
import type { KubeObject, ObjectMeta } from "../../shared/cluster/object.ts";
import { hasFinalizer } from "../../shared/reconcile/finalizer-remover.ts";
import { type Finding, invalid, warning } from "../../shared/reconcile/plan.ts";

export const MANAGED_LABEL = "kuadrant.io/managed";
export const PROVIDER_ANNOTATION = "kuadrant.io/auth-provider";
export const POLICY_ANNOTATION = "kuadrant.io/ratelimitpolicy";
export const FINALIZER = "kuadrant.io/route";
const SOURCE_ANNOTATION = "kuadrant.io/route";

const NOTHING_REQUESTED =
  `This Route has the label ${MANAGED_LABEL}, but neither ${PROVIDER_ANNOTATION} nor ${POLICY_ANNOTATION}, ` +
  'so it is not protected. Add one of these annotations, or set the label to "false".';

/** What a Route's label and annotations ask for. A Route that is not managed asks for nothing. */
export interface Intent {
  managed: boolean;
  provider?: string;
  /** The name of a RateLimitPolicy in the Route's namespace. */
  policy?: string;
  /** The label or an annotation has a mistake. The Route's requests are then denied, and its limits stay as they are. */
  unclear?: boolean;
  findings: Finding[];
}

/** `hasOutputs` says whether objects were generated for the Route, in which case losing its label does not open it. */
export function readIntent(route: KubeObject, hasOutputs = false): Intent {
  const { metadata } = route;
  const label = readSwitch(metadata, MANAGED_LABEL);
  if (label.state === "off") return { managed: false, findings: [] };

  const provider = metadata.annotations?.[PROVIDER_ANNOTATION];
  const policy = metadata.annotations?.[POLICY_ANNOTATION];
  const wasManaged = hasOutputs || hasFinalizer(route, FINALIZER);
  const optedIn = label.state !== "absent" || wasManaged;
  const nearMisses = [PROVIDER_ANNOTATION, POLICY_ANNOTATION].flatMap(
    (key) => findNearMiss(metadata, "annotations", key, { optedIn }) ?? [],
  );
  const findings: Finding[] = [];

  if (label.state === "absent") {
    const isAnnotated = provider !== undefined || policy !== undefined || nearMisses.length > 0;
    if (!isAnnotated) return { managed: false, findings };
    findings.push(invalid(route, "LabelMissing", explainMissingLabel(wasManaged)));
    if (!wasManaged) return { managed: false, findings };
  }

  const denied = "This Route's requests are denied until it is corrected.";
  if (label.state === "unclear") findings.push(invalid(route, "InvalidLabel", `${label.problem}. ${denied}`));
  for (const { problem } of nearMisses) findings.push(invalid(route, "InvalidAnnotation", `${problem}. ${denied}`));
  const unclear = label.state === "unclear" || nearMisses.length > 0;
  const intent = { managed: true, provider, policy, unclear, findings };
  if (!asksForProtection(intent)) findings.push(warning(route, "NothingRequested", NOTHING_REQUESTED));
  return intent;
}

function explainMissingLabel(wasManaged: boolean): string {
  const state = wasManaged
    ? `has lost the label ${MANAGED_LABEL}, and keeps its protection`
    : `lacks the label ${MANAGED_LABEL}, so it is not protected`;
  return `This Route's annotations ask for protection, but it ${state}. Set the label to "true", or to "false" to leave the Route open.`;
}

export function asksForProtection({ provider, policy, unclear = false }: Intent): boolean {
  return provider !== undefined || policy !== undefined || unclear;
}

/**
 * The objects of a Route have no owner reference. The router serves a Route until it is gone, whereas a foreground
 * deletion removes the dependents first: https://kubernetes.io/docs/concepts/architecture/garbage-collection/#foreground-deletion
 * An object that outlives its Route only restricts requests, and the next pass deletes it.
 */
export function outputMetadata(route: KubeObject, name: string): ObjectMeta {
  return {
    name: fitName(name),
    namespace: route.metadata.namespace,
    annotations: { [SOURCE_ANNOTATION]: route.metadata.name },
  };
}

/** Reads the ownership mark: the name of the Route that the object was generated for. */
export function readRouteName(output: KubeObject): string | undefined {
  return output.metadata.annotations?.[SOURCE_ANNOTATION] || undefined;
}
