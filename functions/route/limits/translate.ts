/**
 * Translates one limit of a policy into an entry of Limitador's list. A tenant's text is never copied as it is, because
 * Limitador rejects its whole file for one bad entry. For example, `method == POST` in the policy `shop/basic` becomes:
 *
 *     descriptors[0]["kuadrant.policy"] == "shop/basic"
 *     descriptors[0]["method"] == "POST"
 */
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { quoteCel } from "../../../shared/mesh/cel/text.ts";
import { GATE_KEY, STAGES } from "../../../shared/mesh/limitador/stages.ts";
import { textProblem } from "../../../shared/mesh/limitador/text.ts";
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { descriptorKey, type StageActions } from "../policy/actions.ts";
import type { Limit } from "../policy/schema.ts";

/** A hundred years. Limitador panics when a window's end overflows its clock. */
const MAX_SECONDS = 100 * 365 * 24 * 60 * 60;

const COMPARISON = /^([^\s'"=!]+)\s*(==|!=)\s*(?:'([^']*)'|"([^"]*)"|([^\s'"]+))$/;

interface Comparison {
  key: string;
  operator: string;
  value: string;
}

export interface Translated {
  /** Its conditions and variables are in CEL. */
  limit: Limit;
  /** The descriptor keys that a request needs for the limit to apply. */
  keys: string[];
}

export function translateLimit(policy: KubeObject, limit: Limit): Parsed<Translated> {
  const comparisons: Comparison[] = [];
  for (const [index, condition] of limit.conditions.entries()) {
    const comparison = readComparison(condition);
    if (!comparison) return { ok: false, problem: `conditions[${index}] is not key == value or key != value` };
    comparisons.push(comparison);
  }
  const keys = [...comparisons.map(({ key }) => key), ...limit.variables];
  const problem = rangeProblem(limit) ?? textProblem([...keys, ...comparisons.map(({ value }) => value)]);
  if (problem) return { ok: false, problem };

  const gate = { key: GATE_KEY, operator: "==", value: qualifiedName(policy.metadata) };
  const conditions = [gate, ...comparisons].map(
    ({ key, operator, value }) => `${descriptorValue(key)} ${operator} ${quoteCel(value)}`,
  );
  return {
    ok: true,
    value: { limit: { ...limit, conditions, variables: limit.variables.map(descriptorValue) }, keys },
  };
}

/** Says why no request that these actions describe can meet the limit, if none can. */
export function explainIfIdle({ limit, keys }: Translated, stages: readonly StageActions[]): string | undefined {
  const available = listKeys(limit, stages);
  if (!available) return `no action runs at the ${limit.namespace} stage`;
  const missing = keys.find((key) => !available.includes(key));
  if (missing === undefined) return undefined;
  return `no action of the ${limit.namespace} stage sets the key ${JSON.stringify(missing)}`;
}

/** Whether these actions set every key that a limit names, once it is translated. */
export function canApply(limit: Limit, stages: readonly StageActions[]): boolean {
  const values = listKeys(limit, stages)?.map(descriptorValue) ?? [];
  return [...limit.conditions, ...limit.variables].every((text) => values.some((value) => text.startsWith(value)));
}

function listKeys({ namespace }: Limit, stages: readonly StageActions[]): string[] | undefined {
  const actions = stages.find(({ stage }) => stage.domain === namespace)?.actions;
  return actions && [GATE_KEY, ...actions.map(descriptorKey)];
}

function readComparison(condition: string): Comparison | undefined {
  const [, key, operator, singleQuoted, doubleQuoted, bare] = COMPARISON.exec(condition.trim()) ?? [];
  const value = singleQuoted ?? doubleQuoted ?? bare;
  return key && operator && value !== undefined ? { key, operator, value } : undefined;
}

function rangeProblem({ namespace, max_value, seconds }: Limit): string | undefined {
  if (!STAGES.some(({ domain }) => domain === namespace)) return "namespace must be preauth or postauth";
  if (!Number.isSafeInteger(max_value) || max_value < 0) {
    return `max_value must be a whole number from 0 to ${Number.MAX_SAFE_INTEGER}`;
  }
  if (!Number.isInteger(seconds) || seconds < 1 || seconds > MAX_SECONDS) {
    return `seconds must be a whole number from 1 to ${MAX_SECONDS}`;
  }
  return undefined;
}

function descriptorValue(key: string): string {
  return `descriptors[0][${quoteCel(key)}]`;
}
