/** Our section of the Limitador's list: an entry for each route, limit and rate. */
import { byAge, compareText } from "../../shared/cluster/object.ts";
import { countBytes, fitInto } from "../../shared/mesh/limitador/budget.ts";
import { emitGatewayEntry } from "../../shared/mesh/limitador/gateway-entries.ts";
import { isJsonObject } from "../../shared/patch/json.ts";
import { groupBy } from "../../shared/runtime/collections.ts";
import type { RouteLimit, RoutePatch } from "./patches.ts";

export interface FittedEntries {
  entries: unknown[];
  /** The limits that do not wholly fit in the list. */
  cut: RouteLimit[];
}

/**
 * A route's namespace pays for its entries. Within a namespace's share, the lowest `rank` comes first, and then the oldest.
 * Another namespace's policy comes before its own, or a tenant could crowd that out with an older Gateway's policy.
 */
export function fitEntries(
  patches: readonly RoutePatch[],
  room: number,
  rank: (limit: RouteLimit) => number,
): FittedEntries {
  const counted = patches.flatMap(({ domain, limits }) => limits.map((limit) => ({ domain, limit })));
  const isLocal = ({ policy, route }: RouteLimit) => Number(policy.object.metadata.namespace === route.namespace);
  counted.sort(
    ({ limit: a }, { limit: b }) =>
      rank(a) - rank(b) ||
      isLocal(a) - isLocal(b) ||
      byAge(a.policy.object, b.policy.object) ||
      byAge(a.route.object, b.route.object),
  );
  const claims = [...groupBy(counted, ({ domain, limit }) => `${domain} ${limit.id}`).values()].flatMap((uses) =>
    uses.slice(0, 1).map(({ domain, limit: { id, name, counters, rates, route } }) => {
      const entries = rates.map((rate) =>
        emitGatewayEntry({ domain, id, name, counters: [...counters.keys()], ...rate }),
      );
      return { namespace: route.namespace, entries, uses };
    }),
  );
  const counts = fitInto(room, claims);
  const incomplete = claims.filter((claim) => counts.get(claim) !== claim.entries.length);
  return {
    entries: claims.flatMap((claim) => claim.entries.slice(0, counts.get(claim))),
    cut: incomplete.flatMap(({ uses }) => uses.map(({ limit }) => limit)),
  };
}

export interface SectionParts {
  /** The stored entries of the domains that we do not plan. They stay as they are. */
  untouched: readonly unknown[];
  wanted: readonly unknown[];
  /** The stored entries that a filter may still ask for, since it has yet to be written or deleted. */
  stillAsked: readonly unknown[];
}

/** Entries that are no longer wanted stay while they are asked for, if the section's `room` allows. */
export function composeSection({ untouched, wanted, stillAsked }: SectionParts, room: number): unknown[] {
  const wantedDescriptors = new Set(stillAsked.length > 0 ? wanted.map(identifyDescriptor) : []);
  const outgoing = stillAsked.filter((entry) => !wantedDescriptors.has(identifyDescriptor(entry)));
  const all = [...untouched, ...wanted, ...outgoing];
  const entries = outgoing.length === 0 || countBytes(all) <= room ? all : [...untouched, ...wanted];
  const keyed = entries.map((entry) => ({ entry, key: identifyDescriptor(entry) }));
  return keyed.sort((a, b) => compareText(a.key, b.key)).map(({ entry }) => entry);
}

/** Equal for the entries that count the same requests in the same counters, whatever their rates. */
function identifyDescriptor(entry: unknown): string {
  const { namespace, conditions, variables } = isJsonObject(entry) ? entry : {};
  return JSON.stringify([namespace, conditions, variables ?? []]);
}
