/** Whether the operator that a function replaces still runs. */
import * as z from "zod";
import { broken, type Fault } from "../../shared/app/fault.ts";
import type { Predecessor } from "../../shared/app/operations.ts";
import { Deployment } from "../../shared/cluster/core-kinds.ts";
import { describeObject, type KubeObject } from "../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { type Deployed, hasInputs, readContainers } from "./installation.ts";

const count = z.object({ replicas: z.int() });

function isRunning(deployment: KubeObject, { image, deployment: name }: Predecessor): boolean {
  const images = readContainers(deployment).map(
    (container) => /([^/:@]+)(?::[^/@]*)?(?:@.*)?$/.exec(container.image)?.[1],
  );
  const wanted = count.safeParse(deployment.spec).data?.replicas ?? 1;
  const present = count.safeParse(deployment.status).data?.replicas ?? 0;
  return wanted + present > 0 && (deployment.metadata.name === name || images.includes(image));
}

/** An operator does not conflict with a function if its policies have a version that the function does not serve. */
export async function runningPredecessors(
  reader: Reader,
  deployed: Deployed,
  { isAdopting = false } = {},
): Promise<Fault[]> {
  const { predecessor } = deployed.operations;
  if (!predecessor || (predecessor.mayRun && !isAdopting) || !(await hasInputs(reader, deployed))) return [];
  if (predecessor.rivalFor && (await ifServed(reader.exists(predecessor.rivalFor))) === undefined) return [];
  const running = (await reader.list(Deployment)).filter((deployment) => isRunning(deployment, predecessor));
  return running.map((deployment) => {
    const { namespace, name } = deployment.metadata;
    return broken(
      "OperatorRunning",
      `${predecessor.name} still runs as ${describeObject(deployment)}, and acts on the same objects as ${deployed.name}.`,
      `Stop it as docs/migrating.md describes: kubectl scale deployment ${name} --namespace ${namespace} --replicas 0`,
    );
  });
}
