/** Status conditions that stay the same while their cause does, so that a settled pass writes nothing. */
import * as z from "zod";
import type { KubeObject } from "../cluster/object.ts";
import { timestamp } from "../runtime/clock.ts";

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
}

export interface StampedCondition extends Condition {
  observedGeneration?: number;
  lastTransitionTime: string;
}

const storedConditions = z.object({
  conditions: z.array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: z.string() })),
});

/** The conditions as they go into the object's status. `lastTransitionTime` moves only when `status` does. */
export function stampConditions(object: KubeObject, conditions: readonly Condition[], now: number): StampedCondition[] {
  const stored = storedConditions.safeParse(object.status).data?.conditions ?? [];
  return conditions.map((condition) => ({
    ...condition,
    // A message that was cut inside a character would be stored changed, and so be written again in every pass.
    message: condition.message.toWellFormed(),
    observedGeneration: object.metadata.generation,
    lastTransitionTime:
      stored.find(({ type, status }) => type === condition.type && status === condition.status)?.lastTransitionTime ??
      timestamp(now),
  }));
}
