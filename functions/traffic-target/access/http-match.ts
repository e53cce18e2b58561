/** One match of an HTTPRouteGroup in Istio's terms. A limit that Istio cannot express drops the whole match. */
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { translateHeaderValue } from "../regex/header.ts";
import { type Reading, translatePath } from "../regex/path.ts";
import type { HttpMatch } from "../smi/routes.ts";
import { quote, type Reason } from "./warnings.ts";

export interface HttpRequests {
  /** How messages name the match. */
  origin: string;
  /**
   * It is never empty. On a TCP port Istio skips an ALLOW rule that has methods, so even `*` keeps raw TCP closed:
   * https://istio.io/latest/docs/tasks/security/authorization/authz-tcp/
   */
  methods: string[];
  /** If it is absent, every path is granted. */
  paths?: string[];
  headers: { name: string; values: string[] }[];
}

export interface Translation {
  /** It is absent when the match grants nothing. */
  requests?: HttpRequests;
  warnings: [Reason, string][];
}

const METHODS = new Set(["*", "GET", "HEAD", "PUT", "POST", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"]);

/** An HTTP token. Of the pseudo-headers, only the one that stands for `Host` is a header to its sender. */
const HEADER_NAME = /^(?:[\w!#$%&'*+.^`|~-]+|:authority)$/;

export function translateMatch(match: HttpMatch, origin: string, reading: Reading): Translation {
  const dropped = (reason: Reason, problem: string): Translation => ({
    warnings: [[reason, `${origin} grants nothing: ${problem}.`]],
  });

  const { pathRegex = "" } = match;
  const path = translatePath(pathRegex, reading);
  if (!path.ok) return dropped("UnsupportedRegex", `its pathRegex ${quote(pathRegex)} ${path.problem}`);

  const misnamed = match.headers.find(({ name }) => !HEADER_NAME.test(name));
  if (misnamed) return dropped("UnsupportedHeader", `${quote(misnamed.name)} is not the name of a header`);
  const headers = translateHeaders(match.headers);
  if (!headers.ok) return dropped("UnsupportedRegex", headers.problem);

  const { paths, narrowed } = path.value;
  const { methods: named = ["*"] } = match;
  // Istio would read `GET*` as a prefix, so only SMI's own list passes.
  const methods = named.includes("*") ? ["*"] : named.filter((method) => METHODS.has(method));
  const warnings: Translation["warnings"] = named
    .filter((method) => !METHODS.has(method))
    .map((method) => ["UnsupportedMethod", `${origin} names ${quote(method)}, which is not one of SMI's methods.`]);
  if (methods.length === 0) return { warnings };
  if (!match.methods) {
    // The API server drops an unknown field unless the client asks for strict validation, so `method` arrives as this.
    const message = `${origin} has no methods, so it grants every method. List them, or write methods: ["*"].`;
    warnings.push(["AllMethods", message]);
  }

  if (narrowed && paths) {
    const granted = quote(paths.join(", "));
    warnings.push([
      "Narrowed",
      `${origin} grants only ${granted}, though ${quote(pathRegex)} matches other paths too.`,
    ]);
  }
  return { requests: { origin, methods, paths, headers: headers.value }, warnings };
}

function translateHeaders(headers: HttpMatch["headers"]): Parsed<HttpRequests["headers"]> {
  const translated: HttpRequests["headers"] = [];
  for (const { name, regex } of headers) {
    const values = translateHeaderValue(regex);
    if (!values.ok) return { ok: false, problem: `the regex ${quote(regex)} of ${quote(name)} ${values.problem}` };
    const lowerCase = name.toLowerCase();
    translated.push({ name: lowerCase === "host" ? ":authority" : lowerCase, values: values.value });
  }
  return { ok: true, value: translated };
}
