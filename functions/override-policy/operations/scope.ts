/** Says before an upgrade which validations will apply to objects that the opt-in label has kept from them so far. */
import { type Fault, risky } from "../../../shared/app/fault.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import { isActive } from "../../../shared/deploy/registration/configurations.ts";
import { type Configuration, readConfigurations } from "../../../shared/deploy/stored-configurations.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { compileValidatePolicy, runsOn } from "../policy/compile.ts";
import { ClusterValidatePolicy } from "../policy/kinds.ts";
import { OPT_IN_LABEL, requiresOptIn } from "../policy/opt-in.ts";

/** `kinitiras` are that operator's configurations, which need the label as those of version 0.1.0 do. */
export async function checkScope(
  reader: Reader,
  policies: readonly KubeObject[],
  kinitiras: readonly Configuration[],
  readable: readonly Kind[],
): Promise<Fault[]> {
  const manual = await readConfigurations(reader, "override-policy", "manualConfiguration");
  const needsLabel = [...manual, ...kinitiras]
    .filter(({ phase, object }) => phase === "validate" && isActive(object))
    .some(({ entries }) => entries.some(({ objectSelector }) => objectSelector?.matchLabels?.[OPT_IN_LABEL]));
  if (!needsLabel) return [];

  return policies
    .filter((stored) => isKind(stored, ClusterValidatePolicy))
    .flatMap((stored) => {
      const policy = compileValidatePolicy(stored, readable);
      const widened = policy.selectors.filter((selector) => !requiresOptIn(selector));
      const operations = ["CREATE", "UPDATE", "DELETE"].filter((operation) => runsOn(policy, operation));
      if (widened.length === 0 || operations.length === 0) return [];
      const kinds = unique(widened.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`));
      const problem = `${policy.title} will also judge ${operations.join(", ")} of ${kinds.join(", ")} without the opt-in label.`;
      const remedy = `If that is not wanted, give its selectors labelSelector: {matchLabels: {${OPT_IN_LABEL}: enabled}} first. A selector with a name disregards labels, so select that by the field metadata.name.`;
      return risky("ValidationWidens", problem, remedy);
    });
}
