/**
 * Translates a `pathRegex` into Istio paths, which are exact, `prefix*`, `*suffix` or templates. The paths never admit more
 * than the regex does. For example, `/api/?$` becomes `/api` and `/api/`, and `/orders/\d+` cannot be translated.
 */
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { expandAlternatives } from "./alternatives.ts";
import { CHARACTER_OR_DOT, endsInAnchor, shape, tokenize, unescapeLiteral } from "./literal.ts";

/**
 * SMI anchors a `pathRegex` at its start only, and the narrow reading anchors it at both ends:
 * https://github.com/servicemeshinterface/smi-spec/blob/main/apis/traffic-specs/v1alpha4/traffic-specs.md
 */
export type Reading = "smi" | "narrow";

export interface Paths {
  /** If it is absent, every path matches. */
  paths?: string[];
  /** The regex admits more than these do, though probably not on purpose. */
  narrowed: boolean;
}

/** Envoy takes no longer path template. */
const MAX_TEMPLATE_LENGTH = 256;

const { raw } = String;
const ANY_SEGMENT = "[^/]+";
const PATH = `(/${CHARACTER_OR_DOT}*)`;
const WILD = raw`\[\^/\]\+`;
const SEGMENTS = raw`(?:/(?:${WILD}|(?:[\w~-]|\\\.)+))`;
const EVERY_PATH = shape(raw`(?:\.\*\$?)?`);

interface Form {
  /** Its one group captures the part that becomes `text`. */
  shape: RegExp;
  paths(text: string): string[];
  narrowed?: true;
}

/** The first form that fits is taken, so only a path with a wild segment is left for the templates. */
const FORMS: Form[] = [
  { shape: shape(raw`${PATH}(?:\.\*\$?)?`), paths: (path) => [`${path}*`] },
  { shape: shape(raw`${PATH}\$`), paths: (path) => [path] },
  { shape: shape(raw`${PATH}/\?\$`), paths: (path) => [path, `${path}/`] },
  { shape: shape(raw`${PATH}(?:\(/\.\*\)\?\$|\(/\|\$\))`), paths: (path) => [path, `${path}/*`] },
  { shape: shape(raw`\.\*(${CHARACTER_OR_DOT}+)\$`), paths: (suffix) => [`*${suffix}`] },
  // As regexes, `/api/*` and `/api(/.*)?` also match `/apiary`.
  { shape: shape(raw`${PATH}?/\*`), paths: (path) => [`${path}/*`], narrowed: true },
  { shape: shape(raw`${PATH}\(/\.\*\)\?`), paths: (path) => [path, `${path}/*`], narrowed: true },
  { shape: shape(raw`(${SEGMENTS}+)\$`), paths: (template) => [template] },
  { shape: shape(raw`(${SEGMENTS}+)/\.\*\$?`), paths: (template) => [`${template}/{**}`] },
  { shape: shape(`(${SEGMENTS}*/${WILD})`), paths: (template) => [template, `${template}/{**}`] },
];

export function isTemplate(path: string): boolean {
  return path.includes("{");
}

export function translatePath(regex: string, reading: Reading): Parsed<Paths> {
  if (regex === "") return { ok: true, value: { narrowed: false } };
  const alternatives = expandAlternatives(regex);
  if (!alternatives.ok) return alternatives;

  const translated: Paths[] = [];
  for (const alternative of alternatives.value) {
    const anchor = reading === "narrow" && !endsInAnchor(alternative) ? "$" : "";
    const paths = translateAlternative(alternative + anchor);
    if (!paths) {
      const how = anchor && ", when read as ending in $";
      return { ok: false, problem: `is no exact path, prefix, suffix or path of whole segments${how}` };
    }
    translated.push(paths);
  }
  if (translated.some(({ paths }) => !paths)) return { ok: true, value: { narrowed: false } };

  const paths = [...new Set(translated.flatMap(({ paths = [] }) => paths))];
  if (paths.some((path) => isTemplate(path) && path.length > MAX_TEMPLATE_LENGTH)) {
    return { ok: false, problem: `needs a path template of more than ${MAX_TEMPLATE_LENGTH} characters` };
  }
  return { ok: true, value: { paths, narrowed: translated.some(({ narrowed }) => narrowed) } };
}

function translateAlternative(regex: string): Paths | undefined {
  if (EVERY_PATH.test(regex)) return { narrowed: false };
  for (const form of FORMS) {
    const match = form.shape.exec(regex);
    if (!match) continue;
    const source = match[1] ?? "";
    return {
      paths: form.paths(unescapeLiteral(source.replaceAll(ANY_SEGMENT, "{*}"))),
      narrowed: form.narrowed ?? tokenize(source).includes("."),
    };
  }
  return undefined;
}
