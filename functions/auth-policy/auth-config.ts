/** A policy's AuthConfig, and whether the gateways may send requests to it. */
import { fitName, sha256, shortHash } from "../../shared/cluster/generated-names.ts";
import { isKind, typeMeta } from "../../shared/cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { controllerReference } from "../../shared/cluster/ownership.ts";
import {
  AuthConfig,
  listConfigHosts,
  readReadiness,
  withoutServerDefaults,
} from "../../shared/mesh/authorino/auth-config.ts";
import { KEY_PREFIX } from "../../shared/mesh/authorino/route-keys.ts";
import { SOURCES_ANNOTATION, type TargetReference } from "../../shared/mesh/kuadrant/sources.ts";
import { type Target, toSource } from "../../shared/mesh/kuadrant/targets.ts";
import { ANY_HOST } from "../../shared/mesh/routing/hostnames.ts";
import { canonicalJson } from "../../shared/patch/canonical-json.ts";
import { cloneJson, equalJson, type JsonObject } from "../../shared/patch/json.ts";
import { ensure } from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append } from "../../shared/runtime/collections.ts";
import type { Generated } from "./generated.ts";
import { buildPolicyLabels } from "./labels.ts";
import type { Policy } from "./policy/read.ts";
import type { AuthRule } from "./policy/rules-schema.ts";
import { compact, mapRules } from "./policy/sections.ts";
import { findRejection, noteRejection } from "./rejection.ts";
import { NEVER, tightCondition } from "./selectors/tight-condition.ts";
import { wideCondition } from "./selectors/wide-condition.ts";
import { type ConfigSpec, DENY_RULE_NAME, keepHostnames } from "./takeover.ts";
import type { ResolvedPolicy } from "./targets.ts";

export interface PlannedConfig {
  /** The name under which Authorino finds it. Route patches hand this to Authorino in place of `Host`. */
  key: string;
  /** Absent if the stored one is to stay as it is, as when the API server has refused every form of it. */
  wanted: KubeObject | undefined;
  stored: KubeObject | undefined;
  /** The API server's reason for refusing the policy's rules. */
  refusal?: string;
  /** Why the policy's requests are denied for now, although the policy itself is valid. */
  blocker?: string;
  /** For v1 policies, the one on which a failed write is reported. */
  subject?: KubeObject;
  /** Whether Authorino has reported that it has loaded these very rules. */
  isLoaded: boolean;
}

interface Inputs {
  generated: Generated;
  findBlocker: FindBlocker;
  context: PlanContext;
  /** Whether requests may still reach AuthConfigs by their `Host`. */
  servesHostnames: boolean;
}

/** An invalid policy gets this, so that its requests are denied even before its routes' patches are. */
export const DENYING_SPEC: ConfigSpec = {
  authorization: { [DENY_RULE_NAME]: { patternMatching: { patterns: [NEVER] }, priority: 0, metrics: false } },
};

/** Each policy that holds a target has one, whether or not any route uses it now. */
export function planConfigs(policies: readonly ResolvedPolicy[], inputs: Inputs): Map<ResolvedPolicy, PlannedConfig> {
  const { generated, findBlocker, context } = inputs;
  const planned = new Map<ResolvedPolicy, PlannedConfig>();
  for (const resolved of policies) {
    const { policy, target, awaited, servedBy } = resolved;
    const reference = target?.reference ?? awaited;
    if (!reference || servedBy === "another controller") continue;
    const key = buildLookupKey(policy, reference);
    const own = generated.configs.get(policy.labelKey) ?? [];
    const [stored] = own;
    if (!target) {
      // The stored one is the only record of the target that the policy waits for.
      planned.set(resolved, { key, wanted: undefined, stored, isLoaded: false });
      continue;
    }

    const build = (rules: ConfigSpec) => {
      const version = formatVersion(key, rules);
      const spec = { hosts: [key, version], ...rules };
      const isShared = stored && inputs.servesHostnames;
      const object = buildObject(policy, target, isShared ? keepHostnames(spec, stored, key) : spec);
      return { version, object: noteRejection(object, stored) };
    };
    const preferred = build(resolved.isInvalid ? DENYING_SPEC : translateRules(resolved));
    const refusal = context.refusalOf(ensure(preferred.object))?.message;
    const fallback = refusal === undefined ? preferred.object : build(DENYING_SPEC).object;

    planned.set(resolved, {
      key,
      wanted: context.refusalOf(ensure(fallback)) ? undefined : fallback,
      stored,
      refusal,
      blocker: findBlocker(key, own, fallback),
      isLoaded: readReadiness(stored).linked.has(preferred.version),
    });
  }
  return planned;
}

/**
 * The UID keeps other tenants from guessing the key and listing it first. A policy in a file has none that lasts. With
 * the target in the key, a route that the policy has left is not judged by rules that were meant for the next one.
 */
function buildLookupKey({ key, object: { metadata } }: Policy, reference: TargetReference): string {
  const salt = metadata.creationTimestamp ? metadata.uid : "";
  return KEY_PREFIX + sha256([key, salt, reference.kind, reference.name].join("/")).slice(0, 32);
}

/** An AuthConfig's second host. The status has no `observedGeneration`, but it lists the hosts that Authorino has loaded. */
export function formatVersion(key: string, rules: JsonObject): string {
  return `${key}-${shortHash(canonicalJson(cloneJson(rules)))}`;
}

/** Says why no request may be sent under a key for now. `own` are the stored AuthConfigs that were made for that key. */
export type FindBlocker = (key: string, own: readonly KubeObject[], wanted: KubeObject) => string | undefined;

export function indexBlockers(foreign: readonly KubeObject[], context: PlanContext): FindBlocker {
  const configsByHost = new Map<string, KubeObject[]>();
  for (const config of [...foreign, ...context.existing].filter((object) => isKind(object, AuthConfig))) {
    for (const host of listConfigHosts(config)) append(configsByHost, host, config);
  }
  return (key, own, wanted) =>
    explainFailedWrite(wanted, own[0], context) ??
    explainBlocker(key, own[0], (host) => configsByHost.get(host)?.find((config) => !own.includes(config)), context);
}

export function hasSameRules(a: KubeObject, b: KubeObject): boolean {
  return equalJson(withoutServerDefaults(a).spec, withoutServerDefaults(b).spec);
}

/** A write that is reported as failed may have been stored all the same, or may change only metadata. */
function explainFailedWrite(
  wanted: KubeObject,
  stored: KubeObject | undefined,
  context: PlanContext,
): string | undefined {
  if (!context.keepsFailing(ensure(wanted)) || (stored && hasSameRules(stored, wanted))) return undefined;
  return `The write to AuthConfig ${qualifiedName(wanted.metadata)} keeps failing, so the policy's requests are denied`;
}

function explainBlocker(
  key: string,
  stored: KubeObject | undefined,
  findRival: (host: string) => KubeObject | undefined,
  { offline, dryRun }: PlanContext,
): string | undefined {
  const rejection = findRejection(stored);
  if (stored && rejection !== undefined) {
    // Authorino keeps the last version that it could load, and that may be the weaker one.
    return `Authorino rejects AuthConfig ${qualifiedName(stored.metadata)} (${rejection})`;
  }
  const squatter = findRival(key);
  if (squatter) return `AuthConfig ${qualifiedName(squatter.metadata)} lists this policy's lookup key, so delete it`;

  // A key that Authorino does not have falls to the AuthConfig for any host:
  // https://github.com/Kuadrant/authorino/blob/v0.27.0/pkg/index/index.go
  const catchAll = findRival(ANY_HOST);
  if (!catchAll || readReadiness(stored).linked.has(key) || offline || dryRun) return undefined;
  const rival = qualifiedName(catchAll.metadata);
  return `Authorino has not loaded this policy's lookup key, and AuthConfig ${rival} would answer for it`;
}

function translateRules({ policy, ruleSelections }: ResolvedPolicy): ConfigSpec {
  const { patterns, when, rules = {} } = policy.body ?? {};
  const authentication: unknown[] = Object.values(rules.authentication ?? {});

  function translate(rule: AuthRule): JsonObject {
    const { routeSelectors: _, ...copy } = rule;
    const picked = ruleSelections.get(rule)?.picked;
    if (!picked) return copy;
    // Any one authentication rule admits a caller, so one that may be the weaker must not reach further than it says.
    const mayBeWeaker = authentication.includes(rule) && (authentication.length > 1 || rule.anonymous !== undefined);
    return { ...copy, when: [...(rule.when ?? []), mayBeWeaker ? tightCondition(picked) : wideCondition(picked)] };
  }
  return { patterns: compact(patterns), when: when?.length ? when : undefined, ...mapRules(rules, translate) };
}

function buildObject(policy: Policy, target: Target, spec: ConfigSpec): KubeObject {
  const { namespace, object } = policy;
  return cloneJson({
    ...typeMeta(AuthConfig),
    metadata: {
      name: fitName(`ap-${namespace}-${object.metadata.name}`),
      namespace,
      labels: buildPolicyLabels(object.metadata),
      annotations: { [SOURCES_ANNOTATION]: JSON.stringify([toSource(object, target.reference)]) },
      ownerReferences: [{ ...controllerReference(object), blockOwnerDeletion: true }],
    },
    spec,
  });
}
