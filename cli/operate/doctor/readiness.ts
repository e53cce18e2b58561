/** Parts of an install that are missing, or that their controllers do not call ready. */
import * as z from "zod";
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { Deployment, Service } from "../../../shared/cluster/core-kinds.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { IMAGE } from "../../../shared/deploy/container.ts";
import { installObjects } from "../../../shared/deploy/install.ts";
import { ApiServerSource, KnativeService, PingSource, Trigger } from "../../../shared/deploy/kinds.ts";
import { installNames, WORKLOAD_TYPE_LABEL } from "../../../shared/deploy/names.ts";
import { readContainers } from "../installation.ts";
import { type CheckContext, kubectlName } from "./check-context.ts";

const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
});

const statusSchema = z.object({
  observedGeneration: z.int().optional(),
  availableReplicas: z.int().default(0),
  conditions: z.array(condition).default([]),
});

const scale = z.object({ replicas: z.int().default(1) });

/** A missing source or adapter is found by the check of what is watched. */
const INDISPENSABLE = [PingSource, Deployment, Service];

export async function checkReadiness({ name, meshFunction, settings, installed }: CheckContext): Promise<Fault[]> {
  const kinds = [KnativeService, ApiServerSource, Trigger, ...INDISPENSABLE];
  const parts = await Promise.all(kinds.map(async (kind) => ({ kind, objects: await installed(kind) })));
  const has = (kind: Kind, wanted: string) =>
    parts.some((part) => part.kind === kind && part.objects.some(({ metadata }) => metadata.name === wanted));

  const knativeReviews = has(KnativeService, installNames(name).reviews) ? [name] : [];
  const missing = installObjects(meshFunction, { settings, knativeReviews })
    .filter(({ metadata }) => metadata.labels?.[WORKLOAD_TYPE_LABEL] !== "watch")
    .filter((object) => INDISPENSABLE.some((kind) => isKind(object, kind) && !has(kind, object.metadata.name)));
  return [
    ...missing.map((part) => broken("MissingPart", `${describeObject(part)} is missing.`, "Apply the install again.")),
    ...parts.flatMap(({ kind, objects }) => objects.flatMap((object) => readinessFault(object, kind) ?? [])),
  ];
}

export function readinessFault(object: KubeObject, kind: Kind): Fault | undefined {
  if (kind === Service) return undefined;
  const { observedGeneration, availableReplicas, conditions } = statusSchema.parse(object.status ?? {});
  const title = kind === KnativeService ? `Knative ${describeObject(object)}` : describeObject(object);
  const remedy = remedyFor(object, kind);

  if (kind === Deployment) {
    const { replicas } = scale.parse(object.spec);
    const problem = `${title} has ${availableReplicas} of ${replicas} replicas available.`;
    if (availableReplicas === 0) return broken("NotReady", problem, remedy);
    return availableReplicas < replicas ? risky("NotReady", problem, remedy) : undefined;
  }

  const ready = conditions.find(({ type }) => type === "Ready");
  if (ready?.status !== "True") {
    const why = [ready?.reason, ready?.message].filter(Boolean).join(": ") || "Knative has given no reason";
    return broken("NotReady", `${title} is not ready (${why}).`, remedy);
  }
  const isBehind = observedGeneration !== undefined && observedGeneration < (object.metadata.generation ?? 0);
  return isBehind ? risky("NotReady", `Knative has not yet seen the last change to ${title}.`, remedy) : undefined;
}

function remedyFor(object: KubeObject, kind: Kind): string {
  const repository = readContainers(object)[0]?.image.replace(/:[^/]*$/, "");
  return repository === IMAGE
    ? `Its image is still the placeholder "${repository}". Set it in knative/image, as docs/install.md describes.`
    : `See why: kubectl describe ${kubectlName(object, kind)}`;
}
