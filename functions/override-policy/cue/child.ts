/** One evaluator process, as the server sees it. */
import { type ChildProcess, fork } from "node:child_process";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Clock } from "../../../shared/runtime/clock.ts";
import { MAX_ELAPSED_MS, MAX_EVALUATION_MS, MAX_HEAP_BYTES, MAX_REVIEW_MS } from "./limits.ts";
import { type Job, OUT_OF_MEMORY_EXIT_CODE, OUT_OF_TIME_EXIT_CODE, type Outcome, type Report } from "./protocol.ts";

/** The CPU time that a review has left. Each job takes from it. */
export interface Budget {
  leftMs: number;
}

export interface Evaluator {
  /** Rejects when the process ends without ever taking a job. */
  readonly ready: Promise<void>;
  readonly ended: Promise<void>;
  /** False from the moment that it ends or is told to. */
  readonly usable: boolean;
  /** One job at a time. It never rejects: a job that ends the process has a problem as its outcome. */
  run(job: Job, budget: Budget): Promise<Outcome>;
  /** Whether the process keeps the server's alive. */
  hold(held: boolean): void;
  kill(): void;
}

function workerPath(): string {
  if (globalThis.Bun?.isStandaloneExecutable) return join(dirname(process.execPath), "cue-worker.js");
  const fromSource = import.meta.url.endsWith(".ts");
  return fileURLToPath(fromSource ? new URL("worker.ts", import.meta.url) : import.meta.resolve("#cue-worker"));
}

/** A limit below the usual one is what was left of the review's, so the program is not alone at fault. */
function outOfTime(limitMs: number): Outcome {
  return limitMs < MAX_EVALUATION_MS
    ? {
        type: "problem",
        problem: `the evaluations of this request took longer than ${MAX_REVIEW_MS / 1000} s together`,
      }
    : overLimit(`the evaluation took longer than ${MAX_EVALUATION_MS / 1000} s of CPU time`);
}

const overLimit = (problem: string): Outcome => ({ type: "problem", problem, endedEvaluator: true });

export class ChildEvaluator implements Evaluator {
  readonly ready: Promise<void>;
  readonly ended: Promise<void>;
  usable = true;
  readonly #clock: Clock;
  readonly #process: ChildProcess;
  #running: { limitMs: number; finish(outcome: Outcome, cpuMs: number): void } | undefined;

  constructor(clock: Clock) {
    const path = workerPath();
    this.#clock = clock;
    // Bun reads `.env` from the working directory, and a panic prints the values at hand.
    this.#process = fork(path, {
      // With this, the image's executable runs the file as Bun would.
      env: { BUN_BE_BUN: "1" },
      execArgv: [],
      cwd: dirname(path),
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });

    const end = new Promise<string | number | null>((resolve) => {
      this.#process.on("exit", (code, signal) => resolve(signal ?? code));
      this.#process.on("error", (error) => resolve(error.message));
    });
    this.ended = end.then((cause) => {
      if (cause === OUT_OF_TIME_EXIT_CODE) return this.#stop(outOfTime(this.#running?.limitMs ?? 0));
      const limit = `the evaluation needs more than ${MAX_HEAP_BYTES / 2 ** 20} MiB of memory`;
      this.#stop(
        overLimit(cause === OUT_OF_MEMORY_EXIT_CODE ? limit : "the evaluation crashed; it may recurse without end"),
      );
    });
    this.ready = new Promise((resolve, reject) => {
      end.then((cause) => reject(new Error(`the CUE evaluator ${path} ended as it started (${cause})`)));
      this.#process.on("message", (report: Report) => {
        if (report === "ready") return resolve();
        if (report.spent) this.kill();
        this.#running?.finish(report.outcome, report.cpuMs);
      });
    });
  }

  run(job: Job, budget: Budget): Promise<Outcome> {
    const limitMs = Math.min(budget.leftMs, MAX_EVALUATION_MS);
    // Starting a job with no time left would cost a process for each further rule of the policy.
    if (limitMs <= 0) return Promise.resolve(outOfTime(limitMs));
    return new Promise((resolve) => {
      const cancel = this.#clock.after(MAX_ELAPSED_MS, () =>
        this.#stop(overLimit(`the evaluation did not end within ${MAX_ELAPSED_MS / 1000} s`)),
      );
      const finish = (outcome: Outcome, cpuMs: number) => {
        this.#running = undefined;
        cancel();
        budget.leftMs -= cpuMs;
        resolve(outcome);
      };
      this.#running = { limitMs, finish };
      this.#process.send({ job, limitMs });
    });
  }

  hold(held: boolean): void {
    const method = held ? "ref" : "unref";
    this.#process[method]();
    // Node counts the channel apart from the process. Bun does not, and its channel has no such methods.
    this.#process.channel?.[method]?.();
  }

  kill(): void {
    if (this.usable) this.#process.kill("SIGKILL");
    this.usable = false;
  }

  #stop(outcome: Outcome): void {
    this.kill();
    this.#running?.finish(outcome, this.#running.limitMs);
  }
}
