/** Names for generated objects. They are stored in clusters, so these forms must never change. */
import { createHash } from "node:crypto";

const MAX_NAME = 253;
export const MAX_LABEL_VALUE = 63;

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

export function shortHash(text: string): string {
  return sha256(text).slice(0, 8);
}

/** The text itself when it is short enough for an object's name; otherwise cut, and ended in its hash. */
export function fitName(text: string): string {
  return text.length > MAX_NAME ? endInHash(text, MAX_NAME) : text;
}

/** The same, for a label's value. */
export function fitLabelValue(text: string): string {
  return text.length > MAX_LABEL_VALUE ? endInHash(text, MAX_LABEL_VALUE) : text;
}

/** The name that ours takes when another object holds the one we want. */
export function fallbackName(name: string): string {
  return endInHash(name, MAX_NAME);
}

function endInHash(text: string, length: number): string {
  const suffix = `-${shortHash(text)}`;
  // A name may not hold ".-", which a cut just after a dot would make.
  return text.slice(0, length - suffix.length).replace(/\.$/, "") + suffix;
}
