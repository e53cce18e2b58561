/** Which handlers a request goes to. */
import type { Kind } from "../cluster/kind.ts";
import { EVERY_KIND, type Handler, handlersOfEntry } from "./handler.ts";
import type { Rule } from "./registration.ts";
import type { Phase, ReviewRequest } from "./request.ts";
import type { Webhook } from "./webhook.ts";

type Target = Pick<ReviewRequest, "operation" | "kind" | "resource" | "subresource" | "entry">;

/** Returns the handlers in the order in which they were added. */
export function handlersFor({ handlers }: Webhook, phase: Phase, request: Target): Handler[] {
  const candidates = request.entry === undefined ? handlers : handlersOfEntry(handlers, phase, request.entry);
  const matching = candidates.filter((handler) => handler.phase === phase && ruleCovers(handler, request));
  const hasExactVersion = matching.some(({ kind }) => !isAnyVersion(kind));
  return hasExactVersion ? matching.filter(({ kind }) => kind === EVERY_KIND || !isAnyVersion(kind)) : matching;
}

/** Whether any handler is for the kind that was sent, whatever its phase and operations. */
export function knowsKind({ handlers }: Webhook, request: Target): boolean {
  return handlers.some((handler) => isAbout(handler, request));
}

export function ruleCovers(rule: Rule, request: Target): boolean {
  return (
    rule.subresource === request.subresource && rule.operations.includes(request.operation) && isAbout(rule, request)
  );
}

/** A subresource is reached through its own kind (Scale) or through its parent's (Deployment). */
function isAbout({ kind, subresource }: Rule, request: Target): boolean {
  if (kind === EVERY_KIND || (kind.kind === request.kind.kind && includes(kind, request.kind))) return true;
  const { resource } = request;
  return (
    subresource !== undefined &&
    subresource === request.subresource &&
    kind.plural === resource?.resource &&
    includes(kind, resource)
  );
}

function includes(kind: Kind, { group, version }: { group: string; version: string }): boolean {
  return kind.group === group && (isAnyVersion(kind) || kind.versions.includes(version));
}

function isAnyVersion(kind: Kind): boolean {
  return kind.versions[0] === "*";
}
