/**
 * Judges requests by Istio's AuthorizationPolicies, whoever wrote them. It never guesses: where a missing fact or a
 * field that is not modelled could matter, the verdict is `unknown`, with the reason.
 *
 * It assumes that the request reaches the workload's proxy and passes peer and request authentication, and that no
 * EnvoyFilter alters authorization.
 *
 * @example
 * const api = createAuthorizer(objects).at({ namespace: "shop", labels: { app: "api" } });
 * api.judge({ principal: principalOf("shop", "web"), port: 8080, http: { method: "GET", path: "/orders" } }).verdict;
 */
import { isKind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { once } from "../../runtime/collections.ts";
import { type Decision, decider } from "./decide.ts";
import { ISTIO_DEFAULTS, type Mesh } from "./mesh.ts";
import { type NearMiss, nearestRule } from "./nearest.ts";
import { observe } from "./observed.ts";
import { type Policy, readPolicy } from "./policy.ts";
import { indexPolicies } from "./policy-index.ts";
import type { MeshRequest } from "./request.ts";
import { unmodelledProxy, type Workload } from "./workload.ts";

export interface Authorizer {
  /** Every policy that enforces something: not AUDIT ones, nor dry runs. */
  readonly policies: readonly Policy[];
  /** Costs nothing for the policies of other workloads. */
  at(workload: Workload): Enforcer;
}

/** Authorization at one workload. */
export interface Enforcer {
  /** The policies that apply, by namespace and name. With none, nothing protects the workload. */
  readonly policies: readonly Policy[];
  judge(request: MeshRequest): Decision;
  /** Explains a `no-rule-matched`. Absent when the ALLOW policies have no rule at all. */
  nearest(request: MeshRequest): NearMiss | undefined;
}

/** Objects of other kinds are ignored. */
export function createAuthorizer(objects: Iterable<KubeObject>, settings: Partial<Mesh> = {}): Authorizer {
  const mesh = { ...ISTIO_DEFAULTS, ...settings };
  const policies = [...objects].flatMap((o) => (isKind(o, AuthorizationPolicy) ? readPolicy(o, mesh) : []));
  const policiesAt = indexPolicies(policies, mesh.rootNamespace);
  return { policies, at: (workload) => createEnforcer(policiesAt(workload), unmodelledProxy(workload), mesh) };
}

function createEnforcer(policies: readonly Policy[], unmodelled: string | undefined, mesh: Mesh): Enforcer {
  const decide = once(() => decider(policies, mesh));
  return {
    policies,
    judge: (request) => (unmodelled ? undecided(unmodelled) : decide()(observe(request, mesh))),
    nearest: (request) => nearestRule(policies, observe(request, mesh)),
  };
}

function undecided(reason: string): Decision {
  const possible = ["allow", "deny", "external"] as const;
  return { verdict: "unknown", cause: "undecided", possible, matches: [], providers: [], reasons: [reason] };
}
