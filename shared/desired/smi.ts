import { MAX_LABEL_VALUE, sha256 } from "../cluster/generated-names.ts";

/**
 * On a Pod: the account that it runs as. The policies made from TrafficTargets select by it, so whoever could set it
 * would choose the Pod's grants. It is stored in clusters, and never changes.
 */
export const ACCOUNT_LABEL = "access.smi-spec.io/service-account";

const HASH_LENGTH = 10;

/** No account's name holds a `_`, so none can be chosen to collide with a shortened one. */
export function accountLabel(account: string): string {
  if (account.length <= MAX_LABEL_VALUE) return account;
  const suffix = `_${sha256(account).slice(0, HASH_LENGTH)}`;
  return account.slice(0, MAX_LABEL_VALUE - suffix.length) + suffix;
}
