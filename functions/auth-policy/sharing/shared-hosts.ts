/**
 * The hostnames of one gateway on which `Host` does not say which policy applies, so that the route must.
 *
 * The DENY rules for a host conflict are always written, and spare only a request that an EnvoyFilter has marked. So
 * sharing adds to a state that is already closed, and a filter that is missing, late or stale leaves it closed.
 */
import { byAge } from "../../../shared/cluster/object.ts";
import type { GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import { append, cached, unique } from "../../../shared/runtime/collections.ts";
import { type Conflict, routedAs } from "../hosts/conflicts.ts";
import { stemOf } from "../hosts/match-index.ts";
import type { Standing } from "../standing.ts";
import { type Lane, lanesOf } from "./lanes.ts";
import { hostsAwaitingMark } from "./marked-rules.ts";
import { type OwnedRule, type Ownership, type Table, tablesOf } from "./tables.ts";

export interface PlacedLane extends Lane {
  virtualHost: string;
}

export interface Claims {
  /** Those with covers on the gateway. */
  policies: readonly Standing[];
  /** The hostnames that their conflicts touch. */
  contested: readonly string[];
  /** For a wildcard with only open routes, the policies whose rules would catch them and should not. */
  sparing: ReadonlyMap<string, readonly Standing[]>;
}

export interface SharingContext extends Ownership {
  /** Why a policy can have no EnvoyFilter now. */
  obstacleOf(standing: Standing): string | undefined;
}

export class SharedHosts {
  /** By the policy whose EnvoyFilter has them. */
  readonly #lanes = new Map<Standing, PlacedLane[]>();
  readonly #keyed = new Set<Standing>();
  readonly #shared = new Set<string>();
  readonly #withOpenLanes = new Set<string>();
  /** The hosts on which some rule has no lane, and those on which some lane is not yet stored. */
  readonly #incomplete = new Set<string>();
  readonly #unwritten = new Set<string>();
  /** By policy and host, the name that it has in common with another's rule. */
  readonly #namesakes = new Map<Standing, Map<string, string>>();
  readonly #gateway: GatewayNode;
  readonly #context: SharingContext;

  constructor(gateway: GatewayNode, claims: Claims, context: SharingContext) {
    this.#gateway = gateway;
    this.#context = context;
    // A host stays shared until the last rule that asks for a mark has gone.
    const contested = new Set([
      ...claims.contested,
      ...context.stored.policiesOn(gateway.object).flatMap(hostsAwaitingMark),
    ]);
    for (const table of tablesOf(gateway, claims.policies, context)) {
      const neighbours = claims.sparing.get(table.host);
      if (contested.has(table.host)) this.#share(table);
      else if (neighbours) this.#place(table, lanesOf(table.rules).filter(isOpen), neighbours);
      else this.#spareOpenRoutes(table);
    }
  }

  lanesOf(standing: Standing): readonly PlacedLane[] {
    return this.#lanes.get(standing) ?? [];
  }

  needsKey(standing: Standing): boolean {
    return this.#keyed.has(standing);
  }

  /** Whether a request for the host, or for any host, may be marked as one for an open route. */
  hasOpenLanes(host?: string): boolean {
    return host === undefined ? this.#withOpenLanes.size > 0 : this.#withOpenLanes.has(host);
  }

  /** Whether every rule of the host has a lane, so that a request without a mark is for none that we know. */
  isComplete(host: string): boolean {
    return !this.#incomplete.has(host);
  }

  isKeyedThroughout(host: string): boolean {
    return this.#shared.has(host) && this.isComplete(host);
  }

  isWritten(host: string): boolean {
    return !this.#unwritten.has(host);
  }

  /** What to do about a conflict that no lane lifts. */
  obstacleTo(standing: Standing, conflict: Conflict): string | undefined {
    const name = routedAs(conflict).flatMap((host) => this.#namesakes.get(standing)?.get(host) ?? [])[0];
    const rename = name && `Rename the rule ${name}, since another rule on that hostname has the same name`;
    return this.#context.obstacleOf(standing) ?? rename;
  }

  #share(table: Table): void {
    this.#shared.add(table.host);
    const policies = policiesIn(table.rules);
    for (const standing of policies) this.#keyed.add(standing);
    const placed = new Set(this.#place(table, lanesOf(table.rules), policies).flatMap(({ rules }) => rules));
    for (const { owner, name } of table.rules.filter((rule) => !placed.has(rule))) {
      this.#incomplete.add(table.host);
      if (typeof owner !== "string") cached(this.#namesakes, owner, () => new Map()).set(table.host, name);
    }
  }

  /** One policy has the host, and needs no key. But its rules for `/` would also catch another route's `/public`. */
  #spareOpenRoutes(table: Table): void {
    const covered = table.rules.filter(({ owner }) => typeof owner !== "string");
    if (covered.length === 0 || covered.length === table.rules.length) return;
    const stems = new Set(covered.flatMap(({ matches, picked }) => (picked ? [] : matches.map(stemOf))));
    const isCaught = (path: string) => [...path, ""].some((_, end) => stems.has(path.slice(0, end)));
    const caught = lanesOf(table.rules).filter(
      (lane) => isOpen(lane) && lane.rules.some(({ matches }) => matches.map(stemOf).some(isCaught)),
    );
    this.#place(table, caught, policiesIn(covered));
  }

  /** An open lane goes in the filter of the oldest policy beside it. Returns the lanes that have a place. */
  #place({ host, virtualHost }: Table, lanes: readonly Lane[], policies: readonly Standing[]): Lane[] {
    const { stored, obstacleOf } = this.#context;
    const keeper = policies.find((standing) => !obstacleOf(standing));
    return lanes.filter((lane) => {
      const standing = lane.owner === "open" ? keeper : lane.owner;
      if (!standing || obstacleOf(standing)) return false;
      append(this.#lanes, standing, { ...lane, virtualHost });
      if (isOpen(lane) || lane.scope) this.#withOpenLanes.add(host);
      if (!stored.isPatched(this.#gateway.object, virtualHost, lane.name)) this.#unwritten.add(host);
      return true;
    });
  }
}

function isOpen({ owner }: Lane): boolean {
  return owner === "open";
}

function policiesIn(rules: readonly OwnedRule[]): Standing[] {
  const policies = unique(rules.flatMap(({ owner }) => (typeof owner === "string" ? [] : owner)));
  return policies.sort((a, b) => byAge(a.policy.object, b.policy.object));
}
