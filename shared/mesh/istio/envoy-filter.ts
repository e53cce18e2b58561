/** Which proxies an EnvoyFilter patches: https://istio.io/latest/docs/reference/config/networking/envoy-filter/ */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { GATEWAY_LABEL, hasLabels, type Workload } from "./workload.ts";

const selection = z.object({
  workloadSelector: z.object({ labels: z.record(z.string(), z.string()).nullish() }).nullish(),
  targetRefs: z.array(z.object({ kind: z.string(), name: z.string() })).nullish(),
});

export function readFilterSelector(filter: KubeObject, rootNamespace: string): (workload: Workload) => boolean {
  const { namespace } = filter.metadata;
  const { workloadSelector, targetRefs } = selection.safeParse(filter.spec).data ?? {};
  if (targetRefs?.length) {
    const gateways = targetRefs.filter(({ kind }) => kind === "Gateway").map(({ name }) => name);
    return (workload) => workload.namespace === namespace && gateways.includes(workload.labels?.[GATEWAY_LABEL] ?? "");
  }
  return (workload) =>
    (namespace === workload.namespace || namespace === rootNamespace) &&
    hasLabels(workload, workloadSelector?.labels ?? {});
}
