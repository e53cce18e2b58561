/** One phase of one review: the only place where handlers run, whichever trigger asks. */
import { cloneJson } from "../patch/json.ts";
import { inexactPath, type JsonPatch, jsonPatchBetween } from "../patch/json-patch.ts";
import { parse } from "../runtime/parse.ts";
import { createContext, type ReviewDependencies, type ReviewNotes } from "./context.ts";
import { Denial } from "./denial.ts";
import { handlersFor, knowsKind } from "./dispatch.ts";
import { WebhookFailure } from "./failure.ts";
import type { Handler } from "./handler.ts";
import type { Phase, ReviewContext, ReviewedObject, ReviewRequest } from "./request.ts";
import type { Webhook } from "./webhook.ts";

export interface Mutation {
  /** It may share parts with the request, and with whatever a rewriter holds. */
  object: ReviewedObject;
  /** Against the object as it arrived, and never empty. */
  patch: JsonPatch;
}

/** With neither a denial nor a mutation, the object passes as it is. */
export interface Verdict extends ReviewNotes {
  denial?: Denial;
  mutation?: Mutation;
}

/**
 * Rejects only with a `WebhookFailure`. To spare a copy, the last validator gets `request.object` itself: a caller
 * that goes on using that object passes a copy.
 */
export async function review(
  webhook: Webhook,
  phase: Phase,
  request: ReviewRequest,
  dependencies: ReviewDependencies,
): Promise<Verdict> {
  const verdict: Verdict = { warnings: [], audit: [] };
  try {
    const context = createContext(request, dependencies, verdict);
    const handlers = handlersFor(webhook, phase, request).filter((handler) =>
      passesPredicates(handler, request.object, context),
    );
    if (handlers.length === 0) requireKnownKind(webhook, request);
    else if (phase === "mutate") verdict.mutation = await mutate(handlers, request, context);
    else await validate(handlers, request.object, context);
  } catch (error) {
    if (!(error instanceof Denial)) throw new WebhookFailure(error);
    verdict.denial = error;
  }
  return verdict;
}

function requireKnownKind(webhook: Webhook, request: ReviewRequest): void {
  if (knowsKind(webhook, request)) return;
  const { group, version, kind } = request.kind;
  const apiVersion = group ? `${group}/${version}` : version;
  throw Denial.badRequest(`this webhook has no handler for ${apiVersion} ${kind}: narrow its configuration's rules`);
}

function passesPredicates({ phase, predicates }: Handler, object: ReviewedObject, context: ReviewContext): boolean {
  const passes = (candidate: ReviewedObject) => predicates.every((predicate) => predicate(candidate, context));
  return passes(object) || (phase === "validate" && context.oldObject !== undefined && passes(context.oldObject));
}

async function mutate(
  handlers: readonly Handler[],
  { object: original, metadataAdded }: ReviewRequest,
  context: ReviewContext,
): Promise<Mutation | undefined> {
  const object = await applyMutators(handlers, original, context);
  // A patch would make the API server fail the delete.
  if (context.operation === "DELETE") return undefined;

  const patch = guardDepth(() => jsonPatchBetween(original, object));
  if (patch.length === 0) return undefined;
  requireSameIdentity(original, object, context);
  const inexact = guardDepth(() => inexactPath(original, patch));
  if (inexact) throw Denial.ruleError(`the change at ${inexact} is refused: it could round an integer above 2^53`);
  if (metadataAdded && patch.some(({ path }) => /^\/metadata(\/|$)/.test(path))) {
    patch.unshift({ op: "add", path: "/metadata", value: {} });
  }
  return { object, patch };
}

async function applyMutators(handlers: readonly Handler[], original: ReviewedObject, context: ReviewContext) {
  let object = original;
  let copy: ReviewedObject | undefined;
  for (const handler of handlers) {
    if (handler.rewrites) {
      object = (await run(handler, object, context)) as ReviewedObject;
    } else {
      if (object !== copy) copy = guardDepth(() => cloneJson(object));
      object = copy;
      await run(handler, object, context);
    }
  }
  return object;
}

/** The API server would refuse these too, but without saying that a webhook is at fault. */
function requireSameIdentity(before: ReviewedObject, after: ReviewedObject, { namespace }: ReviewContext): void {
  const home = ({ metadata }: ReviewedObject) => metadata?.namespace ?? namespace;
  if (before.apiVersion === after.apiVersion && before.kind === after.kind && home(before) === home(after)) return;
  throw Denial.ruleError("a mutation may not change apiVersion, kind or metadata.namespace");
}

async function validate(handlers: readonly Handler[], object: ReviewedObject, context: ReviewContext): Promise<void> {
  for (const [index, handler] of handlers.entries()) {
    const isLast = index === handlers.length - 1;
    await run(handler, isLast ? object : guardDepth(() => cloneJson(object)), context);
  }
}

function run(handler: Handler, object: ReviewedObject, context: ReviewContext): unknown {
  const checked = handler.schema && parse(handler.schema, object);
  if (checked && !checked.ok) throw Denial.badRequest(`malformed ${context.kind.kind}: ${checked.problem}`);
  return handler.run(object, context);
}

/** An object that overflows the stack is denied. As a failure, it would get past a webhook set to `Ignore`. */
function guardDepth<T>(walk: () => T): T {
  try {
    return walk();
  } catch (error) {
    throw error instanceof RangeError ? Denial.badRequest("the object is nested too deeply to be reviewed") : error;
  }
}
