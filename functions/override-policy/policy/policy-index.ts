/** Finds the policies that select an object, at a cost that does not grow with those that do not. */
import { compareText } from "../../../shared/cluster/object.ts";
import type { LabelRequirement } from "../../../shared/cluster/selector.ts";
import type { Path } from "../values/path.ts";
import { fieldAt, missOf, type Selector, type Subject } from "./selector.ts";

export interface Selecting {
  name: string;
  /** Set for an OverridePolicy, which reaches no object outside it. */
  namespace?: string;
  /** With none, the policy selects every object. */
  selectors: readonly Selector[];
}

export interface PolicyIndex<Policy> {
  /** By name. */
  all: readonly Policy[];
  /** By name. */
  selecting(object: Subject): Policy[];
}

/** The policies of one kind and namespace, by a mark that an object must carry for the selector to match. */
interface Shelf<Policy> {
  byMark: Map<string, { policy: Policy; selector?: Selector }[]>;
  /** The fields that marks are made from, by their text. */
  fields: Map<string, Path>;
}

/** An object that matches a selector carries one of these marks. */
interface Term {
  marks: string[];
  field?: { key: string; path: Path };
}

const ANY = "";
const shelfKey = (type: string, namespace = ANY) => `${type}\n${namespace}`;
const typeKey = ({ apiVersion, kind }: { apiVersion: string; kind: string }) => `${apiVersion} ${kind}`;

export function indexPolicies<Policy extends Selecting>(policies: readonly Policy[]): PolicyIndex<Policy> {
  const rarestTerm = rarestAmong(policies.flatMap(({ selectors }) => selectors));
  const shelves = new Map<string, Shelf<Policy>>();
  for (const policy of policies) {
    for (const selector of policy.selectors.length > 0 ? policy.selectors : [undefined]) {
      const key = shelfKey(selector ? typeKey(selector) : ANY, policy.namespace ?? selector?.namespace);
      const shelf = entryOf(shelves, key, (): Shelf<Policy> => ({ byMark: new Map(), fields: new Map() }));
      const { marks, field } = (selector && rarestTerm(selector)) ?? { marks: [ANY] };
      if (field) shelf.fields.set(field.key, field.path);
      for (const mark of marks) entryOf(shelf.byMark, mark, () => []).push({ policy, selector });
    }
  }

  const byName = (a: Policy, b: Policy) => compareText(a.name, b.name);
  return {
    all: policies.toSorted(byName),
    selecting(object) {
      const { namespace } = object.metadata;
      const near = [ANY, typeKey(object)]
        .flatMap((type) => (namespace ? [shelfKey(type), shelfKey(type, namespace)] : [shelfKey(type)]))
        .flatMap((key) => shelves.get(key) ?? []);
      const matches = near
        .flatMap(({ byMark, fields }) => marksOf(object, fields).flatMap((mark) => byMark.get(mark) ?? []))
        .filter(({ selector }) => !selector || missOf(selector, object) === undefined);
      return [...new Set(matches.map(({ policy }) => policy))].sort(byName);
    },
  };
}

function marksOf(object: Subject, fields: ReadonlyMap<string, Path>): string[] {
  const { name, labels } = object.metadata;
  const marks = [ANY, `name ${name}`];
  for (const [key, value] of Object.entries(labels ?? {})) marks.push(`label ${key}`, `label ${key}=${value}`);
  for (const [key, path] of fields) {
    const value = fieldAt(object, path);
    if (value !== undefined) marks.push(`field ${key}`, `field ${key}=${typeof value === "object" ? "" : value}`);
  }
  return marks;
}

function termsOf({ name, labels, fields }: Selector): Term[] {
  if (name) return [{ marks: [`name ${name}`] }];
  const onLabels = labels.map((term) => ({ marks: marksFor(`label ${term.key}`, term) }));
  const onFields = fields.map((field) => ({ field, marks: marksFor(`field ${field.key}`, field) }));
  return [...onLabels, ...onFields].filter(({ marks }) => marks.length > 0);
}

/** None for a negation, which an object can satisfy without carrying anything. */
function marksFor(subject: string, { operator, values = [] }: LabelRequirement): string[] {
  if (operator === "In") return values.map((value) => `${subject}=${value}`);
  return operator === "Exists" ? [subject] : [];
}

/** Many selectors share a label, such as the opt-in one. Each is filed under the term that the fewest others use. */
function rarestAmong(selectors: readonly Selector[]): (selector: Selector) => Term | undefined {
  const uses = new Map<string, number>();
  for (const mark of selectors.flatMap(termsOf).flatMap(({ marks }) => marks))
    uses.set(mark, (uses.get(mark) ?? 0) + 1);
  const crowd = ({ marks }: Term) => marks.reduce((most, mark) => Math.max(most, uses.get(mark) ?? 0), 0);
  return (selector) => termsOf(selector).sort((a, b) => crowd(a) - crowd(b))[0];
}

function entryOf<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
