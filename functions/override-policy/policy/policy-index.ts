/** Finds the policies that select an object, at a cost that does not grow with those that do not. */
import { compareText } from "../../../shared/cluster/object.ts";
import { missOf, type Selector, type Subject } from "./selector.ts";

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
type Shelf<Policy> = Map<string, { policy: Policy; selector?: Selector }[]>;

const ANY = "";
const shelfKey = (type: string, namespace = ANY) => `${type}\n${namespace}`;
const typeKey = ({ apiVersion, kind }: { apiVersion: string; kind: string }) => `${apiVersion} ${kind}`;

export function indexPolicies<Policy extends Selecting>(policies: readonly Policy[]): PolicyIndex<Policy> {
  const rarestMarks = rarestAmong(policies.flatMap(({ selectors }) => selectors));
  const shelves = new Map<string, Shelf<Policy>>();
  for (const policy of policies) {
    for (const selector of policy.selectors.length > 0 ? policy.selectors : [undefined]) {
      const key = shelfKey(selector ? typeKey(selector) : ANY, policy.namespace ?? selector?.namespace);
      const shelf = entryOf(shelves, key, (): Shelf<Policy> => new Map());
      for (const mark of selector ? rarestMarks(selector) : [ANY]) {
        entryOf(shelf, mark, () => []).push({ policy, selector });
      }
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
      if (near.length === 0) return [];
      const matches = marksOf(object)
        .flatMap((mark) => near.flatMap((shelf) => shelf.get(mark) ?? []))
        .filter(({ selector }) => !selector || missOf(selector, object) === undefined);
      return [...new Set(matches.map(({ policy }) => policy))].sort(byName);
    },
  };
}

function marksOf({ metadata: { name, labels } }: Subject): string[] {
  const labelMarks = Object.entries(labels ?? {}).flatMap(([key, value]) => [`${key}=${value}`, `${key}?`]);
  return [ANY, `name ${name}`, ...labelMarks];
}

/** A matching object carries one mark from each of these sets. */
function markSets({ name, labels }: Selector): string[][] {
  if (name) return [[`name ${name}`]];
  return labels.flatMap(({ key, operator, values = [] }) => {
    if (operator === "In") return [values.map((value) => `${key}=${value}`)];
    return operator === "Exists" ? [[`${key}?`]] : [];
  });
}

/** Many selectors share a label, such as the opt-in one. Each is filed under the term that the fewest others use. */
function rarestAmong(selectors: readonly Selector[]): (selector: Selector) => string[] {
  const uses = new Map<string, number>();
  for (const mark of selectors.flatMap(markSets).flat()) uses.set(mark, (uses.get(mark) ?? 0) + 1);
  const crowd = (marks: string[]) => marks.reduce((most, mark) => Math.max(most, uses.get(mark) ?? 0), 0);
  return (selector) => markSets(selector).sort((a, b) => crowd(a) - crowd(b))[0] ?? [ANY];
}

function entryOf<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
