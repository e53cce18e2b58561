/**
 * A function creates its own missing CRDs as it starts. The manifests cannot hold them: `kubectl apply` and Argo CD would
 * replace the CRD of a Kuadrant or a kinitiras that is already there, and delete it, with its policies, on removal.
 */

import * as z from "zod";
import { listMissingInputs, type MeshFunction } from "../app/function.ts";
import { CustomResourceDefinition } from "../cluster/core-kinds.ts";
import { hasStatus } from "../cluster/errors.ts";
import { type Kind, resourceName } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { createReader, type Reader } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { groupBy } from "../runtime/collections.ts";

const definition = z.object({ group: z.string(), versions: z.array(z.object({ name: z.string() })) });

export async function createMissingCrds(
  functions: readonly MeshFunction[],
  { cluster, log }: Runtime,
  preferredVersions: readonly string[] = [],
): Promise<void> {
  const isPreferred = ({ spec }: KubeObject) => {
    const { group, versions } = definition.parse(spec);
    return versions.some(({ name }) => preferredVersions.includes(`${group}/${name}`));
  };
  const reader = createReader(cluster);
  const crds = (await Promise.all(functions.map((meshFunction) => listWantedCrds(meshFunction, reader)))).flat();
  for (const [name, alternatives] of groupBy(crds, ({ metadata }) => metadata.name)) {
    const crd = alternatives.find(isPreferred) ?? alternatives[0];
    if (!crd || (await cluster.get(CustomResourceDefinition, { name }))) continue;
    try {
      await cluster.create(CustomResourceDefinition, crd);
      log.info("CRD created", { name });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }
}

/**
 * A function wants none on a cluster that lacks the other project's kind that it exists for. Off OpenShift, the
 * RateLimitPolicy of `route` would only take over `kubectl get ratelimitpolicies` from Kuadrant's.
 */
async function listWantedCrds(meshFunction: MeshFunction, reader: Reader): Promise<readonly KubeObject[]> {
  const crds = (await meshFunction.crds?.()) ?? [];
  if (crds.length === 0) return [];
  const missing = await listMissingInputs(reader, meshFunction);
  const isOwn = (kind: Kind) => crds.some(({ metadata }) => metadata.name === resourceName(kind));
  return missing.every(isOwn) ? crds : [];
}
