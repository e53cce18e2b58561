import { Namespace } from "../cluster/core-kinds.ts";
import type { Kind } from "../cluster/kind.ts";
import type { ObjectName } from "../cluster/object.ts";
import type { Reconciler, Scope, Watch } from "./reconciler.ts";

/** Returns `""` for the cluster, `shop` for a namespace, `shop/api` for an object. */
export function scopeKey({ namespace = "", name }: Scope): string {
  return name === undefined ? namespace : `${namespace}/${name}`;
}

/** The scopes that a change to one object of a watched kind touches. */
export function scopesTouched(reconciler: Reconciler, watch: Watch, name: ObjectName): readonly Scope[] | "all" {
  return watch.scopes?.(name) ?? scopesHolding(reconciler, watch.kind, name);
}

/** Returns one scope or none, because a name that lacks its namespace must never come to mean the whole cluster. */
export function scopesHolding({ scope }: Reconciler, kind: Kind, { namespace, name }: ObjectName): Scope[] {
  if (scope === "cluster") return [{}];
  if (kind.namespaced && !namespace) return [];
  if (scope === "object") return [kind.namespaced ? { namespace, name } : { name }];
  if (kind.namespaced) return [{ namespace }];
  return kind.kind === Namespace.kind && kind.group === Namespace.group ? [{ namespace: name }] : [];
}
