/** The entries of Limitador's list that one policy stands for, and what its author should know. */

import { compareText, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { type Entry, OUR_PREFIX, policyOf } from "../../../shared/mesh/limitador/entries.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { usableActions } from "../policy/actions.ts";
import { type Limit, readPolicy } from "../policy/schema.ts";
import { explainIfIdle, translateLimit } from "./translate.ts";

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
  const { limits } = spec.value;
  // The API server drops a misspelt field unseen, so only an empty list takes the limits away.
  if (!limits && previous.length > 0) {
    const message = "spec.limits is missing, so the limits stay as they were. To remove them, set it to [].";
    return { policy, entries: [...previous], findings: [invalid(policy, "NoLimits", message)] };
  }

  const translations = (limits ?? []).map((limit) => translateLimit(policy, limit));
  const stated = new Set(translations.flatMap((translated) => (translated.ok ? identify(translated.value.limit) : [])));
  const previousByName = new Map(previous.map((entry) => [entry.name, entry]));
  const candidates: Candidate[] = [];
  const broken: string[] = [];
  const idle: string[] = [];
  for (const [index, translated] of translations.entries()) {
    const name = `${OUR_PREFIX}${qualifiedName(policy.metadata)}/${index + 1}`;
    const earlier = previousByName.get(name);
    const problem = translated.ok ? explainIfIdle(translated.value, actions.stages) : translated.problem;
    // A limit that never applies is as bad as an invalid one where it would take the place of another. The policy may
    // have lost that one's action in the same edit, and its Routes then keep the action.
    const losesLimit = problem && earlier && !stated.has(identify(earlier));
    if (translated.ok && !losesLimit) {
      candidates.push({ entry: { name, ...translated.value.limit }, current: true });
      if (problem) idle.push(`spec.limits[${index}]: ${problem}`);
    } else {
      if (earlier) candidates.push({ entry: earlier, current: false });
      broken.push(`spec.limits[${index}]: ${problem}`);
    }
  }

  const findings: Finding[] = [];
  const report = (level: typeof warning, reason: string, problems: string[], consequence: string) => {
    if (problems.length > 0) findings.push(level(policy, reason, `${summarize(problems)}. ${consequence}`));
  };
  report(invalid, "InvalidLimit", broken, "Such a limit is skipped; one that was in force at its position stays.");
  report(warning, "InvalidAction", actions.problems, "Such an action is left out.");
  report(warning, "LimitNeverApplies", idle, "Add the action to spec.rateLimits, or correct the limit.");
  if (!limits && actions.stages.length > 0) {
    findings.push(warning(policy, "NoLimits", "spec.limits is missing, so this policy limits no request."));
  }
  if (spec.value.routes?.length) {
    const message = "spec.routes has no effect on an OpenShift Route. Move its actions to spec.rateLimits.";
    findings.push(warning(policy, "RoutesIgnored", message));
  }
  return { policy, entries: distinct(candidates), findings };
}

interface Candidate {
  entry: Entry;
  /** The entry was translated from the policy as it is now, and not kept from before. */
  current: boolean;
}

/** Limitador takes limits that differ only in `max_value` for one, so the first stands for all, with the strictest. */
function distinct(candidates: readonly Candidate[]): Entry[] {
  return [...groupBy(candidates, ({ entry }) => identify(entry)).values()].flatMap((alike) => {
    const current = alike.filter((candidate) => candidate.current);
    const entries = (current.length > 0 ? current : alike).map(({ entry }) => entry);
    const strictest = entries.reduce((least, { max_value }) => Math.min(least, max_value), Number.POSITIVE_INFINITY);
    return entries.slice(0, 1).map((first) => ({ ...first, max_value: strictest }));
  });
}

function identify({ namespace, seconds, conditions, variables }: Limit): string {
  return JSON.stringify([namespace, seconds, asSet(conditions), asSet(variables)]);
}

function asSet(texts: readonly string[]): string[] {
  return [...new Set(texts)].sort();
}
