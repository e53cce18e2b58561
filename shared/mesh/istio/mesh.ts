/** The mesh-wide settings that bear on authorization. istiod's feature flags are taken to be at their defaults. */

export interface Mesh {
  /** Policies here apply in every namespace. */
  readonly rootNamespace: string;
  readonly trustDomain: string;
  readonly trustDomainAliases: readonly string[];
  readonly pathNormalization: "NONE" | "BASE" | "MERGE_SLASHES" | "DECODE_AND_MERGE_SLASHES";
  /** A sidecar uses mutual TLS wherever the destination takes it, with no DestinationRule to say so. */
  readonly autoMtls: boolean;
  /** A sidecar refuses a call to anything that is no Service or ServiceEntry that it knows. */
  readonly registryOnly?: boolean;
  /** How many proxies in front of a gateway it trusts to report the client's address. */
  readonly trustedProxies: number;
  /** The external authorizers that the mesh declares, with their protocols. It is absent when they are not known. */
  readonly providers?: ReadonlyMap<string, "grpc" | "http">;
}

export const ISTIO_DEFAULTS: Mesh = {
  rootNamespace: "istio-system",
  trustDomain: "cluster.local",
  trustDomainAliases: [],
  pathNormalization: "BASE",
  autoMtls: true,
  trustedProxies: 0,
};

/** The identity of a ServiceAccount, as a rule's `principals` names it. */
export function formatPrincipal(namespace: string, account: string, trustDomain = ISTIO_DEFAULTS.trustDomain): string {
  return `${trustDomain}/ns/${namespace}/sa/${account}`;
}

/** Gives `shop/web` for an account of this mesh, and leaves any other principal as it is. */
export function shortPrincipal(principal: string, trustDomain = ISTIO_DEFAULTS.trustDomain): string {
  const [, domain, namespace, account] = /^([^/]+)\/ns\/([^/]+)\/sa\/([^/]+)$/.exec(principal) ?? [];
  return domain === trustDomain ? `${namespace}/${account}` : principal;
}
