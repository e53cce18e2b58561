/** Which handlers a request goes to. */
import type { Kind } from "../cluster/kind.ts";
import type { Rule } from "./registration.ts";
import type { Phase, ReviewRequest } from "./request.ts";
import { EVERY_KIND, type Handler, type Webhook } from "./webhook.ts";

type Target = Pick<ReviewRequest, "operation" | "kind" | "resource" | "subresource">;

/** In the order in which they were added. */
export function handlersFor({ handlers }: Webhook, phase: Phase, request: Target): Handler[] {
  const matching = handlers.filter((handler) => handler.phase === phase && ruleCovers(handler, request));
  const hasExactVersion = matching.some(({ kind }) => !isAnyVersion(kind));
  return hasExactVersion ? matching.filter(({ kind }) => kind === EVERY_KIND || !isAnyVersion(kind)) : matching;
}

/** Whether any handler is for this kind, whatever its phase, operations and subresource. */
export function knowsKind({ handlers }: Webhook, request: Target): boolean {
  return handlers.some(({ kind }) => isAbout(kind, request));
}

export function ruleCovers({ kind, subresource, operations }: Rule, request: Target): boolean {
  return subresource === request.subresource && operations.includes(request.operation) && isAbout(kind, request);
}

/** A subresource is reached through its own kind (Scale) or through its parent's (Deployment). */
function isAbout(kind: Kind, { kind: sent, resource, subresource }: Target): boolean {
  if (kind === EVERY_KIND || (kind.kind === sent.kind && includes(kind, sent))) return true;
  return subresource !== undefined && kind.plural === resource?.resource && includes(kind, resource);
}

function includes(kind: Kind, { group, version }: { group: string; version: string }): boolean {
  return kind.group === group && (isAnyVersion(kind) || kind.versions.includes(version));
}

function isAnyVersion(kind: Kind): boolean {
  return kind.versions[0] === "*";
}
