/** Our section of the Limitador's list: an entry for each route, limit and rate. */
import { byAge, compareText } from "../../shared/cluster/object.ts";
import { countBytes, fitInto } from "../../shared/mesh/limitador/budget.ts";
import { emitGatewayEntry, readEntryDomain } from "../../shared/mesh/limitador/gateway-entries.ts";
import type { ListSection } from "../../shared/mesh/limitador/list.ts";
import type { RouteNode } from "../../shared/mesh/routing/nodes.ts";
import { isJsonObject } from "../../shared/patch/json.ts";
import { groupBy } from "../../shared/runtime/collections.ts";
import type { EffectiveLimit } from "./effective-limits.ts";
import type { RoutePatch } from "./filters.ts";

export interface PlannedEntries {
  entries: unknown[];
  /** The limits that do not wholly fit in the list, for each route. */
  cut: ReadonlyMap<RouteNode, readonly { limit: EffectiveLimit }[]>;
}

export interface KeptDomains {
  /** We do not plan this domain's entries, so they stay as they are. */
  isLeftAlone(domain: string): boolean;
  /** One of its filters has yet to be written or deleted, and may ask for entries that are no longer wanted. */
  isChanging(domain: string): boolean;
}

export function planEntries(
  patches: readonly RoutePatch[],
  section: ListSection,
  domains: KeptDomains,
): PlannedEntries {
  const untouched = section.stored.filter((entry) => domains.isLeftAlone(readEntryDomain(entry)));
  const counted = patches.flatMap(({ domain, route, limits }) => limits.map((limit) => ({ domain, route, limit })));
  const distinct = new Map(counted.map((each) => [`${each.domain} ${each.limit.id}`, each]));

  // A route's namespace pays for its entries. Those of a gateway's policy come first, so a tenant cannot crowd them out.
  const isOnRoute = ({ policy }: EffectiveLimit) => Number(policy.target?.gateway === undefined);
  const claims = [...distinct.values()]
    .filter(({ domain }) => !domains.isLeftAlone(domain))
    .sort(
      (a, b) =>
        isOnRoute(a.limit) - isOnRoute(b.limit) ||
        byAge(a.limit.policy.object, b.limit.policy.object) ||
        byAge(a.route.object, b.route.object),
    )
    .map(({ domain, route, limit }) => {
      const { id, name, counters, rates } = limit;
      const entries = rates.map((rate) =>
        emitGatewayEntry({ domain, id, name, counters: [...counters.keys()], ...rate }),
      );
      return { namespace: route.namespace, route, limit, entries };
    });
  const room = section.room - countBytes(untouched);
  const counts = fitInto(room, claims);
  const wanted = claims.flatMap((claim) => claim.entries.slice(0, counts.get(claim)));

  const wantedDescriptors = new Set(wanted.map(identifyDescriptor));
  const outgoing = section.stored.filter((entry) => {
    const domain = readEntryDomain(entry);
    return (
      !domains.isLeftAlone(domain) && domains.isChanging(domain) && !wantedDescriptors.has(identifyDescriptor(entry))
    );
  });
  const lingering = countBytes(wanted) + countBytes(outgoing) <= room ? outgoing : [];
  const entries = [...untouched, ...wanted, ...lingering].map((entry) => ({ entry, key: identifyDescriptor(entry) }));
  return {
    entries: entries.sort((a, b) => compareText(a.key, b.key)).map(({ entry }) => entry),
    cut: groupBy(
      claims.filter((claim) => counts.get(claim) !== claim.entries.length),
      ({ route }) => route,
    ),
  };
}

/** Equal for the entries that count the same requests in the same counters, whatever their rates. */
function identifyDescriptor(entry: unknown): string {
  const { namespace, conditions, variables } = isJsonObject(entry) ? entry : {};
  return JSON.stringify([namespace, conditions, variables ?? []]);
}
