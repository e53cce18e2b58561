/**
 * Which writes the API server has to send, given the stored policies.
 *
 * A ClusterValidatePolicy on `apps/v1 Deployment` with a rule for CREATE and UPDATE gives the entry `validations` two
 * rules: `deployments` for those operations, and `deployments/scale` for UPDATE. With no policy the entry is left out.
 */
import { EVERY_KIND } from "../../shared/admission/handler.ts";
import { UNREVIEWED_GROUP } from "../../shared/admission/matching.ts";
import type { Registration, Rule } from "../../shared/admission/registration.ts";
import { OPERATIONS, type Operation } from "../../shared/admission/request.ts";
import type { Narrow } from "../../shared/admission/webhook.ts";
import { Pod } from "../../shared/cluster/core-kinds.ts";
import { isKind, type Kind } from "../../shared/cluster/kind.ts";
import { compareText, type KubeObject, parseGroup, parseVersion } from "../../shared/cluster/object.ts";
import { cached, groupBy, unique } from "../../shared/runtime/collections.ts";
import { dnsLabel, dnsSubdomain } from "../../shared/runtime/dns-names.ts";
import { compileOverridePolicy, compileValidatePolicy, type Policy, runsOn } from "./policy/compile.ts";
import { ClusterValidatePolicy, isPolicy } from "./policy/kinds.ts";
import { isEnforced, OPTED_IN, requiresOptIn } from "./policy/opt-in.ts";
import { type FindKind, type KindName, mayBeCustom } from "./policy/served-kinds.ts";
import { POD_SUBRESOURCES, SCALABLE_KINDS } from "./review/subresources.ts";
import type { OverrideSettings } from "./settings.ts";

/** The names of the webhook's entries. */
export const ENTRIES = {
  overrides: "overrides",
  overridesAgain: "overrides-again",
  validations: "validations",
  optInValidations: "opt-in-validations",
  policies: "policies",
};

/** Past this, overrides are registered for every kind, so that no tenant can make the configuration too large to store. */
const MAX_OVERRIDDEN_KINDS = 200;

/** A kind that some policy selects. Without `name`, it stands for every kind. */
interface Selection {
  name?: KindName;
  operations: Operation[];
  /** Only objects with the opt-in label are selected. */
  labelledOnly: boolean;
}

interface SelectedRule extends Rule {
  labelledOnly: boolean;
}

export function narrowToPolicies({ readable, optIn }: OverrideSettings, findKind: FindKind): Narrow {
  const compiled = new WeakMap<KubeObject, Policy<unknown>>();

  return async (entry, stored) => {
    if (entry.name === ENTRIES.policies) return [entry];
    const validates = entry.phase === "validate";
    const compile = validates ? compileValidatePolicy : compileOverridePolicy;
    const policies = stored
      .filter((object) => isKind(object, ClusterValidatePolicy) === validates)
      .map((object) => cached(compiled, object, () => compile(object, readable)))
      .filter((policy) => !validates || isEnforced(policy, optIn) === (entry.name === ENTRIES.validations));
    const selections = collectSelections(policies, entry);

    if (entry.name === ENTRIES.validations) {
      const rules = await Promise.all(selections.map((selection) => validationRules(selection, findKind)));
      return splitEntry(entry, rules.flat());
    }
    // An object that two parts of an entry both take would be mutated twice, so a rule for every kind stands alone.
    if (selections.length > MAX_OVERRIDDEN_KINDS || selections.some(({ name }) => !name)) {
      return [{ ...entry, rules: [{ kind: EVERY_KIND, operations: mergeOperations(selections) }] }];
    }
    const rules = selections.map(async ({ name, operations }) => {
      const kind = await resolveKind(name, findKind);
      return kind ? [{ kind, operations, labelledOnly: false }] : [];
    });
    return splitEntry(entry, (await Promise.all(rules)).flat());
  };
}

/** One for each kind, in a fixed order. */
function collectSelections(policies: readonly Policy<unknown>[], entry: Registration): Selection[] {
  const handled = OPERATIONS.filter((operation) => entry.rules.some((rule) => rule.operations.includes(operation)));
  const all = policies.flatMap((policy): Selection[] => {
    const operations = handled.filter((operation) => runsOn(policy, operation));
    if (operations.length === 0) return [];
    if (policy.selectors.length === 0) return [{ operations, labelledOnly: false }];
    return policy.selectors
      .filter((selector) => !isPolicy(selector) && parseGroup(selector.apiVersion) !== UNREVIEWED_GROUP)
      .map((selector) => ({ name: selector, operations, labelledOnly: requiresOptIn(selector) }));
  });
  return [...groupBy(all, ({ name }) => (name ? `${name.apiVersion} ${name.kind}` : ""))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, same]) => ({
      name: same[0]?.name,
      operations: mergeOperations(same),
      labelledOnly: same.every(({ labelledOnly }) => labelledOnly),
    }));
}

function mergeOperations(selections: readonly Selection[]): Operation[] {
  return OPERATIONS.filter((operation) => selections.some(({ operations }) => operations.includes(operation)));
}

/**
 * A kind whose CRD may yet be installed has no known resource. Its whole API version is registered meanwhile, so that
 * not even its first object is missed.
 */
async function resolveKind(
  name: KindName | undefined,
  findKind: FindKind,
): Promise<(Kind & { hasScale?: boolean }) | undefined> {
  if (!name) return EVERY_KIND;
  const [group, version] = [parseGroup(name.apiVersion), parseVersion(name.apiVersion)];
  const isWellFormed = dnsLabel.safeParse(version).success && (group === "" || dnsSubdomain.safeParse(group).success);
  if (!isWellFormed) return undefined;
  const found = await findKind(name);
  if (typeof found === "object") return found;
  return found === "unknown" || mayBeCustom(name) ? { ...EVERY_KIND, group, versions: [version] } : undefined;
}

/** The kind's own rule, and those of the subresources through which its `spec` can change. */
async function validationRules(
  { name, operations, labelledOnly }: Selection,
  findKind: FindKind,
): Promise<SelectedRule[]> {
  const kind = await resolveKind(name, findKind);
  if (!kind) return [];
  const main = { kind, operations, labelledOnly };
  if (!operations.includes("UPDATE")) return [main];
  const pods = !name || isKind(name, Pod) ? POD_SUBRESOURCES : [];
  const scaled = name ? (kind.hasScale || kind.plural === "*" ? [kind] : []) : SCALABLE_KINDS;
  const update = { operations: ["UPDATE"] as const };
  return [
    main,
    ...pods.map((subresource) => ({ ...update, kind: Pod, subresource, labelledOnly })),
    // A Scale has none of its parent's labels.
    ...scaled.map((parent) => ({ ...update, kind: parent, subresource: "scale", labelledOnly: false })),
  ];
}

/**
 * The API server converts an object only if no rule of the entry names the version that it was written in. So each
 * version of a group goes into a part of its own, or a write in `v1` would skip the policies on `v2`.
 * https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/#matching-requests-matchpolicy
 */
function splitEntry(entry: Registration, rules: readonly SelectedRule[]): Registration[] {
  const partKey = ({ kind, labelledOnly }: SelectedRule) => {
    if (kind === EVERY_KIND) return "every kind";
    const ofGroup = rules.filter((other) => other.kind.group === kind.group);
    const versions = unique(ofGroup.map((other) => other.kind.versions[0]));
    return `${labelledOnly} ${versions.indexOf(kind.versions[0])}`;
  };
  return [...groupBy(rules, partKey).values()].map((part) => ({
    ...entry,
    rules: part,
    objectSelector: part[0]?.labelledOnly ? OPTED_IN : entry.objectSelector,
  }));
}
