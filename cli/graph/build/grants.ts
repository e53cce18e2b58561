/** Arrows from callers, read from the ALLOW rules that Istio enforces, whoever wrote them. */

import { explainRefusal, findWorkloadExposure } from "../../../shared/analysis/exposure.ts";
import type { Model } from "../../../shared/analysis/model.ts";
import type { Workload } from "../../../shared/analysis/workloads.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import { formatPrincipal } from "../../../shared/mesh/istio/mesh.ts";
import type { Policy } from "../../../shared/mesh/istio/policy.ts";
import type { Matcher } from "../../../shared/mesh/istio/rule.ts";
import { append, unique } from "../../../shared/runtime/collections.ts";
import type { Arrow, Card } from "../graph.ts";
import type { Places } from "./places.ts";
import type { Sheet } from "./sheet.ts";

const ONE_ACCOUNT = /^cluster\.local\/ns\/([^/*]+)\/sa\/([^/*]+)$/;
const EVERYTHING = "all";

interface Caller {
  caller: Card;
  /** A group of callers has none. */
  principal?: string;
}

export function drawGrants(model: Model, sheet: Sheet, places: Places): void {
  const arrowsBetween = (caller: Card, callee: Card): Arrow[] => {
    const routed = places.findRoutedArrows(caller, callee);
    return routed.length > 0 ? routed : [sheet.arrow(caller, callee)];
  };

  // A caller that is new to the picture joins the map, and is visited in its turn.
  for (const [callee, workloads] of places.workloads) {
    const allows = places.listPolicies(callee).filter(({ action }) => action === "ALLOW");
    const grants = allows.flatMap((policy) => listGrants(policy, sheet, places));
    // An arrow is broken only where nothing can get through.
    const isClosed =
      workloads.length > 0 && workloads.every((each) => each.object && !findWorkloadExposure(model, each));
    const wordsOn = new Map<Arrow, string[]>();
    const refused = new Set<Arrow>();
    for (const { caller, principal, words, notes } of grants) {
      const refusals = isClosed && principal ? listRefusals(model, workloads, principal) : undefined;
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

/** Returns the reasons, if each workload refuses this caller whatever it sends. */
function listRefusals(model: Model, workloads: readonly Workload[], principal: string): string[] | undefined {
  const reasons = workloads.flatMap((workload) => explainRefusal(model, workload, principal) ?? []);
  return reasons.length < workloads.length
    ? undefined
    : reasons.map((reason) => `Whatever it sends is denied: ${reason}`);
}

function listGrants(policy: Policy, sheet: Sheet, places: Places) {
  return policy.rules.flatMap(({ sources, operations, conditions }) => {
    const words = policy.unknownBecause
      ? ["?"]
      : operations.flatMap((matchers) => wordsFor([...matchers, ...conditions]));
    return sources.flatMap((source) => {
      const notes = operations.map((matchers) => noteOn(policy, [...source, ...matchers, ...conditions]));
      return findCallers([...source, ...conditions], policy, sheet, places).map((each) => ({ ...each, words, notes }));
    });
  });
}

/** Callers are drawn by the matcher that names them most closely. The others can only narrow that, and are in the arrow's notes. */
function findCallers(matchers: readonly Matcher[], policy: Policy, sheet: Sheet, places: Places): Caller[] {
  const group = (name: string): Caller => ({ caller: sheet.callers(name) });
  const account = (home: string, name: string): Caller[] =>
    places.ofAccount(`${home}/${name}`).map((caller) => ({ caller, principal: formatPrincipal(home, name) }));
  const principals = findValues(matchers, "source.principal");
  if (principals) {
    return principals.flatMap((principal) => {
      const [, home, name] = ONE_ACCOUNT.exec(principal) ?? [];
      return home && name ? account(home, name) : group(principal === "*" ? "any identity" : principal);
    });
  }
  const accounts = findValues(matchers, "source.serviceAccount");
  if (accounts) {
    return accounts.flatMap((value) => {
      const [name = "", home = policy.namespace] = value.split("/").reverse();
      return account(home, name);
    });
  }
  const namespaces = findValues(matchers, "source.namespace");
  if (namespaces) return namespaces.map((name) => group(`all in ${name}`));
  return [group(matchers.some(isAboutCaller) ? "some" : "anyone")];
}

function findValues(matchers: readonly Matcher[], attribute: string): readonly string[] | undefined {
  return matchers.find((matcher) => matcher.attribute === attribute && !matcher.negated)?.values;
}

function isAboutCaller({ attribute }: Matcher): boolean {
  return /^(?:source|remote|request\.auth)\./.test(attribute);
}

/** An arrow says as little as tells one grant from another: methods, or else paths, or else ports. */
function wordsFor(matchers: readonly Matcher[]): readonly string[] {
  const [methods, paths] = [findValues(matchers, "request.method"), findValues(matchers, "request.path")];
  // Every gRPC call is a POST to /package.Service/Method, so only the path's end tells one from another.
  const calls = paths?.flatMap((path) => /^\/[\w.]+\.\w+\/(\w+|\*)$/.exec(path)?.[1] ?? []);
  if ((methods ?? ["POST"]).join() === "POST" && calls && calls.length === paths?.length) return calls;
  return (
    methods ??
    paths ??
    findValues(matchers, "destination.port")?.map((port) => `:${port}`) ?? [
      matchers.every(isAboutCaller) ? EVERYTHING : "some",
    ]
  );
}

function noteOn({ object, unknownBecause }: Policy, matchers: readonly Matcher[]): string {
  if (unknownBecause) return `${describeObject(object)} may not be in force: ${unknownBecause}`;
  const terms = matchers
    .filter(({ attribute, negated }) => negated || attribute !== "source.principal")
    .map(({ attribute, negated, values }) => `${attribute} ${negated ? "not " : ""}${values.join(" or ")}`);
  return `${describeObject(object)} allows ${terms.join(", ") || "everything"}`;
}
