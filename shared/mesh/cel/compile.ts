/** From the CEL that a policy's author wrote to an expression that Envoy is sure to load, or to the reason why not. */
import { boundedCache } from "../../runtime/cache.ts";
import { cached } from "../../runtime/collections.ts";
import { ROOTS } from "./attributes.ts";
import { call, conjunction, type Expression, fitsWithin, listOperands, name, readFieldPath } from "./expression.ts";
import { type Dialect, Lowering, Unsupported } from "./lower.ts";
import { findSlip } from "./slips.ts";
import { parseCel, printCel } from "./text.ts";

/** An AuthPolicy's `when` skips the rules only if it is false, so a missing value has them run. */
export const BEFORE_AUTH: Dialect = { readsAuth: false, missingValue: "fails" };
export const FOR_LIMITS: Dialect = { readsAuth: true, missingValue: "false" };

export interface CelProblem {
  /** These are the reasons of the policy's `Enforced` condition. */
  reason: "InvalidCelExpression" | "UnsupportedExpression";
  problem: string;
}

export type Compiled = { ok: true; expression: Expression; readsAuth: boolean } | ({ ok: false } & CelProblem);

/** Envoy's parser stops at a depth of 32 and at 100,000 characters. These leave room to join predicates. */
const LIMITS = { depth: 16, nodes: 2000 };
const MAX_CHARACTERS = 16_384;
const MAX_PREDICATES = 32;

const MACROS = ["all", "exists", "exists_one", "existsOne", "map", "filter", "bind", "optMap", "optFlatMap"];
/** Names that stand for a type or a library of functions. */
const BUILT_IN =
  "int uint double bool string bytes list map type null_type optional cel math strings sets base64".split(" ");

/** The attributes that an expression reads, such as `["request", "method"]`. A macro's own variables are left out. */
export function listAttributes(node: Expression, bound: readonly string[] = BUILT_IN): string[][] {
  const path = readFieldPath(node);
  if (path) return bound.includes(path[0] ?? "") ? [] : [path];
  if (node.type !== "call" || !node.target || !MACROS.includes(node.function)) {
    return listOperands(node).flatMap((operand) => listAttributes(operand, bound));
  }
  const variables = node.args.slice(0, -1).flatMap((argument) => (argument.type === "name" ? argument.name : []));
  const inBody = node.args.flatMap((argument) => listAttributes(argument, [...bound, ...variables]));
  return [...listAttributes(node.target, bound), ...inBody];
}

/** Every pass reads every policy, and few expressions change between two passes. */
const compiled = boundedCache<Compiled>(5000);

export function compilePredicate(text: string, dialect: Dialect): Compiled {
  const key = `${dialect.readsAuth} ${dialect.missingValue} ${text}`;
  return compileOnce(key, text, (source) => new Lowering(dialect).condition(source));
}

/** The value that tells a limit's counters apart. It fails for a request that has none. */
export function compileCounter(text: string): Compiled {
  return compileOnce(`counter ${text}`, text, (source) => {
    const { type, expression } = new Lowering(FOR_LIMITS).value(source);
    if (type === "timestamp" || type === "double") throw new Unsupported(`a counter cannot be of type ${type}`);
    if (type !== "dynamic") return expression;
    // JSON has only doubles, and Envoy prints six digits of one, which would give neighbouring ids one counter.
    const isNumber = call("_==_", call("type", expression), name("double"));
    return call("_?_:_", isNumber, call("int", expression), expression);
  });
}

function compileOnce(key: string, text: string, lower: (source: Expression) => Expression): Compiled {
  return text.length > MAX_CHARACTERS ? tooLarge() : cached(compiled, key, () => compile(text, lower));
}

function compile(text: string, lower: (source: Expression) => Expression): Compiled {
  const source = parseCel(text);
  if (!source.ok) return { ok: false, reason: "InvalidCelExpression", problem: source.problem };
  if (!fitsWithin(source.value, { ...LIMITS, depth: 128 })) return tooLarge();
  const roots = listAttributes(source.value).map(([root = ""]) => root);
  const undeclaredRoot = roots.find((root) => !ROOTS.includes(root));
  if (undeclaredRoot)
    return { ok: false, reason: "InvalidCelExpression", problem: `undeclared reference to '${undeclaredRoot}'` };
  try {
    const expression = lower(source.value);
    if (!fitsWithin(expression, LIMITS) || printCel(expression).length > MAX_CHARACTERS) return tooLarge();
    return { ok: true, expression, readsAuth: roots.includes("auth") };
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    return { ok: false, reason: "UnsupportedExpression", problem: error.message };
  }
}

function tooLarge(): Compiled {
  return { ok: false, reason: "UnsupportedExpression", problem: "it is too long or too deeply nested for the gateway" };
}

/** Envoy would load a test that no request passes, but the policy would then cover fewer requests than was meant. */
function compileWithoutSlips(text: string, dialect: Dialect): Compiled {
  const result = compilePredicate(text, dialect);
  const problem = result.ok ? findSlip(result.expression, "gateway") : undefined;
  return problem ? { ok: false, reason: "UnsupportedExpression", problem } : result;
}

export interface CompiledWhen {
  /** The conjunction of the predicates. One that has a problem counts as true, so that the policy covers more. */
  expression: Expression;
  /** The fields of the predicates that read `auth`. */
  authFields: string[];
  /** Each starts with its field. */
  problems: CelProblem[];
}

/** `field` is where the list is in its policy. */
export function compileWhen(list: readonly { predicate: string }[], field: string, dialect: Dialect): CompiledWhen {
  const kept: Expression[] = [];
  const authFields: string[] = [];
  const problems: CelProblem[] = [];
  let room = MAX_CHARACTERS;
  for (const [index, { predicate }] of list.entries()) {
    const place = `${field}[${index}].predicate`;
    let result = compileWithoutSlips(predicate, dialect);
    if (result.ok) room -= printCel(result.expression).length;
    if (result.ok && (room < 0 || kept.length === MAX_PREDICATES)) result = tooLarge();
    if (!result.ok) {
      problems.push({ reason: result.reason, problem: `${place}: ${result.problem}` });
      continue;
    }
    kept.push(result.expression);
    if (result.readsAuth) authFields.push(place);
  }
  return { expression: conjunction(kept), authFields, problems };
}
