/** A review over HTTP: bare, as the API server sends it, or inside a CloudEvent. */
import { randomUUID } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { HTTPException } from "hono/http-exception";
import { intake } from "../events/intake.ts";
import { eventMode, readEvents } from "../events/read.ts";
import { toHttp } from "../events/write.ts";

/** It differs from whatever type the question had, so that a Broker does not send the answer back to us. */
export const REVIEW_RESPONSE = "io.meshwright.admission.response";

export interface Delivery {
  body: unknown;
  /** Wraps the answer as the question was wrapped. */
  reply(answer: unknown): Response;
}

/** Rejects with an `HTTPException` or a `BadEventError`, neither of which quotes the request. */
export async function receive(request: Request, source: string): Promise<Delivery> {
  const mode = eventMode(request.headers);
  if (mode === undefined) return { body: await readJson(request), reply: (answer) => Response.json(answer) };
  if (mode === "batch") throw new HTTPException(415, { message: "send one review at a time, not a batch" });

  const [event] = await readEvents(request);
  return {
    body: event?.data,
    reply(data) {
      const answer = { id: randomUUID(), source, type: REVIEW_RESPONSE, subject: event?.id, extensions: {}, data };
      const { body, headers } = toHttp(answer, mode);
      return new Response(body, { headers });
    },
  };
}

async function readJson(request: Request): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HTTPException(415, { message: "send an AdmissionReview as application/json" });
  }
  try {
    return await request.json();
  } catch {
    // The parser's own message quotes the body.
    throw new HTTPException(400, { message: "the body is not valid JSON" });
  }
}

export function reviewIntake(maxSize: number): MiddlewareHandler {
  const message = `a review may be ${maxSize} bytes at most; MESHWRIGHT_MAX_REVIEW_BYTES raises that`;
  return intake(maxSize, () => new HTTPException(413, { message }));
}
