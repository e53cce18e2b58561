/**
 * What an Authorino selector can name. One that names nothing reads as empty text, and raises no error, so a condition
 * with a misspelt selector switches off whatever it guards. The attributes are those of
 * https://github.com/Kuadrant/authorino/blob/v0.27.0/pkg/service/well_known_attributes.go
 * and, under `context`, those of Envoy's `AttributeContext`.
 */
import type { Comparison } from "../../../shared/mesh/authorino/patterns.ts";
import { compileRe2 } from "../../../shared/mesh/re2.ts";

/** `true` marks an attribute of any shape, `"map"` an object with any keys, and `"headers"` one whose keys are in lower case. */
type Attributes = true | "text" | "map" | "headers" | { readonly [name: string]: Attributes };

const leaves = (names: string, shape: Attributes = true) =>
  Object.fromEntries(names.split(" ").map((name) => [name, shape]));

const PEER = { ...leaves("service principal certificate", "text"), labels: "map" } as const;
const FLAT_PEER = { ...PEER, ...leaves("address port") };
const ENVOY_PEER = { ...PEER, address: "map" } as const;
const HTTP = {
  ...leaves("id method path host scheme query protocol", "text"),
  ...leaves("size body raw_body"),
  headers: "headers",
} as const;
const ATTRIBUTES: Attributes = {
  request: {
    ...HTTP,
    ...leaves("url_path referer user_agent", "text"),
    ...leaves("time grpc"),
    context_extensions: "map",
  },
  source: FLAT_PEER,
  destination: FLAT_PEER,
  metadata: true,
  auth: leaves("identity metadata authorization response callbacks"),
  context: {
    ...leaves("source destination", ENVOY_PEER),
    ...leaves("context_extensions metadata_context route_metadata_context tls_session", "map"),
    request: { time: true, http: { ...HTTP, ...leaves("fragment header_map") } },
  },
};

const METHOD_SELECTORS = ["request.method", "context.request.http.method"];
const PATH_SELECTORS = ["request.path", "request.url_path", "context.request.http.path"];

/** The methods that Envoy's HTTP/1 parser takes, and QUERY. */
const METHODS = [
  "GET HEAD POST PUT DELETE CONNECT OPTIONS TRACE PATCH QUERY PURGE LINK UNLINK SOURCE",
  "COPY LOCK MKCOL MOVE PROPFIND PROPPATCH SEARCH UNLOCK BIND REBIND UNBIND ACL MKCALENDAR",
  "REPORT MKACTIVITY CHECKOUT MERGE M-SEARCH NOTIFY SUBSCRIBE UNSUBSCRIBE",
].flatMap((line) => line.split(" "));

/**
 * The names at the start of a GJSON path, and whether they are all of it. They end before a modifier, a query, a wildcard
 * or a literal, since what those select cannot be told here: https://github.com/tidwall/gjson/blob/master/SYNTAX.md
 * A stray dot gives an empty name, but two at the start are GJSON's prefix for JSON lines.
 */
function listPlainNames(selector: string): { names: string[]; isWhole: boolean } {
  if (selector.startsWith("..")) return { names: [], isWhole: false };
  const steps = [...`.${selector}`.matchAll(/[.|]((?:\\.|[^.|\\])*)/g)].map(([, step = ""]) => step);
  const end = steps.findIndex((step) => /^[@#!{[]|[*?]/.test(step.replace(/\\./g, "")));
  return { names: end < 0 ? steps : steps.slice(0, end), isWhole: end < 0 };
}

/** The shape of what the names lead to, or why they lead nowhere. */
function lookUp(names: readonly string[]): { shape?: Attributes; problem?: string } {
  let shape = ATTRIBUTES;
  for (const [depth, name] of names.entries()) {
    if (shape === true || shape === "map") return { shape: true };
    if (name === "") return { problem: "has a stray dot, and so names nothing" };
    if (shape === "headers") {
      if (name === name.toLowerCase()) return { shape: true };
      return { problem: `names the header ${name}, but headers are named in lower case` };
    }
    const next: Attributes | undefined = shape !== "text" && Object.hasOwn(shape, name) ? shape[name] : undefined;
    if (!next) return { problem: `names ${names.slice(0, depth + 1).join(".")}, which no request has` };
    shape = next;
  }
  return { shape };
}

/** Why the selector is empty for every request. `beforeAuth` is for a policy's own `when`, which Authorino tests first. */
export function findSelectorProblem(selector: string, { beforeAuth }: { beforeAuth: boolean }): string | undefined {
  const { names } = listPlainNames(selector);
  if (beforeAuth && names[0] === "auth") return "reads auth, which is empty until the policy's rules have run";
  return lookUp(names).problem;
}

/** Why no request has the value that a comparison names. */
export function findValueProblem({ selector, operator, value }: Comparison): string | undefined {
  const quoted = JSON.stringify(value);
  if (METHOD_SELECTORS.includes(selector)) {
    const fits = (method: string) => (operator === "matches" ? compileRe2(value)?.test(method) : method === value);
    return METHODS.some(fits) ? undefined : `${quoted} is no request's method; methods are in capitals, such as POST`;
  }

  const first = operator === "matches" ? findFirstCharacter(value) : value[0];
  if (first === undefined) return undefined;
  if (PATH_SELECTORS.includes(selector)) {
    // The path of `OPTIONS *` is the asterisk.
    return first === "/" || value === "*" ? undefined : `${quoted} is no request's path; paths start with a slash`;
  }

  // Authorino compares an object as its JSON text.
  if (first === "{") return undefined;
  if (/^\{[^{}]*\}$/.test(selector))
    return `${quoted} never fits ${selector}, whose braces build an object; remove them`;
  const { names, isWhole } = listPlainNames(selector);
  const { shape = true } = isWhole ? lookUp(names) : {};
  return shape === true || shape === "text"
    ? undefined
    : `${quoted} never fits ${selector}, which is an object; select one of its fields`;
}

/** The character with which every match of a regex starts, where that is plain to see. */
function findFirstCharacter(regex: string): string | undefined {
  return regex.includes("|") ? undefined : /^\^([\w/])(?![*?{])/.exec(regex)?.[1];
}
