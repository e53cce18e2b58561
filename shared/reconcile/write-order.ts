/** Runs steps as concurrently as their order allows. */
import pLimit, { type LimitFunction } from "p-limit";
import { describeObject, objectKey } from "../cluster/object.ts";
import type { Step } from "./steps.ts";

const CONCURRENT_WRITES = 8;

/** Carries out a step, and says whether it is done, so that those after it may start. */
export type Perform = (step: Step) => Promise<boolean>;

/**
 * Guarantees: a step starts only once all before it are done, steps on one object never overlap, and each step runs at
 * most once. So whenever the process stops, what has been written is a prefix of the order.
 */
export class WriteOrder {
  readonly #perform: Perform;
  readonly #limit = pLimit(CONCURRENT_WRITES);
  readonly #perObject = new Map<string, LimitFunction>();
  readonly #results = new Map<Step, Promise<boolean>>();
  readonly #errors: unknown[] = [];

  constructor(perform: Perform) {
    this.#perform = perform;
  }

  /** If `perform` rejects, nothing more starts, and this rejects once the steps in flight have ended. */
  async run(steps: readonly Step[]): Promise<void> {
    await Promise.all(sorted(steps).map((step) => this.#start(step)));
    if (this.#errors.length > 0) throw this.#errors[0];
  }

  #start(step: Step): Promise<boolean> {
    const result = this.#results.get(step) ?? this.#whenReady(step);
    this.#results.set(step, result);
    return result;
  }

  async #whenReady(step: Step): Promise<boolean> {
    const before = await Promise.all(step.after.map((earlier) => this.#start(earlier)));
    if (!before.every(Boolean)) return false;

    const key = objectKey(step.target);
    const oneAtATime = this.#perObject.get(key) ?? pLimit(1);
    this.#perObject.set(key, oneAtATime);
    return oneAtATime(() => this.#limit(() => this.#attempt(step)));
  }

  async #attempt(step: Step): Promise<boolean> {
    if (this.#errors.length > 0) return false;
    try {
      return await this.#perform(step);
    } catch (error) {
      this.#errors.push(error);
      return false;
    }
  }
}

/** Places each step after those that it waits for. A cycle is refused before anything is written. */
function sorted(steps: readonly Step[]): Step[] {
  const placed = new Set<Step>();
  const entered = new Set<Step>();
  const place = (step: Step): void => {
    if (placed.has(step)) return;
    if (entered.has(step)) throw new TypeError(`the write to ${describeObject(step.target)} waits for itself`);
    entered.add(step);
    step.after.forEach(place);
    placed.add(step);
  };
  steps.forEach(place);
  return [...placed];
}
