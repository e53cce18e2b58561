/** A handler is one mutator or validator of a webhook, with the writes that it runs on. */
import type * as z from "zod";
import type { Kind } from "../cluster/kind.ts";
import type { Operation, Phase, ReviewContext, ReviewedObject } from "./request.ts";

/** Its handlers run for every kind, beside those that a kind has of its own. */
export const EVERY_KIND: Kind = { group: "*", versions: ["*"], kind: "*", plural: "*", namespaced: true };

/** The kind in whichever version arrives, unconverted. Such handlers yield to those that name the exact version. */
export function anyVersion(kind: Kind): Kind {
  return { ...kind, versions: ["*"], schema: undefined };
}

export type Predicate = (object: Readonly<ReviewedObject>, context: ReviewContext) => boolean;

/** One mutator or validator, for one kind. */
export interface Handler {
  readonly phase: Phase;
  readonly kind: Kind;
  readonly subresource?: string;
  readonly operations: readonly Operation[];
  /** The name of the one entry of the webhook configuration that it runs for. */
  readonly entry?: string;
  /** The webhook's and its own. */
  readonly predicates: readonly Predicate[];
  readonly schema?: z.ZodType;
  run(object: ReviewedObject, context: ReviewContext): unknown;
  /** `run` returns the new object, and leaves the one that it is given alone. */
  readonly rewrites: boolean;
}

/** An entry runs the handlers that name it. If none does, it runs those that name no entry. */
export function handlersOfEntry(handlers: readonly Handler[], phase: Phase, entry: string): Handler[] {
  const ofPhase = handlers.filter((handler) => handler.phase === phase);
  const named = ofPhase.filter((handler) => handler.entry === entry);
  return named.length > 0 ? named : ofPhase.filter((handler) => handler.entry === undefined);
}
