import { defineKind } from "../../cluster/kind.ts";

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
