/** Which Envoy routes of one virtual host can be told apart. */

import { matchesOf } from "../../../shared/mesh/routing/matches.ts";
import { anyOf, type Permission, permissionFor } from "../../../shared/mesh/routing/permissions.ts";
import type { RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { MatchIndex } from "../hosts/match-index.ts";
import type { Standing } from "../standing.ts";
import type { OwnedRule } from "./tables.ts";

/** The rules that go by one name in a virtual host, all of one owner. */
export interface Lane {
  name: string;
  owner: Standing | "open";
  rules: readonly OwnedRule[];
  /** The requests that the gateway sends to these rules. A name can pass to another rule, and this stays behind. */
  check(): Permission;
  /** Those of them that the policy judges, if not all. */
  scope: Permission | undefined;
}

/** A patch reaches every route of its name, so a name that two owners use gets no lane. */
export function lanesOf(rules: readonly OwnedRule[]): Lane[] {
  const owners = new Map(rules.flatMap(({ matches, owner }) => matches.map((match) => [match, owner])));
  const placed = [...new Set(rules.map(({ attachment }) => attachment.route))].flatMap(matchesOf);
  const places = new Map(placed.map((each) => [each.match, each]));
  const index = new MatchIndex(placed);

  const permission = (match: RouteMatch) => {
    const own = places.get(match);
    const winners = own ? index.winnersOver(own).map((rival) => rival.match) : [];
    const others = winners.filter((rival) => owners.get(rival) !== owners.get(match));
    return permissionFor(match, others);
  };
  return [...groupBy(rules, ({ name }) => name)].flatMap(([name, namesakes]) => {
    const owner = namesakes[0]?.owner ?? "unsettled";
    if (owner === "unsettled" || namesakes.some((each) => each.owner !== owner)) return [];
    const check = () => anyOf(namesakes.flatMap(({ matches }) => matches.map(permission)));
    const picked = owner === "open" ? undefined : namesakes.find((each) => each.picked)?.picked;
    const scope = picked && anyOf(picked.map((match) => permissionFor(match, [])));
    return { name, owner, rules: namesakes, check, scope };
  });
}
