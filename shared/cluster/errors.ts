/** The ways in which a call to a cluster fails. An aborted call rejects with its signal's reason instead. */
import { type Kind, resourceName } from "./kind.ts";

/** The API server answered, and not with success. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  /** The `reason` of the server's `Status`, such as `Conflict`, `AlreadyExists` or `Invalid`. */
  readonly reason: string;

  constructor(status: number, reason: string, message: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

/** The cluster serves no version of the kind that we know. This is a fact about the cluster, not a failed read. */
export class KindNotServedError extends Error {
  override readonly name = "KindNotServedError";
  readonly kind: Kind;

  constructor(kind: Kind) {
    super(`the cluster does not serve ${resourceName(kind)} (${kind.versions.join(", ")}); install its CRD`);
    this.kind = kind;
  }
}

/** The answer was dropped before its end, so that it could not exhaust our memory. */
export class AnswerTooLongError extends ApiError {
  constructor(maxLength: number) {
    super(
      502,
      "UnexpectedResponse",
      `the API server, or a proxy in front of it, sent an answer of more than ${maxLength} characters`,
    );
  }
}

/** No answer came, so a write may or may not have happened. */
export class UnreachableError extends Error {
  override readonly name = "UnreachableError";
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}
