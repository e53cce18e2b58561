/** Describing an unexpected error without quoting the object under review. */
import { ApiError, KindNotServedError, UnreachableError } from "../cluster/errors.ts";
import { DeadlineError } from "../runtime/clock.ts";

/** Their messages are ours or the API server's. Any other may hold the value that it choked on, such as a Secret's. */
const QUOTABLE = [ApiError, KindNotServedError, UnreachableError, DeadlineError];
const FRAMES_SHOWN = 5;

/** The review has no verdict: a handler crashed, the API server was out of reach, or time ran out. */
export class WebhookFailure extends Error {
  override readonly name = "WebhookFailure";
  /** Where the error was thrown. */
  readonly frames: readonly string[];

  /** The error is not kept as the `cause`, which printing this one would show. */
  constructor(error: unknown) {
    super(describe(error));
    this.frames = error instanceof Error ? extractFrames(error) : [];
  }
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return "a handler threw something that is not an Error";
  if (QUOTABLE.some((type) => error instanceof type)) return error.message;
  return `a handler threw ${error.name}; its message is withheld, as it may quote the object`;
}

/** A stack opens with the message, whose lines may look like frames. */
function extractFrames({ stack = "", message }: Error): string[] {
  const lines = stack.replace(message, "").split("\n");
  const frames = lines.filter((line) => /^\s+at .*:\d+:\d+\)?$/.test(line));
  return frames.slice(0, FRAMES_SHOWN).map((line) => line.trim());
}
