/**
 * A rule cannot be carried out on this object, which denies the request. The message reaches logs and Events, so it
 * may quote the policy but never the object, a response or a credential.
 */
export class RuleError extends Error {
  override readonly name: string = "RuleError";
}

/** An object that a reference names is not there. An override goes on without it; a validation cannot. */
export class MissingError extends RuleError {
  override readonly name = "MissingError";
}

/** What a message may say about a value. */
export function describeType(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (value === null || value === undefined) return "null";
  return typeof value === "object" ? "a map" : `a ${typeof value}`;
}
