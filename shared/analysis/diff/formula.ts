/** Conditions on a request, as boolean formulas that can be decided one field at a time. */
import { unique } from "../../runtime/collections.ts";
import { orderOf } from "./fields.ts";
import { type Literal, stemOf } from "./stems.ts";

/** `source`, `port`, `host`, `method`, `path`, `header NAME` or `query NAME`. */
export type Field = string;

export interface Pattern {
  /** RE2, and found anywhere unless it is anchored. */
  regex: string;
  /** How a reader knows it. Patterns without a name are told apart only where a formula needs that. */
  name?: string;
  /** A value that it matches. */
  sample?: string;
  /** It matches `sample` alone. */
  exact?: boolean;
  literal?: Literal;
}

/** A field, and its turn in the search. */
interface Place {
  field: Field;
  order: string;
}

interface Identified {
  id: number;
  /** The earliest field that it tests. */
  first?: Place;
}

/** The field has a value, and the value matches. */
export interface Test extends Pattern, Identified {
  op: "test";
  field: Field;
  stem: string;
}

/** A condition on something that the search does not vary, such as the caller's address. */
export interface Opaque extends Identified {
  op: "opaque";
  /** Set if `explain` decides it from the request all the same, so that one example does not speak for its like. */
  decidedBy?: "istio" | "authorino";
}

export interface Compound extends Identified {
  op: "and" | "or" | "not";
  parts: readonly Node[];
}

export type Node = Test | Opaque | Compound;
export type Formula = Node | boolean;

/** Equal formulas are one object, so `===` compares them. */
const interned = new Map<string, Node>();

function intern(key: string, make: (id: number) => Node): Node {
  const node = interned.get(key) ?? make(interned.size);
  interned.set(key, node);
  return node;
}

export function test(field: Field, pattern: Pattern): Node {
  return intern(`test ${field}\n${pattern.name}\n${pattern.regex}`, (id) => ({
    ...pattern,
    op: "test",
    id,
    field,
    stem: stemOf(field, pattern.literal),
    first: { field, order: orderOf(field) },
  }));
}

/** The same test, for a search that fixes its field after the path. */
export function postponed(early: Test): Node {
  const first = { field: early.field, order: `${orderOf("path")} ${orderOf(early.field)}` };
  return intern(`postponed ${early.id}`, (id) => ({ ...early, id, first }));
}

export function present(field: Field): Node {
  return test(field, { regex: "" });
}

export function opaque(identity: string, decidedBy?: Opaque["decidedBy"]): Node {
  return intern(`opaque ${identity}`, (id) => ({ op: "opaque", id, decidedBy }));
}

export function not(formula: Formula): Formula {
  if (typeof formula === "boolean") return !formula;
  const [inner] = formula.op === "not" ? formula.parts : [];
  return inner ?? intern(`not ${formula.id}`, (id) => ({ op: "not", id, parts: [formula], first: formula.first }));
}

export const and = (parts: readonly Formula[]) => combine("and", parts);
export const or = (parts: readonly Formula[]) => combine("or", parts);

export function combine(op: "and" | "or", given: readonly Formula[]): Formula {
  const decisive = op === "or";
  const nodes: Node[] = [];
  for (const part of given) {
    if (part === decisive) return decisive;
    if (typeof part === "boolean") continue;
    if (part.op === op) for (const inner of part.parts) nodes.push(inner);
    else nodes.push(part);
  }
  if (nodes.length < 2) return nodes[0] ?? !decisive;
  const parts = unique(nodes).sort((a, b) => a.id - b.id);
  const [only] = parts;
  if (only && parts.length === 1) return only;
  return intern(`${op} ${parts.map(({ id }) => id)}`, (id) => ({ op, id, parts, first: firstOf(parts) }));
}

/** The tests of a field within formulas that have no earlier one. It stops once it has `most`. */
export function testsIn(formulas: readonly Formula[], field: Field, most = Number.POSITIVE_INFINITY): Test[] {
  const tests: Test[] = [];
  const seen = new Set<Node>();
  const visit = (node: Formula): boolean => {
    if (typeof node === "boolean" || node.first?.field !== field || seen.has(node)) return true;
    seen.add(node);
    return node.op === "test" ? tests.push(node) < most : node.op === "opaque" || node.parts.every(visit);
  };
  formulas.every(visit);
  return tests;
}

export function opaquesIn(formula: Formula): Opaque[] {
  if (typeof formula === "boolean" || formula.op === "test") return [];
  return formula.op === "opaque" ? [formula] : formula.parts.flatMap(opaquesIn);
}

/** Of the fields that the formulas test, the one that the search fixes first. */
export function firstOf(formulas: readonly Formula[]): Place | undefined {
  let earliest: Place | undefined;
  for (const formula of formulas) {
    const first = typeof formula === "boolean" ? undefined : formula.first;
    if (first && !(earliest && earliest.order <= first.order)) earliest = first;
  }
  return earliest;
}
