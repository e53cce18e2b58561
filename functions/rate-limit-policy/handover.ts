/**
 * Rules that share a name share one patch, which can therefore pass from one route's filter to another's. Two filters can
 * even trade patches, so that neither may be written first. A filter therefore keeps a patch that it gives up until the
 * one that takes it over is stored, and a later pass drops it.
 */
import * as z from "zod";
import type { KubeObject } from "../../shared/cluster/object.ts";
import { canonicalJson } from "../../shared/patch/canonical-json.ts";
import { equalJson } from "../../shared/patch/json.ts";
import { readPodsKey } from "./filters.ts";

const filterSpec = z.looseObject({ configPatches: z.array(z.looseObject({ match: z.unknown() })) });

function listPatches(filter: KubeObject | undefined) {
  const patches = filterSpec.safeParse(filter?.spec).data?.configPatches ?? [];
  return patches.map((patch) => ({ patch, routes: `${filter && readPodsKey(filter)} ${canonicalJson(patch.match)}` }));
}

/**
 * `changes` has each wanted filter that is not stored as it is, with its stored version if it has one. Returns what to
 * write for now in place of those that give up a patch.
 */
export function bridgeHandovers(changes: ReadonlyMap<KubeObject, KubeObject | undefined>): Map<KubeObject, KubeObject> {
  const versions = [...changes].map(([filter, stored]) => ({
    filter,
    next: listPatches(filter),
    earlier: listPatches(stored),
  }));
  const unwritten = versions.flatMap(({ next, earlier }) =>
    next.filter(({ patch }) => !earlier.some((each) => equalJson(each.patch, patch))),
  );
  const awaited = new Set(unwritten.map(({ routes }) => routes));

  const bridged = new Map<KubeObject, KubeObject>();
  for (const { filter, next, earlier } of versions) {
    const kept = earlier.filter(({ routes }) => awaited.has(routes) && !next.some((each) => each.routes === routes));
    if (kept.length === 0) continue;
    const configPatches = [...next, ...kept].map(({ patch }) => patch);
    bridged.set(filter, { ...filter, spec: { ...filterSpec.parse(filter.spec), configPatches } });
  }
  return bridged;
}
