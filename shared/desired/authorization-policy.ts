/** Istio's AuthorizationPolicy, as every function builds and owns it. */
import { defineKind, typeMeta } from "../cluster/kind.ts";
import type { KubeObject, ObjectMeta } from "../cluster/object.ts";
import type { Owned } from "../reconcile/reconciler.ts";
import { ownedIstioKind } from "./istio.ts";

export const AuthorizationPolicy = defineKind({
  group: "security.istio.io",
  versions: ["v1"],
  kind: "AuthorizationPolicy",
  plural: "authorizationpolicies",
});

/** The most rules that Istio's CRD accepts in one policy. */
export const MAX_RULES = 512;

export interface Operation {
  hosts?: readonly string[];
  notHosts?: readonly string[];
  ports?: readonly string[];
  methods?: readonly string[];
  notMethods?: readonly string[];
  paths?: readonly string[];
  notPaths?: readonly string[];
}

export interface RuleCondition {
  key: string;
  values?: readonly string[];
  notValues?: readonly string[];
}

export interface Rule {
  from?: { source: { principals: readonly string[] } }[];
  to?: { operation: Operation }[];
  when?: readonly RuleCondition[];
}

export interface AuthorizationPolicySpec {
  selector?: { matchLabels: Record<string, string> };
  targetRefs?: { group: string; kind: string; name: string }[];
  action: "ALLOW" | "DENY" | "CUSTOM";
  provider?: { name: string };
  rules?: readonly Rule[];
}

export function authorizationPolicy(metadata: ObjectMeta, { rules, ...spec }: AuthorizationPolicySpec): KubeObject {
  return { ...typeMeta(AuthorizationPolicy), metadata, spec: rules?.length ? { ...spec, rules } : spec };
}

/**
 * One rule, without the empty parts that istiod rejects. A part that is absent or empty sets no limit, so a caller
 * whose empty list means "nobody" must not make the rule at all.
 */
export function rule(parts: {
  principals?: readonly string[];
  operation?: Operation;
  when?: readonly RuleCondition[];
}): Rule {
  const { principals, when } = parts;
  const limits = Object.entries(parts.operation ?? {}).filter(([, values]) => values?.length);
  return {
    ...(principals?.length ? { from: [{ source: { principals } }] } : {}),
    ...(limits.length > 0 ? { to: [{ operation: Object.fromEntries(limits) }] } : {}),
    ...(when?.length ? { when } : {}),
  };
}

export function headerCondition(name: string, values: readonly string[]): RuleCondition {
  return { key: `request.headers[${name}]`, values };
}

/** A rule's `hosts` sees the port in `Host`, although routing ignores it. */
export function onAnyPort(host: string): string[] {
  return [host, `${host}:*`];
}

export function ownedAuthorizationPolicies(sourceOf: Owned["sourceOf"]): Owned {
  return ownedIstioKind(AuthorizationPolicy, sourceOf);
}
