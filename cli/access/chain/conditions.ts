/** Authorino's conditions, as far as the request alone decides them. */
import { KEY_SELECTOR } from "../../../shared/authorino/route-keys.ts";
import { every, isUnknown, some, type Truth, type Unknown, unknown } from "../../../shared/istio/truth.ts";
import type { Comparison, Condition } from "../auth-configs.ts";
import { type Http, headerOf, queryOf, re2, targetOf } from "./request.ts";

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
  if ("all" in condition) return every(condition.all, (part) => holds(part, http));
  if ("any" in condition) return some(condition.any, (part) => holds(part, http));
  return "unread" in condition ? unknown(condition.unread) : compares(condition, http);
}

function compares(comparison: Comparison, http: Http): Truth {
  const { selector, operator, value } = comparison;
  if (selector === KEY_SELECTOR)
    return comparesText(comparison, http.lookupKey ?? "") ?? unknown(`${selector} ${operator}`);
  const undecided = unknown(`${selector} ${operator} ${value}`);
  const read = readSelector(selector);
  const whole = read && fieldOf(read.field, http);
  if (!read || whole === undefined || isUnknown(whole)) return undecided;
  const actual = read.cuts.reduce((text, { separator, position }) => text.split(separator)[position] ?? "", whole);
  return comparesText(comparison, actual) ?? undecided;
}

/** Nothing for an operator that is not modelled. */
export function comparesText({ operator, value }: Comparison, actual: string): boolean | undefined {
  if (operator === "eq" || operator === "neq") return (actual === value) === (operator === "eq");
  return operator === "matches" ? re2(value)?.matcher(actual).find() : undefined;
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
