/** A policy's AuthConfig, in the three forms that it can take. */

import { fitName } from "../../../shared/cluster/generated-names.ts";
import { typeMeta } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { controllerReference } from "../../../shared/cluster/ownership.ts";
import { AuthConfig } from "../../../shared/mesh/authorino/auth-config.ts";
import { equals, type Pattern } from "../../../shared/mesh/authorino/patterns.ts";
import { KEY_SELECTOR } from "../../../shared/mesh/authorino/route-keys.ts";
import { cloneJson, type JsonObject } from "../../../shared/patch/json.ts";
import {
  type ConfigSpec,
  DENY_RULE,
  DENY_RULE_NAME,
  guardOf,
  type Keys,
  withGuard,
  withoutGuard,
} from "../hosts/guard.ts";
import type { Holders } from "../hosts/holders.ts";
import { WAITING_ANNOTATION } from "../marks.ts";
import type { AuthRule } from "../policy/rules-schema.ts";
import { compact, mapRules } from "../policy/sections.ts";
import { tightCondition } from "../scope/tight-condition.ts";
import { wideCondition } from "../scope/wide-condition.ts";
import type { Standing } from "../standing.ts";

export function enforcingSpec({ policy, scope, ruleScopes }: Standing, key?: string): ConfigSpec {
  const { patterns, when = [], rules = {} } = policy.spec ?? {};
  const waysIn = Object.values(rules.authentication ?? {});

  function translate(rule: AuthRule): JsonObject {
    const { routeSelectors: _, ...copy } = rule;
    const picked = ruleScopes.get(rule);
    if (!picked) return copy;
    const mayBeWeaker = waysIn.includes(rule) && (waysIn.length > 1 || rule.anonymous !== undefined);
    return { ...copy, when: [...(rule.when ?? []), mayBeWeaker ? tightCondition(picked) : wideCondition(picked)] };
  }
  return { patterns: compact(patterns), when: [...when, inScope(scope, key)], ...mapRules(rules, translate) };
}

export function denyingSpec({ scope }: Standing, key?: string): ConfigSpec {
  return { when: [inScope(scope, key)], authorization: { [DENY_RULE_NAME]: DENY_RULE } };
}

/** A request with the policy's key is always in scope. Otherwise a filter that is behind would have it let through. */
function inScope(scope: Standing["scope"], key: string | undefined): Pattern {
  const { any } = wideCondition(scope);
  return { any: key ? [...any, equals(KEY_SELECTOR, key)] : any };
}

/** The stored spec stays, but its guard must follow the other policies, or their hosts would fall through it. */
export function frozenConfig(
  standing: Standing,
  stored: KubeObject,
  holders: Holders,
  keys: Keys,
  waitingFor?: string,
): KubeObject {
  return configObject(standing, withGuard(withoutGuard(stored.spec), guardOf(standing, holders, keys)), waitingFor);
}

export function authConfig(
  standing: Standing,
  spec: ConfigSpec,
  holders: Holders,
  keys: Keys,
  waitingFor?: string,
): KubeObject {
  const guarded = withGuard({ hosts: namesOf(standing, holders, keys), ...spec }, guardOf(standing, holders, keys));
  return configObject(standing, guarded, waitingFor);
}

/** All that an AuthConfig lists. */
export function namesOf(standing: Standing, holders: Holders, { own }: Keys): string[] {
  return [...holders.spellingsOf(standing), ...(own ? [own] : [])];
}

function configObject({ policy }: Standing, spec: ConfigSpec, waitingFor?: string): KubeObject {
  const { namespace, object } = policy;
  return cloneJson({
    ...typeMeta(AuthConfig),
    metadata: {
      name: fitName(`ap-${namespace}-${object.metadata.name}`),
      namespace,
      annotations: waitingFor === undefined ? undefined : { [WAITING_ANNOTATION]: waitingFor },
      ownerReferences: [{ ...controllerReference(object), blockOwnerDeletion: true }],
    },
    spec,
  });
}
