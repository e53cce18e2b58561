/** Arrows from callers, read from the ALLOW rules that Istio enforces, whoever wrote them. */
import { describeObject } from "../../../shared/cluster/object.ts";
import { append, unique } from "../../../shared/collections.ts";
import type { Policy } from "../../../shared/istio/policy.ts";
import type { Limit } from "../../../shared/istio/rule.ts";
import type { Model } from "../../access/model.ts";
import { doubtAt, type Workload } from "../../access/workloads.ts";
import type { Arrow, Card } from "../graph.ts";
import type { Places } from "./places.ts";
import type { Sheet } from "./sheet.ts";

const ONE_ACCOUNT = /^cluster\.local\/ns\/([^/*]+)\/sa\/([^/*]+)$/;
const CALLERS = "Callers";
const EVERYTHING = "all";

export function drawGrants(model: Model, sheet: Sheet, places: Places): void {
  const allowsOn = (workload: Workload) => model.enforcer(workload).policies.filter(({ action }) => action === "ALLOW");
  /** A gateway calls a backend through its routes, so the grant goes on their arrows. */
  const arrowsBetween = (caller: Card, callee: Card): Arrow[] => {
    const routed = places.routes.get(caller)?.flatMap((route) => sheet.findArrow(route, callee) ?? []) ?? [];
    return routed.length > 0 ? routed : [sheet.arrow(caller, callee)];
  };

  // A caller that is new to the picture joins the map, and is visited in its turn.
  for (const [callee, workloads] of places.workloads) {
    const grants = unique(workloads.flatMap(allowsOn)).flatMap((policy) => grantsOf(policy, sheet, places));
    const wordsOn = new Map<Arrow, string[]>();
    for (const { caller, words, notes } of grants) {
      for (const arrow of arrowsBetween(caller, callee)) {
        for (const word of words) append(wordsOn, arrow, word);
        arrow.notes.push(...notes);
      }
    }
    for (const [arrow, words] of wordsOn)
      arrow.label = words.includes(EVERYTHING) ? EVERYTHING : unique(words).join(" ");

    const closed =
      workloads.length > 0 && workloads.every((each) => each.object && !doubtAt(each) && allowsOn(each).length > 0);
    // Any group of callers may include the gateway.
    if (!closed || grants.some(({ caller }) => caller.kind === CALLERS)) continue;
    for (const arrow of places.forwards.get(callee) ?? []) {
      if (wordsOn.has(arrow)) continue;
      Object.assign(arrow, { label: "not granted", broken: true });
      arrow.notes.push("No ALLOW rule of the backend names the gateway or router before it.");
    }
  }
}

function grantsOf(policy: Policy, sheet: Sheet, places: Places) {
  return policy.rules.flatMap(({ sources, operations, conditions }) => {
    const words = policy.doubt ? ["?"] : operations.flatMap((limits) => wordsFor([...limits, ...conditions]));
    return sources.flatMap((source) => {
      const notes = operations.map((limits) => noteOn(policy, [...source, ...limits, ...conditions]));
      return callersOf([...source, ...conditions], policy, sheet, places).map((caller) => ({ caller, words, notes }));
    });
  });
}

/** By the limit that names them most closely. The others can only narrow that, and are in the arrow's notes. */
function callersOf(limits: readonly Limit[], { namespace }: Policy, sheet: Sheet, places: Places): Card[] {
  const group = (name: string) => sheet.card({ kind: CALLERS, name }, "outline");
  const principals = valuesOf(limits, "source.principal");
  if (principals) {
    return principals.flatMap((principal) => {
      const [, home, name] = ONE_ACCOUNT.exec(principal) ?? [];
      return name ? places.ofAccount(`${home}/${name}`) : group(principal === "*" ? "any identity" : principal);
    });
  }
  const accounts = valuesOf(limits, "source.serviceAccount");
  if (accounts) return accounts.flatMap((name) => places.ofAccount(name.includes("/") ? name : `${namespace}/${name}`));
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
