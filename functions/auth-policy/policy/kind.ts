import { defineKind } from "../../../shared/cluster/kind.ts";

export const AuthPolicy = defineKind({
  group: "kuadrant.io",
  versions: ["v1beta2"],
  kind: "AuthPolicy",
  plural: "authpolicies",
});
