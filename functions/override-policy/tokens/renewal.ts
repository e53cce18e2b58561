/** When a token is fetched, and what a fetch does to its entry. */
import type { CallResult } from "../../../shared/reconcile/reconciler.ts";
import type { Entry, Token } from "./stored.ts";

const MINUTE = 60_000;
/** More than the time between two pings. */
const RENEW_WITHIN_MS = 90_000;
const MAX_BACKOFF_MS = 10 * MINUTE;
/** A ping that comes a moment early must not put a retry off by a whole minute. */
const PING_JITTER_MS = 5000;

/** Only a sweep acts on age, so no write to a policy or a Secret can lead to another. `now` is when the run began. */
export function isDue(entry: Entry | undefined, now: number, sweep: boolean): boolean {
  const { issued, failure } = entry ?? {};
  if (failure) return sweep && failure.retryAfter - PING_JITTER_MS <= now;
  if (!issued) return true;
  const { fetchedAt, expireAt } = issued;
  // A token fetched during this run, by any replica, is as fresh as one can be, however short its life.
  return sweep && fetchedAt < now && (now >= (fetchedAt + expireAt) / 2 || expireAt - now <= RENEW_WITHIN_MS);
}

export function afterFetch(entry: Entry | undefined, result: CallResult<Token>, now: number): Entry {
  if (result.ok) return { issued: result.answer };
  const count = (entry?.failure?.count ?? 0) + 1;
  const retryAfter = now + Math.min(MINUTE * 2 ** (count - 1), MAX_BACKOFF_MS);
  return { issued: entry?.issued, failure: { problem: result.problem, count, retryAfter } };
}
