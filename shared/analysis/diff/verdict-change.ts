/** Decides whether a request that is treated differently has gained access, has lost it, or cannot be judged. */
import { DENIED, isCheckLabel, isForwardLabel } from "../effects.ts";
import { type Decision, isMoreOpen } from "../hops/follow.ts";
import { dependsOnRequest, NOT_SEARCHED } from "../solver/formula.ts";
import type { Region } from "../solver/search.ts";
import { differs } from "../solver/split.ts";
import { listNewEndpoints } from "../workload-history.ts";
import type { Backend } from "../workloads.ts";
import type { Direction, Doubt, VerdictChange } from "./change.ts";
import { mayOpen } from "./tightening.ts";

/** `unknown` may be anything from `deny` to `allow`. So only `allow` is surely no narrower than it, and `deny` no wider. */
export function classifyChange(earlier: Decision, later: Decision, { remaining }: Region): VerdictChange | undefined {
  const [before, after] = [earlier.verdict, later.verdict];
  const isAnonymous = ({ verdict, credentials }: Decision) => verdict === "external" && credentials === "none";
  const anonymous = isAnonymous(earlier) ? "before" : isAnonymous(later) ? "after" : undefined;
  const uncertain = after === "unknown" ? later : earlier;
  const unknownCode = uncertain.uncertainties[0]?.code;
  const change = (direction: Direction): VerdictChange => ({ direction, before, after, anonymous, doubt: unknownCode });
  const unjudged = (doubt: Doubt | undefined, reason: string): VerdictChange => ({
    direction: "unjudged",
    before,
    after,
    doubt,
    reason,
    effects: remaining.flatMap((pair) => (differs(pair) ? pair.label : [])).sort(),
  });

  const isKnown = before !== "unknown" && after !== "unknown";
  if (isKnown && isMoreOpen(after, before)) return change("widened");

  const detour = before !== "deny" && after !== "deny" && describeDetour(earlier.backends, later.backends);
  if (detour) return unjudged("other-backend", detour);

  // An edit may only close, however the unknown facts turn out, as when a DENY rule on an unknown header is added.
  const mayClose = () => mayOpen(remaining.map((pair) => ({ ...pair, before: pair.after, after: pair.before })));
  if (before === "unknown" && after === "unknown" && remaining.some(differs) && !mayOpen(remaining)) {
    return mayClose() ? change("narrowed") : undefined;
  }

  // The example stands for its whole region only if nothing that the search could not vary bears on the verdict.
  const verdictPairs = remaining.filter(({ label }) => !isCheckLabel(label) && !isForwardLabel(label));
  const isNowAllDenied = remaining.some((pair) => pair.label === DENIED && pair.after === true);
  const isUnsearched = verdictPairs.some((pair) => dependsOnRequest(pair.before) || dependsOnRequest(pair.after));
  if (!isNowAllDenied && isUnsearched && mayOpen(remaining)) {
    return unjudged("not-searched", NOT_SEARCHED);
  }
  if (before !== after && (isKnown || before === "allow" || after === "deny")) return change("narrowed");
  if (isKnown && isUnsearched && !mayOpen(remaining) && mayClose()) {
    return { direction: "narrowed", before, after: "unknown", lacksExample: true };
  }

  const checksDiffer = remaining.some((pair) => isCheckLabel(pair.label) && differs(pair));
  if (!isKnown) {
    if (before === "external" && !mayOpen(remaining)) return change("narrowed");
    const mayDiffer = before !== after || checksDiffer || verdictPairs.some(differs);
    return mayDiffer ? unjudged(unknownCode, uncertain.summary()) : undefined;
  }
  if (after !== "external") return undefined;
  if (anonymous === "after") return unjudged("credentials-dropped", "it now needs no credentials");
  return checksDiffer ? unjudged("other-authorizer-rules", "the authorizer or its rules changed") : undefined;
}

/** With the same verdict, a request may now reach something that it did not. */
function describeDetour(earlier: readonly Backend[], later: readonly Backend[]): string | undefined {
  for (const backend of later) {
    const isSameService = ({ service }: Backend) => service === backend.service;
    const sentAlike = earlier.filter(({ rewrite }) => rewrite === backend.rewrite);
    const onSamePort = sentAlike.filter((old) => isSameService(old) && old.port === backend.port);
    if (onSamePort.some(({ subset }) => subset === undefined || subset === backend.subset)) continue;
    // The Service may be another name for the same pods and port.
    if (backend.workloads.length > 0 && listNewEndpoints(sentAlike, backend).length === 0) continue;

    const pods = backend.subset === undefined ? "every pod" : `the subset ${backend.subset}`;
    if (onSamePort.length > 0) return `it now goes to ${pods} of Service ${backend.service}`;
    const port = backend.port === undefined ? "any port" : `port ${backend.port}`;
    if (sentAlike.some(isSameService)) return `it now goes to ${port} of Service ${backend.service}`;
    return earlier.some(isSameService)
      ? `the route changes it in another way before Service ${backend.service} gets it`
      : `it now goes to Service ${backend.service}`;
  }
  return undefined;
}
