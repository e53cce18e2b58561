/** Puts findings into lines. Findings that say the same of several destinations or hosts share one line. */
import { compareText } from "../../cluster/object.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { takeFingerprint } from "../fingerprint.ts";
import { type AccessChange, type Finding, findUnjudgedCode, type VERDICT_CODES } from "./change.ts";
import { bypassesRouter, findGateway, findOddSpelling, listHosts, withoutHost } from "./repeats.ts";
import { describeMeshChange, describeUrlChange, list } from "./wording.ts";

/** Workloads that lost their last ALLOW policy come first. */
export function writeLines(findings: readonly Finding[]): AccessChange[] {
  const chooseSection = (finding: Finding) => {
    if (isFromLostSidecar(finding)) return "sidecar";
    if (isFromDefaultChange(finding)) return finding.subject.destination?.defaultChange;
    return finding.subject.destination ? "mesh" : "url";
  };
  const sections = groupBy(findings, chooseSection);
  const section = (name: ReturnType<typeof chooseSection>) => sections.get(name) ?? [];

  const worded = [
    ...writeLostSidecars(section("sidecar")),
    ...writeMeshLines(section("mesh")),
    ...writeUrlLines(section("url")),
  ];
  const lines = [...new Map(worded.toReversed().map((line) => [line.summary + line.affects, line])).values()];
  lines.sort((a, b) => compareText(a.affects.join(), b.affects.join()) || compareText(a.summary, b.summary));
  return [...writeDefaultChange(section("opened")), ...writeDefaultChange(section("closed")), ...lines];
}

/** The first finding gives the line its direction and its example. */
function writeLine(
  findings: readonly Finding[],
  affects: string[],
  summarize: (first: Finding) => string,
): AccessChange[] {
  const [first] = findings;
  if (!first) return [];
  const { direction, request, earlierRequest, before, after, lacksExample } = first.result;
  const { doubt = "unknown-condition" } = first.result;
  const isJudged = direction !== "unjudged";
  const cause = isJudged ? chooseCode(first) : doubt;
  // The summary cuts long lists short, so the fingerprint is taken from the sets themselves.
  const requests = findings.map(({ subject, valueSets, result }) =>
    JSON.stringify([subject.name, [...valueSets].sort(), result.before, result.after, result.effects]),
  );
  return [
    {
      direction,
      code: isJudged ? cause : findUnjudgedCode(doubt),
      fingerprint: takeFingerprint(cause, unique(requests).sort()),
      summary: summarize(first),
      affects,
      example: lacksExample ? undefined : { request, ...(earlierRequest && { earlierRequest }), before, after },
    },
  ];
}

function chooseCode(finding: Finding): (typeof VERDICT_CODES)[number] {
  const { direction, before, after } = finding.result;
  if (isFromDefaultChange(finding)) return direction === "widened" ? "workload-opened" : "workload-closed";
  if (direction === "widened") return before === "deny" ? "access-granted" : "authentication-removed";
  if (after === "unknown") return "may-be-refused";
  return after === "deny" ? "access-revoked" : "authentication-added";
}

const listDestinations = (findings: readonly Finding[]) => unique(findings.map(({ subject }) => subject.name));

function isFromLostSidecar({ subject, result }: Finding): boolean {
  return result.direction === "widened" && subject.destination?.lostSidecar !== undefined;
}

/** A workload that leaves the mesh loses every one of its rules, for one reason. */
function writeLostSidecars(findings: readonly Finding[]): AccessChange[] {
  const byReason = groupBy(findings, ({ subject }) => subject.destination?.lostSidecar);
  return [...byReason].flatMap(([reason, alike]) => {
    const affects = listDestinations(alike);
    return writeLine(alike, affects, () => `the policies of ${list(affects)} are no longer enforced: ${reason}`);
  });
}

/** All that a workload's last ALLOW policy leaves open, or that its first one closes, is one piece of news. */
function isFromDefaultChange({ subject, result: { direction, before, after } }: Finding): boolean {
  const change = subject.destination?.defaultChange;
  return change === "opened" ? direction === "widened" && before === "deny" : change === "closed" && after === "deny";
}

function writeDefaultChange(findings: readonly Finding[]): AccessChange[] {
  // The best example is the one that needs the least of its caller.
  const countNamedFields = ({ valueSets }: Finding) => [...valueSets.values()].filter(({ only }) => only).length;
  const plainestFirst = findings.toSorted((a, b) => countNamedFields(a) - countNamedFields(b));
  const names = unique(
    findings.map(({ subject: { name, destination } }) =>
      destination?.isGone ? `${name} (if any of its pods remain)` : name,
    ),
  );
  const [is, it] = names.length > 1 || names[0]?.startsWith("pods with ") ? ["are", "them"] : ["is", "it"];
  return writeLine(plainestFirst, listDestinations(findings), ({ subject }) =>
    subject.destination?.defaultChange === "opened"
      ? `${list(names)} ${is} now open to everyone: no ALLOW policy protects ${it} any longer`
      : `${list(names)} ${is} now closed, except to what ALLOW policies grant`,
  );
}

/** Each Route has a host of its own, which must not keep the same news about many of them from sharing a line. */
function writeMeshLines(findings: readonly Finding[]): AccessChange[] {
  const identifyNews = (finding: Finding) =>
    bypassesRouter(finding)
      ? JSON.stringify([{ ...finding.result, request: undefined }, [...withoutHost(finding)]])
      : finding.key;
  return [...groupBy(findings, identifyNews).values()].flatMap((alike) => {
    const affects = listDestinations(alike);
    return writeLine(alike, affects, (first) => {
      if (!bypassesRouter(first)) return describeMeshChange(first.result, first.valueSets, affects);
      const host = affects.length > 1 ? "each under its Route's host" : `as ${list(alike.flatMap(listHosts), "or")}`;
      return `bypassing the router, ${describeMeshChange(first.result, withoutHost(first), affects, `, ${host}`)}`;
    });
  });
}

/** The same news on several hosts or ports is one line. */
function writeUrlLines(findings: readonly Finding[]): AccessChange[] {
  const describePlace = (finding: Finding) => {
    const [gateway, spelling] = [findGateway(finding), findOddSpelling(finding)];
    return (gateway ? ` at Gateway ${gateway}` : "") + (spelling ? ` (spelt like ${spelling})` : "");
  };
  const identifyNews = (finding: Finding) =>
    JSON.stringify([
      describePlace(finding),
      describeUrlChange(finding.result, withoutHost(finding), [], ""),
      finding.valueSets.get("host")?.except,
    ]);
  return [...groupBy(findings, identifyNews).values()].flatMap((alike) => {
    const affects = unique(alike.flatMap(listHosts)).sort();
    return writeLine(alike, affects, (first) =>
      describeUrlChange(first.result, first.valueSets, affects, describePlace(first)),
    );
  });
}
