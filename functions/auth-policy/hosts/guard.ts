/**
 * `API.a.com` and `api.a.com:81` fall to a wildcard's AuthConfig even when `api.a.com` has its own. There they would
 * miss the conditions and be allowed, so a wildcard's AuthConfig denies the hosts that other policies hold under it.
 */
import * as z from "zod";
import { extract, matches, type Pattern } from "../../../shared/mesh/authorino/patterns.ts";
import { KEY_PREFIX, KEY_SELECTOR } from "../../../shared/mesh/authorino/route-keys.ts";
import { ANY_HOST, isUnder, isWildcard } from "../../../shared/mesh/routing/hostnames.ts";
import { equalJson, type JsonObject } from "../../../shared/patch/json.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { escapeRegex } from "../../../shared/runtime/regex.ts";
import { compact } from "../policy/sections.ts";
import { isOneOfHosts, NEVER } from "../scope/tight-condition.ts";
import type { Standing } from "../standing.ts";
import type { Holders } from "./holders.ts";

export interface ConfigSpec extends JsonObject {
  when?: readonly unknown[];
  authorization?: JsonObject;
}

export const DENY_RULE_NAME = "kuadrant-deny";
export const DENY_RULE = { patternMatching: { patterns: [NEVER] }, priority: 0, metrics: false };

const HOST_WITHOUT_PORT = `request.host.${extract(":")}`;

/**
 * Envoy takes what follows the last colon for a port, and Authorino what follows the first, or nothing. So `b.org:x.a.com`
 * is routed as `b.org` and looked up as `*.a.com`, and for `b.org:x.a.com:80` it is the other way round.
 */
const NAME_AS_PORT = matches("request.host", ":.*\\.");

export interface Keys {
  /** The key that this AuthConfig lists. */
  own?: string;
  /** Whether any policy has one. */
  areInUse: boolean;
  /** They hold for the requests of the policies that share its hosts. */
  rivals: readonly Pattern[];
}

/** Holds for the requests that belong to other policies, if any can reach this one's AuthConfig. */
export function guardOf(standing: Standing, holders: Holders, keys: Keys): Pattern | undefined {
  const own = holders.hostsOf(standing);
  const guarded = own.filter(isWildcard).flatMap((wildcard) => {
    const apex = wildcard.slice(2);
    return [...holders.othersUnder(wildcard, standing), ...(holders.isListedByOther(apex, standing) ? [apex] : [])];
  });

  const plain: string[] = [];
  const withHoles: Pattern[] = [];
  for (const host of unique(guarded).sort()) {
    const inside = isWildcard(host) ? own.filter((mine) => isUnder(mine, host)) : [];
    if (inside.length === 0) plain.push(host);
    else withHoles.push({ all: [isOneOfHosts([host]), ...inside.map(isNotHost)] });
  }
  const alternatives = [...(plain.length > 0 ? [isOneOfHosts(plain)] : []), ...withHoles, ...keys.rivals];
  const hasOutsiders = withHoles.length > 0 || holders.countOthers(standing) > plain.length;
  const isExposed = (own.some(isWildcard) && hasOutsiders) || (own.length > 0 && holders.othersCoverWildcard(standing));
  if (isExposed) alternatives.push(NAME_AS_PORT);
  // A key that Authorino does not have yet, or any longer, falls to `*`.
  if (keys.areInUse && own.includes(ANY_HOST)) alternatives.push(matches(KEY_SELECTOR, `^${KEY_PREFIX}`));

  const guard = alternatives.length > 1 ? { any: alternatives } : alternatives[0];
  return guard && keys.own ? { all: [{ selector: KEY_SELECTOR, operator: "neq", value: keys.own }, guard] } : guard;
}

function isNotHost(host: string): Pattern {
  if (!isWildcard(host)) return { selector: HOST_WITHOUT_PORT, operator: "neq", value: host };
  // RE2 has no negation. Text lacks a suffix if its last character differs, or the rest lacks the rest of the suffix.
  const lacksSuffix = [...host.slice(1)]
    .map(escapeRegex)
    .reduce((rest, last) => `(?:^|[^${last}]${rest && `|${rest}${last}`})`, "");
  return matches(HOST_WITHOUT_PORT, `${lacksSuffix}$`);
}

export function withGuard(spec: ConfigSpec, guard: Pattern | undefined): ConfigSpec {
  if (!guard) return spec;
  const { when = [], authorization = {} } = spec;
  const guarded = when.length > 0 ? { ...spec, when: [{ any: [{ all: when }, guard] }] } : spec;
  if (equalJson(authorization[DENY_RULE_NAME], DENY_RULE)) return guarded;

  let name = DENY_RULE_NAME;
  while (Object.hasOwn(authorization, name)) name += "-";
  return { ...guarded, authorization: { ...authorization, [name]: { ...DENY_RULE, when: [guard] } } };
}

const storedSpec = z.looseObject({
  when: z.array(z.unknown()).optional(),
  authorization: z.record(z.string(), z.unknown()).optional(),
});
const guardedWhen = z.tuple([z.object({ any: z.tuple([z.object({ all: z.array(z.unknown()) }), z.unknown()]) })]);

/** A stored spec as it was before `withGuard`. */
export function withoutGuard(stored: unknown): ConfigSpec {
  const spec = storedSpec.safeParse(stored).data ?? {};
  // A policy's own list ends in its scope, which never has this shape.
  const [usual, guard] = guardedWhen.safeParse(spec.when).data?.[0].any ?? [];
  if (!usual) return spec;
  const rules = Object.entries(spec.authorization ?? {});
  const kept = rules.filter(([, rule]) => !equalJson(rule, { ...DENY_RULE, when: [guard] }));
  return { ...spec, when: usual.all, authorization: compact(Object.fromEntries(kept)) };
}

/** Whether someone has taken out the rule that denies what a stored spec's guard lets in. */
export function hasBrokenGuard(stored: unknown): boolean {
  const { when, authorization = {} } = storedSpec.safeParse(stored).data ?? {};
  const guard = guardedWhen.safeParse(when).data?.[0].any[1];
  const denies = (rule: unknown) => equalJson(rule, DENY_RULE) || equalJson(rule, { ...DENY_RULE, when: [guard] });
  return guard !== undefined && !Object.values(authorization).some(denies);
}
