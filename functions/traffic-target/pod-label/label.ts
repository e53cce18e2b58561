/** An AuthorizationPolicy selects Pods by label and SMI by account, so each Pod is labelled with its account. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { MAX_LABEL_VALUE, sha256 } from "../../../shared/desired/names.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import { type Edit, edit } from "../../../shared/reconcile/plan.ts";

const HASH_LENGTH = 10;

/** No account's name holds a `_`, so none can be chosen to collide with a shortened one. */
export function accountLabel(account: string): string {
  if (account.length <= MAX_LABEL_VALUE) return account;
  const suffix = `_${sha256(account).slice(0, HASH_LENGTH)}`;
  return account.slice(0, MAX_LABEL_VALUE - suffix.length) + suffix;
}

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
