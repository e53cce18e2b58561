/**
 * Shows that an edit only closes, although the verdict is unknown on both sides.
 *
 * Say that a request is denied "if A" before, and "if A or B" after, where nobody knows whether A or B holds. No value
 * of A and B lets the request through after the edit and not before it, so the edit is a tightening.
 */
import { CLOSED_TO_ANONYMOUS, DENIED, isCheckLabel, isForwardLabel, RESTRICTED } from "../effects.ts";
import { and, type Formula, not, or } from "../solver/formula.ts";
import { maySatisfy, separateNegations } from "../solver/satisfiable.ts";
import { differs, type Pair } from "../solver/split.ts";

const PROTECTIONS = [DENIED, RESTRICTED, CLOSED_TO_ANONYMOUS];

/** Whether the unknown facts can turn out so that a request of the region gets further than it did. */
export function mayOpen(pairs: readonly Pair[]): boolean {
  const remaining = pairs.map((pair) => ({
    ...pair,
    before: separateNegations(pair.before),
    after: separateNegations(pair.after),
  }));
  const findPair = (label: string) => remaining.find((pair) => pair.label === label);
  // A region leaves out the formulas that are true on both sides, so a missing one may be true.
  const hadAuthorizer = findPair(RESTRICTED)?.before ?? true;

  const openings = remaining.filter(differs).map(({ label, before, after }): Formula => {
    const [lost, gained] = [and([before, not(after)]), and([not(before), after])];
    if (PROTECTIONS.includes(label)) return lost;
    // Beside an authorizer's other checks, a new one may be another way to authenticate.
    if (isCheckLabel(label)) return or([lost, and([gained, hadAuthorizer])]);
    // Whatever is not modelled may have refused the request before, or may now let it through.
    return isForwardLabel(label) ? gained : or([lost, gained]);
  });
  return maySatisfy(and([not(findPair(DENIED)?.after ?? false), or(openings)]));
}
