import { defineKind } from "../../shared/cluster/kind.ts";

export const Route = defineKind({ group: "route.openshift.io", versions: ["v1"], kind: "Route", plural: "routes" });

export const RateLimitPolicy = defineKind({
  group: "apim.kuadrant.io",
  versions: ["v1alpha1"],
  kind: "RateLimitPolicy",
  plural: "ratelimitpolicies",
});

export const Limitador = defineKind({
  group: "limitador.kuadrant.io",
  versions: ["v1alpha1"],
  kind: "Limitador",
  plural: "limitadors",
});
