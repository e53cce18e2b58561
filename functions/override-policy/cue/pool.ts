/**
 * Shares a few evaluators so that no tenant, and no one program, can keep the others waiting.
 *
 * Namespaces are served in rotation, whoever wrote the policy. If `lab` has a hundred slow jobs waiting and `shop` adds
 * one, that one runs next. A program that has ended an evaluator is refused at once in that namespace for a while.
 */

import { sha256 } from "../../../shared/cluster/generated-names.ts";
import { unlessAborted } from "../../../shared/runtime/abort.ts";
import { boundedCache } from "../../../shared/runtime/cache.ts";
import { type Clock, DeadlineError } from "../../../shared/runtime/clock.ts";
import { once } from "../../../shared/runtime/collections.ts";
import type { Caller } from "../outbound/outbound.ts";
import type { Budget, Evaluator } from "./child.ts";
import { MAX_REVIEW_MS, SUSPENSION_MS } from "./limits.ts";
import type { Job, Outcome } from "./protocol.ts";

const SIZE = 3;
/** One to work and a spare, since a replacement takes about a second. */
const WARM = 2;
/** For the objects of each namespace, and for cluster-scoped objects together. */
const MAX_WAITING = 256;

interface Request extends Caller {
  /** The namespace of the object under review, or the empty string. */
  tenant: string;
  /** Names the program and the tenant. */
  suspensionKey(): string;
  job: Job;
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

interface Slot {
  evaluator: Evaluator;
  ready: boolean;
  /** A job that ends its evaluator stays here until the replacement is ready: the wait counts against its share. */
  holder?: Request;
}

export class Pool {
  readonly #start: () => Evaluator;
  readonly #slots = new Set<Slot>();
  /** The calls of one review share its signal. */
  readonly #budgets = new WeakMap<AbortSignal, Budget>();
  readonly #clock: Clock;
  /** By tenant and program. A tenant whose large object slows a cluster policy down suspends it for nobody else. */
  readonly #suspended = boundedCache<{ until: number; problem: string }>(1000);
  /** The number of the last job that each tenant has started since the pool was last idle. */
  readonly #lastServed = new Map<string, number>();
  #jobsStarted = 0;
  #waiting: Request[] = [];
  #warm = false;
  #closed = false;

  constructor(start: () => Evaluator, clock: Clock) {
    this.#clock = clock;
    this.#start = start;
  }

  /** A caller that gives up leaves its job to finish or to meet its limit, which is cheaper than a new evaluator. */
  run(job: Job, { namespace, objectNamespace, signal }: Caller): Promise<Outcome> {
    const tenant = objectNamespace ?? namespace ?? "";
    const enqueue = (resolve: Request["resolve"], reject: Request["reject"]) => {
      if (this.#closed) throw new Error("the CUE evaluators have been closed");
      const ahead = this.#waiting.filter((other) => other.tenant === tenant && !other.signal?.aborted);
      if (ahead.length >= MAX_WAITING) throw new DeadlineError(`${MAX_WAITING} CUE evaluations are already waiting`);
      const suspensionKey = once(() => `${tenant} ${sha256(job.source)}`);
      this.#waiting.push({ suspensionKey, job, namespace, tenant, signal, resolve, reject });
      this.#dispatch();
    };
    return unlessAborted(new Promise(enqueue), signal);
  }

  warmUp(): void {
    if (this.#warm) return;
    this.#warm = true;
    this.#dispatch();
  }

  async untilWarm(): Promise<void> {
    await Promise.all([...this.#slots].map(({ evaluator }) => evaluator.ready));
  }

  async close(): Promise<void> {
    this.#closed = true;
    const evaluators = [...this.#slots].map(({ evaluator }) => evaluator);
    const holders = [...this.#slots].flatMap(({ holder }) => holder ?? []);
    for (const { reject } of [...holders, ...this.#waiting.splice(0)])
      reject(new Error("the CUE evaluators have been closed"));
    for (const evaluator of evaluators) {
      evaluator.hold(true);
      evaluator.kill();
    }
    await Promise.all(evaluators.map(({ ended }) => ended));
  }

  #dispatch(): void {
    if (this.#closed) return;
    this.#waiting = this.#waiting.filter((request) => !request.signal?.aborted && !this.#refuseIfSuspended(request));
    while (this.#startNext());
    while (this.#needsAnother()) this.#add();
    const busy = this.#waiting.length > 0 || [...this.#slots].some(({ ready, holder }) => ready && holder);
    if (!busy) this.#lastServed.clear();
    for (const { evaluator } of this.#slots) evaluator.hold(busy);
  }

  #refuseIfSuspended(request: Request): boolean {
    const suspension = this.#suspended.size > 0 ? this.#suspended.get(request.suspensionKey()) : undefined;
    if (!suspension || suspension.until <= this.#clock.now()) return false;
    const problem = `${suspension.problem} a moment ago, so it is not run here for ${SUSPENSION_MS / 1000} s`;
    request.resolve({ type: "problem", problem });
    return true;
  }

  /** Gives a free evaluator the oldest job of the tenant that was served longest ago. */
  #startNext(): boolean {
    const slot = [...this.#slots].find(({ ready, holder, evaluator }) => ready && !holder && evaluator.usable);
    if (!slot) return false;
    const lastServed = ({ tenant }: Request) => this.#lastServed.get(tenant) ?? 0;
    const request = this.#waiting
      .toSorted((a, b) => lastServed(a) - lastServed(b))
      .find((next) => this.#isWithinShare(next));
    if (!request) return false;
    this.#waiting.splice(this.#waiting.indexOf(request), 1);
    this.#lastServed.set(request.tenant, ++this.#jobsStarted);
    slot.holder = request;
    slot.evaluator.run(request.job, this.#findBudget(request)).then((outcome) => {
      if (outcome.type === "problem" && outcome.endedEvaluator) {
        this.#suspended.set(request.suspensionKey(), {
          until: this.#clock.now() + SUSPENSION_MS,
          problem: outcome.problem,
        });
      }
      request.resolve(outcome);
      if (slot.evaluator.usable) slot.holder = undefined;
      else if (this.#slots.delete(slot) && !this.#closed) this.#add(request);
      this.#dispatch();
    });
    return true;
  }

  #findBudget({ signal }: Request): Budget {
    const budget = (signal && this.#budgets.get(signal)) ?? { leftMs: MAX_REVIEW_MS };
    if (signal) this.#budgets.set(signal, budget);
    return budget;
  }

  /** A namespace has one evaluator at most. All namespaces together, and any one program, leave one free. */
  #isWithinShare({ namespace, job }: Request): boolean {
    const holders = [...this.#slots].flatMap(({ holder }) => holder ?? []);
    if (namespace === undefined) return holders.filter((holder) => holder.job.source === job.source).length < SIZE - 1;
    const tenants = holders.flatMap((holder) => holder.namespace ?? []);
    return !tenants.includes(namespace) && tenants.length < SIZE - 1;
  }

  #needsAnother(): boolean {
    if (this.#slots.size >= SIZE) return false;
    const anyFree = [...this.#slots].some(({ holder }) => !holder);
    if (this.#warm) return !anyFree || this.#slots.size < WARM;
    return !anyFree && this.#waiting.some((request) => this.#isWithinShare(request));
  }

  #add(holder?: Request): void {
    const slot: Slot = { evaluator: this.#start(), ready: false, holder };
    this.#slots.add(slot);
    const serve = async () => {
      Object.assign(slot, { ready: true, holder: undefined });
      this.#dispatch();
      await slot.evaluator.ended;
      if (!slot.holder && this.#slots.delete(slot)) this.#dispatch();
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
