/** The entries of Limitador's list that one policy stands for, and what its author should know. */

import { compareText, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { type Entry, OUR_PREFIX, policyOf } from "../../../shared/mesh/limitador/entries.ts";
import { GATE_KEY } from "../../../shared/mesh/limitador/stages.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { descriptorKey, type PolicyActions, usableActions } from "../policy/actions.ts";
import { readPolicy } from "../policy/schema.ts";
import { type Translated, translateLimit } from "./translate.ts";

export interface PolicyEntries {
  policy: KubeObject;
  entries: Entry[];
  findings: Finding[];
}

/** Orders entries by namespace, and then by policy. The entries of one policy keep their order. */
export function byPolicy(a: Entry, b: Entry): number {
  return compareText(readEntryNamespace(a), readEntryNamespace(b)) || compareText(policyOf(a), policyOf(b));
}

export function readEntryNamespace(entry: Entry): string {
  return policyOf(entry).split("/")[0] ?? "";
}

/** `previous` is what the policy has in force. It stands in for whatever an edit has broken. */
export function buildEntries(policy: KubeObject, previous: readonly Entry[]): PolicyEntries {
  const spec = readPolicy(policy);
  if (!spec.ok) {
    const message = `${spec.problem}. Its limits stay as they were until it is corrected.`;
    return { policy, entries: [...previous], findings: [invalid(policy, "InvalidPolicy", message)] };
  }

  const actions = usableActions(spec.value);
  const previousByName = new Map(previous.map((entry) => [entry.name, entry]));
  const candidates: Candidate[] = [];
  const broken: string[] = [];
  const idle: string[] = [];
  for (const [index, limit] of (spec.value.limits ?? []).entries()) {
    const name = `${OUR_PREFIX}${qualifiedName(policy.metadata)}/${index + 1}`;
    const translated = translateLimit(policy, limit);
    if (translated.ok) {
      candidates.push({ entry: { name, ...translated.value.limit }, current: true });
      const problem = explainIfIdle(translated.value, actions);
      if (problem) idle.push(`spec.limits[${index}]: ${problem}`);
    } else {
      const entry = previousByName.get(name);
      if (entry) candidates.push({ entry, current: false });
      broken.push(`spec.limits[${index}]: ${translated.problem}`);
    }
  }

  const findings: Finding[] = [];
  const report = (level: typeof warning, reason: string, problems: string[], consequence: string) => {
    if (problems.length > 0) findings.push(level(policy, reason, `${summarize(problems)}. ${consequence}`));
  };
  report(invalid, "InvalidLimit", broken, "Such a limit is skipped; one that was in force at its position stays.");
  report(warning, "InvalidAction", actions.problems, "Such an action is left out.");
  report(warning, "LimitNeverApplies", idle, "Add the action to spec.rateLimits, or correct the limit.");
  if (spec.value.routes?.length) {
    const message = "spec.routes has no effect on an OpenShift Route. Move its actions to spec.rateLimits.";
    findings.push(warning(policy, "RoutesIgnored", message));
  }
  return { policy, entries: distinct(candidates), findings };
}

function explainIfIdle({ limit, keys }: Translated, { stages }: PolicyActions): string | undefined {
  const actions = stages.find(({ stage }) => stage.domain === limit.namespace)?.actions;
  if (!actions) return `no action runs at the ${limit.namespace} stage`;
  const missing = keys.find((key) => key !== GATE_KEY && !actions.some((action) => descriptorKey(action) === key));
  if (missing === undefined) return undefined;
  return `no action of the ${limit.namespace} stage sets the key ${JSON.stringify(missing)}`;
}

interface Candidate {
  entry: Entry;
  /** The entry was translated from the policy as it is now, and not kept from before. */
  current: boolean;
}

/** Limitador takes limits that differ only in `max_value` for one, so the first stands for all, with the strictest. */
function distinct(candidates: readonly Candidate[]): Entry[] {
  const identity = ({ entry }: Candidate) =>
    JSON.stringify([entry.namespace, entry.seconds, asSet(entry.conditions), asSet(entry.variables)]);
  return [...groupBy(candidates, identity).values()].flatMap((alike) => {
    const current = alike.filter((candidate) => candidate.current);
    const entries = (current.length > 0 ? current : alike).map(({ entry }) => entry);
    const strictest = entries.reduce((least, { max_value }) => Math.min(least, max_value), Number.POSITIVE_INFINITY);
    return entries.slice(0, 1).map((first) => ({ ...first, max_value: strictest }));
  });
}

function asSet(texts: readonly string[]): string[] {
  return [...new Set(texts)].sort();
}
