/**
 * The solver's own form of a predicate. Equal formulas are one object, so `===` compares them, and the order of an
 * `and` or an `or` does not count. Each formula knows the first field that it tests, so that the search can decide it
 * one field at a time.
 */
import type { Field } from "../../mesh/predicate/fields.ts";
import type { Pattern } from "../../mesh/predicate/patterns.ts";
import { literalPrefix } from "../../mesh/predicate/prefixes.ts";
import { cached, groupBy } from "../../runtime/collections.ts";
import { searchOrder } from "./domains.ts";

/** A field, and its turn in the search. */
interface FieldTurn {
  field: Field;
  order: string;
}

interface Interned {
  id: number;
  table: FormulaTable;
  /** The earliest field that it tests. */
  first?: FieldTurn;
  /** Some part of it is a `Variable`. */
  hasVariable: boolean;
}

/** The field has a value, and the value matches. */
export interface Test extends Pattern, Interned {
  op: "test";
  field: Field;
  /** The index keys of all its matches begin with this. */
  prefix: string;
}

/** A condition on something that the search does not vary, such as the caller's address. It may be true or false. */
export interface Variable extends Interned {
  op: "variable";
  /** The request does decide it, in a way that the search cannot follow. So one example does not speak for its like. */
  dependsOnRequest: boolean;
}

export interface Compound extends Interned {
  op: "and" | "or" | "not";
  parts: readonly Node[];
}

export type Node = Test | Variable | Compound;
export type Formula = Node | boolean;

/** Holds the formulas of one comparison. Formulas of two tables must not be combined. */
export class FormulaTable {
  readonly #nodes = new Map<string, Node>();
  readonly #compounds = new Map<number, Compound[]>();
  #count = 0;

  intern(key: string, make: (id: number) => Node): Node {
    return cached(this.#nodes, key, () => make(this.#count++));
  }

  /** The parts are sorted by id. Most of the search's time goes here, so they are found by a hash and not by a text key. */
  compound(op: Compound["op"], parts: readonly Node[]): Node {
    let hash = op.length;
    for (const { id } of parts) hash = (Math.imul(hash, 65_599) + id) & 0x3fff_ffff;
    const candidates = this.#compounds.get(hash);
    for (const known of candidates ?? []) {
      if (known.op === op && known.parts.length === parts.length && known.parts.every((part, at) => part === parts[at]))
        return known;
    }
    const hasVariable = parts.some((part) => part.hasVariable);
    const node = { op, id: this.#count++, table: this, parts, first: findFirstField(parts), hasVariable };
    if (candidates) candidates.push(node);
    else this.#compounds.set(hash, [node]);
    return node;
  }

  test(field: Field, pattern: Pattern): Node {
    return this.intern(`test ${field}\n${pattern.name}\n${pattern.regex}`, (id) => ({
      regex: pattern.regex,
      name: pattern.name,
      sample: pattern.sample,
      form: pattern.form,
      literal: pattern.literal,
      op: "test",
      id,
      table: this,
      field,
      prefix: literalPrefix(field, pattern),
      first: { field, order: searchOrder(field) },
      hasVariable: false,
    }));
  }

  variable(identity: string, dependsOnRequest = false): Node {
    return this.intern(`variable ${dependsOnRequest} ${identity}`, (id) => ({
      op: "variable",
      id,
      table: this,
      dependsOnRequest,
      hasVariable: true,
    }));
  }
}

/** Returns the same test, for a search that fixes its field after the path. */
export function afterPath(early: Test): Node {
  const first = { field: early.field, order: `${searchOrder("path")} ${searchOrder(early.field)}` };
  return early.table.intern(`after the path ${early.id}`, (id) => ({ ...early, id, first }));
}

export function not(formula: Formula): Formula {
  if (typeof formula === "boolean") return !formula;
  return (formula.op === "not" && formula.parts[0]) || formula.table.compound("not", [formula]);
}

export const and = (parts: readonly Formula[]) => combine("and", parts);
export const or = (parts: readonly Formula[]) => combine("or", parts);

export function combine(op: "and" | "or", given: readonly Formula[]): Formula {
  const deciding = op === "or";
  const nodes: Node[] = [];
  for (const part of given) {
    if (part === deciding) return deciding;
    if (typeof part === "boolean") continue;
    if (part.op === op) for (const inner of part.parts) nodes.push(inner);
    else nodes.push(part);
  }
  if (nodes.length < 2) return nodes[0] ?? !deciding;
  const parts = nodes.sort(byId).filter((node, at) => node !== nodes[at - 1]);
  const some = parts[0];
  if (!some || parts.length === 1) return some ?? !deciding;
  return holdsOwnNegation(op, parts) ? deciding : some.table.compound(op, parts);
}

const byId = (a: Node, b: Node) => a.id - b.id;

/** A route's own check repeats its match, so `a and b and not (a and b)` is common, and would be slow to search. */
function holdsOwnNegation(op: "and" | "or", parts: readonly Node[]): boolean {
  const includes = (node: Node) => parts.includes(node);
  return parts.some((part) => {
    const negated = part.op === "not" && !part.hasVariable ? part.parts[0] : undefined;
    return negated !== undefined && (negated.op === op ? negated.parts.every(includes) : includes(negated));
  });
}

/** Lists the tests of a field within formulas that test no earlier field. It stops once it has `most`. */
export function listTests(formulas: readonly Formula[], field: Field, most = Number.POSITIVE_INFINITY): Test[] {
  const tests: Test[] = [];
  const seen = new Set<Node>();
  const visit = (node: Formula): boolean => {
    if (typeof node === "boolean" || node.first?.field !== field || seen.has(node)) return true;
    seen.add(node);
    return node.op === "test" ? tests.push(node) < most : node.op === "variable" || node.parts.every(visit);
  };
  formulas.every(visit);
  return tests;
}

export function dependsOnRequest(formula: Formula): boolean {
  if (typeof formula === "boolean" || formula.op === "test" || !formula.hasVariable) return false;
  return formula.op === "variable" ? formula.dependsOnRequest : formula.parts.some(dependsOnRequest);
}

/** The reason that is given wherever `dependsOnRequest` keeps a verdict open. Its usual cause has an easy cure. */
export const NOT_SEARCHED =
  "a condition tests such requests in a way that is not searched (request.path is one, as it includes the query; request.url_path does not)";

/** Of the fields that the formulas test, returns the one that the search fixes first. */
export function findFirstField(formulas: readonly Formula[]): FieldTurn | undefined {
  let earliest: FieldTurn | undefined;
  for (const formula of formulas) {
    const first = typeof formula === "boolean" ? undefined : formula.first;
    if (first && !(earliest && earliest.order <= first.order)) earliest = first;
  }
  return earliest;
}

/** Returns a key that is equal only for equal formulas. */
export function identify(formula: Formula): number | boolean {
  return typeof formula === "boolean" ? formula : formula.id;
}

/** Groups tests so that no two groups share a value. Each group is under the shortest of its prefixes. */
export function clusterByPrefix(tests: Iterable<Test>): Map<string, Test[]> {
  const all = [...tests];
  const roots = new Map<string, string>();
  let root: string | undefined;
  for (const prefix of all.map((test) => test.prefix).sort()) {
    if (root === undefined || !prefix.startsWith(root)) root = prefix;
    roots.set(prefix, root);
  }
  return groupBy(all, ({ prefix }) => roots.get(prefix) ?? prefix);
}
