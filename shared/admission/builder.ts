/** Collects mutators, validators and predicates into a `Webhook`. */
import type * as z from "zod";
import { type Kind, resourceName } from "../cluster/kind.ts";
import { EVERY_KIND, type Handler, handlersOfEntry, type Predicate } from "./handler.ts";
import { type Registration, type RegistrationOptions, type Rule, registrationsFor } from "./registration.ts";
import type { Operation, Phase, ReviewContext, ReviewedObject } from "./request.ts";
import type { Narrow, Webhook } from "./webhook.ts";

/** Which requests a handler takes. */
export interface Match<Shape = unknown> {
  kinds: readonly Kind[];
  /** Default: CREATE and UPDATE. */
  operations?: readonly Operation[];
  /** Such as `status`, `scale` or `exec`. Default: the main resource only. */
  subresource?: string;
  /** The name of a registered entry. The handler runs for that entry alone, which then runs only such handlers. */
  entry?: string;
  when?: Predicate;
  /**
   * Checks and types the object, in place of its kind's schema. One that fails is denied. The handler still gets the
   * object as it arrived, with its unknown fields and without the schema's defaults.
   */
  schema?: z.ZodType<unknown, Shape>;
}

type FieldsOf<Taken> = Taken extends Kind<infer Fields> ? Fields : never;

/** What a handler is given: the type of its own schema, or else of its kinds. A subresource may be of another kind. */
type ShapeOf<Taken> = Taken extends Kind
  ? FieldsOf<Taken>
  : Taken extends { schema: z.ZodType<unknown, infer Shape> }
    ? Shape
    : Taken extends { subresource: string }
      ? unknown
      : Taken extends { kinds: readonly (infer Each)[] }
        ? FieldsOf<Each>
        : unknown;

/** Edits the object in place. It will be given its own output again, and must then change nothing. */
export type Mutator<Shape = unknown> = (object: Shape & ReviewedObject, context: ReviewContext) => void | Promise<void>;

/** Returns the new object, and changes nothing in the one that it is given. Like a mutator, it must be idempotent. */
export type Rewriter<Shape = unknown> = (
  object: Readonly<Shape & ReviewedObject>,
  context: ReviewContext,
) => ReviewedObject | Promise<ReviewedObject>;

/** Throws a `Denial`, or lets the write pass. */
export type Validator<Shape = unknown> = (
  object: Readonly<Shape & ReviewedObject>,
  context: ReviewContext,
) => void | Promise<void>;

/** Each call returns a new builder, so a partly built one can be shared. */
export interface WebhookBuilder {
  /** Mutators run in this order on one copy of the object. */
  mutate<const Taken extends Kind | Match>(match: Taken, mutator: Mutator<ShapeOf<Taken>>): WebhookBuilder;
  /** A mutator that needs no copy. What its result shares with the object is not even compared. */
  rewrite<const Taken extends Kind | Match>(match: Taken, rewriter: Rewriter<ShapeOf<Taken>>): WebhookBuilder;
  /** Validators run in this order, and the first denial ends the review. */
  validate<const Taken extends Kind | Match>(match: Taken, validator: Validator<ShapeOf<Taken>>): WebhookBuilder;
  /**
   * Every handler skips objects that fail this. A validator also runs when only the old object passes, so that an
   * update cannot escape it by dropping a label.
   */
  when(predicate: Predicate): WebhookBuilder;
  /** Declares the kinds that handlers read through their `reader`. */
  reads(...kinds: Kind[]): WebhookBuilder;
  /** Declares the kinds that hold the handlers' rules. An event on one has existing objects looked at again. */
  policies(...kinds: Kind[]): WebhookBuilder;
  /** Adds an entry to the webhook configurations, in place of the default one. Every handler must be under one. */
  register(options: RegistrationOptions): WebhookBuilder;
  /** Has an install register only the writes that the stored `policies` select. */
  narrow(narrow: Narrow): WebhookBuilder;
  build(): Webhook;
}

interface Parts extends Omit<Webhook, "registrations" | "narrow"> {
  predicates: readonly Predicate[];
  entries: readonly RegistrationOptions[];
}

/**
 * @example
 * const webhook = webhookBuilder()
 *   .mutate(Pod, ({ metadata }) => {
 *     metadata.labels = { team: "shop", ...metadata.labels };
 *   })
 *   .validate({ kinds: [Namespace], operations: ["DELETE"] }, () => {
 *     throw Denial.forbidden("namespaces are deleted by the platform team");
 *   })
 *   .build();
 */
export function webhookBuilder(): WebhookBuilder {
  return createBuilder({ handlers: [], predicates: [], entries: [], reads: [], policyKinds: [] });
}

function createBuilder(parts: Parts, narrow?: Narrow): WebhookBuilder {
  const add = <Key extends keyof Parts>(key: Key, items: Parts[Key]) =>
    createBuilder({ ...parts, [key]: [...parts[key], ...items] }, narrow);
  return {
    mutate: (match, mutator) => add("handlers", createHandlers("mutate", match, mutator)),
    rewrite: (match, rewriter) => add("handlers", createHandlers("mutate", match, rewriter, true)),
    validate: (match, validator) => add("handlers", createHandlers("validate", match, validator)),
    when: (predicate) => add("predicates", [predicate]),
    reads: (...kinds) => add("reads", kinds),
    policies: (...kinds) => add("policyKinds", kinds),
    register: (options) => add("entries", [options]),
    narrow: (given) => createBuilder(parts, given),
    build: () => build(parts, narrow),
  };
}

function createHandlers(phase: Phase, match: Kind | Match, run: Handler["run"], rewrites = false): Handler[] {
  const options: Match = "kinds" in match ? match : { kinds: [match] };
  const { kinds, operations = ["CREATE", "UPDATE"], subresource, entry, when, schema } = options;
  const predicates = when ? [when] : [];
  return kinds.map((kind) => ({
    phase,
    kind,
    subresource,
    entry,
    operations,
    predicates,
    schema: schema ?? (subresource ? undefined : kind.schema),
    run,
    rewrites,
  }));
}

function build({ handlers, predicates, entries, reads, policyKinds }: Parts, narrow?: Narrow): Webhook {
  const registrations = (entries.length > 0 ? entries : [{}]).flatMap((entry) => registrationsFor(handlers, entry));
  requireDistinctNames(registrations);
  requireRegistered(handlers, registrations);
  return Object.freeze({
    handlers: handlers.map((handler) => ({ ...handler, predicates: [...predicates, ...handler.predicates] })),
    registrations,
    narrow,
    reads,
    policyKinds,
  });
}

function requireDistinctNames(registrations: readonly Registration[]): void {
  const seen = new Set<string>();
  for (const { phase, name } of registrations) {
    if (seen.has(`${phase}/${name}`)) throw new Error(`two registrations are named "${name}": give each its own name`);
    seen.add(`${phase}/${name}`);
  }
}

/** The API server would never call such a handler, and nothing would say so. */
function requireRegistered(handlers: readonly Handler[], registrations: readonly Registration[]): void {
  for (const handler of handlers) {
    const { phase, kind, subresource, operations } = handler;
    const isCandidate = (entry: Registration) =>
      entry.phase === phase && handlersOfEntry(handlers, phase, entry.name).includes(handler);
    const covers = (rule: Rule) =>
      (kind === EVERY_KIND || resourceName(rule.kind) === resourceName(kind)) &&
      rule.subresource === subresource &&
      rule.operations.some((operation) => operations.includes(operation));
    if (registrations.some((entry) => isCandidate(entry) && entry.rules.some(covers))) continue;
    throw new Error(`no registration covers the ${phase} handler for ${kind.kind}: widen one, or add another`);
  }
}
