/** Finds rules that decide no request, because they contradict themselves or because other rules take all that they match. */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import type { Policy } from "../../mesh/istio/policy.ts";
import { listMatchers } from "../../mesh/istio/rule.ts";
import { all, any, not, type Predicate } from "../../mesh/predicate/predicate.ts";
import { indexPredicates } from "../../mesh/predicate/prefixes.ts";
import { buildRouteTables } from "../../mesh/routing/route-table.ts";
import { cached, unique } from "../../runtime/collections.ts";
import { summarizeNames } from "../../runtime/parse.ts";
import { EffectCompiler } from "../effects.ts";
import { listIstioListeners } from "../istio-gateways.ts";
import { type Model, perModel } from "../model.ts";
import { TooComplex } from "../solver/automaton.ts";
import { search } from "../solver/search.ts";
import { indexPodsByPolicy } from "./enforcement.ts";
import type { Fault } from "./finding.ts";

const compiler = perModel(() => new EffectCompiler({ onlyHttp: false }));

/** Returns true only if it is certain that no request satisfies the predicate. */
function isImpossible(model: Model, predicate: Predicate): boolean {
  let isFound = false;
  try {
    const after = new Map([["holds", compiler(model).translate(predicate)]]);
    search({ before: new Map(), after, onlyHttp: false, isDone: () => isFound }, () => {
      isFound = true;
      return undefined;
    });
  } catch (error) {
    if (error instanceof TooComplex) return false;
    throw error;
  }
  return !isFound;
}

/** Returns the others that together match all that the rule does, if they do. One of them is named if one is enough. */
function findCover<Other extends { when: Predicate }>(
  model: Model,
  when: Predicate,
  others: readonly Other[],
): Other[] {
  const isCoveredBy = (some: readonly Other[]) =>
    isImpossible(model, all([when, not(any(some.map((each) => each.when)))]));
  if (others.length === 0 || !isCoveredBy(others)) return [];
  const single = others.find((each) => isCoveredBy([each]));
  return single ? [single] : others.filter((each) => !isImpossible(model, all([when, each.when])));
}

interface Placed {
  policy: Policy;
  index: number;
  when: Predicate;
}

/** `isReported` says which rules have a fault already that explains why they match nothing. */
export function checkPolicyShadows(model: Model, isReported: (policy: Policy, index: number) => boolean): Fault[] {
  const reliable = model.policies.all.filter(({ unknownBecause }) => !unknownBecause);
  // A generated rule may well repeat another. It is worth a finding only where a user's DENY rule undoes it.
  const hasOwnDeny = reliable.some(({ object, action }) => action === "DENY" && !model.isGenerated(object));
  const checked = reliable.filter(
    ({ object, action }) => !model.isGenerated(object) || (action === "ALLOW" && hasOwnDeny),
  );
  const rulesByPolicy = new Map(
    reliable.map((policy) => [policy, policy.rules.map(({ when }, index) => ({ policy, index, when }))]),
  );
  const indexes = new Map<string, ReturnType<typeof indexPredicates<Placed>>>();
  const shadowed = new Set<Placed>();

  return checked.flatMap((policy) => {
    const { object, action } = policy;
    const isOwn = !model.isGenerated(object);
    const beside = listPoliciesAlwaysBeside(model, policy);
    const index = cached(indexes, beside.map((each) => describeObject(each.object)).join(), () =>
      indexPredicates(
        beside.flatMap((each) => rulesByPolicy.get(each) ?? []),
        ({ when }) => when,
      ),
    );

    return (rulesByPolicy.get(policy) ?? []).flatMap((rule): Fault[] => {
      if (isReported(policy, rule.index)) return [];
      const written = policy.rules[rule.index];
      const about = written && listMatchers(written).map(({ attribute, values }) => [attribute, values]);
      const name = isOwn ? `rules[${rule.index}]` : "one of its grants";
      if (isImpossible(model, rule.when)) {
        return isOwn
          ? [
              {
                severity: "error",
                code: "rule-matches-nothing",
                object,
                about,
                message: `no request meets all the conditions of ${name}`,
              },
            ]
          : [];
      }
      const nameRules = (rules: readonly Placed[]) =>
        summarizeNames(
          rules.map(
            (each) =>
              `rules[${each.index}]${each.policy === policy ? "" : ` of ${describeObject(each.policy.object)}`}`,
          ),
        );
      // Of two equal rules, only one is reported.
      const near = index.overlapping(rule.when).filter((each) => each !== rule && !shadowed.has(each));
      const denying =
        action === "ALLOW"
          ? findCover(
              model,
              rule.when,
              near.filter((each) => each.policy.action === "DENY"),
            )
          : [];
      if (denying.length > 0) {
        return [
          {
            severity: "error",
            code: "shadowed-rule",
            object,
            about,
            message: `${name} lets nothing through: all that it matches is denied by ${nameRules(denying)}`,
          },
        ];
      }
      const alike = isOwn
        ? findCover(
            model,
            rule.when,
            near.filter((each) => each.policy.action === action),
          )
        : [];
      if (alike.length === 0) return [];
      shadowed.add(rule);
      return [
        {
          severity: "warning",
          code: "shadowed-rule",
          object,
          about,
          message: `${name} has no effect: all that it matches is matched by ${nameRules(alike)} too`,
        },
      ];
    });
  });
}

/** Lists the policies that apply wherever this one does, itself included. */
function listPoliciesAlwaysBeside(model: Model, policy: Policy): Policy[] {
  const { namespace, scope } = policy;
  const known = indexPodsByPolicy(model).get(policy) ?? [];
  // A policy without a selector also applies to the pods that are yet to come.
  const isGeneral = "labels" in scope && (known.length === 0 || Object.keys(scope.labels).length === 0);
  const pods = isGeneral ? [...known, model.workloads.synthesize(namespace, undefined, scope.labels)] : known;
  const [first = [policy], ...others] = pods.map((pod) => model.policies.at(pod));
  const sets = others.map((policies) => new Set(policies));
  return first.filter((each) => sets.every((set) => set.has(each)));
}

interface RouteRule {
  object: KubeObject;
  /** Such as `rules[0]`. */
  name: string;
  when: Predicate;
}

/** A rule is shadowed if, on every hostname that it serves, the entries before it take all of its requests. */
export function checkRouteShadows(model: Model): Fault[] {
  const tables = unique([...model.topology.gateways.values()].flatMap((gateway) => buildRouteTables(gateway)));
  const orders: RouteRule[][] = [
    ...tables
      .flatMap(({ virtualHosts }) => virtualHosts)
      .map(({ entries, unreachable }) =>
        [...entries, ...unreachable].map(({ route, rule, when }) => ({
          object: route.object,
          name: `rules[${rule}]`,
          when,
        })),
      ),
    ...listIstioListeners(model)
      .flatMap(({ virtualHosts }) => virtualHosts)
      .map(({ routes }) => routes.map(({ object, index, when }) => ({ object, name: `http[${index}]`, when }))),
  ];

  const covers = new Map<string, { rule: RouteRule; by: RouteRule[] | undefined }>();
  for (const order of orders) {
    const positions = new Map(order.map((rule, position) => [rule, position]));
    const index = indexPredicates(order, ({ when }) => when);
    for (const [position, rule] of order.entries()) {
      const known = cached(covers, `${describeObject(rule.object)} ${rule.name}`, () => ({ rule, by: [] }));
      if (!known.by) continue;
      const earlier = index.overlapping(rule.when).filter((each) => (positions.get(each) ?? 0) < position);
      const cover = findCover(model, rule.when, earlier);
      known.by = cover.length > 0 ? [...known.by, ...cover] : undefined;
    }
  }
  return [...covers.values()].flatMap(({ rule: { object, name }, by }): Fault[] => {
    const names = unique(
      (by ?? []).map((each) => (each.object === object ? each.name : `${each.name} of ${describeObject(each.object)}`)),
    );
    const message = `${name} gets no request: all that it matches is taken by ${summarizeNames(names)}`;
    return by ? [{ severity: "warning", code: "shadowed-rule", object, about: name, message }] : [];
  });
}
