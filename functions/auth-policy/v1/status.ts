/** Works out what became of the v1 policies on each path, and writes their conditions and those of their targets. */
import { describeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { stampConditions } from "../../../shared/desired/conditions.ts";
import { explainUnreachable } from "../../../shared/mesh/istio/gateway-filter.ts";
import { type PathOutcome, type Problem, reportOnPolicy } from "../../../shared/mesh/kuadrant/status.ts";
import { formatPolicyList, type Path } from "../../../shared/mesh/kuadrant/targets.ts";
import type { GatewayNode, RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { editStatus, type Finding, type Write, warning } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { append, unique } from "../../../shared/runtime/collections.ts";
import type { PathPolicy } from "../effective-policy.ts";
import type { AuthSettings } from "../settings.ts";
import type { V1Policy } from "./read.ts";

/** What the plan has found out about the objects that enforce a path. */
export interface Enforcement {
  /** These bear on every route of the gateway. */
  listGatewayProblems(gateway: GatewayNode): Problem[];
  /** These have the rule's requests denied. */
  listRuleProblems(route: RouteNode, rule: number): Problem[];
  isHeldBack(gateway: GatewayNode): boolean;
  /** The writes that a policy's status must follow. */
  listWrites(policy: V1Policy, gateways: readonly GatewayNode[]): Write[];
}

export function planV1Statuses(
  policies: readonly V1Policy[],
  paths: readonly (PathPolicy & { path: Path })[],
  enforcement: Enforcement,
  context: PlanContext,
  settings: AuthSettings,
) {
  const outcomes = new Map<V1Policy, PathOutcome<V1Policy>[]>();
  for (const each of paths) {
    const outcome = describePath(each, enforcement);
    for (const policy of outcome.policies) append(outcomes, policy, outcome);
  }

  const findings: Finding[] = [];
  const findObstacle = ({ gateway }: Path) => explainUnreachable(gateway, settings);
  const writes = policies.map((policy) => {
    const own = outcomes.get(policy) ?? [];
    const report = reportOnPolicy(policy, own, { offline: context.offline, findObstacle });
    findings.push(...policy.warnings, ...warnOfOtherWaysIn(policy, own), ...report.findings);
    const { object } = policy;
    const after = enforcement.listWrites(policy, unique(own.map(({ path }) => path.gateway)));
    const conditions = stampConditions(object, report.conditions, context.now);
    return editStatus(object, { observedGeneration: object.metadata.generation, conditions }, { after });
  });
  return { writes, findings };
}

function describePath(
  { path, policies, effective, merged }: PathPolicy & { path: Path },
  enforcement: Enforcement,
): PathOutcome<V1Policy> {
  const { gateway, route, rule } = path;
  const blame = (culprits: readonly V1Policy[], problems: readonly Problem[]) =>
    culprits.flatMap((policy) => problems.map((problem) => ({ ...problem, policy })));
  // What goes wrong with one route is reported on that route and on its own policies, and not on its gateway's.
  const ruleProblems = enforcement.listRuleProblems(route, rule);
  const ownPolicies = effective.contributors.filter(({ target }) => target?.route === route);

  const { config, problems = [] } = merged ?? {};
  const isClosed =
    ruleProblems.length > 0 ||
    (merged?.access.type === "closed" && problems.some(({ reason }) => reason !== "UnsupportedExpression"));
  const stored = config?.stored ?? config?.wanted;
  const isPending = stored && (config?.blocker !== undefined || !config?.isLoaded);
  const cause = config?.blocker ? `: ${config.blocker}` : "";
  return {
    path,
    policies,
    effective,
    problems: [
      ...problems,
      ...blame(ownPolicies, ruleProblems),
      ...blame(effective.contributors, enforcement.listGatewayProblems(gateway)),
    ],
    isClosed,
    waitingFor: [
      ...(isPending ? [`AuthConfig (${qualifiedName(stored.metadata)}${cause})`] : []),
      ...(enforcement.isHeldBack(gateway) ? [describeObject(gateway.object)] : []),
    ],
  };
}

/** Any one authentication rule admits a caller, so a merged override does not keep lower policies from adding their own. */
function warnOfOtherWaysIn(policy: V1Policy, outcomes: readonly PathOutcome<V1Policy>[]): Finding[] {
  if (!policy.isOverride) return [];
  const adding = unique(outcomes.map(({ effective }) => effective)).flatMap(({ holders, contributors }) => {
    const authenticating = [...holders].flatMap(([id, holder]) => (id.startsWith("authentication.") ? holder : []));
    const lower = contributors.slice(contributors.indexOf(policy) + 1);
    return authenticating.includes(policy) ? lower.filter((other) => authenticating.includes(other)) : [];
  });
  if (adding.length === 0) return [];
  const message = `${formatPolicyList(unique(adding).slice(0, 10))} add authentication rules to this override, and any one rule admits a caller. To prevent that, use the strategy atomic.`;
  return [warning(policy.object, "OtherAuthentication", message)];
}
