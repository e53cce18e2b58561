/** Merges what the search found into as few lines as say it all. */

import { compareText } from "../../cluster/object.ts";
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { addressOf, type Question } from "../question.ts";
import type { AccessChange } from "./access.ts";
import { isDestination } from "./destinations.ts";
import { isForRoute, withoutRouteEchoes } from "./route-echoes.ts";
import type { Found } from "./search.ts";
import type { Shift } from "./shift.ts";
import type { Subject } from "./subject.ts";
import { byUrl, inMesh, list } from "./wording.ts";

export interface Finding extends Found<Shift & { request: Question }> {
  subject: Subject;
}

export function linesOf(findings: readonly Finding[]): AccessChange[] {
  const { lapses, others } = lapseChanges(withoutRouteEchoes(findings));
  const ofGate = groupBy(others, (finding) => (isFromGate(finding) ? finding.subject.gate : undefined));
  const rest = groupBy(ofGate.get(undefined) ?? [], ({ subject }) => subject.isMesh);
  const worded = [...lapses, ...meshChanges(rest.get(true) ?? []), ...urlChanges(rest.get(false) ?? [])];
  const changes = [...new Map(worded.toReversed().map((each) => [each.summary + each.affects, each])).values()];
  changes.sort((a, b) => compareText(a.affects.join(), b.affects.join()) || compareText(a.summary, b.summary));
  return [...gateChange(ofGate.get("opened") ?? []), ...gateChange(ofGate.get("closed") ?? []), ...changes];
}

/** A name with a port adds nothing beside the name alone. */
function hostsOf({ extents }: Finding): string[] {
  const hosts = new Set(extents.get("host")?.only ?? ["any host"]);
  return [...hosts].filter((host) => host === withoutPort(host) || !hosts.has(withoutPort(host)));
}

/** The example's host, if no plainer spelling of it shows the same. */
function oddSpelling({ result: { request } }: Finding): string | undefined {
  const host = request.headers?.host ?? ("url" in request ? addressOf(request.url).authority.replace(/:.*/, "") : "");
  return /[A-Z]|\.$|\.:/.test(host) || ("url" in request && host.includes(":")) ? host : undefined;
}

/**
 * `API.a.com` and `api.a.com:81` can fare otherwise than `api.a.com`. That is news only if the plain name has none of
 * its kind, or if it lets requests through unchecked where the plain name does not.
 */
export function withoutEchoes(findings: readonly Finding[]): Finding[] {
  const newsOf = ({ result: { direction, after }, extents }: Finding) =>
    after === "allow" ? JSON.stringify([...extents].filter(([field]) => field !== "host")) : direction;
  const told = new Set(
    findings.flatMap((each) => (oddSpelling(each) ? [] : hostsOf(each).map((host) => host + newsOf(each)))),
  );
  return findings.filter((each) => !oddSpelling(each) || !hostsOf(each).every((host) => told.has(host + newsOf(each))));
}

function changeOf([first]: readonly Finding[], affects: string[], summary: (first: Finding) => string): AccessChange[] {
  if (!first) return [];
  const { direction, request, before, after } = first.result;
  return [{ direction, summary: summary(first), affects, example: { request, before, after } }];
}

/** A workload that loses its proxy puts every one of its rules in doubt, for one reason. */
function lapseChanges(findings: readonly Finding[]): { lapses: AccessChange[]; others: Finding[] } {
  const lapseOf = ({ subject, result }: Finding) =>
    isDestination(subject) && result.after === "unknown" ? subject.lapse : undefined;
  const doubted = findings.filter((each) => lapseOf(each) && each.result.direction === "unjudged");
  const lapses = [...groupBy(doubted, lapseOf)].flatMap(([reason, alike]) => {
    const affects = unique(alike.map(({ subject }) => subject.name));
    return changeOf(alike, affects, () => `the policies of ${list(affects)} may no longer be enforced: ${reason}`);
  });
  const told = new Set(doubted.map(({ subject }) => subject));
  return { lapses, others: findings.filter((each) => !(lapseOf(each) && told.has(each.subject))) };
}

/** All that a gate opens or closes is one piece of news. */
function isFromGate({ subject: { gate }, result: { direction, before, after } }: Finding): boolean {
  return gate === "opened" ? direction === "widened" && before === "deny" : gate === "closed" && after === "deny";
}

function gateChange(findings: readonly Finding[]): AccessChange[] {
  const affects = unique(findings.map(({ subject }) => subject.name));
  // The best example is the one that needs the least of its caller.
  const plainest = findings.toSorted((a, b) => namesIn(a) - namesIn(b));
  const names = unique(
    findings.map(({ subject }) =>
      isDestination(subject) && subject.isGone ? `${subject.name} (if any of its pods remain)` : subject.name,
    ),
  );
  const [is, it] = names.length > 1 || names[0]?.startsWith("pods with ") ? ["are", "them"] : ["is", "it"];
  return changeOf(plainest, affects, ({ subject }) =>
    subject.gate === "opened"
      ? `${list(names)} ${is} now open to everyone: no ALLOW policy protects ${it} any longer`
      : `${list(names)} ${is} now closed, except to what ALLOW policies grant`,
  );
}

function namesIn({ extents }: Finding): number {
  return [...extents.values()].filter(({ only }) => only).length;
}

/** Each Route has a host of its own, which must not keep the same news about many of them from sharing a line. */
function meshChanges(findings: readonly Finding[]): AccessChange[] {
  const keyOf = (each: Finding) =>
    isForRoute(each) ? JSON.stringify([{ ...each.result, request: undefined }, [...hostless(each)]]) : each.key;
  return [...groupBy(findings, keyOf).values()].flatMap((alike) => {
    const affects = unique(alike.map(({ subject }) => subject.name));
    return changeOf(alike, affects, (first) => {
      if (!isForRoute(first)) return inMesh(first.result, first.extents, affects);
      const host = affects.length > 1 ? "each under its Route's host" : `as ${list(alike.flatMap(hostsOf), "or")}`;
      return `bypassing the router, ${inMesh(first.result, hostless(first), affects, `, ${host}`)}`;
    });
  });
}

const hostless = ({ extents }: Finding) => new Map([...extents].filter(([field]) => field !== "host"));

/** The same news on several hosts or ports is one line. A gateway is named only where the URL alone does not show it. */
function urlChanges(findings: readonly Finding[]): AccessChange[] {
  const viaOf = ({ result: { request } }: Finding) => ("url" in request ? request.via : undefined);
  const newsOf = (each: Finding) => byUrl(each.result, hostless(each), [], "");
  const told = new Set(
    findings.flatMap((each) => (viaOf(each) ? [] : hostsOf(each).map((host) => host + newsOf(each)))),
  );
  const fresh = findings.filter(
    (each) => !viaOf(each) || !hostsOf(each).every((host) => told.has(host + newsOf(each))),
  );
  const placeOf = (each: Finding) =>
    (viaOf(each) ? ` at Gateway ${viaOf(each)}` : "") + (oddSpelling(each) ? ` (spelt like ${oddSpelling(each)})` : "");
  const keyOf = (each: Finding) => JSON.stringify([placeOf(each), newsOf(each), each.extents.get("host")?.except]);

  return [...groupBy(fresh, keyOf).values()].flatMap((alike) => {
    const affects = unique(alike.flatMap(hostsOf)).sort();
    return changeOf(alike, affects, (first) => byUrl(first.result, first.extents, affects, placeOf(first)));
  });
}
