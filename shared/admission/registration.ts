/** Which writes the API server sends to a webhook, as data. */
import type { Kind } from "../cluster/kind.ts";
import type { LabelSelector } from "../cluster/selector.ts";
import { EVERY_KIND, type Handler, handlersOfEntry } from "./handler.ts";
import { OPERATIONS, type Operation, PHASES, type Phase } from "./request.ts";

export interface Rule {
  readonly kind: Kind;
  readonly subresource?: string;
  readonly operations: readonly Operation[];
}

/** One entry of a MutatingWebhookConfiguration or a ValidatingWebhookConfiguration. */
export interface Registration {
  /** A DNS label, unique within its webhook and phase. */
  readonly name: string;
  readonly phase: Phase;
  readonly rules: readonly Rule[];
  /** The excluded namespaces stay excluded, whatever this says. */
  readonly namespaceSelector?: LabelSelector;
  readonly objectSelector?: LabelSelector;
  /** CEL that only the API server evaluates, to spare calls. The handlers must be right without it. */
  readonly matchConditions?: readonly { name: string; expression: string }[];
  readonly failurePolicy: "Fail" | "Ignore";
  readonly timeoutSeconds: number;
  /** `IfNeeded` has mutators run once more when a later webhook changes the object. */
  readonly reinvocationPolicy: "Never" | "IfNeeded";
}

/** By default an entry covers every handler, in both phases, with `Fail`, 10 s and `Never`. */
export interface RegistrationOptions extends Partial<Omit<Registration, "rules">> {
  /** Only these kinds. One that has no handler of its own takes the rules of those for `EVERY_KIND`. */
  kinds?: readonly Kind[];
  /** Only these of the handlers' operations. */
  operations?: readonly Operation[];
}

export const DEFAULT_TIMEOUT_SECONDS = 10;

/** An entry for each phase in which the options cover a handler. */
export function registrationsFor(handlers: readonly Handler[], options: RegistrationOptions): Registration[] {
  const { name = "default", kinds, operations = OPERATIONS } = options;
  return (options.phase ? [options.phase] : PHASES).flatMap((phase) => {
    const ofPhase = handlersOfEntry(handlers, phase, name);
    const rules = mergeRules(kinds?.flatMap((kind) => rulesFor(kind, ofPhase)) ?? ofPhase, operations);
    if (rules.length === 0) return [];
    return {
      name,
      phase,
      rules,
      namespaceSelector: options.namespaceSelector,
      objectSelector: options.objectSelector,
      matchConditions: options.matchConditions,
      failurePolicy: options.failurePolicy ?? "Fail",
      timeoutSeconds: options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS,
      reinvocationPolicy: options.reinvocationPolicy ?? "Never",
    };
  });
}

function rulesFor(kind: Kind, handlers: readonly Handler[]): Rule[] {
  const own = handlers.filter((handler) => handler.kind.group === kind.group && handler.kind.kind === kind.kind);
  if (own.length > 0) return own;
  return handlers.filter((handler) => handler.kind === EVERY_KIND).map((handler) => ({ ...handler, kind }));
}

/** One rule for each resource, with those of its handlers' operations that are wanted. */
function mergeRules(rules: readonly Rule[], wanted: readonly Operation[]): Rule[] {
  const merged = new Map<string, Rule>();
  for (const { kind, subresource, operations } of rules) {
    const key = [kind.group, kind.versions, kind.plural, subresource].join("/");
    const handled = [...(merged.get(key)?.operations ?? []), ...operations];
    merged.set(key, { kind, subresource, operations: wanted.filter((operation) => handled.includes(operation)) });
  }
  return [...merged.values()].filter(({ operations }) => operations.length > 0);
}
