/**
 * Turns the policies of one path into what its requests meet. The contributors fix the effective policy, so each list of
 * them has one AuthConfig, however many routes share it.
 *
 * The AuthConfig has no `when`, because Authorino admits a request for which that fails to evaluate. The gateway tests
 * the policy's `when` itself, and skips Authorino only if it is false.
 */

import { sha256 } from "../../../shared/cluster/generated-names.ts";
import { typeMeta } from "../../../shared/cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { AuthConfig, readReadiness } from "../../../shared/mesh/authorino/auth-config.ts";
import { KEY_PREFIX } from "../../../shared/mesh/authorino/route-keys.ts";
import { isLiteral, negation } from "../../../shared/mesh/cel/expression.ts";
import { emitTree } from "../../../shared/mesh/cel/tree.ts";
import type { Access } from "../../../shared/mesh/istio/guard.ts";
import { type Effective, WHEN } from "../../../shared/mesh/kuadrant/effective-policy.ts";
import { SOURCES_ANNOTATION, type Source, type TargetReference } from "../../../shared/mesh/kuadrant/sources.ts";
import type { Problem } from "../../../shared/mesh/kuadrant/status.ts";
import { toSource } from "../../../shared/mesh/kuadrant/targets.ts";
import { cloneJson, isJsonObject, type JsonObject } from "../../../shared/patch/json.ts";
import { ensure } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { type FindBlocker, formatVersion, type PlannedConfig } from "../auth-config.ts";
import type { Generated } from "../generated.ts";
import { CONFIG_LABEL } from "../labels.ts";
import { checkConditions } from "../policy/checks.ts";
import { findRejection, noteRejection } from "../rejection.ts";
import type { AuthSettings } from "../settings.ts";
import { formatPatternId, type V1Policy } from "./read.ts";
import { chooseNamespace, type HeldPart } from "./secrets.ts";

export interface MergedPolicy {
  access: Access;
  sources: readonly Source[];
  problems: readonly (Problem & { policy: V1Policy })[];
  /** Absent if a mistake closes the path. A Secret that has lost its grant is then no longer in any AuthConfig. */
  config?: PlannedConfig;
}

export interface MergeInputs {
  generated: Generated;
  grants: readonly KubeObject[];
  findBlocker: FindBlocker;
  context: PlanContext;
  settings: AuthSettings;
}

export function planMergedPolicy(effective: Effective<V1Policy>, inputs: MergeInputs): MergedPolicy {
  const { holders, contributors } = effective;
  const parts = contributors.flatMap((policy) =>
    [...policy.parts].flatMap(([id, part]) => (holders.get(id) === policy ? { id, policy, part } : [])),
  );
  const sources = contributors.flatMap(({ object, target }) => (target ? toSource(object, target.reference) : []));
  const { namespace, problems: secretProblems } = chooseNamespace(
    parts,
    inputs.settings.sharedNamespace,
    inputs.grants,
  );
  const problems = [
    ...parts.flatMap((held) =>
      [...held.part.problems, ...checkReferences(held, effective)].map((each) => ({ ...each, policy: held.policy })),
    ),
    ...checkOverrides(parts, effective),
    ...secretProblems,
  ];
  // An unsupported predicate counts as true, so the policy covers more requests and stays in force.
  if (problems.some(({ reason }) => reason !== "UnsupportedExpression"))
    return { access: { type: "closed" }, sources, problems };

  const config = planConfig(contributors, parts, namespace, inputs);
  const failure = config.refusal ? `The API server refused the AuthConfig: ${config.refusal}` : config.blocker;
  if (failure) {
    // Neither says which rule is at fault. The lowest policy is the one that the others' paths do not share.
    const isMistake = config.refusal !== undefined || findRejection(config.stored) !== undefined;
    const blamed = isMistake ? contributors.slice(-1) : [];
    const problem = `${failure}. Until that is corrected, the policy's requests are denied`;
    problems.push(...blamed.map((policy) => ({ policy, reason: "Invalid" as const, problem })));
    return { access: { type: "closed" }, sources, problems, config };
  }

  const when = holders.get(WHEN)?.parts.get(WHEN)?.condition;
  const skipIf = when && !isLiteral(when, true) ? emitTree(negation(when)) : undefined;
  return { access: { type: "protected", key: config.key, skipIf }, sources, problems, config };
}

/** Authorino passes over a `patternRef` that it lacks, so the condition would hold for everyone. */
function checkReferences({ part }: HeldPart, { holders }: Effective<V1Policy>): Problem[] {
  const problems = (part.references ?? []).flatMap(({ name, field, use }) => {
    const id = formatPatternId(name);
    const pattern = holders.get(id)?.parts.get(id);
    const comparisons = pattern?.content?.value;
    if (!pattern || !Array.isArray(comparisons))
      return `${field}.patternRef names ${JSON.stringify(name)}, which the policies in force lack`;
    return checkConditions(comparisons, pattern.field, use).problems;
  });
  return problems.map((problem) => ({ reason: "Invalid", problem }));
}

/**
 * A lower part of another name can still change what a merged override does. It can be the pattern that one of the
 * override's rules refers to, or set the same header or metadata, by which a gateway's limit may count.
 */
function checkOverrides(parts: readonly HeldPart[], { holders, contributors }: Effective<V1Policy>) {
  const setters = groupBy(parts, ({ part }) => part.sets);
  const overriding = parts.filter(({ policy }) => policy.isOverride);
  return overriding.flatMap(({ policy: override, part }) => {
    const patterns = (part.references ?? []).flatMap(({ name }) => {
      const policy = holders.get(formatPatternId(name));
      return policy ? { policy, clash: `its pattern ${JSON.stringify(name)} would decide a rule of` } : [];
    });
    const outputs = (part.sets ? (setters.get(part.sets) ?? []) : []).map(({ policy, part: { field, sets } }) => ({
      policy,
      clash: `${field} would replace ${sets} of`,
    }));
    return [...patterns, ...outputs]
      .filter(({ policy }) => contributors.indexOf(policy) > contributors.indexOf(override))
      .map(({ policy, clash }) => {
        const problem = `${clash} the override ${qualifiedName(override.object.metadata)}, so its requests are denied`;
        return { policy, reason: "Invalid" as const, problem };
      });
  });
}

/**
 * The hash in the key and the name of an AuthConfig in `namespace`. A UID keeps other tenants from guessing the key, and a
 * policy in a file has none that lasts. With the targets in the key, a route that a policy has left is not judged by rules
 * that were meant for the next one.
 */
export function hashContributors(
  namespace: string,
  contributors: readonly { object: KubeObject; target: TargetReference | undefined }[],
): string {
  const identities = contributors.map(({ object: { metadata }, target }) => {
    const { kind, name, sectionName } = target ?? {};
    return [qualifiedName(metadata), metadata.creationTimestamp ? metadata.uid : "", kind, name, sectionName];
  });
  return sha256(JSON.stringify([namespace, identities])).slice(0, 32);
}

export const nameMergedConfig = (hash: string) => `meshwright-${hash}`;

function planConfig(
  contributors: readonly V1Policy[],
  parts: readonly (HeldPart & { id: string })[],
  namespace: string,
  { generated, findBlocker, context }: MergeInputs,
): PlannedConfig {
  const placed = contributors.map(({ object, target }) => ({ object, target: target?.reference }));
  const hash = hashContributors(namespace, placed);
  const key = KEY_PREFIX + hash;

  const rules: JsonObject = {};
  for (const { part } of parts) if (part.content) placeAt(rules, part.content.path, part.content.value);
  const version = formatVersion(key, rules);
  const sources = contributors.flatMap((policy) => {
    const own = parts.filter((held) => held.policy === policy).map(({ id }) => id);
    return policy.target ? { ...toSource(policy.object, policy.target.reference), parts: own.sort() } : [];
  });
  const own = generated.mergedConfigs.get(key)?.filter(({ metadata }) => metadata.namespace === namespace) ?? [];
  const [stored] = own;
  const spec = { hosts: [key, version], ...rules };
  const wanted = noteRejection(buildMergedConfig({ hash, namespace, sources, spec }), stored);
  const refusal = context.refusalOf(ensure(wanted))?.message;
  const { linked } = readReadiness(stored);
  return {
    key,
    wanted: refusal === undefined ? wanted : undefined,
    stored,
    refusal,
    subject: contributors.at(-1)?.object,
    blocker: findBlocker(key, own, wanted),
    isLoaded: linked.has(key) && linked.has(version),
  };
}

/** It has no owner, since its policies may be in other namespaces. */
export function buildMergedConfig(fields: {
  hash: string;
  namespace: string;
  sources: readonly Source[];
  spec: JsonObject;
}): KubeObject {
  const { hash, namespace, sources, spec } = fields;
  return cloneJson({
    ...typeMeta(AuthConfig),
    metadata: {
      name: nameMergedConfig(hash),
      namespace,
      labels: { [CONFIG_LABEL]: hash },
      annotations: { [SOURCES_ANNOTATION]: JSON.stringify(sources) },
    },
    spec,
  });
}

function placeAt(parent: JsonObject, [step = "", ...rest]: readonly string[], value: unknown): void {
  if (rest.length === 0) {
    parent[step] = value;
    return;
  }
  parent[step] ??= {};
  if (isJsonObject(parent[step])) placeAt(parent[step], rest, value);
}
