/** HTTP to the API server over kept-open connections, with the retries that are always safe. */

import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { type Clock, DeadlineError, sleep, withDeadline } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/logger.ts";
import { UnreachableError } from "../errors.ts";
import { basePath, describeServer } from "./connection.ts";
import { Reply } from "./reply.ts";
import type { Access, Session } from "./session.ts";

const MAX_THROTTLED_RETRIES = 5;
const MAX_RETRY_AFTER_SECONDS = 30;
const MAX_RECONNECTS = 2;
/** The API server ends a request itself after 60 s, so one that takes longer has lost its connection. */
export const ANSWER_DEADLINE_MS = 70_000;

export interface ApiRequest {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** The path is escaped already, and has its query. */
  path: string;
  body?: unknown;
  /** The answer is a stream, which may stay open and silent. */
  stream?: boolean;
  /** The longest answer to take, if that is less than the usual limit. */
  maxLength?: number;
  signal?: AbortSignal;
}

export class Transport {
  readonly #session: Session;
  readonly #clock: Clock;
  #agent: http.Agent | undefined;

  constructor(session: Session, clock: Clock) {
    this.#session = session;
    this.#clock = clock;
  }

  /** Resolves whatever the status: for a stream once the headers are in, and otherwise once the body is. */
  async send(request: ApiRequest): Promise<Reply> {
    for (let retries = 0; ; retries++) {
      const reply = await this.#sendAuthenticated(request);
      if (!asksForRetry(request, reply)) return reply;
      const seconds = Math.max(reply.retryAfterSeconds ?? 0, 1);
      if (retries === MAX_THROTTLED_RETRIES || seconds > MAX_RETRY_AFTER_SECONDS) return reply;
      await reply.json();
      await sleep(this.#clock, seconds * 1000, request.signal);
    }
  }

  async #sendAuthenticated(request: ApiRequest): Promise<Reply> {
    request.signal?.throwIfAborted();
    const access = await this.#session.access(request.signal);
    const reply = await this.#sendInTime(access, request);
    if (reply.status !== 401) return reply;
    await reply.json();
    return this.#sendInTime(await this.#session.access(request.signal, access), request);
  }

  /** A caller's own deadline is not enough: a run that overlapping requests share lasts as long as any of them waits. */
  async #sendInTime(access: Access, request: ApiRequest): Promise<Reply> {
    if (request.stream) return this.#sendConnected(access, request);
    try {
      return await withDeadline(this.#clock, ANSWER_DEADLINE_MS, request.signal, async (signal) => {
        const reply = await this.#sendConnected(access, { ...request, signal });
        await reply.json();
        return reply;
      });
    } catch (cause) {
      request.signal?.throwIfAborted();
      throw cause instanceof DeadlineError ? unreachable(access, cause) : cause;
    }
  }

  /** A server may close an idle connection just as we use it. Only a read is repeated: a write may have landed. */
  async #sendConnected(access: Access, request: ApiRequest): Promise<Reply> {
    for (let reconnects = 0; ; reconnects++) {
      try {
        return new Reply(await this.#exchange(access, request), request.signal, request.maxLength);
      } catch (cause) {
        request.signal?.throwIfAborted();
        if (request.method === "GET" && wasReset(cause) && reconnects < MAX_RECONNECTS) continue;
        throw unreachable(access, cause);
      }
    }
  }

  #exchange({ server, credentials }: Access, { method, path, body, signal }: ApiRequest): Promise<IncomingMessage> {
    const protocol = server.protocol === "https:" ? https : http;
    this.#agent ??= new protocol.Agent({ keepAlive: true });
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const shown = mayCarrySecrets(server) ? credentials : {};
    const headers = {
      ...shown.headers,
      Accept: "application/json",
      "User-Agent": "meshwright",
      ...(payload && {
        "Content-Type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
        "Content-Length": payload.length,
      }),
    };
    const agent = credentials.agent ?? this.#agent;
    // Go trusts every certificate in a bundle, so a cluster's authority may be an intermediate whose root we never see.
    const options = { ...shown, allowPartialTrustChain: true, agent, method, path: basePath(server) + path, headers };
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const outgoing = protocol.request(server, options, (response) => {
        signal?.removeEventListener("abort", abort);
        resolve(response);
      });
      const fail = (error: unknown) => {
        signal?.removeEventListener("abort", abort);
        reject(error);
      };
      const abort = () => {
        fail(signal?.reason);
        outgoing.destroy();
      };
      signal?.addEventListener("abort", abort);
      outgoing.on("error", fail).end(payload);
    });
  }
}

/**
 * client-go also waits as a 5xx asks: https://github.com/kubernetes/client-go/blob/master/rest/with_retry.go
 * We do so for reads alone, since a write that got such an answer may have landed.
 */
function asksForRetry({ method }: ApiRequest, { status, retryAfterSeconds }: Reply): boolean {
  return status === 429 || (method === "GET" && status >= 500 && retryAfterSeconds !== undefined);
}

/** Credentials never cross a network in the clear. */
function mayCarrySecrets({ protocol, hostname }: URL): boolean {
  return protocol === "https:" || ["127.0.0.1", "[::1]", "localhost"].includes(hostname);
}

function unreachable({ server }: Access, cause: unknown): UnreachableError {
  const problem = `cannot reach the API server at ${describeServer(server)}: ${describe(cause)}`;
  return new UnreachableError(problem, { cause });
}

function readErrorCode(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

function wasReset(error: unknown): boolean {
  return ["ECONNRESET", "EPIPE"].includes(readErrorCode(error));
}

/** When every address of a name refuses, Node's error has a code and no message. */
function describe(error: unknown): string {
  return messageOf(error) || readErrorCode(error);
}
