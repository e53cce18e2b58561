/** Every replica holds every policy in memory, so no tenant may store more than its share. */
import { Denial } from "../../../shared/admission/denial.ts";
import type { ReviewContext, ReviewedObject } from "../../../shared/admission/request.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { cached } from "../../../shared/runtime/collections.ts";

const KIB = 1024;
const MAX_POLICY_BYTES = 512 * KIB;
const MAX_NAMESPACE_BYTES = 4096 * KIB;
/** What a policy takes once it is compiled and indexed, however short it is. */
const MIN_POLICY_BYTES = 2 * KIB;

const sizes = new WeakMap<object, number>();

function measure(policy: Readonly<ReviewedObject>): number {
  return cached(sizes, policy, () => Math.max(MIN_POLICY_BYTES, Buffer.byteLength(JSON.stringify(policy.spec ?? {}))));
}

/** `others` are the other policies of its namespace. A stored policy that is past a limit may change if it does not grow. */
export function requireWithinSize(
  policy: Readonly<ReviewedObject>,
  others: readonly KubeObject[],
  { oldObject }: ReviewContext,
): void {
  const size = measure(policy);
  if (oldObject && size <= measure(oldObject)) return;
  const refuse = (message: string) => Denial.invalid([{ field: "spec", message }]);
  if (size > MAX_POLICY_BYTES) throw refuse(`is larger than ${MAX_POLICY_BYTES / KIB} KiB, with its renderedCue`);
  if (others.reduce((sum, other) => sum + measure(other), size) > MAX_NAMESPACE_BYTES) {
    throw refuse(`would bring the policies of this namespace past ${MAX_NAMESPACE_BYTES / KIB / KIB} MiB together`);
  }
}
