/** References to HTTP services. */
import { compareText } from "../../../shared/cluster/object.ts";
import { findRefusal } from "../outbound/allow-list.ts";
import { isHeaderName, isHeaderValue } from "../outbound/message.ts";
import type { OutboundResponse } from "../outbound/outbound.ts";
import type { Checks } from "../policy/checks.ts";
import type { Auth, HttpSource } from "../policy/schema.ts";
import type { Subject } from "../policy/selector.ts";
import type { PolicyScope, RuleContext } from "../rules/context.ts";
import { authFault } from "../tokens/credential.ts";
import { RuleError } from "../values/rule-error.ts";
import { compileText, fill } from "./placeholders.ts";

type Load = (object: Subject, context: RuleContext) => Promise<OutboundResponse>;

const INLINE_CREDENTIAL = "is a credential that every reader of this policy can see";

export function compileHttpSource(source: HttpSource, scope: PolicyScope, checks: Checks): Load | undefined {
  if (!source.url) return checks.at("url").refuse("required");
  checkUrl(source.url, checks.at("url"));
  checkHeader(source.header ?? {}, checks.at("header"));
  if (source.auth) checkAuth(source.auth, scope, checks.at("auth"));
  const url = compileText(source.url, checks.at("url"));
  const params = Object.entries(source.params ?? {})
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, value]) => ({ name, value: compileText(value, checks.at("params", name)) }));
  const body = source.body === undefined ? undefined : JSON.stringify(source.body);
  const header = { ...(body && { "Content-Type": "application/json" }), ...source.header };

  return async (object, { tokens, policy, review }) => {
    const query = new URLSearchParams(params.map(({ name, value }): [string, string] => [name, fill(value, object)]));
    const target = new URL(fill(url, object, encodeSegment));
    target.search = [target.search, String(query)].filter(Boolean).join("&");
    const request = { method: source.method ?? "GET", url: target.href, header, body };
    return tokens.call(request, source.auth, { policy, signal: review.signal });
  };
}

/** Encoding does not make `..` safe, because a URL parser reads `%2E%2E` as `..` too. */
function encodeSegment(value: string): string {
  if (/^\.{1,2}$/.test(value)) throw new RuleError("a placeholder in a URL may not stand for . or ..");
  return encodeURIComponent(Buffer.from(value).toString());
}

/** Refuses what no allow-list could permit. Whether ours does is asked at admission, and at each call. */
function checkUrl(url: string, checks: Checks): void {
  const origins = URL.canParse(url) ? [new URL(url).origin] : [];
  const refusal = findRefusal({ origins, namespaces: [] }, url, undefined);
  if (refusal) checks.refuse(refusal);
  else checks.defer("urls", url);
}

function checkHeader(header: Record<string, string>, checks: Checks): void {
  for (const [name, value] of Object.entries(header)) {
    if (!isHeaderName(name)) checks.refuse("holds a name that HTTP does not allow");
    else if (!isHeaderValue(value)) checks.at(name).refuse("may not hold a line break or another control character");
    else if (/^(?:authorization|cookie)$/i.test(name)) checks.at(name).warn(INLINE_CREDENTIAL);
  }
}

function checkAuth(auth: Auth, scope: PolicyScope, checks: Checks): void {
  const { authUrl, staticToken } = auth;
  if (authUrl?.includes("{{")) checks.at("authUrl").refuse("may not hold a placeholder");
  else if (authUrl && !staticToken) checkUrl(authUrl, checks.at("authUrl"));
  const fault = authFault(auth, scope.namespace);
  if (fault) checks.at(fault.field).refuse(fault.message);
  for (const field of ["staticToken", "password", "token"] as const) {
    if (auth[field]) checks.at(field).warn(INLINE_CREDENTIAL);
  }
}
