/** A gateway's rules as Envoy holds them, in a virtual host for each hostname and port, and whose each rule is. */

import type { KubeObject } from "../../../shared/cluster/object.ts";
import { envoyRouteName } from "../../../shared/mesh/authorino/route-keys.ts";
import { overlaps } from "../../../shared/mesh/routing/hostnames.ts";
import type { Attachment, GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import type { RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { cached, groupBy, unique } from "../../../shared/runtime/collections.ts";
import type { Cover, Standing } from "../standing.ts";
import type { Stored } from "../stored.ts";

export interface Table {
  host: string;
  virtualHost: string;
  rules: OwnedRule[];
}

export interface OwnedRule {
  attachment: Attachment;
  /** That of its Envoy routes. */
  name: string;
  matches: readonly RouteMatch[];
  /** `unsettled` while a policy that cannot be worked out has a claim to it. */
  owner: Standing | "open" | "unsettled";
  /** For a rule that its policy's selectors leave out: the picked matches, which catch its requests as they do anywhere. */
  picked?: readonly RouteMatch[];
}

export interface Ownership {
  stored: Stored;
  /** The owner of each target. */
  byTarget: ReadonlyMap<KubeObject | undefined, Standing>;
}

type OwnedCover = Cover & { standing: Standing };

export function tablesOf(gateway: GatewayNode, policies: readonly Standing[], ownership: Ownership): Table[] {
  const covers = groupBy(
    policies.flatMap((standing) => standing.covers.map((cover) => ({ ...cover, standing }))),
    ({ attachment }) => attachment,
  );
  const tables = new Map<string, Table>();
  for (const attachment of gateway.attachments) {
    if (attachment.verdict === "pending" && !covers.has(attachment)) continue;
    for (const [host, listeners] of attachment.hosts) {
      const rules = rulesOn(host, attachment, covers.get(attachment) ?? [], ownership);
      for (const virtualHost of unique(listeners.map(({ port }) => `${host}:${port}`))) {
        cached(tables, virtualHost, (): Table => ({ host, virtualHost, rules: [] })).rules.push(...rules);
      }
    }
  }
  return [...tables.values()];
}

/** A rule is open only if no policy is aimed at it, or if its route's policy leaves the host out by choice. */
function rulesOn(host: string, attachment: Attachment, covers: readonly OwnedCover[], { byTarget, stored }: Ownership) {
  const { route, gateway } = attachment;
  const own = byTarget.get(route.object);
  const isKept = own?.frozen && stored.of(own.policy.source).length > 0;
  const uncovered = (own ? covers.length > 0 : !byTarget.has(gateway.object)) ? "open" : "unsettled";
  const here = covers.filter(({ hosts }) => hosts.some((each) => overlaps(each, host)));
  const owner = isKept ? "unsettled" : (here[0]?.standing ?? uncovered);
  const covered = here.flatMap(({ matches }) => matches);
  return route.spec.rules.map((rule, index): OwnedRule => {
    const { matches } = rule;
    const picked = here.some((cover) => cover.matches === matches) ? undefined : covered;
    return { attachment, name: envoyRouteName(route.object, rule, index), matches, owner, picked };
  });
}
