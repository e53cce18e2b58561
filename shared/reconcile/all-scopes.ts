import type { Cluster } from "../cluster/cluster.ts";
import type { Kind } from "../cluster/kind.ts";
import { compareText } from "../cluster/object.ts";
import { createReader, ifServed } from "../cluster/reader.ts";
import { listOwned } from "./observation.ts";
import type { Reconciler, Scope } from "./reconciler.ts";
import { scopeKey, scopesHolding, scopesTouched } from "./scope.ts";

export type AllScopes = { scopes: Scope[]; unserved?: undefined } | { scopes: []; unserved: Kind };

/**
 * Every scope that holds an input or one of our outputs, in key order. The outputs are how orphans are found.
 * These lists only choose scopes: each scope is read afresh before anything is written.
 */
export async function allScopes(reconciler: Reconciler, cluster: Cluster, signal?: AbortSignal): Promise<AllScopes> {
  const reader = createReader(cluster, signal);
  const found = new Map<string, Scope>();
  const add = (scopes: readonly Scope[] | "all") => {
    if (scopes !== "all") for (const scope of scopes) found.set(scopeKey(scope), scope);
  };
  const isOneScope = reconciler.scope === "cluster";

  for (const watch of reconciler.watches) {
    if (!watch.seeds) continue;
    const { kind } = watch;
    const selection = typeof watch.seeds === "object" ? watch.seeds : {};
    const isSeed = typeof watch.seeds === "function" ? watch.seeds : () => true;
    // With a single scope, the only question is whether the kind is served.
    const seeds = await ifServed(
      isOneScope ? reader.exists(kind, selection).then(() => []) : reader.list(kind, selection),
    );
    if (!seeds && !watch.optional) return { scopes: [], unserved: kind };
    for (const seed of seeds ?? []) if (isSeed(seed)) add(scopesTouched(reconciler, watch, seed.metadata));
  }
  if (isOneScope) return { scopes: [{}] };

  for (const owned of reconciler.owns ?? []) {
    for (const object of (await listOwned(reader, owned)) ?? []) {
      if (owned.sourceOf(object) !== undefined) add(scopesHolding(reconciler, owned.kind, object.metadata));
    }
  }
  return { scopes: [...found].sort(([a], [b]) => compareText(a, b)).map(([, scope]) => scope) };
}
