/** Reads a RateLimitPolicy into its parts. A mistake in one expression makes its limit count more, and spares the others. */
import { compareText, type KubeObject } from "../../shared/cluster/object.ts";
import { type CompiledWhen, compileCounter, compileWhen, FOR_LIMITS } from "../../shared/mesh/cel/compile.ts";
import { conjunction, type Expression } from "../../shared/mesh/cel/expression.ts";
import { type CountedLimit, emitActions } from "../../shared/mesh/istio/limit-patches.ts";
import { type Mergeable, WHEN } from "../../shared/mesh/kuadrant/effective-policy.ts";
import { type LimitSpec, rateLimitSpecSchema, readRates } from "../../shared/mesh/kuadrant/rate-limit-policy.ts";
import { createSpecReader } from "../../shared/mesh/kuadrant/read-spec.ts";
import { findBody } from "../../shared/mesh/kuadrant/schema.ts";
import type { TargetReference } from "../../shared/mesh/kuadrant/sources.ts";
import type { Problem } from "../../shared/mesh/kuadrant/status.ts";
import { type Placement, placePolicy } from "../../shared/mesh/kuadrant/targets.ts";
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
  /** A policy that the API server would refuse has none, and displaces no other. */
  parts: ReadonlyMap<string, Part>;
  warnings: Finding[];
}

const readSpec = createSpecReader(rateLimitSpecSchema);

export function readPolicy(
  object: KubeObject,
  topology: Topology,
  last: TargetReference | undefined,
  offline: boolean,
): LimitPolicy {
  const { spec, problems, ignoredFields } = readSpec(object, { offline });
  const placement = placePolicy(object, topology, last);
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
      room -= JSON.stringify(actions).length + limit.rates.length * BYTES_PER_RATE;
      if (limit.rates.length === 0)
        warnings.push(warning(object, "NoRates", `${place} has no rates, so it limits nothing.`));
    }
    const problem = `${place} is not in force, since a policy's limits may take ${MAX_POLICY_BYTES / 1024} KiB in a gateway's configuration`;
    const tooLarge: Part = { when: conjunction([]), authFields: [], problems: [{ reason: "TooManyLimits", problem }] };
    parts.set(`limits.${name}`, part && room >= 0 ? part : tooLarge);
  }
  return policy;
}

function readLimit(policy: KubeObject, name: string, spec: LimitSpec, field: string): Part {
  const {
    expression: when,
    authFields,
    problems: whenProblems,
  } = compileWhen(spec.when ?? [], `${field}.when`, FOR_LIMITS);
  const problems: Problem[] = [...whenProblems];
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
  const shownName = name.replace(/[\p{C}\u2028\u2029]/gu, "_").slice(0, 253);
  const id = buildLimitId(policy.metadata, name);
  return { when, authFields, problems, limit: { name: shownName, id, when, counters, rates: readRates(spec) } };
}
