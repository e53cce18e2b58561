/** Which kinds are watched together. Each group costs a standing pod, which exits if one of its APIs is missing. */
import type { MeshFunction } from "../app/function.ts";
import { fitLabelValue } from "../cluster/generated-names.ts";
import { formatApiVersion, type Kind, resourceName } from "../cluster/kind.ts";
import { listWatches } from "../reconcile/reconciler.ts";
import { groupBy } from "../runtime/collections.ts";
import { installNames } from "./names.ts";

export interface SourceGroup {
  name: string;
  /** Each in the one version that is watched. */
  kinds: Kind[];
  /** The function works without these CRDs. */
  optional: boolean;
  /** False when an ApiServerSource would ask for the wrong resource, so that its adapter must be run directly. */
  nameable: boolean;
}

/**
 * Knative guesses a kind's resource with apimachinery's `UnsafeGuessKindToResource`, which makes `gatewaies` of `Gateway`.
 * https://github.com/kubernetes/apimachinery/blob/master/pkg/api/meta/restmapper.go
 */
export function guessedPlural(kind: string): string {
  const name = kind.toLowerCase();
  if (name.endsWith("endpoints")) return name;
  return name.endsWith("y") ? `${name.slice(0, -1)}ies` : `${name}${name.endsWith("s") ? "es" : "s"}`;
}

/**
 * One group for what the first reconciler needs, one for what the others add, and one for each optional API.
 * `apiVersions` names the version to watch in an API group, where that is not a kind's preferred one.
 */
export function groupSources(
  { name, reconcilers = [] }: MeshFunction,
  apiVersions: readonly string[] = [],
): SourceGroup[] {
  const watches = reconcilers.flatMap((reconciler, index) =>
    listWatches(reconciler).map(({ kind, optional }) => ({
      kind: inVersion(kind, apiVersions),
      optional: optional === true,
      group: index === 0 ? "first" : "others",
    })),
  );
  const required = watches.filter(({ optional }) => !optional);

  const placed = [...groupBy(watches, ({ kind }) => resourceName(kind))].flatMap(([, same]) => {
    const watch = same.find(({ optional }) => !optional) ?? same[0];
    if (!watch) return [];
    const api = formatApiVersion(watch.kind);
    // An adapter only skips a missing resource whose API is there, so such a kind needs no pod of its own.
    const host = watch.optional ? required.find(({ kind }) => formatApiVersion(kind) === api) : watch;
    const nameable = guessedPlural(watch.kind.kind) === watch.kind.plural;
    return { kind: watch.kind, optional: !host, nameable, group: host?.group ?? api };
  });

  const groups: SourceGroup[] = [];
  for (const [first, ...rest] of groupBy(placed, ({ nameable, group }) => `${nameable} ${group}`).values()) {
    if (!first) continue;
    const { kind, optional, nameable, group } = first;
    const main = nameable ? installNames(name).service : installNames(name).adapter;
    const wanted = group === "first" ? main : `${main}-${kind.plural}`;
    const isTaken = groups.some((other) => other.name === wanted);
    const kinds = [kind, ...rest.map((member) => member.kind)];
    groups.push({ name: fitLabelValue(isTaken ? `${wanted}-${groups.length}` : wanted), kinds, optional, nameable });
  }
  return groups;
}

function inVersion(kind: Kind, apiVersions: readonly string[]): Kind {
  const chosen = kind.versions.find((version) => apiVersions.includes(formatApiVersion(kind, version)));
  return { ...kind, versions: [chosen ?? kind.versions[0]] };
}
