/**
 * A function creates its own missing CRDs as it starts. The manifests cannot hold them: `kubectl apply` and Argo CD would
 * replace the CRD of a Kuadrant or a kinitiras that is already there, and delete it, with its policies, on removal.
 */
import * as z from "zod";
import type { MeshFunction } from "../app/function.ts";
import { CustomResourceDefinition } from "../cluster/core-kinds.ts";
import { hasStatus } from "../cluster/errors.ts";
import type { KubeObject } from "../cluster/object.ts";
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
  const crds = (await Promise.all(functions.map((meshFunction) => meshFunction.crds?.() ?? []))).flat();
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
