/** A configuration as labelled formulas, such that the labels which hold for a request decide what becomes of it. */
import { compareText } from "../../cluster/object.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { and, type Formula, or } from "./formula.ts";

export interface Signal {
  /** Free of objects' names, so that renaming one changes no signal. */
  label: string;
  formula: Formula;
  /** It only chooses the request's way. */
  routing?: boolean;
}

/** Holds wherever the way that it is placed within is taken. */
export const TAKEN: Signal = { label: "taken", formula: true, routing: true };

export function within(scope: string, where: Formula, signals: readonly Signal[]): Signal[] {
  return signals.map((signal) => ({
    ...signal,
    label: `${scope} ${signal.label}`,
    formula: and([where, signal.formula]),
  }));
}

/** One signal for each label, which holds where any of that label's does. */
export function byLabel(signals: readonly Signal[]): Map<string, Signal> {
  const merged = new Map<string, Signal>();
  for (const [label, alike] of groupBy(signals, (signal) => signal.label))
    merged.set(label, { label, formula: or(unique(alike.map(({ formula }) => formula))), routing: alike[0]?.routing });
  return merged;
}

/** For a request that any of these pods may get. Their number and order do not count. */
export function oneOfPods(pods: readonly (readonly Signal[])[]): Signal[] {
  const distinct = pods.length > 1 ? [...new Map(pods.map((signals) => [identityOf(signals), signals]))] : undefined;
  const ordered = distinct?.sort(([a], [b]) => compareText(a, b)).map(([, signals]) => signals) ?? pods;
  return ordered.flatMap((signals, index) => within(`pod ${index}`, true, [TAKEN, ...signals]));
}

function identityOf(signals: readonly Signal[]): string {
  const parts = signals.map(({ label, formula }) => `${label} ${typeof formula === "boolean" ? formula : formula.id}`);
  return parts.sort().join("\n");
}
