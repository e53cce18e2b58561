/** Looks for a request that is treated otherwise than expected. If the solver finds none, there is none. */
import { CLOSED_TO_ANONYMOUS, DENIED, RESTRICTED } from "../effects.ts";
import type { Decision } from "../hops/follow.ts";
import type { Model } from "../model.ts";
import type { Query } from "../query.ts";
import { judgeExample, type Target } from "../reach/targets.ts";
import { TooComplex } from "../solver/automaton.ts";
import { and, type Formula, NOT_SEARCHED, not, or } from "../solver/formula.ts";
import { mayHold } from "../solver/satisfiable.ts";
import { type LabelledFormulas, search } from "../solver/search.ts";

/** `authenticated` is expected of requests that carry no credentials: each is denied, or an authorizer asks for some. */
export type Expectation = "denied" | "authenticated" | "allowed";

export interface Breach {
  /** Whether `explain` confirms it. If not, it is only not ruled out. */
  isCertain: boolean;
  /** This is absent if the search was given up. */
  example?: Query;
  /** What `explain` says of the example. */
  verdict?: Decision["verdict"];
  summary: string;
}

interface Test {
  /** The requests that may fare otherwise than expected. An effect that is unknown denies nothing, so it is among them. */
  suspects(effects: LabelledFormulas): Formula;
  isBreach(decision: Decision): boolean;
}

const TESTS: Record<Expectation, Test> = {
  denied: {
    suspects: (effects) => not(effects.get(DENIED) ?? false),
    isBreach: ({ possible }) => !possible.includes("deny"),
  },
  authenticated: {
    suspects: (effects) => not(effects.get(CLOSED_TO_ANONYMOUS) ?? false),
    // An anonymous caller may still have to pass one of the authorizer's own rules.
    isBreach: ({ verdict, credentials, steps }) =>
      verdict === "allow" ||
      (verdict === "external" && credentials === "none" && !steps().some(({ stage }) => stage === "authorization")),
  },
  allowed: {
    suspects: (effects) =>
      or(
        [...effects].flatMap(([label, formula]) =>
          label === RESTRICTED || label.startsWith("unknown ") ? formula : [],
        ),
      ),
    isBreach: ({ possible }) => !possible.includes("allow"),
  },
};

/** Returns a certain breach among the selected requests if there is one, and otherwise the first that may be one. */
export function findBreach(
  model: Model,
  target: Target,
  selected: Formula,
  expectation: Expectation,
): Breach | undefined {
  const { suspects, isBreach } = TESTS[expectation];
  const after = new Map([["suspect", and([selected, suspects(target.effects)])]]);
  let best: Breach | undefined;
  try {
    search(
      { before: new Map(), after, onlyHttp: Boolean(target.ingress), isDone: () => best?.isCertain === true },
      ({ values, remaining }) => {
        if (remaining.some((pair) => !mayHold(pair.after))) return undefined;
        const { example, decision } = judgeExample(model, target, values);
        const { verdict } = decision;
        const isCertain = isBreach(decision);
        // Whatever the example's verdict, the formula has not ruled out its region.
        const isExplained = isCertain || verdict === "unknown" || verdict === "external";
        const summary = isExplained ? decision.summary() : NOT_SEARCHED;
        if (isCertain || !best) best = { isCertain, example, verdict, summary };
        return undefined;
      },
    );
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    return best ?? { isCertain: false, summary: `the search was given up, since ${error.message}` };
  }
  return best;
}
