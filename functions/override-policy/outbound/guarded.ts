/** Makes every call of a policy: it checks the allow-list and the resolved addresses, and then connects only to those addresses. */
import { isIP } from "node:net";
import { unlessAborted } from "../../../shared/runtime/abort.ts";
import { type Clock, withDeadline } from "../../../shared/runtime/clock.ts";
import { isLinkLocal } from "./addresses.ts";
import { type AllowList, findRefusal } from "./allow-list.ts";
import { buildHeaders, parseMethod, readAnswer } from "./message.ts";
import { type Network, systemNetwork } from "./network.ts";
import { NotAllowedError, type Outbound, OutboundError, type OutboundRequest } from "./outbound.ts";

const DEFAULT_TIMEOUT_MS = 1000;

export function createOutbound(allowed: AllowList, clock: Clock, network: Network = systemNetwork()): Outbound {
  async function exchange(request: OutboundRequest, url: URL, signal: AbortSignal) {
    const [method, headers] = [parseMethod(request), buildHeaders(request)];
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const family = isIP(host);
    const addresses = family ? [{ address: host, family }] : await network.resolve(host);
    if (addresses.some(isLinkLocal)) throw new OutboundError(`${url.origin} leads to a link-local address`);
    signal.throwIfAborted();
    const answer = await network.send({
      method,
      url,
      addresses,
      headers,
      body: request.body,
      tls: request.tls,
      signal,
    });
    return readAnswer(answer, url.origin);
  }

  return {
    findRefusal: (url, namespace) => findRefusal(allowed, url, namespace),
    async call(request, caller) {
      const refusal = findRefusal(allowed, request.url, caller.namespace);
      if (refusal) throw new NotAllowedError(refusal);
      const url = new URL(request.url);
      const { timeoutMs = DEFAULT_TIMEOUT_MS } = request;
      return withDeadline(clock, timeoutMs, caller.signal, async (signal) => {
        try {
          // Name resolution cannot be cancelled, so it is left behind.
          return await unlessAborted(exchange(request, url, signal), signal);
        } catch (error) {
          caller.signal?.throwIfAborted();
          if (signal.aborted) throw new OutboundError(`${url.origin} did not answer within ${timeoutMs / 1000} s`);
          if (error instanceof OutboundError) throw error;
          throw new OutboundError(`the call to ${url.origin} failed (${errorCode(error)})`);
        }
      });
    },
  };
}

/** Only the code, as the message may quote the URL, a header or a key. */
function errorCode(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "no error code";
}
