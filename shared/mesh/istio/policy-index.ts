/** Finds a workload's policies without looking at those of others. */
import { isKind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { ISTIO_DEFAULTS, type Mesh } from "./mesh.ts";
import { type Policy, readPolicy } from "./policy.ts";
import { type FindScoped, indexByScope } from "./scope.ts";

export interface PolicyIndex {
  /** Every policy that enforces something, which leaves out AUDIT policies and dry runs. */
  readonly all: readonly Policy[];
  /** The policies that apply to a workload, sorted by namespace and name. */
  readonly at: FindScoped<Policy>;
}

/** Objects of other kinds are ignored. */
export function readPolicies(objects: Iterable<KubeObject>, settings: Partial<Mesh> = {}): PolicyIndex {
  const mesh = { ...ISTIO_DEFAULTS, ...settings };
  const all = [...objects].flatMap((object) => (isKind(object, AuthorizationPolicy) ? readPolicy(object, mesh) : []));
  return { all, at: indexByScope(all, mesh.rootNamespace) };
}
