/** Finds a workload's policies without looking at those of others. */
import { byName } from "../../cluster/object.ts";
import { append } from "../../runtime/collections.ts";
import type { Policy } from "./policy.ts";
import { GATEWAY_LABEL, type Workload } from "./workload.ts";

const labelKey = (namespace: string, [key, value]: [string, string]) => `${namespace} ${key}=${value}`;
const gatewayKey = (namespace: string, name: string) => `${namespace} gateway ${name}`;

function labelKeys({ namespace, scope }: Policy): string[] {
  return "labels" in scope ? Object.entries(scope.labels).map((label) => labelKey(namespace, label)) : [];
}

export function indexPolicies(policies: readonly Policy[], rootNamespace: string): (workload: Workload) => Policy[] {
  const uses = new Map<string, number>();
  for (const key of policies.flatMap(labelKeys)) uses.set(key, (uses.get(key) ?? 0) + 1);

  // A selector is filed under its rarest label, so that a label which all selectors share gathers none of them.
  const keysOf = (policy: Policy): string[] => {
    if ("gateways" in policy.scope) return policy.scope.gateways.map((name) => gatewayKey(policy.namespace, name));
    const [rarest] = labelKeys(policy).sort((a, b) => (uses.get(a) ?? 0) - (uses.get(b) ?? 0));
    return [rarest ?? policy.namespace];
  };
  const filed = new Map<string, Policy[]>();
  for (const policy of policies) for (const key of keysOf(policy)) append(filed, key, policy);

  return ({ namespace, labels = {} }) => {
    const keys = [...new Set([namespace, rootNamespace])].flatMap((home) => [
      home,
      ...Object.entries(labels).map((label) => labelKey(home, label)),
    ]);
    const gateway = labels[GATEWAY_LABEL];
    if (gateway !== undefined) keys.push(gatewayKey(namespace, gateway));
    return keys
      .flatMap((key) => filed.get(key) ?? [])
      .filter(({ scope }) => "gateways" in scope || Object.entries(scope.labels).every(([k, v]) => labels[k] === v))
      .sort((a, b) => byName(a.object, b.object));
  };
}
