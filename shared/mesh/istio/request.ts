/**
 * A request as the proxy in front of its destination receives it. A fact that is left out is not known, and makes
 * the verdict `unknown` wherever it could matter. `null` says that there is none.
 */
import { ISTIO_DEFAULTS } from "./mesh.ts";

export interface MeshRequest {
  /** The caller's mTLS identity (see `principalOf`), or `null` for plaintext and for callers outside the mesh. */
  readonly principal?: string | null;
  /** The pod's port, not the Service's. */
  readonly port?: number;
  /** Absent for raw TCP, which is also what Istio sees of HTTP on a port declared as TCP. */
  readonly http?: HttpFacts;
  readonly sourceIp?: string;
  /** The original client, by `X-Forwarded-For` or the PROXY protocol. */
  readonly remoteIp?: string;
  readonly destinationIp?: string;
  readonly sni?: string | null;
  /** Dynamic metadata that earlier filters have set, by the `experimental.envoy.filters` key that tests it. */
  readonly metadata?: Readonly<Record<string, string | null>>;
}

export interface HttpFacts {
  readonly method: string;
  /** As sent: before normalisation, and with any query. */
  readonly path: string;
  /** With the port, if the caller sent one. Defaults to the `Host` among `headers`. */
  readonly host?: string;
  /** All that the caller sends, in any case. Join repeated ones with commas. */
  readonly headers?: Readonly<Record<string, string>>;
  /** The claims of the token that a RequestAuthentication has verified, or `null` if none has. */
  readonly claims?: Readonly<Record<string, unknown>> | null;
}

export function principalOf(namespace: string, account: string, trustDomain = ISTIO_DEFAULTS.trustDomain): string {
  return `${trustDomain}/ns/${namespace}/sa/${account}`;
}
