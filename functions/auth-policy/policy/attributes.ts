/**
 * What an Authorino selector can name. One that names nothing reads as empty text, and raises no error, so a condition
 * with a misspelt selector switches off whatever it guards. The attributes are those of
 * https://github.com/Kuadrant/authorino/blob/v0.27.0/pkg/service/well_known_attributes.go
 * and, under `context`, those of Envoy's `AttributeContext`.
 */
import { compileRe2 } from "../../../shared/mesh/re2.ts";

/** `true` marks an attribute whose parts are not checked, and `"headers"` a map whose keys are in lower case. */
type Attributes = true | "headers" | { readonly [name: string]: Attributes };

const leaves = (names: string) => Object.fromEntries(names.split(" ").map((name) => [name, true as const]));

const PEER = leaves("address port service labels principal certificate");
const HTTP = { ...leaves("id method path host scheme query size protocol body raw_body"), headers: "headers" } as const;
const ATTRIBUTES: Attributes = {
  request: { ...HTTP, ...leaves("time url_path referer user_agent grpc context_extensions") },
  source: PEER,
  destination: PEER,
  metadata: true,
  auth: leaves("identity metadata authorization response callbacks"),
  context: {
    ...leaves("source destination context_extensions metadata_context route_metadata_context tls_session"),
    request: { time: true, http: { ...HTTP, ...leaves("fragment header_map") } },
  },
};

const METHOD_SELECTORS = ["request.method", "context.request.http.method"];

/** The methods that Envoy's HTTP/1 parser takes, and QUERY. */
const METHODS = [
  "GET HEAD POST PUT DELETE CONNECT OPTIONS TRACE PATCH QUERY PURGE LINK UNLINK SOURCE",
  "COPY LOCK MKCOL MOVE PROPFIND PROPPATCH SEARCH UNLOCK BIND REBIND UNBIND ACL MKCALENDAR",
  "REPORT MKACTIVITY CHECKOUT MERGE M-SEARCH NOTIFY SUBSCRIBE UNSUBSCRIBE",
].flatMap((line) => line.split(" "));

/**
 * The names at the start of a GJSON path. They end before a modifier, a query, a wildcard or a literal, since what those
 * select cannot be told here: https://github.com/tidwall/gjson/blob/master/SYNTAX.md
 */
function listPlainNames(selector: string): string[] {
  const steps = selector.match(/(?:\\.|[^.|\\])+/g) ?? [];
  const end = steps.findIndex((step) => /^[@#!{[]|[*?]/.test(step.replace(/\\./g, "")));
  return end < 0 ? steps : steps.slice(0, end);
}

/** Why the selector is empty for every request. `beforeAuth` is for a policy's own `when`, which Authorino tests first. */
export function findSelectorProblem(selector: string, { beforeAuth }: { beforeAuth: boolean }): string | undefined {
  const names = listPlainNames(selector);
  if (beforeAuth && names[0] === "auth") return "reads auth, which is empty until the policy's rules have run";

  let attributes = ATTRIBUTES;
  for (const [depth, name] of names.entries()) {
    if (attributes === true) return undefined;
    if (attributes === "headers") {
      return name === name.toLowerCase() ? undefined : `names the header ${name}, but headers are named in lower case`;
    }
    const next: Attributes | undefined = Object.hasOwn(attributes, name) ? attributes[name] : undefined;
    if (!next) return `names ${names.slice(0, depth + 1).join(".")}, which no request has`;
    attributes = next;
  }
  return undefined;
}

/** Why no request has the method that a comparison names. */
export function findMethodProblem(selector: string, operator: string, value: string): string | undefined {
  if (!METHOD_SELECTORS.includes(selector)) return undefined;
  const fits = (method: string) => (operator === "matches" ? compileRe2(value)?.test(method) : method === value);
  if (METHODS.some(fits)) return undefined;
  return `${JSON.stringify(value)} is no request's method; methods are in capitals, such as POST`;
}
