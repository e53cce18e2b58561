/**
 * On a Pod: the account that it runs as. The policies made from TrafficTargets select by it, so whoever could set it
 * would choose the Pod's grants. It is stored in clusters, and never changes.
 */
export const ACCOUNT_LABEL = "access.smi-spec.io/service-account";
