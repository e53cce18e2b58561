/** Calls from policies to HTTP services. Every one of them goes through this interface, and so through its guards. */
import type { JsonObject } from "../../../shared/patch/json.ts";

export interface ClientTls {
  /** PEM. It replaces the system's roots. */
  ca?: string;
  cert?: string;
  key?: string;
}

export interface OutboundRequest {
  method: string;
  url: string;
  /** Of two names that differ only in case, the later wins. */
  header?: Readonly<Record<string, string | readonly string[]>>;
  body?: string;
  tls?: ClientTls;
  /** For the whole exchange, name resolution included. Default: one second. */
  timeoutMs?: number;
}

export interface Caller {
  /** The namespace of the policy that calls; none for a cluster policy. */
  namespace?: string;
  /** The namespace of the object under review. */
  objectNamespace?: string;
  signal?: AbortSignal;
}

/** The document that an HTTP reference's path reads. Header names are canonical: `X-Zone`. */
export interface OutboundResponse {
  body: JsonObject;
  header: Record<string, string[]>;
  trailer: Record<string, string[]>;
}

export interface Outbound {
  /** Why a policy may not call this URL, which may still hold `{{}}` placeholders. It does no I/O. */
  findRefusal(url: string, namespace: string | undefined): string | undefined;
  /** Rejects with an `OutboundError`, or with the reason of the caller's signal. */
  call(request: OutboundRequest, caller: Caller): Promise<OutboundResponse>;
}

/** A call that failed, which is an error of its rule. The message holds no path, query, header or body. */
export class OutboundError extends Error {
  override readonly name: string = "OutboundError";
  /** The service's status, when that is what was wrong. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** No call was made, because `findRefusal` forbids it. */
export class NotAllowedError extends OutboundError {
  override readonly name = "NotAllowedError";
}
