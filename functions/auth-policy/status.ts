/** A policy's conditions. Each message names the object at fault and what to do. */

import { type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import type { Condition } from "../../shared/desired/conditions.ts";
import { readinessOf } from "../../shared/mesh/authorino/auth-config.ts";
import type { GatewayNode } from "../../shared/mesh/routing/nodes.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { summarize } from "../../shared/runtime/parse.ts";
import { isWhole } from "./hosts/conflicts.ts";
import type { Outputs } from "./outputs/outputs.ts";

/** The CRD's limit is 32,768, and a message may quote the API server or Authorino. */
const MAX_MESSAGE = 4000;

export interface Shortfall {
  reason: "HostConflict" | "Unknown" | "Overridden";
  message: string;
}

/** Why an accepted policy is not wholly in force, Authorino's readiness aside. */
export function shortfallOf(outputs: Outputs, refusals: readonly string[], offline: boolean): Shortfall | undefined {
  const { standing, unlifted, describeHolder } = outputs;
  const whole = [...unlifted].filter(([conflict]) => isWhole(conflict));
  const lost = unique(whole.map(([{ routeHost }]) => routeHost));
  if (lost.length > 0 && refusals.length === 0) {
    const held = summarize(lost.map((host) => `${host} is held by ${describeHolder(host)}`));
    const message = `${held}. This policy's requests there are denied. ${whole[0]?.[1]}.`;
    return { reason: "HostConflict", message };
  }

  const unprogrammed = standing.gateways.flatMap((gateway) => programmingObstacle(gateway, offline) ?? []);
  const obstacles = [...refusals, ...standing.obstacles, ...outputs.obstacles, ...unprogrammed];
  if (obstacles.length > 0) {
    return {
      reason: "Unknown",
      message: `${summarize(obstacles)}. The policy takes effect there once that is resolved.`,
    };
  }
  if (standing.covers.length > 0) return undefined;
  const policies = summarize(standing.overriddenBy.map((key) => `AuthPolicy ${key}`));
  return { reason: "Overridden", message: `Every route of the gateway has its own policy: ${policies}.` };
}

function programmingObstacle({ key, status }: GatewayNode, offline: boolean): string | undefined {
  const programmed = status?.conditions.find(({ type }) => type === "Programmed");
  if (programmed ? programmed.status === "True" : offline) return undefined;
  return `Gateway ${key} is not programmed (${programmed?.reason ?? "it has no status yet"})`;
}

export function idleSelectorsMessage(fields: readonly string[]): string {
  return `These selectors pick no rule of the route, so correct or remove them: ${fields.join(", ")}.`;
}

export function conditionsOf(outputs: Outputs, shortfall: Shortfall | undefined, stored?: KubeObject): Condition[] {
  const { standing, rejection, config } = outputs;
  if (rejection) {
    return [
      condition("Accepted", false, rejection.reason, rejection.message),
      condition("Available", false, "ReconciliationError", rejection.message),
    ];
  }

  const kind = standing.target?.kind;
  const idle = standing.idleSelectors.length > 0 ? ` ${idleSelectorsMessage(standing.idleSelectors)}` : "";
  const accepted = condition("Accepted", true, "Accepted", `AuthPolicy has been accepted.${idle}`);
  const available = condition("Available", true, `${kind}Protected`, `${kind} is protected`);
  if (shortfall) {
    const { reason, message } = shortfall;
    return [
      accepted,
      condition("Enforced", false, reason, message),
      reason === "Overridden" ? available : condition("Available", false, "ReconciliationError", message),
    ];
  }

  const { ready, explanation = "Authorino has not reported on it" } = readinessOf(stored);
  if (ready) return [accepted, condition("Enforced", true, "Enforced", "AuthPolicy is enforced."), available];
  const name = qualifiedName((stored ?? config ?? standing.policy.object).metadata);
  const message = `AuthConfig ${name} is not ready (${explanation}). If this lasts, see Authorino's log.`;
  return [
    accepted,
    condition("Enforced", false, "Unknown", message),
    condition("Available", false, "AuthSchemeNotReady", message),
  ];
}

function condition(type: string, holds: boolean, reason: string, message: string): Condition {
  return { type, status: holds ? "True" : "False", reason, message: message.slice(0, MAX_MESSAGE) };
}
