/** Whether a RateLimitPolicy can describe a Route's requests, and how it does. */
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { explainIfIdle, translateLimit } from "../limits/translate.ts";
import { type StageActions, usableActions } from "./actions.ts";
import { readPolicy } from "./schema.ts";

export interface Descriptors {
  /** The policy's `namespace/name`. */
  policy: string;
  stages: readonly StageActions[];
}

export interface UsablePolicy extends Descriptors {
  object: KubeObject;
  /** Its list of limits is missing, or one of them is invalid or names a key or a stage which its actions lack. */
  hasBrokenLimits: boolean;
  /** One of its limits depends on the client's address. */
  countsByAddress: boolean;
}

const ADDRESS_KEY = "remote_address";

export function usePolicy(
  policy: KubeObject,
): { ok: true; value: UsablePolicy } | { ok: false; reason: string; problem: string } {
  const subject = `RateLimitPolicy ${JSON.stringify(policy.metadata.name)}`;
  const spec = readPolicy(policy);
  if (!spec.ok) return { ok: false, reason: "InvalidPolicy", problem: `${subject}: ${spec.problem}` };

  const { stages, problems } = usableActions(spec.value);
  if (stages.length === 0) {
    return problems.length > 0
      ? { ok: false, reason: "InvalidPolicy", problem: `${subject} has no valid action` }
      : { ok: false, reason: "NoActions", problem: `${subject} has no action in spec.rateLimits` };
  }
  const countsByAddress = (spec.value.limits ?? []).some(
    ({ variables, conditions }) =>
      variables.includes(ADDRESS_KEY) || conditions.some((condition) => condition.trim().startsWith(ADDRESS_KEY)),
  );
  const hasBrokenLimits =
    spec.value.limits?.some((limit) => {
      const translated = translateLimit(policy, limit);
      return !translated.ok || explainIfIdle(translated.value, stages) !== undefined;
    }) ?? true;
  const name = qualifiedName(policy.metadata);
  return { ok: true, value: { policy: name, object: policy, stages, hasBrokenLimits, countsByAddress } };
}
