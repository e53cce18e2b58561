/** Shares out the room in Limitador's list, so that no tenant can make it too large to store. */
import { measureStored } from "../../cluster/stored-size.ts";
import { groupBy } from "../../runtime/collections.ts";

/** Limitador's operator copies the list into a ConfigMap, which holds 1 MiB. YAML's indentation needs the rest. */
export const MAX_LIST_BYTES = 768 * 1024;

export const LIST_IS_FULL = `Limitador's list is full (${MAX_LIST_BYTES / 1024} KiB)`;

export function countBytes(entries: readonly unknown[]): number {
  return entries.reduce((sum: number, entry) => sum + measureStored(entry), 0);
}

/** Entries that are charged to the share of one namespace. */
export interface Claim {
  namespace: string | undefined;
  entries: readonly unknown[];
}

/**
 * Returns how many of each claim's entries fit. Nothing is cut while everything fits. Past that, each namespace is sure
 * of an equal share, and what one leaves unused goes to the others. Within a namespace, earlier claims come first.
 */
export function fitInto<Item extends Claim>(room: number, claims: readonly Item[]): Map<Item, number> {
  const tenants = [...groupBy(claims, ({ namespace }) => namespace).values()]
    .map((own) => ({ own, demand: own.reduce((sum, { entries }) => sum + countBytes(entries), 0) }))
    .sort((a, b) => a.demand - b.demand);

  const counts = new Map<Item, number>();
  let left = room;
  for (const [served, { own }] of tenants.entries()) {
    let share = left / (tenants.length - served);
    for (const claim of own) {
      let count = 0;
      for (const size of claim.entries.map((entry) => countBytes([entry]))) {
        if (size > share) break;
        share -= size;
        left -= size;
        count++;
      }
      counts.set(claim, count);
    }
  }
  return counts;
}
