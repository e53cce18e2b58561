/** Shares a few evaluators so that no tenant, and no one program, can keep the others waiting. */

import { unlessAborted } from "../../../shared/runtime/abort.ts";
import { DeadlineError } from "../../../shared/runtime/clock.ts";
import type { Caller } from "../outbound/outbound.ts";
import type { Budget, Evaluator } from "./child.ts";
import { MAX_REVIEW_MS } from "./limits.ts";
import type { Job, Outcome } from "./protocol.ts";

const SIZE = 3;
/** One to work and a spare, since a replacement takes about a second. */
const WARM = 2;
/** For each namespace, and for the cluster policies together. */
const MAX_WAITING = 256;

interface Request extends Caller {
  job: Job;
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

interface Slot {
  evaluator: Evaluator;
  ready: boolean;
  /** A job that ends its evaluator stays here until the replacement is ready: the wait counts against its share. */
  taker?: Request;
}

export class Pool {
  readonly #start: () => Evaluator;
  readonly #slots = new Set<Slot>();
  /** The calls of one review share its signal. */
  readonly #budgets = new WeakMap<AbortSignal, Budget>();
  #waiting: Request[] = [];
  #warm = false;
  #closed = false;

  constructor(start: () => Evaluator) {
    this.#start = start;
  }

  /** A caller that gives up leaves its job to finish or to meet its limit, which is cheaper than a new evaluator. */
  run(job: Job, { namespace, signal }: Caller): Promise<Outcome> {
    const enqueue = (resolve: Request["resolve"], reject: Request["reject"]) => {
      if (this.#closed) throw new Error("the CUE evaluators have been closed");
      const ahead = this.#waiting.filter((other) => other.namespace === namespace && !other.signal?.aborted);
      if (ahead.length >= MAX_WAITING) throw new DeadlineError(`${MAX_WAITING} CUE evaluations are already waiting`);
      this.#waiting.push({ job, namespace, signal, resolve, reject });
      this.#dispatch();
    };
    return unlessAborted(new Promise(enqueue), signal);
  }

  warmUp(): void {
    if (this.#warm) return;
    this.#warm = true;
    this.#dispatch();
  }

  async close(): Promise<void> {
    this.#closed = true;
    const evaluators = [...this.#slots].map(({ evaluator }) => evaluator);
    const takers = [...this.#slots].flatMap(({ taker }) => taker ?? []);
    for (const { reject } of [...takers, ...this.#waiting.splice(0)])
      reject(new Error("the CUE evaluators have been closed"));
    for (const evaluator of evaluators) {
      evaluator.hold(true);
      evaluator.kill();
    }
    await Promise.all(evaluators.map(({ ended }) => ended));
  }

  #dispatch(): void {
    if (this.#closed) return;
    this.#waiting = this.#waiting.filter((request) => !request.signal?.aborted && !this.#tryToRun(request));
    while (this.#needsAnother()) this.#add();
    const busy = this.#waiting.length > 0 || [...this.#slots].some(({ ready, taker }) => ready && taker);
    for (const { evaluator } of this.#slots) evaluator.hold(busy);
  }

  #tryToRun(request: Request): boolean {
    const slot = [...this.#slots].find(({ ready, taker, evaluator }) => ready && !taker && evaluator.usable);
    if (!slot || !this.#isWithinShare(request)) return false;
    slot.taker = request;
    slot.evaluator.run(request.job, this.#budgetOf(request)).then((outcome) => {
      request.resolve(outcome);
      if (slot.evaluator.usable) slot.taker = undefined;
      else if (this.#slots.delete(slot) && !this.#closed) this.#add(request);
      this.#dispatch();
    });
    return true;
  }

  #budgetOf({ signal }: Request): Budget {
    const budget = (signal && this.#budgets.get(signal)) ?? { leftMs: MAX_REVIEW_MS };
    if (signal) this.#budgets.set(signal, budget);
    return budget;
  }

  /** A namespace has one evaluator at most. All namespaces together, and any one program, leave one free. */
  #isWithinShare({ namespace, job }: Request): boolean {
    const takers = [...this.#slots].flatMap(({ taker }) => taker ?? []);
    if (namespace === undefined) return takers.filter((taker) => taker.job.source === job.source).length < SIZE - 1;
    const tenants = takers.flatMap((taker) => taker.namespace ?? []);
    return !tenants.includes(namespace) && tenants.length < SIZE - 1;
  }

  #needsAnother(): boolean {
    if (this.#slots.size >= SIZE) return false;
    const anyFree = [...this.#slots].some(({ taker }) => !taker);
    if (this.#warm) return !anyFree || this.#slots.size < WARM;
    return !anyFree && this.#waiting.some((request) => this.#isWithinShare(request));
  }

  #add(taker?: Request): void {
    const slot: Slot = { evaluator: this.#start(), ready: false, taker };
    this.#slots.add(slot);
    const serve = async () => {
      Object.assign(slot, { ready: true, taker: undefined });
      this.#dispatch();
      await slot.evaluator.ended;
      if (!slot.taker && this.#slots.delete(slot)) this.#dispatch();
    };
    // Only a new job or a new warm-up tries again, so a broken installation starts no endless row of processes.
    const fail = (error: unknown) => {
      this.#slots.delete(slot);
      this.#warm = false;
      for (const { reject } of this.#waiting.splice(0)) reject(error);
      this.#dispatch();
    };
    slot.evaluator.ready.then(serve, fail);
  }
}
