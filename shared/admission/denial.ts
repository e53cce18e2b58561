import type { LogFields } from "../runtime/logger.ts";
import { summarize } from "../runtime/parse.ts";

export interface Cause {
  /** As the API server writes it: `spec.rules[0].name`. */
  field: string;
  message: string;
}

const REASONS = { 400: "BadRequest", 403: "Forbidden", 422: "Invalid", 500: "InternalError" } as const;

/**
 * Thrown by a handler to refuse a write, whatever the `failurePolicy`. Anything else that it throws is a failure of
 * the webhook, and then `failurePolicy` decides.
 *
 * The message goes to the writer, and the review's log entry gets only `fields`. For an existing object the message
 * becomes an Event, which is logged, so it must not quote a secret.
 *
 * @example
 * throw Denial.forbidden("images must be pinned", { rule: "pinned-images" });
 */
export class Denial extends Error {
  override readonly name = "Denial";
  readonly code: keyof typeof REASONS;
  readonly reason: string;
  readonly causes: readonly Cause[];
  readonly fields: LogFields;

  private constructor(code: Denial["code"], message: string, fields: LogFields = {}, causes: readonly Cause[] = []) {
    super(message);
    this.code = code;
    this.reason = REASONS[code];
    this.causes = causes;
    this.fields = fields;
  }

  /** 403: the write breaks a rule. */
  static forbidden(message: string, fields?: LogFields): Denial {
    return new Denial(403, message, fields);
  }

  /** 422: these fields are wrong. kubectl lists each. */
  static invalid(causes: readonly Cause[], fields?: LogFields): Denial {
    return new Denial(422, summarize(causes.map(({ field, message }) => `${field}: ${message}`)), fields, causes);
  }

  /** 500: a rule could not be evaluated, and the write must not pass without it. */
  static ruleError(message: string, fields?: LogFields): Denial {
    return new Denial(500, message, fields);
  }

  /** 400: the request is not one that this webhook can judge. */
  static badRequest(message: string, fields?: LogFields): Denial {
    return new Denial(400, message, fields);
  }
}
