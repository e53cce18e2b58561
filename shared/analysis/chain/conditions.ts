/** Authorino's conditions, as far as the request alone decides them. */
import { KEY_SELECTOR } from "../../mesh/authorino/route-keys.ts";
import { every, isUnknown, some, type Truth, type Unknown, unknown } from "../../mesh/predicate/truth.ts";
import { compileRe2 } from "../../mesh/re2.ts";
import { cached } from "../../runtime/collections.ts";
import type { Comparison, Condition } from "../auth-configs.ts";
import { type Http, headerOf, queryOf, targetOf } from "./request.ts";

export interface Selector {
  /** `host`, `method`, `path`, `url_path`, `query` or `headers.NAME`. */
  field: string;
  /** The `@extract` modifiers, in order. */
  cuts: { separator: string; position: number }[];
}

const FIELD = /^(?:request|context\.request\.http)\.(host|method|path|url_path|query|headers\.(?:[\w-]|\\.)+)(.*)$/s;
const CUT = /[.|]@extract:\{"sep":"([^"\\]+)"(?:,"pos":(\d+))?\}/g;

/** Nothing for a selector that needs more than the request, or more of GJSON than is modelled. */
export function readSelector(selector: string): Selector | undefined {
  const [, field, rest = ""] = FIELD.exec(selector) ?? [];
  if (!field || rest.replace(CUT, "") !== "") return undefined;
  if (selector.startsWith("context") && (field === "url_path" || field === "query")) return undefined;
  const cuts = [...rest.matchAll(CUT)].map(([, separator = "", position = 0]) => ({ separator, position: +position }));
  return { field: field.replace(/\\(.)/g, "$1"), cuts };
}

export function holds(condition: Condition, http: Http): Truth {
  // A gateway's policy has a comparison for each of its routes, on a few selectors.
  const selected = new Map<string, { text?: string }>();
  const truthOf = (part: Condition): Truth => {
    if ("all" in part) return every(part.all, truthOf);
    if ("any" in part) return some(part.any, truthOf);
    if ("unread" in part) return unknown(part.unread);
    const { selector, operator, value } = part;
    const { text } = cached(selected, selector, () => ({ text: select(selector, http) }));
    return (text === undefined ? undefined : comparesText(part, text)) ?? unknown(`${selector} ${operator} ${value}`);
  };
  return truthOf(condition);
}

function select(selector: string, http: Http): string | undefined {
  if (selector === KEY_SELECTOR) return http.lookupKey ?? "";
  const read = readSelector(selector);
  const whole = read && fieldOf(read.field, http);
  if (!read || typeof whole !== "string") return undefined;
  return read.cuts.reduce((text, { separator, position }) => text.split(separator)[position] ?? "", whole);
}

/** Nothing for an operator that is not modelled. */
export function comparesText({ operator, value }: Comparison, actual: string): boolean | undefined {
  if (operator === "eq" || operator === "neq") return (actual === value) === (operator === "eq");
  return operator === "matches" ? compileRe2(value)?.test(actual) : undefined;
}

function fieldOf(field: string, http: Http): string | Unknown | undefined {
  if (field === "host") return http.host;
  if (field === "method") return http.method;
  if (field === "query") return queryOf(http).slice(1);
  if (field.startsWith("headers.")) {
    const name = field.slice("headers.".length);
    if (/^x-(?:envoy|forwarded|request-id)/.test(name)) return undefined;
    // Envoy sends names in lower case, and the host under another name.
    return (name === name.toLowerCase() && name !== "host" && headerOf(http, name)) || "";
  }
  const target = targetOf(http);
  return field === "path" || isUnknown(target) ? target : decodedPath(target);
}

/** Authorino parses the target as a URL, in which `//admin` is a host. */
function decodedPath(target: string): string | undefined {
  try {
    return decodeURIComponent(target.replace(/\?.*/, "").replace(/^\/\/[^/]+/, ""));
  } catch {
    return undefined;
  }
}
