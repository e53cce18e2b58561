/** Text for a terminal. It holds users' names and values, whose control characters must not drive it. */
import type { Verdict } from "../../shared/analysis/hops/hop.ts";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Style = keyof typeof CODES;
export type Paint = (style: Style, text: string) => string;

export const VERDICT_STYLES: Record<Verdict, Style> = {
  allow: "green",
  deny: "red",
  external: "cyan",
  unknown: "yellow",
};

/** Control and formatting characters, such as those that reverse the text's direction, as escapes. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function painter(stream = process.stdout): Paint {
  const coloured = stream.isTTY && stream.hasColors();
  return (style, text) => (coloured && text ? `\x1b[${CODES[style]}m${printable(text)}\x1b[0m` : printable(text));
}

/** Quotes words so that a POSIX shell reads them back unchanged. */
export function shellWords(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ");
}
