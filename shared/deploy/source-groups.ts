/** Which kinds are watched together. Each group needs a pod that always runs, and that exits if one of its APIs is missing. */
import type { MeshFunction } from "../app/function.ts";
import { fitLabelValue } from "../cluster/generated-names.ts";
import { formatApiVersion, type Kind, resourceName } from "../cluster/kind.ts";
import { listWatches } from "../reconcile/reconciler.ts";
import { groupBy } from "../runtime/collections.ts";
import { installNames } from "./names.ts";
import type { InstallOptions } from "./options.ts";

export interface SourceGroup {
  name: string;
  /** Each in the one version that is watched. */
  kinds: Kind[];
  /** Those of `kinds` that the cluster may lack without stopping the adapter. */
  skippable: Kind[];
  /** The function works without these CRDs. */
  optional: boolean;
  /** Knative's adapter runs as a Deployment of ours, and not for an ApiServerSource. */
  direct: boolean;
}

const FIRST = "first";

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
 * One group for what the first reconciler needs, one for what the others add, and one for each optional kind.
 *
 * An ApiServerSource that skips its access reviews exits on any missing kind. An adapter that we run directly exits only
 * on a missing API, so it takes the optional kinds whose API the function needs anyway, and they cost one pod together.
 * https://github.com/knative/eventing/blob/knative-v1.22.2/pkg/adapter/apiserver/adapter.go (startFailFast)
 */
export function groupSources(
  { name, reconcilers = [], crds }: MeshFunction,
  { apiVersions = [], directAdapters = false }: InstallOptions = {},
): SourceGroup[] {
  const watches = reconcilers.flatMap((reconciler, index) =>
    listWatches(reconciler).map(({ kind, optional }) => ({
      kind: inVersion(kind, apiVersions),
      optional,
      owner: index === 0 ? FIRST : "others",
    })),
  );
  // A function may do without the CRD of its own policies, but an install has it created, and must watch it.
  const policyKind = crds && reconcilers[0]?.inputs?.[0]?.kind;
  const required = watches.filter(({ optional }) => !optional);

  const placed = [...groupBy(watches, ({ kind }) => resourceName(kind))].flatMap(([resource, same]) => {
    const watch = same.find(({ optional }) => !optional) ?? same[0];
    if (!watch) return [];
    const { kind, optional } = watch;
    const host =
      optional === true ? required.find((other) => formatApiVersion(other.kind) === formatApiVersion(kind)) : watch;
    const isSkippable = Boolean(optional && host);
    const direct = directAdapters || isSkippable || guessedPlural(kind.kind) !== kind.plural;
    return {
      kind,
      optional: !host && kind.kind !== policyKind?.kind,
      isSkippable,
      direct,
      owner: host?.owner ?? resource,
    };
  });

  const groups: SourceGroup[] = [];
  for (const members of groupBy(placed, ({ direct, owner }) => `${direct} ${owner}`).values()) {
    const [first] = members;
    if (!first) continue;
    const { optional, direct } = first;
    const main = direct ? installNames(name).adapter : installNames(name).service;
    const wanted = first.owner === FIRST ? main : `${main}-${first.kind.plural}`;
    const isTaken = groups.some((other) => other.name === wanted);
    groups.push({
      name: fitLabelValue(isTaken ? `${wanted}-${groups.length}` : wanted),
      kinds: members.map(({ kind }) => kind),
      skippable: members.filter(({ isSkippable }) => isSkippable).map(({ kind }) => kind),
      optional,
      direct,
    });
  }
  return groups;
}

export function isChosen({ optional, kinds }: SourceGroup, { optionalKinds = false }: InstallOptions): boolean {
  if (!optional || optionalKinds === true) return true;
  return optionalKinds !== false && kinds.every((kind) => optionalKinds.includes(resourceName(kind)));
}

function inVersion(kind: Kind, apiVersions: readonly string[]): Kind {
  const chosen = kind.versions.find((version) => apiVersions.includes(formatApiVersion(kind, version)));
  return { ...kind, versions: [chosen ?? kind.versions[0]] };
}
