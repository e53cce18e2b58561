/** Finds a workload's policies without looking at those of others. */
import { isKind } from "../../cluster/kind.ts";
import { byName, type KubeObject } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { append } from "../../runtime/collections.ts";
import { ISTIO_DEFAULTS, type Mesh } from "./mesh.ts";
import { type Policy, readPolicy } from "./policy.ts";
import { GATEWAY_LABEL, hasLabels, type Workload } from "./workload.ts";

const labelKey = (namespace: string, [key, value]: [string, string]) => `${namespace} ${key}=${value}`;
const gatewayKey = (namespace: string, name: string) => `${namespace} gateway ${name}`;

function labelKeys({ namespace, scope }: Policy): string[] {
  return "labels" in scope ? Object.entries(scope.labels).map((label) => labelKey(namespace, label)) : [];
}

export interface PolicyIndex {
  /** Every policy that enforces something, which leaves out AUDIT policies and dry runs. */
  readonly all: readonly Policy[];
  /** The policies that apply to a workload, sorted by namespace and name. */
  at(workload: Workload): Policy[];
}

/** Objects of other kinds are ignored. */
export function readPolicies(objects: Iterable<KubeObject>, settings: Partial<Mesh> = {}): PolicyIndex {
  const mesh = { ...ISTIO_DEFAULTS, ...settings };
  const all = [...objects].flatMap((object) => (isKind(object, AuthorizationPolicy) ? readPolicy(object, mesh) : []));
  return { all, at: indexByWorkload(all, mesh.rootNamespace) };
}

function indexByWorkload(policies: readonly Policy[], rootNamespace: string): PolicyIndex["at"] {
  const uses = new Map<string, number>();
  for (const key of policies.flatMap(labelKeys)) uses.set(key, (uses.get(key) ?? 0) + 1);

  // A selector is filed under its rarest label, so that a label which all selectors share gathers none of them.
  const listKeys = (policy: Policy): string[] => {
    if ("gateways" in policy.scope) return policy.scope.gateways.map((name) => gatewayKey(policy.namespace, name));
    const [rarest] = labelKeys(policy).sort((a, b) => (uses.get(a) ?? 0) - (uses.get(b) ?? 0));
    return [rarest ?? policy.namespace];
  };
  const filed = new Map<string, Policy[]>();
  for (const policy of policies) for (const key of listKeys(policy)) append(filed, key, policy);

  return ({ namespace, labels = {} }) => {
    const keys = [...new Set([namespace, rootNamespace])].flatMap((home) => [
      home,
      ...Object.entries(labels).map((label) => labelKey(home, label)),
    ]);
    const gateway = labels[GATEWAY_LABEL];
    if (gateway !== undefined) keys.push(gatewayKey(namespace, gateway));
    return keys
      .flatMap((key) => filed.get(key) ?? [])
      .filter(({ scope }) => "gateways" in scope || hasLabels({ namespace, labels }, scope.labels))
      .sort((a, b) => byName(a.object, b.object));
  };
}
