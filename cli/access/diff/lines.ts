/** Merges what the search found into as few lines as say it all. */
import { compareText } from "../../../shared/cluster/object.ts";
import { groupBy, unique } from "../../../shared/collections.ts";
import { addressOf, type Question } from "../question.ts";
import type { AccessChange } from "./access.ts";
import type { Found } from "./search.ts";
import type { Shift } from "./shift.ts";
import type { Subject } from "./subject.ts";
import { byUrl, inMesh, list } from "./wording.ts";

export interface Finding extends Found<Shift & { request: Question }> {
  subject: Subject;
}

export function linesOf(findings: readonly Finding[]): AccessChange[] {
  const ofGate = groupBy(findings, (finding) => (isFromGate(finding) ? finding.subject.gate : undefined));
  const rest = groupBy(ofGate.get(undefined) ?? [], ({ subject }) => subject.isMesh);
  const changes = [...meshChanges(rest.get(true) ?? []), ...urlChanges(rest.get(false) ?? [])];
  changes.sort((a, b) => compareText(a.affects.join(), b.affects.join()) || compareText(a.summary, b.summary));
  return [...gateChange(ofGate.get("opened") ?? []), ...gateChange(ofGate.get("closed") ?? []), ...changes];
}

const hostsOf = ({ extents }: Finding) => extents.get("host")?.only ?? ["any host"];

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

/** All that a gate opens or closes is one piece of news. */
function isFromGate({ subject: { gate }, result: { direction, before, after } }: Finding): boolean {
  return gate === "opened" ? direction === "widened" && before === "deny" : gate === "closed" && after === "deny";
}

function gateChange(findings: readonly Finding[]): AccessChange[] {
  const affects = unique(findings.map(({ subject }) => subject.name));
  // The best example is the one that needs the least of its caller.
  const plainest = findings.toSorted((a, b) => namesIn(a) - namesIn(b));
  const [is, it] = affects.length > 1 ? ["are", "them"] : ["is", "it"];
  return changeOf(plainest, affects, ({ subject }) =>
    subject.gate === "opened"
      ? `${list(affects)} ${is} now open to everyone: no ALLOW policy protects ${it} any longer`
      : `${list(affects)} ${is} now closed, except to what ALLOW policies grant`,
  );
}

function namesIn({ extents }: Finding): number {
  return [...extents.values()].filter(({ only }) => only).length;
}

function meshChanges(findings: readonly Finding[]): AccessChange[] {
  return [...groupBy(findings, ({ key }) => key).values()].flatMap((alike) => {
    const affects = alike.map(({ subject }) => subject.name);
    return changeOf(alike, affects, ({ result, extents }) => inMesh(result, extents, affects));
  });
}

/** The same news on several hosts or ports is one line. A gateway is named only where the URL alone does not show it. */
function urlChanges(findings: readonly Finding[]): AccessChange[] {
  const viaOf = ({ result: { request } }: Finding) => ("url" in request ? request.via : undefined);
  const newsOf = ({ result, extents }: Finding) =>
    byUrl(result, new Map([...extents].filter(([field]) => field !== "host")), [], "");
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
