/** CRDs that are missing, or that serve no version which we understand. */
import * as z from "zod";
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { CustomResourceDefinition } from "../../../shared/cluster/core-kinds.ts";
import { type Kind, resourceName } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import { listKinds } from "../../../shared/reconcile/reconciler.ts";
import { type CheckContext, servedVersions } from "./check-context.ts";

const definition = z.object({ versions: z.array(z.object({ name: z.string(), served: z.boolean() })) });

const OWN_CRD = "Its function creates it on starting. Restart that, or apply the file in knative/crds.";

/** Who ships the CRDs of each group. */
const PROVIDERS = new Map([
  ["serving.knative.dev", "Install Knative Serving."],
  ["sources.knative.dev", "Install Knative Eventing."],
  ["security.istio.io", "Install Istio."],
  ["networking.istio.io", "Install Istio."],
  ["authorino.kuadrant.io", "Install Authorino 0.19 or later."],
  ["gateway.networking.k8s.io", "Install Gateway API 1.0 or later."],
  ["access.smi-spec.io", "Install SMI's CRDs."],
  ["specs.smi-spec.io", "Install SMI's CRDs."],
  ["route.openshift.io", "Routes come with OpenShift. On another cluster, leave the route function out."],
  ["kuadrant.io", OWN_CRD],
  ["policy.kcloudlabs.io", OWN_CRD],
]);

const isNeeded = ({ optional }: { optional?: unknown }) => !optional;

export async function checkApis({
  meshFunction: { reconcilers = [], webhook },
  reader,
}: CheckContext): Promise<Fault[]> {
  const required = reconcilers.flatMap((reconciler) =>
    listKinds({
      ...reconciler,
      readsIfServed: [],
      watches: reconciler.watches.filter(isNeeded),
      owns: reconciler.owns?.filter(isNeeded),
    }),
  );
  const optional = reconcilers
    .flatMap(({ watches }) => watches.filter((watch) => !isNeeded(watch)))
    .map(({ kind }) => kind);
  // An optional CRD may be absent. One that is there in another version may hold objects that nothing reads.
  const outdated = (await missingApis(reader, optional)).filter(({ reason }) => reason === "MissingVersion");
  return [
    ...(await missingApis(reader, [...required, ...(webhook?.policyKinds ?? [])])),
    ...outdated.map(({ reason, problem, remedy }) => risky(reason, problem, remedy)),
  ];
}

export async function missingApis(reader: Reader, kinds: readonly Kind[]): Promise<Fault[]> {
  const distinct = new Map(kinds.map((kind) => [resourceName(kind), kind]));
  const faults = [...distinct].map(async ([name, kind]) => {
    if ((await servedVersions(reader, kind)).length > 0) return [];
    return unserved(kind, await reader.get(CustomResourceDefinition, { name }));
  });
  return (await Promise.all(faults)).flat();
}

function unserved(kind: Kind, crd: KubeObject | undefined): Fault {
  const name = resourceName(kind);
  const remedy = PROVIDERS.get(kind.group) ?? `Install the CRD ${name}.`;
  if (!crd) return broken("MissingCrd", `The cluster does not serve ${name}.`, remedy);
  const served = (definition.safeParse(crd.spec).data?.versions ?? []).filter((version) => version.served);
  const offered = served.map((version) => version.name).join(", ") || "no version";
  return broken(
    "MissingVersion",
    `The CRD ${name} serves ${offered}, but ${kind.versions.join(" or ")} is needed.`,
    `${remedy} Deleting the present CRD deletes its objects, so save them first.`,
  );
}
