/**
 * Authorino takes up a change sooner than Envoy does, so a hostname's holder may get another policy's requests before
 * the DENY for them is in force. They would miss its scope and be allowed, so the holder denies them too.
 */
import type { Pattern } from "../../../shared/mesh/authorino/patterns.ts";
import { isUnder, overlaps } from "../../../shared/mesh/routing/hostnames.ts";
import { append, cached, groupBy, unique } from "../../../shared/runtime/collections.ts";
import { isWhole } from "../hosts/conflicts.ts";
import type { Holders } from "../hosts/holders.ts";
import type { Gateways } from "../outputs/gateways.ts";
import { isOneOfHosts } from "../scope/tight-condition.ts";
import { wideCondition } from "../scope/wide-condition.ts";
import type { Standing } from "../standing.ts";

/** For each holder, conditions that hold for the requests of those it shares with. */
export function rivalRequests(standings: readonly Standing[], holders: Holders, gateways: Gateways) {
  const lost = standings.flatMap((standing) =>
    unique(standing.covers.map(({ attachment }) => attachment.gateway))
      .flatMap((gateway) => gateways.conflictsOf(standing, gateway))
      .filter((conflict) => isWhole(conflict) && holders.holderOf(conflict.routeHost) !== standing),
  );
  const conditions = new Map<Standing, Pattern[]>();
  const known = new Map<Standing, ReturnType<typeof placesOf>>();
  for (const [host, conflicts] of groupBy(lost, ({ routeHost }) => routeHost)) {
    const holder = holders.holderOf(host);
    if (!holder) continue;
    // The conditions are generous, so they need all of the holder's own requests there to come with its key.
    const own = cached(known, holder, () => placesOf(holder)).filter((place) => overlaps(place.host, host));
    const isKeyed = own.every(({ gateway, host: name }) =>
      gateways.sharedHostsOf(gateway)?.isKeyedThroughout(isUnder(name, host) ? name : host),
    );
    if (own.length === 0 || !isKeyed) continue;
    const rules = conflicts.map(({ cover }) => ({ matches: [...cover.matches] }));
    append(conditions, holder, { all: [isOneOfHosts([host]), wideCondition(rules)] });
  }
  return conditions;
}

function placesOf({ covers }: Standing) {
  return covers.flatMap(({ attachment: { gateway }, hosts }) => hosts.map((host) => ({ gateway, host })));
}
