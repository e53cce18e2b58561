import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { OutboundRequest, OutboundResponse } from "../outbound/outbound.ts";
import type { Auth } from "../policy/schema.ts";

export interface PolicyCaller {
  policy: Pick<KubeObject, "metadata">;
  signal?: AbortSignal;
}

export interface TokenSource {
  /**
   * Makes the call with the bearer token that `auth` leads to, if any. An `OutboundError` is the rule's fault, a failed
   * exchange included; anything else, such as an unreachable API server, is our own failure.
   */
  call(request: OutboundRequest, auth: Auth | undefined, caller: PolicyCaller): Promise<OutboundResponse>;
}
