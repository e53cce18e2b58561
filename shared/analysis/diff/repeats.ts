/**
 * One edit can show in several findings. This is the one place that drops a finding because another tells a reviewer
 * the same. For example, taking a policy off a Route opens `a.example` at the router. It also opens `A.EXAMPLE`, and
 * requests that go straight to the Route's pods with that host. Only the first of these is reported.
 */
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { parseUrl, type Query } from "../query.ts";
import { isRawTcp, type ValueSets } from "../solver/value-sets.ts";
import type { Doubt, Finding } from "./change.ts";
import { describeUrlChange } from "./wording.ts";

/** A finding is dropped if it needs some statements, and other findings make them all. */
interface RepeatRule {
  makes(finding: Finding): string[];
  needs(finding: Finding): string[];
}

/**
 * `API.a.com` and `api.a.com:81` can fare otherwise than `api.a.com`. That is news only if the plain name has no change
 * in the same direction, or if the odd spelling gets requests through unchecked where the plain name does not.
 */
const oddSpellings: RepeatRule = {
  makes: (finding) => (findOddSpelling(finding) ? [] : stateSpelling(finding)),
  needs: (finding) => (findOddSpelling(finding) ? stateSpelling(finding) : []),
};

function stateSpelling(finding: Finding): string[] {
  const { subject, result } = finding;
  const news = result.after === "allow" ? JSON.stringify([...withoutHost(finding)]) : result.direction;
  return listHosts(finding).map((host) => `${subject.name} ${host} ${news}`);
}

/** Whether an authorizer sees raw TCP is never known, so `unknown` is there what `external` is for a Route's requests. */
const rawTcpBesideRoute: RepeatRule = {
  makes(finding) {
    const verdicts = [finding.result.before, finding.result.after];
    const overTcp = verdicts.map((verdict) => (verdict === "external" ? "unknown" : verdict));
    return bypassesRouter(finding) && verdicts.includes("external") ? [stateConnections(finding, overTcp)] : [];
  },
  needs: (finding) =>
    isRawTcp(finding.valueSets) ? [stateConnections(finding, [finding.result.before, finding.result.after])] : [],
};

function stateConnections({ subject, valueSets }: Finding, verdicts: readonly string[]): string {
  return JSON.stringify([subject.name, valueSets.get("source"), valueSets.get("port"), verdicts]);
}

/** A Route's policy is enforced at its pods, so one edit shows both at its URL and inside the mesh. */
const routePodsBesideUrl: RepeatRule = {
  makes(finding) {
    if (finding.subject.destination) return [];
    // A narrowing never stands in for a line that would fail a review.
    return [
      ...stateRouteChange(finding, false),
      ...(finding.result.direction === "narrowed" ? [] : stateRouteChange(finding, true)),
    ];
  },
  needs: (finding) =>
    bypassesRouter(finding) ? stateRouteChange(finding, finding.result.direction !== "narrowed") : [],
};

function stateRouteChange({ result: { after, direction }, valueSets }: Finding, failsReview: boolean): string[] {
  const limits = [...valueSets].filter(
    ([field, { only, except }]) =>
      field !== "host" && field !== "port" && (field !== "method" || only || except.length > 0),
  );
  const news = JSON.stringify([failsReview, after, direction === "unjudged", limits]);
  return (valueSets.get("host")?.only ?? []).map((host) => host + news);
}

/** A gateway is named only where the URL alone does not show the change. */
const namedGateways: RepeatRule = {
  makes: (finding) => (finding.subject.destination || findGateway(finding) ? [] : stateUrlChange(finding)),
  needs: (finding) => (findGateway(finding) ? stateUrlChange(finding) : []),
};

function stateUrlChange(finding: Finding): string[] {
  const news = describeUrlChange(finding.result, withoutHost(finding), [], "");
  return listHosts(finding).map((host) => host + news);
}

/** A host that nothing known serves is `unknown` while some object may serve it. That object has a line of its own. */
function besideUnfollowedObjects(doubts: readonly Doubt[]): RepeatRule {
  return {
    makes: () => [...doubts],
    needs: ({ result: { before, after, doubt } }) =>
      doubt && (before === "deny" || after === "deny" || before === after) ? [doubt] : [],
  };
}

/** `doubts` are those of the lines about objects. */
export function dropRepeats(findings: readonly Finding[], doubts: readonly Doubt[] = []): Finding[] {
  const rules = [oddSpellings, rawTcpBesideRoute, routePodsBesideUrl, namedGateways, besideUnfollowedObjects(doubts)];
  return rules.reduce(
    (kept, { makes, needs }) => {
      const needed = kept.map(needs);
      if (needed.every(({ length }) => length === 0)) return kept;
      const made = new Set(kept.flatMap(makes));
      return kept.filter((_, index) => !needed[index]?.length || !needed[index].every((each) => made.has(each)));
    },
    [...findings],
  );
}

/** A name with a port adds nothing beside the name alone. */
export function listHosts({ valueSets }: Finding): string[] {
  const hosts = new Set(valueSets.get("host")?.only ?? ["any host"]);
  return [...hosts].filter((host) => host === withoutPort(host) || !hosts.has(withoutPort(host)));
}

export function withoutHost({ valueSets }: Finding): ValueSets {
  return new Map([...valueSets].filter(([field]) => field !== "host"));
}

/** Returns the example's host, if no plainer spelling of it shows the same. */
export function findOddSpelling({ result: { request } }: { result: { request: Query } }): string | undefined {
  const host = request.headers?.host ?? ("url" in request ? withoutPort(parseUrl(request.url).authority) : "");
  return /[A-Z]|\.$|\.:/.test(host) || ("url" in request && host.includes(":")) ? host : undefined;
}

export function findGateway({ result: { request } }: Finding): string | undefined {
  return "url" in request ? request.via : undefined;
}

/** The finding is about requests that go straight to a Route's pods, with the Route's host. */
export function bypassesRouter({ subject: { destination }, valueSets }: Finding): boolean {
  const hosts = valueSets.get("host")?.only ?? [];
  return destination !== undefined && hosts.length > 0 && hosts.every((host) => destination.routeHosts.has(host));
}
