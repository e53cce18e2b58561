/** One evaluator process, as the server sees it. */
import { type ChildProcess, fork } from "node:child_process";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import type { Clock } from "../../../shared/runtime/clock.ts";
import { MAX_EVALUATION_MS, MAX_HEAP_BYTES, MAX_REVIEW_MS } from "./limits.ts";
import { type Job, OUT_OF_MEMORY_EXIT_CODE, type Outcome, type Report } from "./protocol.ts";

/** The evaluation time that a review has left. Each job takes from it. */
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
  const fromSource = import.meta.url.endsWith(".ts");
  return fileURLToPath(fromSource ? new URL("worker.ts", import.meta.url) : import.meta.resolve("#cue-worker"));
}

export class ChildEvaluator implements Evaluator {
  readonly ready: Promise<void>;
  readonly ended: Promise<void>;
  usable = true;
  readonly #clock: Clock;
  readonly #process: ChildProcess;
  #finish: ((outcome: Outcome) => void) | undefined;

  constructor(clock: Clock) {
    const path = workerPath();
    this.#clock = clock;
    // Bun reads `.env` from the working directory, and a panic prints the values at hand.
    this.#process = fork(path, {
      env: {},
      execArgv: [],
      cwd: dirname(path),
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });

    const end = new Promise<string | number | null>((resolve) => {
      this.#process.on("exit", (code, signal) => resolve(signal ?? code));
      this.#process.on("error", (error) => resolve(error.message));
    });
    this.ended = end.then((cause) => {
      const limit = `the evaluation needs more than ${MAX_HEAP_BYTES / 2 ** 20} MiB of memory`;
      this.#stop(cause === OUT_OF_MEMORY_EXIT_CODE ? limit : "the evaluation crashed; it may recurse without end");
    });
    this.ready = new Promise((resolve, reject) => {
      end.then((cause) => reject(new Error(`the CUE evaluator ${path} ended as it started (${cause})`)));
      this.#process.on("message", (report: Report) => {
        if (report === "ready") return resolve();
        if (report.spent) this.kill();
        this.#finish?.(report.outcome);
      });
    });
  }

  run(job: Job, budget: Budget): Promise<Outcome> {
    const problem =
      budget.leftMs < MAX_EVALUATION_MS
        ? `the evaluations of this request took longer than ${MAX_REVIEW_MS / 1000} s together`
        : `the evaluation took longer than ${MAX_EVALUATION_MS / 1000} s`;
    // Starting a job with no time left would cost a process for each further rule of the policy.
    if (budget.leftMs <= 0) return Promise.resolve({ type: "problem", problem });
    return new Promise((resolve) => {
      const startedAt = this.#clock.now();
      const cancel = this.#clock.after(Math.min(budget.leftMs, MAX_EVALUATION_MS), () => this.#stop(problem));
      this.#finish = (outcome) => {
        this.#finish = undefined;
        cancel();
        budget.leftMs -= this.#clock.now() - startedAt;
        resolve(outcome);
      };
      this.#process.send(job);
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

  #stop(problem: string): void {
    this.kill();
    this.#finish?.({ type: "problem", problem });
  }
}
