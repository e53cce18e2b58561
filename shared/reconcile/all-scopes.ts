import type { Cluster, Selection } from "../cluster/cluster.ts";
import type { Kind } from "../cluster/kind.ts";
import { compareText, type KubeObject } from "../cluster/object.ts";
import { createReader, ifServed, listPages } from "../cluster/reader.ts";
import type { Reconciler, Scope } from "./reconciler.ts";
import { scopeKey, scopesHolding, scopesTouched } from "./scope.ts";

export type AllScopes = { scopes: Scope[]; unserved?: undefined } | { scopes: []; unserved: Kind };

/** Hands each object of a list to `visit`. */
export type Scan = (kind: Kind, selection: Selection, visit: (object: KubeObject) => void) => Promise<void>;

/**
 * Finds every scope that holds an input or one of our outputs, in key order. The outputs are how orphans are found.
 * These lists only choose scopes, and each scope is read afresh before anything is written to it.
 */
export async function allScopes(
  reconciler: Reconciler,
  cluster: Cluster,
  signal?: AbortSignal,
  scan: Scan = scanPages(cluster, signal),
): Promise<AllScopes> {
  const found = new Map<string, Scope>();
  const add = (scopes: readonly Scope[] | "all") => {
    if (scopes !== "all") for (const scope of scopes) found.set(scopeKey(scope), scope);
  };
  const isOneScope = reconciler.scope === "cluster";

  for (const watch of reconciler.watches) {
    const { kind, seeds } = watch;
    if (!seeds) continue;
    const selection = typeof seeds === "object" ? seeds : {};
    const addSeed = (object: KubeObject) => {
      if (typeof seeds !== "function" || seeds(object)) add(scopesTouched(reconciler, watch, object.metadata));
    };
    // With a single scope, the only question is whether the kind is served.
    const read = isOneScope ? createReader(cluster, signal).exists(kind, selection) : scan(kind, selection, addSeed);
    if (await isServed(read)) continue;
    const goesOn = watch.optional || (watch.sweepsLeftovers && (await hasGeneratedObjects(reconciler, scan)));
    if (!goesOn) return { scopes: [], unserved: kind };
  }
  if (isOneScope) return { scopes: [{}] };

  for (const { kind, within = {}, optional, sourceOf } of reconciler.owns ?? []) {
    const read = scan(kind, within, (object) => {
      if (sourceOf(object) !== undefined) add(scopesHolding(reconciler, kind, object.metadata));
    });
    await (optional ? ifServed(read) : read);
  }
  return { scopes: [...found].sort(([a], [b]) => compareText(a, b)).map(([, scope]) => scope) };
}

function scanPages(cluster: Cluster, signal?: AbortSignal): Scan {
  return async (kind, selection, visit) => {
    for await (const { items } of listPages(cluster, kind, { ...selection, signal })) items.forEach(visit);
  };
}

async function isServed(read: Promise<unknown>): Promise<boolean> {
  return (await ifServed(read.then(() => true))) ?? false;
}

async function hasGeneratedObjects({ owns = [] }: Reconciler, scan: Scan): Promise<boolean> {
  let found = false;
  for (const { kind, within = {}, sourceOf } of owns) {
    await ifServed(
      scan(kind, within, (object) => {
        found ||= sourceOf(object) !== undefined;
      }),
    );
  }
  return found;
}
