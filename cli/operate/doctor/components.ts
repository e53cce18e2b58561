/** Which components a cluster needs, and whether the installed sources fit the APIs that it serves. */
import * as z from "zod";
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import type { MeshFunction } from "../../../shared/app/function.ts";
import { Deployment } from "../../../shared/cluster/core-kinds.ts";
import { formatApiVersion, type Kind, resourceName } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { appliesTo, listComponents } from "../../../shared/deploy/components.ts";
import { ApiServerSource } from "../../../shared/deploy/kinds.ts";
import { groupSources } from "../../../shared/deploy/source-groups.ts";
import { listWatches } from "../../../shared/reconcile/reconciler.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { findGitOpsMark, isFromChart, readVariables } from "../installation.ts";
import type { CheckContext } from "./check-context.ts";

interface ServedKind {
  kind: Kind;
  served: readonly string[];
}

/** How a function has to be installed on this cluster. */
export interface InstallRequirements {
  servedKinds: ServedKind[];
  /** The versions to watch in place of preferred ones that are not served. */
  apiVersions: string[];
  components: string[];
}

export async function detectRequirements({ meshFunction, servedVersions }: CheckContext): Promise<InstallRequirements> {
  const watched = (meshFunction.reconcilers ?? []).flatMap(listWatches).map(({ kind }) => kind);
  const servedKinds = await Promise.all(
    unique(watched).map(async (kind) => ({ kind, served: await servedVersions(kind) })),
  );
  const apiVersions = unique(
    servedKinds.flatMap(({ kind, served: [best] }) =>
      best && best !== kind.versions[0] ? formatApiVersion(kind, best) : [],
    ),
  );
  return { servedKinds, apiVersions, components: componentsFor(meshFunction, servedKinds, apiVersions) };
}

const findServed = (servedKinds: readonly ServedKind[], kind: Kind) =>
  servedKinds.find((offer) => resourceName(offer.kind) === resourceName(kind));

/** Those for whole releases come first in `COMPONENTS`, so one for a single API is chosen only for what is left. */
function componentsFor(
  meshFunction: MeshFunction,
  servedKinds: readonly ServedKind[],
  apiVersions: readonly string[],
): string[] {
  const served = servedKinds.flatMap(({ kind, served }) => served.map((version) => `${resourceName(kind)}/${version}`));
  const unmet = new Set(apiVersions);
  return Object.entries(listComponents([meshFunction])).flatMap(([name, component]) => {
    const { followsFromCrds, needs = [], apiVersions: given = [] } = component;
    if (!followsFromCrds || !appliesTo(component, meshFunction.name) || !needs.every((api) => served.includes(api)))
      return [];
    if (!given.every((apiVersion) => unmet.has(apiVersion))) return [];
    for (const apiVersion of given) unmet.delete(apiVersion);
    return name;
  });
}

const sourceSpec = z.object({ resources: z.array(z.object({ apiVersion: z.string(), kind: z.string() })) });
const adapterConfig = z.object({
  resources: z.array(z.object({ gvr: z.object({ Group: z.string(), Version: z.string(), Resource: z.string() }) })),
});

/** The versions in which a source or an adapter watches the kind. */
function versionsWatched(sender: KubeObject, kind: Kind): string[] {
  const named = sourceSpec.safeParse(sender.spec).data?.resources ?? [];
  const config = readVariables(sender).K_SOURCE_CONFIG;
  const direct = config ? adapterConfig.parse(JSON.parse(config)).resources : [];
  return kind.versions.filter(
    (version) =>
      named.some(
        (resource) => resource.kind === kind.kind && resource.apiVersion === formatApiVersion(kind, version),
      ) ||
      direct.some(({ gvr }) => gvr.Group === kind.group && gvr.Version === version && gvr.Resource === kind.plural),
  );
}

export async function checkWatches(context: CheckContext): Promise<Fault[]> {
  const { meshFunction, installed } = context;
  const requirements = await detectRequirements(context);
  const { servedKinds, apiVersions } = requirements;
  const senders = (await Promise.all([ApiServerSource, Deployment].map(installed))).flat();
  const remedy = describeRemedy(context, requirements);

  const faults: Fault[] = [];
  const unwatched = { required: [] as string[], optional: [] as string[] };
  for (const group of groupSources(meshFunction, { apiVersions })) {
    for (const watched of group.kinds) {
      const { kind = watched, served = [] } = findServed(servedKinds, watched) ?? {};
      const watches = senders.flatMap((sender) =>
        versionsWatched(sender, kind).map((version) => ({ sender, version })),
      );
      // The check of CRDs reports a kind that is required, and an adapter skips one whose API is there.
      const absent =
        served.length > 0 || group.optional ? watches.filter((each) => !served.includes(each.version)) : [];
      for (const { sender, version } of absent) {
        const problem = `${describeObject(sender)} watches ${kind.kind} in ${formatApiVersion(kind, version)}, which the cluster does not serve, so it sends no events at all.`;
        faults.push(broken("SourceCannotStart", problem, remedy));
      }
      const isOptional = group.optional || group.skippable.includes(watched);
      if (served.length > 0 && watches.length === 0) unwatched[isOptional ? "optional" : "required"].push(kind.kind);
    }
  }
  const report = (severity: typeof broken, kinds: readonly string[]) => {
    const problem = `No source watches ${kinds.join(", ")}, so a change takes effect only at the next sweep.`;
    return kinds.length > 0 ? [severity("Unwatched", problem, remedy)] : [];
  };
  return [...faults, ...report(broken, unwatched.required), ...report(risky, unwatched.optional)];
}

function describeRemedy({ name, service }: CheckContext, { components, apiVersions }: InstallRequirements): string {
  if (isFromChart(service)) return "Upgrade the Helm release. The chart fits its sources to the CRDs that it finds.";
  if (components.length > 0) {
    const folders = components.map((component) => `knative/components/${component}`);
    const ifChart = findGitOpsMark(service) ? " If your GitOps tool renders the chart, a hard refresh is enough." : "";
    return `Apply the install again, with ${folders.join(" and ")} for ${name}.${ifChart}`;
  }
  const flags = apiVersions.map((api) => ` --api-version ${api}`).join("");
  return `Apply the install again without components for APIs that the cluster lacks, or: meshwright manifests ${name}${flags}`;
}
