/** Parsing one object at a time, so that a bad one becomes a value and the rest of its list survives. */
import type * as z from "zod";
import { cached } from "./collections.ts";

export type Parsed<T> = { ok: true; value: T } | { ok: false; problem: string };

const PROBLEMS_SHOWN = 3;

/** On failure, `problem` names each field at fault and quotes none of their values. */
export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): Parsed<z.output<Schema>> {
  const result = schema.safeParse(input);
  if (result.success) return { ok: true, value: result.data };
  const problems = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${fieldPath(path)}: ${message}` : message,
  );
  return { ok: false, problem: summarize(problems) };
}

const sharedResults = new WeakMap<z.ZodType, WeakMap<object, Parsed<unknown>>>();

/**
 * For the objects that every pass and every command reads again. Those of the in-memory cluster are frozen, so each is
 * parsed once. Callers share the result, and must not change it.
 */
export function parseShared<Schema extends z.ZodType>(schema: Schema, object: object): Parsed<z.output<Schema>> {
  if (!Object.isFrozen(object)) return parse(schema, object);
  const results = cached(sharedResults, schema, () => new WeakMap());
  return cached(results, object, () => parse(schema, object)) as Parsed<z.output<Schema>>;
}

/** The first few problems, and a count of the rest. */
export function summarize(problems: readonly string[]): string {
  const rest = problems.length - PROBLEMS_SHOWN;
  return problems.slice(0, PROBLEMS_SHOWN).join("; ") + (rest > 0 ? `; and ${rest} more` : "");
}

const NAMES_SHOWN = 4;

/** Gives `a, b and c`, and past a few names, a count of the rest. */
export function summarizeNames(names: readonly string[], conjunction = "and"): string {
  const rest = names.length - (NAMES_SHOWN - 1);
  const shown = names.length > NAMES_SHOWN ? [...names.slice(0, NAMES_SHOWN - 1), `${rest} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} ${conjunction} ${shown.at(-1)}` : shown.join();
}

/** As the API server writes it: `spec.rules[0].name`. */
export function fieldPath(path: readonly PropertyKey[]): string {
  return path
    .map((step, index) => (typeof step === "number" ? `[${step}]` : `${index > 0 ? "." : ""}${String(step)}`))
    .join("");
}
