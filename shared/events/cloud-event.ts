/** A CloudEvent 1.0, whichever form it arrived in. */
export interface CloudEvent {
  id: string;
  source: string;
  type: string;
  subject?: string;
  time?: string;
  datacontenttype?: string;
  dataschema?: string;
  extensions: Record<string, string | number | boolean>;
  /** Parsed when its content type is JSON; otherwise text. */
  data?: unknown;
}

/** The request holds no CloudEvent that we can take. The message never quotes the request. */
export class BadEventError extends Error {
  override readonly name = "BadEventError";
  readonly status: 400 | 413 | 415;

  constructor(message: string, status: BadEventError["status"] = 400) {
    super(message);
    this.status = status;
  }
}
