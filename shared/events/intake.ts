/** How much a route takes on at once, so that no sender can exhaust the server's memory. */
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";

export const MAX_REQUESTS_AT_ONCE = 1024;
/** Their bodies together may be as large as this many of the largest. */
export const LARGEST_BODIES_AT_ONCE = 8;

/** Throws `tooLarge()` for a body past the limit, and an `HTTPException` of 503 when the route is overloaded. */
export function intake(maxSize: number, tooLarge: () => Error): MiddlewareHandler {
  const limitStream = bodyLimit({
    maxSize,
    onError() {
      throw tooLarge();
    },
  });
  let requests = 0;
  let bytes = 0;

  return async (c, next) => {
    const { headers } = c.req.raw;
    const isChunked = headers.has("transfer-encoding");
    const declared = isChunked ? null : headers.get("content-length");
    const size = isChunked ? maxSize : Number(declared) || 0;
    if (size > maxSize) throw tooLarge();
    if (requests >= MAX_REQUESTS_AT_ONCE || bytes + size > maxSize * LARGEST_BODIES_AT_ONCE) {
      throw new HTTPException(503, { message: `overloaded: ${requests} requests of ${bytes} bytes are in progress` });
    }
    requests++;
    bytes += size;
    try {
      // `bodyLimit` turns every body into a stream, which is slow to read. One of a declared length is spared that.
      await (declared === null ? limitStream(c, next) : next());
    } finally {
      requests--;
      bytes -= size;
    }
  };
}
