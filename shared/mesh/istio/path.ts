/**
 * What Envoy makes of a path before any policy sees it, and how it matches path templates:
 * https://istio.io/latest/docs/ops/best-practices/security/#understand-path-normalization-in-authorization-policy
 */

import { escapeRegex } from "../../runtime/regex.ts";
import type { Pattern } from "../predicate/patterns.ts";
import { all, match, type Predicate } from "../predicate/predicate.ts";
import { type Unknown, unknown } from "../predicate/truth.ts";
import type { Mesh } from "./mesh.ts";

/** Every Envoy leaves these characters alone. It escapes or refuses others, depending on its version and codec. */
const PLAIN_PATH = /^\/(?:[\w\-.~!$&'()*+,;=:@/\\[\]]|%(?!00)[0-9a-f]{2})*$/i;
const UNRESERVED = /[\w\-.~]/;

/** The path that policies and routes match: normalised, and without its query and fragment. */
export function normalizePath(sent: string, mode: Mesh["pathNormalization"] = "BASE"): string | Unknown {
  const [path = ""] = sent.split(/[?#]/, 1);
  if (!PLAIN_PATH.test(path)) return unknown("the path has characters that Envoy may escape or refuse");
  if (mode === "NONE") return path;
  const unescaped = mode === "DECODE_AND_MERGE_SLASHES" ? path.replace(/%2f|%5c/gi, decodeURIComponent) : path;
  const resolved = resolveDots(decodeUnreserved(unescaped).replaceAll("\\", "/"));
  if (mode === "BASE") return resolved;
  // Of a path that is all slashes, Envoy keeps both the first and the last.
  return /^\/{2,}$/.test(resolved) ? "//" : resolved.replace(/\/+/g, "/");
}

function decodeUnreserved(path: string): string {
  return path.replace(/%([0-9a-f]{2})/gi, (escaped, hex: string) => {
    const character = String.fromCharCode(Number.parseInt(hex, 16));
    return UNRESERVED.test(character) ? character : escaped;
  });
}

function resolveDots(path: string): string {
  const segments = path.split("/").slice(1);
  const kept: string[] = [];
  for (const [index, segment] of segments.entries()) {
    if (segment === "..") kept.pop();
    if (segment !== "." && segment !== "..") kept.push(segment);
    else if (index === segments.length - 1) kept.push("");
  }
  return `/${kept.join("/")}`;
}

const SEGMENT_CHARACTERS = String.raw`\w\-.~%!$&'()+,;:@=`;
const LITERAL_SEGMENT = new RegExp(`^[${SEGMENT_CHARACTERS}]+$`);
const OPERATORS = new Map([
  ["{*}", `[${SEGMENT_CHARACTERS}*]+`],
  ["{**}", `[${SEGMENT_CHARACTERS}*/]*`],
]);
const LONGEST_TEMPLATE = 256;

/** Istio reserves braces for templates, so a path with one is a template or is invalid. */
export function isTemplate(pattern: string): boolean {
  return /[{}]/.test(pattern);
}

/** Whether both istiod and Envoy accept the template. */
export function isValidTemplate(template: string): boolean {
  const [root, ...segments] = template.replace(/\/$/, "").split("/");
  const operators = segments.filter((segment) => OPERATORS.has(segment));
  return (
    root === "" &&
    template.replace(/[{}]/g, "").length <= LONGEST_TEMPLATE &&
    segments.every((segment) => OPERATORS.has(segment) || LITERAL_SEGMENT.test(segment)) &&
    !operators.slice(0, -1).includes("{**}")
  );
}

/** The anchored expression for a valid template, which JavaScript and RE2 read alike. */
export function templateRegex(template: string): string {
  const segments = template.split("/").map((segment) => OPERATORS.get(segment) ?? escapeRegex(segment));
  return `^${segments.join("/")}$`;
}

export function templatePredicate(template: string): Predicate {
  const pattern: Pattern = {
    regex: templateRegex(template),
    name: template,
    sample: template.replace(/\{\*+\}/g, "1"),
    literal: { at: "start", text: template.slice(0, template.indexOf("{")) },
  };
  const passes = (path: string) =>
    !path.includes("*") || unknown("whether a template matches * depends on Envoy's version");
  return all([match("path", pattern), { type: "check", field: "path", id: "no star", passes, usually: true }]);
}
