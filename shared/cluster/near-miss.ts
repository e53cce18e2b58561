/**
 * Labels and annotations that ask for protection. No schema checks them, so a slip in one would silently mean "no".
 * These functions recognize the slips, which lets a reconciler close and say why.
 *
 * @example
 * readSwitch({ name: "shop", labels: { "example.com/locked": "True" } }, "example.com/locked"); // { state: "on" }
 * readSwitch({ name: "shop", labels: { "example.com/lokced": "true" } }, "example.com/locked"); // { state: "unclear", … }
 */
import * as z from "zod";
import { isWithinTypos } from "../runtime/spelling.ts";
import type { ObjectMeta } from "./object.ts";

export type Switch = { state: "on" | "off" | "absent" } | { state: "unclear"; problem: string };

export interface NearMiss {
  value: string;
  problem: string;
}

const MIN_PART_LENGTH = 4;

const NOUNS = { labels: "label", annotations: "annotation" } as const;
type Field = keyof typeof NOUNS;

/** This accepts `true`, `yes`, `on`, `1`, `y` and `enabled`, and their opposites, in any case. */
const yesOrNo = z.stringbool();

/** Reads a label that turns something on or off. */
export function readSwitch(metadata: ObjectMeta, label: string): Switch {
  const value = metadata.labels?.[label];
  if (value === undefined) {
    const nearMiss = findNearMiss(metadata, "labels", label);
    if (!nearMiss || yesOrNo.safeParse(nearMiss.value).data === false) return { state: "absent" };
    return { state: "unclear", problem: nearMiss.problem };
  }
  const isOn = yesOrNo.safeParse(value).data;
  if (isOn !== undefined) return { state: isOn ? "on" : "off" };
  return { state: "unclear", problem: `The label ${label} must be "true" or "false", and is "${value}"` };
}

/**
 * Where `key` is missing from `field`, finds a key that was meant to be it: misspelt, or put in the other field.
 * `optedIn` says that the object is known to be meant for us, which makes a looser likeness enough.
 */
export function findNearMiss(
  metadata: ObjectMeta,
  field: Field,
  key: string,
  { optedIn = false } = {},
): NearMiss | undefined {
  if (metadata[field]?.[key] !== undefined) return undefined;
  for (const place of ["labels", "annotations"] as const) {
    for (const [written, value] of Object.entries(metadata[place] ?? {})) {
      if (!resembles(written, key, optedIn)) continue;
      return { value, problem: `The ${NOUNS[place]} ${written} looks like a mistake for the ${NOUNS[field]} ${key}` };
    }
  }
  return undefined;
}

/** Other projects use names such as `managed` too, so a key under another prefix is never taken for ours. */
function resembles(written: string, key: string, optedIn: boolean): boolean {
  const [prefix = "", name = ""] = key.split("/");
  const project = prefix.split(".").at(-2) ?? prefix;
  const isLikeName = (text: string) => isClose(text, name) || (optedIn && isRewording(text, name));
  const [writtenPrefix = "", writtenName] = written.split("/");
  if (writtenName !== undefined) {
    return writtenPrefix.split(".").some((part) => isClose(part, project)) && isLikeName(writtenName);
  }
  // The slash was mistyped, or the prefix was left out.
  const letters = simplify(written);
  const start = [prefix, project].map(simplify).find((each) => letters.startsWith(each));
  return start ? isLikeName(letters.slice(start.length)) : optedIn && isClose(written, name);
}

/** For `auth-provider`, this finds a part such as `provider`, and a longer form such as `authorization-provider`. */
function isRewording(written: string, name: string): boolean {
  const letters = simplify(written);
  const isPart = letters.length >= MIN_PART_LENGTH && simplify(name).includes(letters);
  return isPart || name.split("-").every((word) => letters.includes(simplify(word)));
}

function simplify(text: string): string {
  return text.toLowerCase().replace(/[^a-z0-9]/g, "");
}

/** Case and punctuation do not count. A short word may have one typo, and a long one two. */
function isClose(written: string, word: string): boolean {
  const letters = simplify(word);
  return isWithinTypos(simplify(written), letters, letters.length < 10 ? 1 : 2);
}
