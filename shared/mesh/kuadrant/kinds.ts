import { defineKind } from "../../cluster/kind.ts";

export const KUADRANT_GROUP = "kuadrant.io";

/** The CRDs of the two versions have one name, so a cluster serves only one of them. Files may hold both. */
export const AuthPolicy = defineKind({
  group: KUADRANT_GROUP,
  versions: ["v1beta2", "v1"],
  kind: "AuthPolicy",
  plural: "authpolicies",
});

export const RateLimitPolicy = defineKind({
  group: KUADRANT_GROUP,
  versions: ["v1"],
  kind: "RateLimitPolicy",
  plural: "ratelimitpolicies",
});

/** Kuadrant's operator enforces these on requests, and we do not. */
export const UNENFORCED_KINDS = [
  { group: KUADRANT_GROUP, kind: "TokenRateLimitPolicy", plural: "tokenratelimitpolicies" },
  { group: `extensions.${KUADRANT_GROUP}`, kind: "OIDCPolicy", plural: "oidcpolicies" },
  { group: `extensions.${KUADRANT_GROUP}`, kind: "PlanPolicy", plural: "planpolicies" },
  { group: `extensions.${KUADRANT_GROUP}`, kind: "TelemetryPolicy", plural: "telemetrypolicies" },
].map((kind) => defineKind({ ...kind, versions: ["v1alpha1"] }));
