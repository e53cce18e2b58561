/** The mesh-wide settings that bear on authorization. istiod's feature flags are taken to be at their defaults. */

export interface Mesh {
  /** Policies here apply in every namespace. */
  readonly rootNamespace: string;
  readonly trustDomain: string;
  readonly trustDomainAliases: readonly string[];
  readonly pathNormalization: "NONE" | "BASE" | "MERGE_SLASHES" | "DECODE_AND_MERGE_SLASHES";
  /** The external authorizers that the mesh declares, with their protocols. Absent when not known. */
  readonly providers?: ReadonlyMap<string, "grpc" | "http">;
}

export const ISTIO_DEFAULTS: Mesh = {
  rootNamespace: "istio-system",
  trustDomain: "cluster.local",
  trustDomainAliases: [],
  pathNormalization: "BASE",
};
