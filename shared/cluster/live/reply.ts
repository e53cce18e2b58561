/** The body of a response, read whole or line by line. One that breaks off is a failure, never a shorter answer. */
import type { IncomingMessage } from "node:http";
import { tryParseJson } from "../../patch/json.ts";
import { messageOf } from "../../runtime/logger.ts";
import { AnswerTooLongError, UnreachableError } from "../errors.ts";

/** The longest whole body, or watch event, in UTF-16 code units. */
const MAX_MESSAGE_LENGTH = 256 * 1024 * 1024;

export class Reply {
  readonly status: number;
  readonly #response: IncomingMessage;
  readonly #signal: AbortSignal | undefined;
  readonly #maxLength: number;
  #body: Promise<unknown> | undefined;

  constructor(response: IncomingMessage, signal: AbortSignal | undefined, maxLength = MAX_MESSAGE_LENGTH) {
    this.#maxLength = maxLength;
    this.status = response.statusCode ?? 0;
    this.#response = response;
    this.#signal = signal;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** The API server sends whole seconds. */
  get retryAfterSeconds(): number | undefined {
    const header = this.#response.headers["retry-after"] ?? "";
    return /^\d+$/.test(header) ? Number(header) : undefined;
  }

  /** Resolves to `undefined` when the body is not JSON. */
  json(): Promise<unknown> {
    this.#body ??= this.#text().then(tryParseJson);
    return this.#body;
  }

  async *jsonLines(): AsyncGenerator<unknown> {
    let pending = "";
    for await (const chunk of this.#chunks()) {
      const [head = "", ...rest] = chunk.split("\n");
      const lines = [requireWithin(this.#maxLength, pending + head), ...rest];
      pending = lines.pop() ?? "";
      for (const line of lines) {
        this.#signal?.throwIfAborted();
        if (line.trim() !== "") yield tryParseJson(line);
      }
    }
    if (pending.trim() !== "") yield tryParseJson(pending);
  }

  async #text(): Promise<string> {
    let text = "";
    for await (const chunk of this.#chunks()) text = requireWithin(this.#maxLength, text + chunk);
    return text;
  }

  async *#chunks(): AsyncGenerator<string> {
    const abort = () => this.#response.destroy();
    this.#signal?.addEventListener("abort", abort);
    try {
      if (this.#signal?.aborted) abort();
      yield* this.#response.setEncoding("utf8");
    } catch (cause) {
      this.#signal?.throwIfAborted();
      throw new UnreachableError(`the API server's answer broke off: ${messageOf(cause)}`, { cause });
    } finally {
      this.#signal?.removeEventListener("abort", abort);
    }
    this.#signal?.throwIfAborted();
  }
}

function requireWithin(maxLength: number, text: string): string {
  if (text.length > maxLength) throw new AnswerTooLongError(maxLength);
  return text;
}
