/** What the stored status of a v1 policy tells a narrow pass about the parts of the cluster that it does not read. */
import * as z from "zod";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { readSources } from "../../../shared/mesh/kuadrant/sources.ts";

const storedStatus = z.object({
  observedGeneration: z.number().optional(),
  conditions: z.array(
    z.object({ type: z.string(), reason: z.string(), message: z.string(), lastTransitionTime: z.string() }),
  ),
});

export function findCondition({ status }: KubeObject, wanted: "Accepted" | "Enforced") {
  return storedStatus.safeParse(status).data?.conditions.find(({ type }) => type === wanted);
}

/** Whether the policy, as it is now, has been found valid and on the target that it names. */
export function isAccepted(policy: KubeObject): boolean {
  const isCurrent = storedStatus.safeParse(policy.status).data?.observedGeneration === policy.metadata.generation;
  return isCurrent && findCondition(policy, "Accepted")?.reason === "Accepted";
}

const WAITS_FOR_AUTHORINO = /to sync: \[AuthConfig \([^\s)]+\)(?:; AuthConfig \([^\s)]+\))*\]$/;

/** Whether the policy's status says that it is enforced or overridden, or that it waits only for Authorino. */
export function isUntroubled(policy: KubeObject): boolean {
  const { reason, message = "" } = findCondition(policy, "Enforced") ?? {};
  return reason === "Enforced" || reason === "Overridden" || WAITS_FOR_AUTHORINO.test(message);
}

/**
 * Whether the policy's status was written for these AuthConfigs, and so after all its earlier ones were removed. If not,
 * the wide pass that moved the policy here was cut short, and may have left it in force elsewhere.
 */
export function isStatusOf(policy: KubeObject, configs: readonly KubeObject[]): boolean {
  const { reason, message = "", lastTransitionTime = "" } = findCondition(policy, "Enforced") ?? {};
  const key = qualifiedName(policy.metadata);
  const own = configs.filter((config) => readSources(config).some((source) => qualifiedName(source) === key));
  const isKnown = ({ metadata }: KubeObject) =>
    message.includes(qualifiedName(metadata)) || (metadata.creationTimestamp ?? "") <= lastTransitionTime;
  return own.length > 0 ? own.every(isKnown) : reason === "Overridden";
}
