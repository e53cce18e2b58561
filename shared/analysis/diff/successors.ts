/** Which workload of the new configuration continues which of the old, perhaps under another name. */
import * as z from "zod";
import { ACCOUNT_LABEL } from "../../desired/smi.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { groupBy } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import { accountOf, templateOf, type Workload } from "../workloads.ts";

export interface Succession {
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

/** What a workload runs, in any version of its images. */
export function programOf({ object }: Workload) {
  const { containers = [], volumes } = running.safeParse(object && templateOf(object)).data?.spec ?? {};
  const own = containers.filter(({ name }) => name !== "istio-proxy");
  return {
    images: own.map(({ image }) => image.replace(/(?::[^/@]*)?(?:@.*)?$/, "")),
    settings: [volumes, own.map(({ command, args, env, envFrom }) => [command, args, env, envFrom])],
  };
}

export function identityOf({ namespace, object }: Workload): string {
  return `${object?.kind} ${namespace}/${object?.metadata.name}`;
}

/** Tried in order, each on the workloads that those before it left unpaired. */
const LIKENESSES: readonly ((workload: Workload) => string)[] = [
  identityOf,
  ({ namespace, object }) => `${namespace}/${object?.metadata.name}`,
  (workload) => canonicalJson([accountOf(workload), programOf(workload).images]),
  (workload) => canonicalJson([{ ...workload.labels, [ACCOUNT_LABEL]: "" }, programOf(workload).images]),
];

export function successionsOf(before: Model, after: Model): Succession[] {
  const [gone, fresh] = [new Set(before.workloads.all), new Set(after.workloads.all)];
  return LIKENESSES.flatMap((likeness) => {
    const candidates = groupBy([...gone].reverse(), likeness);
    return [...fresh].flatMap((later) => {
      const earlier = candidates.get(likeness(later))?.pop();
      if (!earlier) return [];
      gone.delete(earlier);
      fresh.delete(later);
      return { earlier, later };
    });
  });
}

/** It has left the policies and grants of one account for those of another. */
export function changesAccount({ earlier, later }: Succession): boolean {
  return accountOf(earlier) !== accountOf(later);
}
