/**
 * A policy that is a dry run changes no verdict, and the proxy only logs what it would do. This says so for the requests
 * that it would refuse: https://istio.io/latest/docs/tasks/security/authorization/authz-dry-run/
 */
import { describeObject } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { type Policy, readDryRun } from "../../mesh/istio/policy.ts";
import { indexByScope } from "../../mesh/istio/scope.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import type { Facts } from "../../mesh/predicate/fields.ts";
import { any } from "../../mesh/predicate/predicate.ts";
import { type Layer, perModel } from "../model.ts";
import { always } from "./hop.ts";

const indexDryRuns = perModel(({ ofKind, mesh }) => {
  const policies = ofKind(AuthorizationPolicy).flatMap((object) => readDryRun(object, mesh));
  return policies.length > 0 ? indexByScope(policies, mesh.rootNamespace) : undefined;
});

export const dryRunLayer: Layer = {
  hopsAt(model, { workload, service }) {
    // By default, istiod gives ztunnel no dry runs.
    const hasEnvoy = workload.mesh.mode === "sidecar" || workload.mesh.mode === "gateway";
    const policies = hasEnvoy ? indexDryRuns(model)?.(workload, service) : undefined;
    return policies?.length
      ? [{ ...always({ notes: (facts) => noteRefusals(policies, facts) }), onlyReports: true }]
      : [];
  },
};

function noteRefusals(policies: readonly Policy[], facts: Facts): string[] {
  const matches = ({ rules }: Policy) => evaluate(any(rules.map(({ when }) => when)), facts);
  const allowing = policies.filter(({ action }) => action === "ALLOW");
  const denying = policies.filter((policy) => policy.action === "DENY" && matches(policy) === true);
  const note = ({ object }: Policy, effect: string) => `${describeObject(object)} is a dry run, and would ${effect}.`;
  return [
    ...denying.map((policy) => note(policy, "refuse this request")),
    ...(allowing.every((policy) => matches(policy) === false) ? allowing : []).map((policy) =>
      note(policy, "not grant this request"),
    ),
  ];
}
