/** Finds the policies that select an object, at a cost that does not grow with those that do not. */
import { compareText } from "../../../shared/cluster/object.ts";
import type { LabelRequirement } from "../../../shared/cluster/selector.ts";
import { append, cached } from "../../../shared/runtime/collections.ts";
import type { Path } from "../values/path.ts";
import { fieldAt, findMismatch, type Selector, type Subject } from "./selector.ts";

export interface Selecting {
  name: string;
  /** Set for an OverridePolicy, which reaches no object outside it. */
  namespace?: string;
  /** With none, the policy selects every object. */
  selectors: readonly Selector[];
}

export interface PolicyIndex<Policy> {
  /** Both lists are sorted by name, which is the order in which policies run. */
  all: readonly Policy[];
  selecting(object: Subject): Policy[];
}

/** The policies of one kind and namespace, by an index key that an object must have for the selector to match. */
interface Bucket<Policy> {
  byIndexKey: Map<string, { policy: Policy; selector?: Selector }[]>;
  /** The fields that index keys are made from, by their text. */
  fields: Map<string, Path>;
}

/** An object that matches a selector has one of these index keys, such as `label app=web`. */
interface Term {
  indexKeys: string[];
  field?: { key: string; path: Path };
}

const ANY = "";
const bucketKey = (type: string, namespace = ANY) => `${type}\n${namespace}`;
const typeKey = ({ apiVersion, kind }: { apiVersion: string; kind: string }) => `${apiVersion} ${kind}`;

export function indexPolicies<Policy extends Selecting>(policies: readonly Policy[]): PolicyIndex<Policy> {
  const rarestTerm = rarestAmong(policies.flatMap(({ selectors }) => selectors));
  const buckets = new Map<string, Bucket<Policy>>();
  for (const policy of policies) {
    for (const selector of policy.selectors.length > 0 ? policy.selectors : [undefined]) {
      const key = bucketKey(selector ? typeKey(selector) : ANY, policy.namespace ?? selector?.namespace);
      const bucket = cached(buckets, key, (): Bucket<Policy> => ({ byIndexKey: new Map(), fields: new Map() }));
      const { indexKeys, field } = (selector && rarestTerm(selector)) ?? { indexKeys: [ANY] };
      if (field) bucket.fields.set(field.key, field.path);
      for (const indexKey of indexKeys) append(bucket.byIndexKey, indexKey, { policy, selector });
    }
  }

  const byName = (a: Policy, b: Policy) => compareText(a.name, b.name);
  return {
    all: policies.toSorted(byName),
    selecting(object) {
      const { namespace } = object.metadata;
      const candidates = [ANY, typeKey(object)]
        .flatMap((type) => (namespace ? [bucketKey(type), bucketKey(type, namespace)] : [bucketKey(type)]))
        .flatMap((key) => buckets.get(key) ?? []);
      const matches = candidates
        .flatMap(({ byIndexKey, fields }) =>
          objectIndexKeys(object, fields).flatMap((indexKey) => byIndexKey.get(indexKey) ?? []),
        )
        .filter(({ selector }) => !selector || findMismatch(selector, object) === undefined);
      return [...new Set(matches.map(({ policy }) => policy))].sort(byName);
    },
  };
}

function objectIndexKeys(object: Subject, fields: ReadonlyMap<string, Path>): string[] {
  const { name, labels } = object.metadata;
  const indexKeys = [ANY, `name ${name}`];
  for (const [key, value] of Object.entries(labels ?? {})) indexKeys.push(`label ${key}`, `label ${key}=${value}`);
  for (const [key, path] of fields) {
    const value = fieldAt(object, path);
    if (value !== undefined) indexKeys.push(`field ${key}`, `field ${key}=${typeof value === "object" ? "" : value}`);
  }
  return indexKeys;
}

function indexTerms({ name, labels, fields }: Selector): Term[] {
  if (name) return [{ indexKeys: [`name ${name}`] }];
  const onLabels = labels.map((term) => ({ indexKeys: requirementIndexKeys(`label ${term.key}`, term) }));
  const onFields = fields.map((field) => ({ field, indexKeys: requirementIndexKeys(`field ${field.key}`, field) }));
  return [...onLabels, ...onFields].filter(({ indexKeys }) => indexKeys.length > 0);
}

/** None for a negation, which an object can satisfy without carrying anything. */
function requirementIndexKeys(subject: string, { operator, values = [] }: LabelRequirement): string[] {
  if (operator === "In") return values.map((value) => `${subject}=${value}`);
  return operator === "Exists" ? [subject] : [];
}

/** Many selectors share a label, such as the opt-in one. Each is filed under the term that the fewest others use. */
function rarestAmong(selectors: readonly Selector[]): (selector: Selector) => Term | undefined {
  const uses = new Map<string, number>();
  for (const indexKey of selectors.flatMap(indexTerms).flatMap(({ indexKeys }) => indexKeys))
    uses.set(indexKey, (uses.get(indexKey) ?? 0) + 1);
  const popularity = ({ indexKeys }: Term) =>
    indexKeys.reduce((most, indexKey) => Math.max(most, uses.get(indexKey) ?? 0), 0);
  return (selector) => indexTerms(selector).sort((a, b) => popularity(a) - popularity(b))[0];
}
