/** Reads a RateLimitPolicy into its parts. A mistake in one expression makes its limit count more, and spares the others. */
import { compareText, describeObject, type KubeObject } from "../../shared/cluster/object.ts";
import { measureStored } from "../../shared/cluster/stored-size.ts";
import { type CompiledWhen, compileCounter, compileWhen, FOR_LIMITS } from "../../shared/mesh/cel/compile.ts";
import { conjunction, type Expression } from "../../shared/mesh/cel/expression.ts";
import { type CountedLimit, emitActions } from "../../shared/mesh/istio/limit-patches.ts";
import { type Mergeable, WHEN } from "../../shared/mesh/kuadrant/effective-policy.ts";
import {
  type LimitSpec,
  rateLimitSpecSchema,
  readRates,
  validRemainderSchema,
} from "../../shared/mesh/kuadrant/rate-limit-policy.ts";
import { createSpecReader, withoutNulls } from "../../shared/mesh/kuadrant/read-spec.ts";
import { findBody } from "../../shared/mesh/kuadrant/schema.ts";
import type { TargetReference } from "../../shared/mesh/kuadrant/sources.ts";
import type { Problem } from "../../shared/mesh/kuadrant/status.ts";
import { findTarget, type Placement, placePolicy } from "../../shared/mesh/kuadrant/targets.ts";
import { buildLimitId, type Rate } from "../../shared/mesh/limitador/gateway-entries.ts";
import { textProblem } from "../../shared/mesh/limitador/text.ts";
import type { Topology } from "../../shared/mesh/routing/nodes.ts";
import { type Finding, warning } from "../../shared/reconcile/plan.ts";
import { summarize } from "../../shared/runtime/parse.ts";

/** Every rule and hostname under a policy repeats its actions, so this bounds what one tenant adds to a gateway. */
export const MAX_POLICY_BYTES = 64 * 1024;
const BYTES_PER_RATE = 200;

export interface Limit extends CountedLimit {
  name: string;
  /** It has none if it is not in force. */
  rates: readonly Rate[];
}

/** The top-level `when`, or one limit. */
export interface Part extends Pick<CompiledWhen, "authFields"> {
  when: Expression;
  limit?: Limit;
  problems: Problem[];
}

export interface LimitPolicy extends Mergeable, Placement {
  object: KubeObject;
  parts: ReadonlyMap<string, Part>;
  warnings: Finding[];
  /** A mistake keeps it from counting what its author meant, so it displaces no other policy's limits. */
  isFlawed: boolean;
  /** The section in `target` is one that it was in force on, and that has since been renamed or removed. */
  hasLostSection: boolean;
}

const readSpec = createSpecReader(rateLimitSpecSchema);

export function readPolicy(
  object: KubeObject,
  topology: Topology,
  last: TargetReference | undefined,
  offline: boolean,
): LimitPolicy {
  const { spec: whole, problems, ignoredFields } = readSpec(object, { offline });
  const spec = whole ?? validRemainderSchema.safeParse(withoutNulls(object.spec)).data;
  const placement = placeLimits(object, topology, last);
  const rejection =
    problems.length > 0 ? ({ reason: "Invalid", message: summarize(problems) } as const) : placement.rejection;
  const parts = new Map<string, Part>();
  const warnings: Finding[] = [];
  const block = spec?.overrides ?? spec?.defaults;
  const policy = {
    ...placement,
    object,
    rejection,
    parts,
    warnings,
    isFlawed: problems.length > 0 || placement.hasLostSection,
    isOverride: spec?.overrides !== undefined,
    strategy: block?.strategy ?? "atomic",
  };
  if (!spec) return policy;

  if (ignoredFields.length > 0) {
    warnings.push(
      warning(
        object,
        "UnknownField",
        `These fields are not supported, and have no effect: ${summarize(ignoredFields)}.`,
      ),
    );
  }
  const { body, field } = findBody(spec);
  if (block && spec.when?.length) {
    warnings.push(warning(object, "WhenIgnored", `spec.when has no effect beside ${field}. Move it into that block.`));
  }
  const top = compileWhen(body.when ?? [], `${field}.when`, FOR_LIMITS);
  if (body.when?.length) parts.set(WHEN, { ...top, when: top.expression });

  let room = MAX_POLICY_BYTES;
  for (const [name, limitSpec] of Object.entries(body.limits ?? {}).sort(([a], [b]) => compareText(a, b))) {
    const place = `${field}.limits.${name}`;
    const part = room > 0 ? readLimit(object, name, limitSpec, place) : undefined;
    const limit = part?.limit;
    if (limit) {
      const actions = emitActions([{ ...limit, when: conjunction([top.expression, limit.when]) }]);
      room -= measureStored(actions) + limit.rates.length * BYTES_PER_RATE;
    }
    const problem = `${place} is not in force, since a policy's limits may take ${MAX_POLICY_BYTES / 1024} KiB in a gateway's configuration`;
    const tooLarge: Part = { when: conjunction([]), authFields: [], problems: [{ reason: "TooManyLimits", problem }] };
    parts.set(`limits.${name}`, part && room >= 0 ? part : tooLarge);
    if (!limit?.rates.length || room < 0) policy.isFlawed = true;
  }
  return policy;
}

/** A policy stays on the object whose section it has lost, since a rename must not end its limits. */
function placeLimits(object: KubeObject, topology: Topology, last: TargetReference | undefined) {
  const placed = placePolicy(object, topology, last);
  const { target, rejection } = placed;
  // A missing route may come back without the section, so that is remembered even while the policy still names it.
  const placement = rejection && last?.sectionName !== undefined ? { ...placed, kept: last } : placed;
  const former = !target && last ? findTarget(last, object.metadata.namespace ?? "", topology) : undefined;
  if (!rejection || !(former?.route || former?.gateway)) return { ...placement, hasLostSection: false };
  const sections = `each ${former.route ? "rule" : "listener"} of ${describeObject(former.object)}`;
  const message = `${rejection.message}. Until that is corrected, its limits count on ${sections} that has no policy of its own`;
  return { ...placement, target: former, rejection: { ...rejection, message }, hasLostSection: true };
}

function readLimit(policy: KubeObject, name: string, spec: LimitSpec, field: string): Part {
  const {
    expression: when,
    authFields,
    problems: whenProblems,
  } = compileWhen(spec.when ?? [], `${field}.when`, FOR_LIMITS);
  const problems: Problem[] = [...whenProblems];
  const rates = readRates(spec);
  if (rates.length === 0) problems.push({ reason: "Invalid", problem: `${field} has no rates, so it limits nothing` });
  const counters = new Map<string, Expression>();
  for (const [index, { expression }] of (spec.counters ?? []).entries()) {
    const place = `${field}.counters[${index}].expression`;
    const key = expression.trim();
    const counter = compileCounter(key);
    const keyProblem = textProblem([key]);
    if (!counter.ok) {
      problems.push({ reason: counter.reason, problem: `${place}: ${counter.problem}` });
    } else if (keyProblem) {
      problems.push({ reason: "UnsupportedExpression", problem: `${place}: ${keyProblem}` });
    } else {
      counters.set(key, counter.expression);
      if (counter.readsAuth) authFields.push(place);
    }
  }
  // Limitador's file holds the name as it is, and one character that YAML forbids would fail the whole file.
  // It is cut first, since the cut may leave half of a character.
  const shownName = name.slice(0, 253).replace(/[\p{C}\u2028\u2029]/gu, "_");
  const id = buildLimitId(policy.metadata, name);
  return { when, authFields, problems, limit: { name: shownName, id, when, counters, rates } };
}
