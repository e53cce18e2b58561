/** Works out what became of the policies on each path, and writes their conditions. */
import * as z from "zod";
import { describeObject, isTerminating } from "../../shared/cluster/object.ts";
import { stampConditions } from "../../shared/desired/conditions.ts";
import { explainUnreachable } from "../../shared/mesh/istio/gateway-filter.ts";
import { type PathOutcome, reportOnPolicy } from "../../shared/mesh/kuadrant/status.ts";
import { listPaths, type Path, PolicyIndex, placePolicy } from "../../shared/mesh/kuadrant/targets.ts";
import { LIST_IS_FULL } from "../../shared/mesh/limitador/budget.ts";
import type { RouteNode, Topology } from "../../shared/mesh/routing/nodes.ts";
import { editStatus, type Finding, type Write } from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append, groupBy, unique } from "../../shared/runtime/collections.ts";
import { MAX_RULE_BYTES } from "./effective-limits.ts";
import type { Observed } from "./observe.ts";
import type { FittedLimits } from "./overflow.ts";
import type { LimitPolicy } from "./policy.ts";
import type { LimitSettings } from "./settings.ts";

interface Inputs {
  observed: Observed;
  topology: Topology;
  fitted: FittedLimits;
  /** The writes that put each route's limits in force. */
  writesByRoute: ReadonlyMap<RouteNode, readonly Write[]>;
  /** The Limitador's list needs a write that is refused, or that cannot be made. */
  isListStuck: boolean;
  context: PlanContext;
  settings: LimitSettings;
}

const withConditions = z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })) });

export function planStatuses(policies: readonly LimitPolicy[], inputs: Inputs) {
  const { observed, topology, writesByRoute, context, settings } = inputs;
  const { offline, refusalOf } = context;
  const describePath = createPathDescriber(inputs);
  const outcomes = new Map<LimitPolicy, PathOutcome<LimitPolicy>[]>();
  const attachments =
    policies.length > 0 ? [...topology.gateways.values()].flatMap((gateway) => gateway.attachments) : [];
  for (const outcome of attachments.flatMap(listPaths).map(describePath)) {
    for (const policy of outcome.policies) append(outcomes, policy, outcome);
  }

  const reportContext = {
    offline,
    missing: observed.limitador || offline ? undefined : "limitador",
    findObstacle: ({ gateway, route }: Path) =>
      settings.manages(route.namespace)
        ? explainUnreachable(gateway, settings)
        : `${route.namespace} is not in MESHWRIGHT_ONLY_NAMESPACES`,
  };
  const findings: Finding[] = [];
  const writes = policies
    .filter(({ object }) => settings.manages(object.metadata.namespace))
    .map((policy) => {
      const own = outcomes.get(policy) ?? [];
      const report = reportOnPolicy(policy, own, reportContext);
      findings.push(...policy.warnings, ...report.findings);
      const { object } = policy;
      const after = unique(own.flatMap(({ path }) => writesByRoute.get(path.route) ?? [])).filter(
        (write) => !refusalOf(write),
      );
      const conditions = stampConditions(object, report.conditions, context.now);
      return editStatus(object, { observedGeneration: object.metadata.generation, conditions }, { after });
    });
  return { writes, findings };
}

function createPathDescriber({ observed, topology, fitted, writesByRoute, isListStuck, context }: Inputs) {
  const authPolicies = new PolicyIndex(
    observed.authPolicies
      .filter((object) => !isTerminating(object))
      .map((object) => ({ object, ...placePolicy(object, topology) })),
  );
  const cut = groupBy(fitted.cut, ({ route }) => route);
  const unshared = groupBy(fitted.unshared, ({ route }) => route);
  const conditions = withConditions.safeParse(observed.limitador?.status).data?.conditions ?? [];
  const isReady = context.offline || conditions.some(({ type, status }) => type === "Ready" && status === "True");

  return (path: Path): PathOutcome<LimitPolicy> => {
    const { policies, effective, parts, tooLarge } = fitted.findLimits(path);
    const problems: PathOutcome<LimitPolicy>["problems"][number][] = [];
    const hasAuth = authPolicies.along(path).length > 0;
    for (const { policy, part } of parts) {
      const { problems: own, authFields } = part;
      problems.push(...own.map((problem) => ({ ...problem, policy })));
      for (const field of hasAuth ? [] : authFields) {
        const problem = `${field}: it reads auth, but no AuthPolicy covers ${describeObject(path.route.object)}`;
        problems.push({ policy, reason: "InvalidCelExpression", problem });
      }
    }
    const shortages = [
      { limits: cut.get(path.route), cause: `${LIST_IS_FULL} and ${path.route.namespace} has used its share` },
      { limits: tooLarge, cause: `The limits of one rule may take ${MAX_RULE_BYTES / 1024} KiB` },
      { limits: unshared.get(path.route), cause: "Rules that share a name have too many limits or matches" },
    ];
    for (const { limits = [], cause } of shortages) {
      for (const { policy, name } of limits) {
        const problem = `${cause}, so ${name} is not in force on ${describeObject(path.route.object)}`;
        problems.push({ policy, reason: "TooManyLimits", problem });
      }
    }
    for (const write of writesByRoute.get(path.route) ?? []) {
      const refusal = context.refusalOf(write);
      const problem = `The API server refused the write to ${describeObject(write.object)}: ${refusal?.message}`;
      if (refusal)
        problems.push(...effective.contributors.map((policy) => ({ policy, reason: "Invalid" as const, problem })));
    }
    return {
      path,
      policies,
      effective,
      problems,
      isClosed: false,
      waitingFor: isReady && !isListStuck ? [] : ["Limitador"],
    };
  };
}
