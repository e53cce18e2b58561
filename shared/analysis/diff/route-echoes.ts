/** A Route's policy is enforced at its pods, so one edit shows both at its URL and inside the mesh. */
import { groupBy } from "../../runtime/collections.ts";
import { isDestination } from "./destinations.ts";
import { isRawTcp } from "./extent.ts";
import type { Finding } from "./lines.ts";

const hostsOf = ({ extents }: Finding) => extents.get("host")?.only ?? [];

const isAuthorizers = ({ result }: Finding) => result.before === "external" || result.after === "external";

/** It is about requests that go straight to a Route's pods, with the Route's host. */
export function isForRoute(finding: Finding): boolean {
  const { subject } = finding;
  const hosts = hostsOf(finding);
  return isDestination(subject) && hosts.length > 0 && hosts.every((host) => subject.routeHosts.has(host));
}

/** Which requests it is about, apart from the host and port, and what now becomes of them. */
function newsOf({ result: { after, direction }, extents }: Finding): string {
  const limits = [...extents].filter(
    ([field, { only, except }]) =>
      !["host", "port"].includes(field) && (field !== "method" || only || except.length > 0),
  );
  return JSON.stringify([after, direction === "unjudged", limits]);
}

/** Leaves out the findings inside the mesh that tell a reviewer nothing more than another does. */
export function withoutRouteEchoes(findings: readonly Finding[]): Finding[] {
  const byUrl = groupBy(
    findings.flatMap((each) => (each.subject.isMesh ? [] : hostsOf(each).map((host) => ({ host, each })))),
    ({ host, each }) => host + newsOf(each),
  );
  // A narrowing never stands in for a line that would fail a review.
  const isToldAt = (host: string, finding: Finding) =>
    byUrl
      .get(host + newsOf(finding))
      ?.some(({ each }) => each.result.direction !== "narrowed" || finding.result.direction === "narrowed");

  return [...groupBy(findings, ({ subject }) => subject)].flatMap(([subject, own]) => {
    if (!isDestination(subject) || subject.routeHosts.size === 0) return own;
    const told = new Set(own.filter((each) => isForRoute(each) && isAuthorizers(each)).map(tcpTwinOf));
    return own.filter((each) =>
      isRawTcp(each.extents)
        ? !told.has(portAndVerdicts(each, each.result.before, each.result.after))
        : !(isForRoute(each) && hostsOf(each).every((host) => isToldAt(host, each))),
    );
  });
}

/** Whether an authorizer sees raw TCP is never known, so `unknown` is there what `external` is for HTTP. */
function tcpTwinOf(finding: Finding): string {
  const overTcp = (verdict: string) => (verdict === "external" ? "unknown" : verdict);
  return portAndVerdicts(finding, overTcp(finding.result.before), overTcp(finding.result.after));
}

function portAndVerdicts({ extents }: Finding, before: string, after: string): string {
  return JSON.stringify([extents.get("source"), extents.get("port"), before, after]);
}
