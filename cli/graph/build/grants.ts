/** Arrows from callers, read from the ALLOW rules that Istio enforces, whoever wrote them. */

import type { Model } from "../../../shared/analysis/model.ts";
import type { Workload } from "../../../shared/analysis/workloads.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import { type Limit, type Policy, principalOf } from "../../../shared/mesh/istio/index.ts";
import { append, unique } from "../../../shared/runtime/collections.ts";
import type { Arrow, Card } from "../graph.ts";
import { allowsOn, exposureOf, matchesWhere } from "./open-workloads.ts";
import type { Places } from "./places.ts";
import type { Sheet } from "./sheet.ts";

const ONE_ACCOUNT = /^cluster\.local\/ns\/([^/*]+)\/sa\/([^/*]+)$/;
const EVERYTHING = "all";

interface Caller {
  caller: Card;
  /** Absent for a group. */
  principal?: string;
}

export function drawGrants(model: Model, sheet: Sheet, places: Places): void {
  /** A gateway calls a backend through its routes, so the grant goes on their arrows. */
  const arrowsBetween = (caller: Card, callee: Card): Arrow[] => {
    const routed = places.routes.get(caller)?.flatMap((route) => sheet.findArrow(route, callee) ?? []) ?? [];
    return routed.length > 0 ? routed : [sheet.arrow(caller, callee)];
  };

  // A caller that is new to the picture joins the map, and is visited in its turn.
  for (const [callee, workloads] of places.workloads) {
    const allows = unique(workloads.flatMap((each) => allowsOn(model, each)));
    const grants = allows.flatMap((policy) => grantsOf(policy, sheet, places));
    // An arrow is broken only where nothing can get through.
    const isClosed = workloads.length > 0 && workloads.every((each) => each.object && !exposureOf(model, each));
    const wordsOn = new Map<Arrow, string[]>();
    const refused = new Set<Arrow>();
    for (const { caller, principal, words, notes } of grants) {
      const refusals = isClosed && principal ? refusalsOf(model, workloads, principal) : undefined;
      for (const arrow of arrowsBetween(caller, callee)) {
        if (refusals) refused.add(arrow);
        else for (const word of words) append(wordsOn, arrow, word);
        arrow.notes.push(...notes, ...(refusals ?? []));
      }
    }
    for (const [arrow, words] of wordsOn)
      arrow.label = words.includes(EVERYTHING) ? EVERYTHING : unique(words).join(" ");

    // Any group of callers may include the gateway.
    const hasGroup = grants.some(({ principal }) => !principal);
    const forwards = isClosed && !hasGroup ? (places.forwards.get(callee) ?? []) : [];
    const callers = new Set(grants.map(({ caller }) => caller.id));
    const direct = [...refused].filter(({ from }) => callers.has(from));
    for (const arrow of [...direct, ...forwards].filter((each) => !wordsOn.has(each))) {
      Object.assign(arrow, { label: refused.has(arrow) ? "refused" : "not granted", broken: true });
      if (!refused.has(arrow)) arrow.notes.push("No ALLOW rule of the backend names the gateway or router before it.");
    }
  }
}

/** Why, if at each workload a DENY rule matches this caller whatever it sends. */
function refusalsOf(model: Model, workloads: readonly Workload[], principal: string): string[] | undefined {
  const holds = (limit: Limit) => !limit.httpOnly && limit.holds({ principal }) === true;
  const refuses = ({ action, doubt, rules }: Policy) =>
    action === "DENY" && !doubt && rules.some((rule) => matchesWhere(rule, holds));
  const denials = workloads.flatMap((each) => model.enforcer(each).policies.find(refuses) ?? []);
  if (denials.length < workloads.length) return undefined;
  return denials.map(({ object }) => `${describeObject(object)} denies it everything`);
}

function grantsOf(policy: Policy, sheet: Sheet, places: Places) {
  return policy.rules.flatMap(({ sources, operations, conditions }) => {
    const words = policy.doubt ? ["?"] : operations.flatMap((limits) => wordsFor([...limits, ...conditions]));
    return sources.flatMap((source) => {
      const notes = operations.map((limits) => noteOn(policy, [...source, ...limits, ...conditions]));
      return callersOf([...source, ...conditions], policy, sheet, places).map((each) => ({ ...each, words, notes }));
    });
  });
}

/** By the limit that names them most closely. The others can only narrow that, and are in the arrow's notes. */
function callersOf(limits: readonly Limit[], policy: Policy, sheet: Sheet, places: Places): Caller[] {
  const group = (name: string): Caller => ({ caller: sheet.card({ kind: "Callers", name }, "outline") });
  const account = (home: string, name: string): Caller[] =>
    places.ofAccount(`${home}/${name}`).map((caller) => ({ caller, principal: principalOf(home, name) }));
  const principals = valuesOf(limits, "source.principal");
  if (principals) {
    return principals.flatMap((principal) => {
      const [, home, name] = ONE_ACCOUNT.exec(principal) ?? [];
      return home && name ? account(home, name) : group(principal === "*" ? "any identity" : principal);
    });
  }
  const accounts = valuesOf(limits, "source.serviceAccount");
  if (accounts) {
    return accounts.flatMap((value) => {
      const [name = "", home = policy.namespace] = value.split("/").reverse();
      return account(home, name);
    });
  }
  const namespaces = valuesOf(limits, "source.namespace");
  if (namespaces) return namespaces.map((name) => group(`all in ${name}`));
  return [group(limits.some(isAboutCaller) ? "some" : "anyone")];
}

function valuesOf(limits: readonly Limit[], attribute: string): readonly string[] | undefined {
  return limits.find((limit) => limit.attribute === attribute && !limit.negated)?.values;
}

function isAboutCaller({ attribute }: Limit): boolean {
  return /^(?:source|remote|request\.auth)\./.test(attribute);
}

/** As little as tells one grant from another: methods, or else paths, or else ports. */
function wordsFor(limits: readonly Limit[]): readonly string[] {
  return (
    valuesOf(limits, "request.method") ??
    valuesOf(limits, "request.path") ??
    valuesOf(limits, "destination.port")?.map((port) => `:${port}`) ?? [
      limits.every(isAboutCaller) ? EVERYTHING : "some",
    ]
  );
}

function noteOn({ object, doubt }: Policy, limits: readonly Limit[]): string {
  if (doubt) return `${describeObject(object)} is in doubt: ${doubt}`;
  const terms = limits
    .filter(({ attribute, negated }) => negated || attribute !== "source.principal")
    .map(({ attribute, negated, values }) => `${attribute} ${negated ? "not " : ""}${values.join(" or ")}`);
  return `${describeObject(object)} allows ${terms.join(", ") || "everything"}`;
}
