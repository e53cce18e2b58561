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

/** Where `key` is missing from `field`, finds a key that was meant to be it: misspelt, or put in the other field. */
export function findNearMiss(metadata: ObjectMeta, field: Field, key: string): NearMiss | undefined {
  if (metadata[field]?.[key] !== undefined) return undefined;
  for (const place of ["labels", "annotations"] as const) {
    for (const [written, value] of Object.entries(metadata[place] ?? {})) {
      if (!resembles(written, key)) continue;
      return { value, problem: `The ${NOUNS[place]} ${written} looks like a mistake for the ${NOUNS[field]} ${key}` };
    }
  }
  return undefined;
}

/** Both the prefix and the name must be close, because other projects use names such as `managed` too. */
function resembles(written: string, key: string): boolean {
  const [writtenPrefix = "", writtenName = ""] = written.split("/");
  const [prefix = "", name = ""] = key.split("/");
  const project = prefix.split(".").at(-2) ?? prefix;
  const hasOurPrefix = writtenPrefix.split(".").some((part) => isClose(part, project));
  return hasOurPrefix && isClose(writtenName, name);
}

/** Case and punctuation do not count. A short word may have one typo, and a long one two. */
function isClose(written: string, word: string): boolean {
  const simplify = (text: string) => text.toLowerCase().replace(/[^a-z0-9]/g, "");
  const letters = simplify(word);
  return isWithinTypos(simplify(written), letters, letters.length < 10 ? 1 : 2);
}
