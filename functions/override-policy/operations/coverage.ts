/** Policies that never run, because the API server does not send the webhook what they select. */
import { UNREVIEWED_GROUP } from "../../../shared/admission/matching.ts";
import type { Phase } from "../../../shared/admission/request.ts";
import { broken, type Fault } from "../../../shared/app/fault.ts";
import { CustomResourceDefinition } from "../../../shared/cluster/core-kinds.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import { kindResolver } from "../../../shared/cluster/kind-resolver.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import { type Configuration, readConfigurations } from "../../../shared/deploy/stored-configurations.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { compileOverridePolicy, compileValidatePolicy } from "../policy/compile.ts";
import { ClusterValidatePolicy } from "../policy/kinds.ts";
import type { Selector } from "../policy/selector.ts";

interface Setup {
  readable: readonly Kind[];
  excludedNamespaces: readonly string[];
}

export async function checkCoverage(reader: Reader, policies: readonly KubeObject[], setup: Setup): Promise<Fault[]> {
  const configurations = policies.length > 0 ? await readConfigurations(reader, "override-policy") : [];
  // With none at all, the check of the registration has said it once for every policy.
  if (configurations.every(({ entries }) => entries.length === 0)) return [];
  const kindOf = kindResolver([], await reader.list(CustomResourceDefinition));
  return policies.flatMap((policy) => findGaps(policy, configurations, kindOf, setup));
}

function findGaps(
  stored: KubeObject,
  configurations: readonly Configuration[],
  kindOf: (selector: Selector) => Kind,
  { readable, excludedNamespaces }: Setup,
): Fault[] {
  const validates = isKind(stored, ClusterValidatePolicy);
  const phase: Phase = validates ? "validate" : "mutate";
  const policy = (validates ? compileValidatePolicy : compileOverridePolicy)(stored, readable);
  const rules = configurations
    .flatMap((each) => (each.phase === phase ? each.entries : []))
    .flatMap((each) => each.rules);
  // Nothing can be changed in an object that is being deleted.
  const named = unique(policy.rules.flatMap(({ operations }) => operations)).filter(
    (operation) => operation === "CREATE" || operation === "UPDATE" || (validates && operation === "DELETE"),
  );

  const unsent = (policy.rules.length > 0 ? policy.selectors : []).flatMap((selector) => {
    const { group, versions, plural } = kindOf(selector);
    const matching = rules.filter(
      ({ apiGroups, apiVersions, resources }) =>
        group !== UNREVIEWED_GROUP &&
        lists(apiGroups, group) &&
        lists(apiVersions, versions[0]) &&
        (lists(resources, plural) || resources.includes("*/*")),
    );
    const type = `${selector.apiVersion} ${selector.kind}`;
    if (matching.length === 0) return type;
    const missed = named.filter((operation) => !matching.some(({ operations }) => lists(operations, operation)));
    return missed.length > 0 ? `${missed.join(" or ")} of ${type}` : [];
  });
  const namespaces = policy.namespace
    ? [policy.namespace]
    : policy.selectors.flatMap(({ namespace }) => namespace ?? []);
  const excluded = unique(namespaces).filter((namespace) => excludedNamespaces.includes(namespace));

  const faults: Fault[] = [];
  if (unsent.length > 0) {
    const problem = `${policy.title} never runs on ${unique(unsent).join(", ")}: no webhook rule covers that.`;
    const remedy = `Correct the selector. If it is right, see why the registrar has not added it to the ${validates ? "Validating" : "Mutating"}WebhookConfiguration. Kinds of ${UNREVIEWED_GROUP} cannot be covered.`;
    faults.push(broken("KindNotCovered", problem, remedy));
  }
  if (excluded.length > 0) {
    const problem = `${policy.title} never runs in ${excluded.join(", ")}, which no webhook sees.`;
    faults.push(broken("NamespaceNotCovered", problem, "Take that namespace out of the policy: see docs/webhooks.md."));
  }
  return faults;
}

const lists = (values: readonly string[], value: string) => values.includes(value) || values.includes("*");
