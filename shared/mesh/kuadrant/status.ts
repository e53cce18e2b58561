/**
 * The `Accepted` and `Enforced` conditions of a v1 policy. Users' tools wait on them, so the reasons and the messages are
 * Kuadrant's wherever it has one: https://github.com/Kuadrant/kuadrant-operator/tree/main/internal/kuadrant
 */
import * as z from "zod";
import { byName, type KubeObject } from "../../cluster/object.ts";
import type { Condition } from "../../desired/conditions.ts";
import { type Finding, invalid, note, warning } from "../../reconcile/plan.ts";
import { cached, unique } from "../../runtime/collections.ts";
import { summarize } from "../../runtime/parse.ts";
import type { Effective, Mergeable } from "./effective-policy.ts";
import { type Attached, formatPolicyList, type Path, type Rejection } from "./targets.ts";

/** The CRD's limit is 32,768, and a message may quote the API server or Authorino. */
const MAX_MESSAGE = 4000;

/** Of a policy's problems, the first in this order is the reason of its condition. */
const REASONS = [
  "InvalidCelExpression",
  "Invalid",
  "UnsupportedExpression",
  "RefNotPermitted",
  "SecretNamespaceConflict",
  "RuleNameConflict",
  "ProviderConflict",
  "TooManyLimits",
] as const;

/** A mistake that someone must correct before a policy is enforced as it is written. */
export interface Problem {
  reason: (typeof REASONS)[number];
  problem: string;
}

export const isMistake = (reason: string) => REASONS.some((known) => known === reason);

export interface ReportedPolicy extends Attached, Mergeable {
  rejection?: Rejection;
}

/** What became of the policies of one path. */
export interface PathOutcome<Policy> {
  path: Path;
  /** All that lie on the path. */
  policies: readonly Policy[];
  effective: Effective<Policy>;
  /** Only the policy at fault is told of a problem. */
  problems: readonly (Problem & { policy: Policy })[];
  /** The problems have the path's requests denied, so none of its policies is enforced there. */
  isClosed: boolean;
  /** The components that have yet to take up the effective policy. */
  waitingFor: readonly string[];
}

export interface ReportContext {
  offline: boolean;
  /** Why nothing can be enforced on a path, whatever its status says. */
  findObstacle(path: Path): string | undefined;
  /** The component that the policies need and the cluster lacks. */
  missing?: string;
}

export interface Report {
  conditions: Condition[];
  findings: Finding[];
}

/** `outcomes` are those of the paths on which the policy lies. */
export function reportOnPolicy<Policy extends ReportedPolicy>(
  policy: Policy,
  outcomes: readonly PathOutcome<Policy>[],
  context: ReportContext,
): Report {
  const { object, rejection } = policy;
  if (rejection) {
    const { reason, message } = rejection;
    return { conditions: [buildCondition("Accepted", reason, message)], findings: [invalid(object, reason, message)] };
  }
  const { reason, message, finding } = describeEnforcement(policy, outcomes, context);
  return {
    conditions: [
      buildCondition("Accepted", "Accepted", `${object.kind} has been accepted`),
      buildCondition("Enforced", reason, message),
    ],
    findings: finding ? [finding(object, reason === "Unknown" ? "NotEnforced" : reason, message)] : [],
  };
}

function buildCondition(type: string, reason: string, message: string): Condition {
  return { type, status: reason === type ? "True" : "False", reason, message: message.slice(0, MAX_MESSAGE) };
}

function describeEnforcement<Policy extends ReportedPolicy>(
  policy: Policy,
  all: readonly PathOutcome<Policy>[],
  context: ReportContext,
): { reason: string; message: string; finding?: typeof invalid } {
  const { kind } = policy.object;
  const obstacles = all.map(({ path }) => context.findObstacle(path) ?? findUnready(path, context.offline));
  const outcomes = all.filter((_, index) => obstacles[index] === undefined);
  if (outcomes.length === 0) {
    const causes = unique([
      ...obstacles.filter((each) => each !== undefined),
      ...(policy.target?.route?.detached ?? []),
    ]);
    const cause = causes.length > 0 ? `: ${summarize(causes)}` : "";
    return {
      reason: "Unknown",
      message: `${kind} is not in the path to any existing routes${cause}`,
      finding: warning,
    };
  }

  const contributing = outcomes.filter(({ effective }) => effective.contributors.includes(policy));
  if (contributing.length === 0) {
    const message = `${kind} is overridden by ${formatPolicyList(listOverriders(policy, outcomes))}`;
    return { reason: "Overridden", message, finding: note };
  }

  const own = contributing.flatMap(({ problems }) => problems.filter((problem) => problem.policy === policy));
  const reason = REASONS.find((known) => own.some((problem) => problem.reason === known));
  if (reason) {
    const problems = summarize(unique(own.filter((each) => each.reason === reason).map(({ problem }) => problem)));
    const message = reason === "InvalidCelExpression" ? `validation issues: [${problems}]` : problems;
    return { reason, message, finding: invalid };
  }
  if (context.missing) {
    const message = `${context.missing} is not installed, please create resource`;
    return { reason: "MissingResource", message, finding: warning };
  }

  const served = contributing.filter(({ isClosed }) => !isClosed);
  if (served.length === 0) {
    const culprits = contributing.flatMap(({ problems }) => problems.map((each) => each.policy));
    const where = culprits.length > 0 ? formatPolicyList(culprits) : "its routes";
    const message = `${kind} is not enforced, since mistakes in ${where} have all its requests denied`;
    return { reason: "Unknown", message, finding: warning };
  }
  const waitingFor = unique(served.flatMap((outcome) => outcome.waitingFor)).sort();
  if (waitingFor.length > 0) {
    return {
      reason: "Unknown",
      message: `${kind} waiting for the following components to sync: [${summarize(waitingFor)}]`,
    };
  }

  const keepsAll = ({ effective }: PathOutcome<Policy>) =>
    [...policy.parts.keys()].every((id) => effective.holders.get(id) === policy);
  const isWhole = served.length === outcomes.length && served.every(keepsAll);
  return { reason: "Enforced", message: `${kind} has been ${isWhole ? "successfully" : "partially"} enforced` };
}

/** Those who hold the policy's parts, or else the contributors. */
function listOverriders<Policy extends ReportedPolicy>(policy: Policy, outcomes: readonly PathOutcome<Policy>[]) {
  const overriders = unique(outcomes.map(({ effective }) => effective)).flatMap(({ holders, contributors }) => {
    const holding = [...policy.parts.keys()].flatMap((id) => holders.get(id) ?? []);
    return holding.length > 0 ? holding : contributors;
  });
  return overriders.sort((a, b) => byName(a.object, b.object));
}

const conditions = z.array(z.object({ type: z.string(), status: z.string() })).default([]);
const parentStatus = z.object({
  conditions,
  listeners: z.array(z.object({ name: z.string(), conditions })).default([]),
});
const statuses = new WeakMap<KubeObject, z.output<typeof parentStatus>>();

/** In files, what has no status is taken as ready. */
function findUnready({ gateway, listener, route }: Path, offline: boolean): string | undefined {
  const { parent } = listener;
  const status = cached(statuses, parent, () => parentStatus.safeParse(parent.status).data ?? parentStatus.parse({}));
  const own = status.listeners.find(({ name }) => name === listener.name) ?? status;
  const programmed = own.conditions.find(({ type }) => type === "Programmed");
  if (programmed ? programmed.status !== "True" : !offline) {
    return `listener ${listener.name} of Gateway ${gateway.key} is not Programmed`;
  }
  const isPending = route.attachments.some((each) => each.gateway === gateway && each.verdict === "pending");
  return isPending ? `${route.object.kind} ${route.key} is not Accepted by Gateway ${gateway.key}` : undefined;
}
