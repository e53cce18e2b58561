/** Pairs each wanted object with the stored one that it replaces, and says which way that moves protection. */

import { fallbackName } from "../../../shared/cluster/generated-names.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, objectKey } from "../../../shared/cluster/object.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { isSwitchedOff } from "../../../shared/desired/istio.ts";
import { AuthConfig, hostsOf, withoutServerDefaults } from "../../../shared/mesh/authorino/auth-config.ts";
import { withoutPort } from "../../../shared/mesh/authorino/host-lookup.ts";
import { isKey, routePatchesIn } from "../../../shared/mesh/authorino/route-keys.ts";
import { equalJson, type JsonObject } from "../../../shared/patch/json.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { WAITING_ANNOTATION } from "../marks.ts";
import type { Outputs } from "../outputs/outputs.ts";
import { actionOf, fitRules, hostsInRule, missingFrom, rulesIn } from "../outputs/rule-sets.ts";
import { type Stored, sourceOf } from "../stored.ts";

export interface Transition {
  wanted: KubeObject;
  current: KubeObject | undefined;
  /** The wanted object, with the stored rules that it would drop. */
  widened: KubeObject;
  /** Whether the stored object still lacks something. */
  gains: boolean;
  /** The hosts of the rules that are to go. */
  losing: readonly string[];
}

export interface Transitions {
  of(wanted: KubeObject): Transition;
  /** Stored objects that nothing replaces or keeps. */
  leftovers: KubeObject[];
}

export function transitionsOf(outputs: readonly Outputs[], stored: Stored): Transitions {
  const unclaimed = new Map(stored.managed.map((object) => [objectKey(object), object]));
  const replaced = new Map<KubeObject, KubeObject>();
  function claim(wanted: KubeObject, name: string, fits: (current: KubeObject) => boolean): void {
    const key = objectKey({ ...wanted, metadata: { ...wanted.metadata, name } });
    const current = unclaimed.get(key);
    if (replaced.has(wanted) || !current || !fits(current)) return;
    replaced.set(wanted, current);
    unclaimed.delete(key);
  }

  const all = outputs.flatMap(({ deny, config, custom, filters }) => [
    ...deny,
    ...(config ? [config] : []),
    ...custom,
    ...filters,
  ]);
  for (const wanted of all) {
    const isOwn = (current: KubeObject) => sourceOf(current) === sourceOf(wanted);
    claim(wanted, wanted.metadata.name, isOwn);
    if (!replaced.has(wanted) && unclaimed.size > 0) claim(wanted, fallbackName(wanted.metadata.name), isOwn);
  }
  for (const { kept } of outputs) for (const object of kept) unclaimed.delete(objectKey(object));
  // A successor takes over its predecessor's object in place.
  for (const wanted of all) claim(wanted, wanted.metadata.name, (current) => actionOf(current) === actionOf(wanted));

  return { of: (wanted) => transition(wanted, replaced.get(wanted)), leftovers: [...unclaimed.values()] };
}

/** The hosts on which a stored or wanted object has any effect. */
export function reachOf(object: KubeObject): string[] {
  if (isKind(object, EnvoyFilter)) return unique(routePatchesIn(object).map((each) => withoutPort(each.virtualHost)));
  if (!isKind(object, AuthConfig)) return unique(rulesIn(object).flatMap(hostsInRule));
  return unique(hostsOf(object).flatMap((host) => (isKey(host) ? [] : withoutPort(host))));
}

function transition(wanted: KubeObject, current: KubeObject | undefined): Transition {
  const plain = { wanted, current, widened: wanted, losing: [] };
  if (!current) return { ...plain, gains: true };
  if (!isKind(current, AuthConfig) && isSwitchedOff(current)) return { ...plain, gains: true };
  // This annotation changes in order to make Authorino take up a host.
  const waitingFor = ({ metadata }: KubeObject) => metadata.annotations?.[WAITING_ANNOTATION];
  if (isKind(wanted, AuthConfig) && waitingFor(current) !== waitingFor(wanted)) return { ...plain, gains: true };
  if (equalJson(withoutServerDefaults(current).spec, wanted.spec)) return { ...plain, gains: false };
  if (isKind(wanted, EnvoyFilter)) {
    const staying = new Set(reachOf(wanted));
    return { ...plain, gains: true, losing: reachOf(current).filter((host) => !staying.has(host)) };
  }
  if (isKind(wanted, AuthConfig) || actionOf(current) !== actionOf(wanted)) return { ...plain, gains: true };

  const [old, next] = [rulesIn(current), rulesIn(wanted)];
  const dropped = missingFrom(next, old);
  const added = missingFrom(old, next);
  const withRules = ({ spec }: KubeObject, rules: unknown) => ({ ...(spec as JsonObject), rules });
  const joined = fitRules([...old, ...added]);
  return {
    ...plain,
    widened: { ...wanted, spec: withRules(wanted, joined) },
    gains: !equalJson(current.spec, withRules(wanted, joined)),
    losing: unique(dropped.flatMap(hostsInRule)),
  };
}
