import { type Clock, DeadlineError } from "../runtime/clock.ts";
import type { ReviewDependencies } from "./context.ts";
import { WebhookFailure } from "./failure.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "./registration.ts";

/** The most that a webhook configuration may ask for. */
const MAX_TIMEOUT_SECONDS = 30;
/** Left for the answer to travel, so that the API server hears of the failure from us. */
const MARGIN_MS = 250;

/** From the API server's `?timeout=10s`. */
export function parseTimeoutSeconds(url: string): number {
  const seconds = Number(/[?&]timeout=(\d+)s(?:&|$)/.exec(url)?.[1]) || DEFAULT_TIMEOUT_SECONDS;
  return Math.min(seconds, MAX_TIMEOUT_SECONDS);
}

/** Just before the timeout, aborts the work and rejects with a `WebhookFailure`, even if the work takes no notice. */
export function beforeTimeout<T>(
  clock: Clock,
  seconds: number,
  work: (deadline: ReviewDependencies["deadline"]) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const cancel = clock.after(seconds * 1000 - MARGIN_MS, () => {
      const error = new DeadlineError(`the review was not finished within ${seconds} s`);
      reject(new WebhookFailure(error));
      controller.abort(error);
    });
    work(controller).then(resolve, reject).finally(cancel);
  });
}
