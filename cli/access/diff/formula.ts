/** Conditions on a request, as boolean formulas that can be decided one field at a time. */
import { append, cached, unique } from "../../../shared/collections.ts";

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
  /** What every match begins with, in lower case. */
  stem?: string;
}

/** The field has a value, and the value matches. */
export interface Test extends Pattern {
  op: "test";
  id: number;
  field: Field;
}

/** A condition on something that the search does not vary, such as the caller's address. */
export interface Opaque {
  op: "opaque";
  id: number;
  /** Set if `explain` decides it from the request all the same, so that one example does not speak for its like. */
  decidedBy?: "istio" | "authorino";
}

export interface Compound {
  op: "and" | "or" | "not";
  id: number;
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
  return intern(`test ${field}\n${pattern.name}\n${pattern.regex}`, (id) => ({ ...pattern, op: "test", id, field }));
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
  return inner ?? intern(`not ${formula.id}`, (id) => ({ op: "not", id, parts: [formula] }));
}

export const and = (parts: readonly Formula[]) => combine("and", parts);
export const or = (parts: readonly Formula[]) => combine("or", parts);

function combine(op: "and" | "or", given: readonly Formula[]): Formula {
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
  return intern(`${op} ${parts.map(({ id }) => id)}`, (id) => ({ op, id, parts }));
}

/** What is left of the formula once a field is known: `matched` are the tests of that field that hold. */
export function given(formula: Formula, field: Field, matched: ReadonlySet<Test>): Formula {
  if (typeof formula === "boolean" || formula.op === "opaque") return formula;
  if (formula.op === "test") return formula.field === field ? matched.has(formula) : formula;
  const { op } = formula;
  const parts = op === "or" && formula.parts.length > MANY ? alternativesOf(formula, field)(matched) : formula.parts;
  const rest: Formula[] = [];
  for (const part of parts) {
    const left = given(part, field, matched);
    if (op === "not") return left === part ? formula : not(left);
    if (left === (op === "or")) return left;
    rest.push(left);
  }
  const isUnchanged = parts === formula.parts && rest.every((left, index) => left === parts[index]);
  return op === "not" || isUnchanged ? formula : combine(op, rest);
}

type Lookup<Item> = (matched: ReadonlySet<Test>) => readonly Item[];

const MANY = 16;
const lookups = new Map<string, Lookup<Node>>();

function alternativesOf({ id, parts }: Compound, field: Field): Lookup<Node> {
  return cached(lookups, `${id} ${field}`, () => indexByBounds(parts, (part) => boundsOf(part, field)));
}

/** Finds, in their order, the items that can hold where these tests do, without a look at the others. */
export function indexByBounds<Item>(
  items: readonly Item[],
  boundsOfItem: (item: Item) => Test[] | undefined,
): Lookup<Item> {
  if (items.length <= MANY) return () => items;
  const places = new Map<Test | undefined, number[]>();
  for (const [place, item] of items.entries())
    for (const bound of boundsOfItem(item) ?? [undefined]) append(places, bound, place);
  return (matched) =>
    unique([undefined, ...matched].flatMap((bound) => places.get(bound) ?? []))
      .sort((a, b) => a - b)
      .flatMap((place) => items.slice(place, place + 1));
}

/** The tests and opaque conditions within the formulas. */
export function leavesOf(formulas: Iterable<Formula>): (Test | Opaque)[] {
  const leaves: (Test | Opaque)[] = [];
  const nodes = new Set(formulas);
  for (const node of nodes) {
    if (typeof node === "boolean") continue;
    if ("parts" in node) for (const part of node.parts) nodes.add(part);
    else leaves.push(node);
  }
  return leaves;
}

/** Tests of a field, one of which holds wherever the formula does. Nothing if it may hold for any value. */
export function boundsOf(formula: Formula, field: Field): Test[] | undefined {
  if (typeof formula === "boolean") return formula ? undefined : [];
  if (formula.op === "test") return formula.field === field && formula.regex !== "" ? [formula] : undefined;
  if (formula.op === "opaque" || formula.op === "not") return undefined;
  const bounds = formula.parts.map((part) => boundsOf(part, field));
  const known = bounds.filter((tests) => tests !== undefined);
  if (formula.op === "and") return known.find((tests) => tests.every(({ stem }) => stem)) ?? known[0];
  return known.length === bounds.length ? known.flat() : undefined;
}

/** False only if no value can match both. */
export function mayOverlap({ stem: a = "" }: Pattern, { stem: b = "" }: Pattern): boolean {
  return a.startsWith(b) || b.startsWith(a);
}

/** Holds wherever the two may differ: in the alternatives that only one of them has. */
export function disagreement(a: Formula, b: Formula): Formula {
  if (a === b) return false;
  const alternatives = (formula: Formula) =>
    new Set(typeof formula !== "boolean" && formula.op === "or" ? formula.parts : [formula]);
  const [left, right] = [alternatives(a), alternatives(b)];
  return or([...left, ...right].filter((each) => left.has(each) !== right.has(each)));
}

/** Joins the nameless tests of a field within each `or`, since only whether one of them holds matters. */
export function joinNameless(formula: Formula, field: Field): Formula {
  if (typeof formula === "boolean" || !("parts" in formula)) return formula;
  const parts = formula.parts.map((part) => joinNameless(part, field));
  if (formula.op === "not") return not(and(parts));
  const isNameless = (part: Formula): part is Test =>
    typeof part !== "boolean" && part.op === "test" && part.field === field && part.name === undefined;
  const nameless = formula.op === "or" ? parts.filter(isNameless) : [];
  if (nameless.length < 2)
    return parts.every((part, at) => part === formula.parts[at]) ? formula : combine(formula.op, parts);
  const joined = test(field, { regex: nameless.map(({ regex }) => `(?:${regex})`).join("|") });
  return or([...parts.filter((part) => !isNameless(part)), joined]);
}
