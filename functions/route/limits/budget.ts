/** Shares out the room in Limitador's list, so that no tenant can make it too large to store. */

import { byAge } from "../../../shared/cluster/object.ts";
import { invalid } from "../../../shared/reconcile/plan.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import type { PolicyEntries } from "./entries.ts";

/** Limitador's operator copies the list into a ConfigMap, which holds 1 MiB. YAML's indentation needs the rest. */
export const MAX_LIST_BYTES = 768 * 1024;

export function countBytes(entries: readonly unknown[]): number {
  return entries.reduce((sum: number, entry) => sum + Buffer.byteLength(JSON.stringify(entry)), 0);
}

/**
 * Nothing is cut while everything fits. Past that, each namespace is sure of an equal share, and what one leaves
 * unused goes to the others. Within a namespace, older policies come first.
 */
export function fitInto(room: number, policies: readonly PolicyEntries[]): PolicyEntries[] {
  const tenants = [...groupBy(policies, ({ policy }) => policy.metadata.namespace).values()]
    .map((own) => ({ own, demand: own.reduce((sum, { entries }) => sum + countBytes(entries), 0) }))
    .sort((a, b) => a.demand - b.demand);

  const fitted: PolicyEntries[] = [];
  let left = room;
  for (const [served, { own }] of tenants.entries()) {
    let share = left / (tenants.length - served);
    for (const wanted of own.toSorted((a, b) => byAge(a.policy, b.policy))) {
      const kept = firstThatFit(wanted, share);
      share -= countBytes(kept.entries);
      left -= countBytes(kept.entries);
      fitted.push(kept);
    }
  }
  return fitted;
}

function firstThatFit(wanted: PolicyEntries, share: number): PolicyEntries {
  const { policy, entries, findings } = wanted;
  let used = 0;
  const count = entries.findIndex((entry) => {
    used += countBytes([entry]);
    return used > share;
  });
  if (count < 0) return wanted;
  const message =
    `Limitador's list is full (${MAX_LIST_BYTES / 1024} KiB) and this namespace has used its share, so ` +
    `${entries[count]?.name} and the limits after it are not in force. Remove or shorten limits in this namespace.`;
  return {
    policy,
    entries: entries.slice(0, count),
    findings: [...findings, invalid(policy, "TooManyLimits", message)],
  };
}
