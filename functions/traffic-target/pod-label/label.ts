/** An AuthorizationPolicy selects Pods by label and SMI by account, so each Pod is labelled with its account. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { ACCOUNT_LABEL, accountLabel } from "../../../shared/desired/smi.ts";
import { type Edit, edit } from "../../../shared/reconcile/plan.ts";

const podSpec = z.object({ serviceAccountName: z.string().nullish(), serviceAccount: z.string().nullish() });

/** The value that a Pod with this `spec` must carry. The API server still honours the older `serviceAccount`. */
export function labelFor(spec: unknown): string {
  const { serviceAccountName, serviceAccount } = podSpec.safeParse(spec).data ?? {};
  return accountLabel(serviceAccountName || serviceAccount || "default");
}

export function relabel(pods: readonly KubeObject[]): Edit[] {
  return pods.flatMap((pod) => {
    const label = labelFor(pod.spec);
    if (pod.metadata.labels?.[ACCOUNT_LABEL] === label) return [];
    return edit(pod, { metadata: { labels: { [ACCOUNT_LABEL]: label } } });
  });
}
