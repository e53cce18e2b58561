/** How one request fares before and after. */
import type { Verdict } from "../../mesh/istio/index.ts";
import type { Backend } from "../backends.ts";
import { ANONYMOUS } from "../chain/authorino.ts";
import type { Passage } from "../chain/passage.ts";
import { freshEndpoints } from "./reach.ts";
import type { Region } from "./search.ts";

export type Direction = "widened" | "unjudged" | "narrowed";

export interface Shift {
  direction: Direction;
  before: Verdict;
  after: Verdict;
  /** Why it cannot be judged. */
  doubt?: string;
}

/** `unknown` may be anything from `deny` to `allow`, so only those two are surely no wider, or no narrower, than it. */
export function shiftOf(earlier: Passage, later: Passage, { rulesDiffer, variesIn }: Region): Shift | undefined {
  const [before, after] = [earlier.verdict, later.verdict];
  const shift = (direction: Direction, doubt?: string): Shift => ({ direction, before, after, doubt });
  const openness = (verdict: Verdict) => ["deny", "external", "allow"].indexOf(verdict);
  const isKnown = before !== "unknown" && after !== "unknown";
  if (isKnown && openness(after) > openness(before)) return shift("widened");
  const detour = before !== "deny" && after !== "deny" && detourOf(earlier, later);
  if (detour) return shift("unjudged", detour);
  const isAsked = later.viaAuthorino || (earlier.viaAuthorino && after !== "deny");
  if (variesIn.has("istio") || (variesIn.has("authorino") && isAsked)) {
    return shift("unjudged", "a condition tests the request in a way that is not searched");
  }
  if (before !== after && (isKnown || before === "allow" || after === "deny")) return shift("narrowed");

  const checksDiffer = earlier.checks.join("\n") !== later.checks.join("\n");
  if (!isKnown) {
    const doubt = after === "unknown" ? later.summary : earlier.summary;
    return before !== after || rulesDiffer || checksDiffer ? shift("unjudged", doubt) : undefined;
  }
  if (!checksDiffer) return undefined;
  const isNowAnonymous = later.checks.includes(ANONYMOUS) && !earlier.checks.includes(ANONYMOUS);
  return shift("unjudged", isNowAnonymous ? "it now needs no credentials" : "the authorizer or its rules changed");
}

/** With the same verdict, a request may now reach something that it did not. */
function detourOf({ onward: earlier = [] }: Passage, { onward: later = [] }: Passage): string | undefined {
  for (const way of later) {
    if (earlier.some((old) => old.service === way.service && old.port === way.port && old.rewrite === way.rewrite))
      continue;
    const sentAlike = earlier.filter(({ rewrite }) => rewrite === way.rewrite);
    // Another name for the same pods and port.
    if (way.workloads.length > 0 && freshEndpoints(sentAlike, way).length === 0) continue;
    const isKnown = ({ service }: Backend) => service === way.service;
    if (sentAlike.some(isKnown)) return `it now goes to ${portOf(way)} of Service ${way.service}`;
    return earlier.some(isKnown)
      ? `the route changes it in another way before Service ${way.service} gets it`
      : `it now goes to Service ${way.service}`;
  }
  return undefined;
}

const portOf = ({ port }: Backend) => (port === undefined ? "any port" : `port ${port}`);
