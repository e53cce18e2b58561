/** A tenant's keys and values, on their way into configuration that other tenants depend on. */

export const MAX_TEXT_LENGTH = 1024;

/** Why Envoy or Limitador cannot be given one of these texts. */
export function textProblem(texts: readonly string[]): string | undefined {
  if (texts.some((text) => text.length > MAX_TEXT_LENGTH)) {
    return `a key or value is longer than ${MAX_TEXT_LENGTH} characters`;
  }
  if (texts.some((text) => /\p{Surrogate}/u.test(text))) return "a key or value is not valid Unicode";
  return undefined;
}
