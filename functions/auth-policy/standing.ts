/** Where a policy stands: whether it owns its target, and which requests it has to cover. */
import type { KubeObject } from "../../shared/cluster/object.ts";
import type { Attachment, GatewayNode } from "../../shared/mesh/routing/nodes.ts";
import type { RouteMatch } from "../../shared/mesh/routing/schema.ts";
import type { Policy } from "./policy/read.ts";
import type { AuthRule } from "./policy/rules-schema.ts";
import type { PickedRule } from "./scope/selectors.ts";

/** One route rule on one gateway, for the hosts on which the policy covers it. */
export interface Cover {
  attachment: Attachment;
  hosts: readonly string[];
  matches: readonly RouteMatch[];
}

export interface Rejection {
  reason: "Invalid" | "Conflicted" | "TargetNotFound";
  message: string;
}

export interface Standing {
  policy: Policy;
  /** The object that it owns. */
  target?: KubeObject;
  /** With covers, a rejected policy denies them. */
  rejection?: Rejection;
  /** Its scope cannot be worked out, so the objects that it has stay. */
  frozen?: boolean;
  /** The gateways that it applies to. */
  gateways: readonly GatewayNode[];
  covers: readonly Cover[];
  /** The hosts that its AuthConfig would list if no other policy wanted them. */
  hosts: readonly string[];
  /** The route rules that its AuthConfig applies to, and those that each rule's own selectors pick. */
  scope: readonly PickedRule[];
  ruleScopes: ReadonlyMap<AuthRule, readonly PickedRule[]>;
  idleSelectors: readonly string[];
  /** Why it is not in force everywhere that it should be. */
  obstacles: readonly string[];
  /** For a gateway policy: the policies of its routes. */
  overriddenBy: readonly string[];
}

export function standing(policy: Policy, fields: Partial<Standing>): Standing {
  return {
    policy,
    gateways: [],
    covers: [],
    hosts: [],
    scope: [],
    ruleScopes: new Map(),
    idleSelectors: [],
    obstacles: [],
    overriddenBy: [],
    ...fields,
  };
}

export function isGatewayPolicy({ target }: Standing): boolean {
  return target?.kind === "Gateway";
}

export function withoutScope(policy: Policy, problem: string, target?: KubeObject): Standing {
  const message = `${problem}. Until that is corrected, nothing is written for this policy, and what it has stays.`;
  return standing(policy, { target, frozen: true, rejection: { reason: "Invalid", message } });
}

export function invalidRules(problem: string): Rejection {
  return { reason: "Invalid", message: `${problem}. Until that is corrected, every request in its scope is denied.` };
}
