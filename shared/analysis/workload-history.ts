/**
 * Works out which workload of a new configuration continues which of the old one, perhaps under another name. A Service
 * that follows a renamed Deployment then leads nowhere new.
 */
import * as z from "zod";
import { describeObject } from "../cluster/object.ts";
import { ACCOUNT_LABEL } from "../desired/smi.ts";
import { hasLabels } from "../mesh/istio/workload.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { groupBy } from "../runtime/collections.ts";
import type { Model } from "./model.ts";
import {
  type Backend,
  describePods,
  type Endpoint,
  formatAccount,
  listEndpoints,
  readPodTemplate,
  type Workload,
} from "./workloads.ts";

export interface WorkloadPair {
  earlier: Workload;
  later: Workload;
}

const container = z.object({
  name: z.string().optional(),
  image: z.string().default(""),
  command: z.unknown().optional(),
  args: z.unknown().optional(),
  env: z.unknown().optional(),
  envFrom: z.unknown().optional(),
});
const running = z.object({ spec: z.object({ containers: z.array(container), volumes: z.unknown().optional() }) });

/** Returns what a workload runs, in any version of its images. */
export function readProgram({ object }: Workload) {
  const { containers = [], volumes } = running.safeParse(object && readPodTemplate(object)).data?.spec ?? {};
  const own = containers.filter(({ name }) => name !== "istio-proxy");
  return {
    images: own.map(({ image }) => image.replace(/(?::[^/@]*)?(?:@.*)?$/, "")),
    settings: [volumes, own.map(({ command, args, env, envFrom }) => [command, args, env, envFrom])],
  };
}

export function identifyWorkload({ namespace, object }: Workload): string {
  return `${object?.kind} ${namespace}/${object?.metadata.name}`;
}

/** These are tried in order, each on the workloads that those before it left unpaired. */
const MATCHING_KEYS: readonly ((workload: Workload) => string)[] = [
  identifyWorkload,
  ({ namespace, object }) => `${namespace}/${object?.metadata.name}`,
  (workload) => canonicalJson([formatAccount(workload), readProgram(workload).images]),
  (workload) => canonicalJson([{ ...workload.labels, [ACCOUNT_LABEL]: "" }, readProgram(workload).images]),
  (workload) => canonicalJson([workload.namespace, readProgram(workload)]),
];

export function pairWorkloads(before: Model, after: Model): WorkloadPair[] {
  const [gone, fresh] = [new Set(before.workloads.all), new Set(after.workloads.all)];
  return MATCHING_KEYS.flatMap((matchingKey) => {
    const candidates = groupBy([...gone].reverse(), matchingKey);
    return [...fresh].flatMap((later) => {
      const earlier = candidates.get(matchingKey(later))?.pop();
      if (!earlier) return [];
      gone.delete(earlier);
      fresh.delete(later);
      return { earlier, later };
    });
  });
}

/** The workload has left the policies and grants of one account for those of another. */
export function changesAccount({ earlier, later }: WorkloadPair): boolean {
  return formatAccount(earlier) !== formatAccount(later);
}

/** Maps each workload to its earlier self. One that is not here is new. */
export type Predecessors = ReadonlyMap<Workload, Workload>;

/** The result is equal for replicas and versions of one program. Many programs share an account, above all `default`. */
const identifyProgram = (workload: Workload) => canonicalJson([formatAccount(workload), readProgram(workload)]);

/** Lists the pods and ports that the later backend leads to, and that no earlier one did. */
export function listNewEndpoints(earlier: readonly Backend[], later: Backend, predecessors?: Predecessors): Endpoint[] {
  const known = earlier.flatMap((backend) => listEndpoints(backend).map((each) => ({ ...each, backend })));
  const real = known.filter(({ workload }) => workload.object);
  const byIdentity = groupBy(real, ({ workload }) => identifyWorkload(workload));
  let byRole: typeof byIdentity | undefined;
  const unseen = known.filter(({ workload }) => !workload.object);

  return listEndpoints(later).filter((endpoint) => {
    const { workload } = endpoint;
    const isAmong = (candidates: typeof known = []) =>
      candidates.some(
        (old) =>
          old.workload.namespace === workload.namespace &&
          (endpoint.port === undefined || old.port === undefined
            ? later.ports.every((port) => old.backend.ports.includes(port))
            : old.port === endpoint.port || isRenumbered(old, endpoint)),
      );
    const selecting = (among: typeof known) =>
      among.filter(({ backend }) => hasLabels(workload, backend.selector ?? {}));
    // Of pods that are not in the files, only the selector is known.
    if (!workload.object) return !isAmong(selecting(known));

    const predecessor = predecessors?.get(workload);
    if (isAmong(byIdentity.get(identifyWorkload(predecessor ?? workload)))) return false;
    if (predecessors && !predecessor && isAmong(selecting(unseen))) return false;
    byRole ??= groupBy(real, (old) => identifyProgram(old.workload));
    return !isAmong(byRole.get(identifyProgram(workload)));
  });
}

export function describeEndpoint({ workload, port }: Endpoint): string {
  const pods = workload.object ? describeObject(workload.object) : describePods(workload.labels);
  return port === undefined ? pods : `${pods} on port ${port}`;
}

/** The workload has given up the one port and taken the other, so the same program answers. */
function isRenumbered(earlier: Endpoint, later: Endpoint): boolean {
  const declares = ({ workload }: Endpoint, { port }: Endpoint) =>
    workload.ports.some(({ containerPort }) => containerPort === port);
  return declares(earlier, earlier) && declares(later, later) && !declares(earlier, later) && !declares(later, earlier);
}
