/** The attributes of a request that a rule can test, by their names in `when`. */

import { isUnknown, some, type Truth, unknown } from "../predicate/truth.ts";
import type { Mesh } from "./mesh.ts";
import type { Fact, Observed } from "./observed.ts";
import { isTemplate, isValidTemplate } from "./path.ts";
import * as patterns from "./patterns.ts";

export interface PolicyContext {
  readonly mesh: Mesh;
  readonly namespace: string;
}

export interface Attribute {
  /** Raw TCP has no such attribute. */
  readonly httpOnly?: boolean;
  /** Part of the caller's identity, which istiod does not let a CUSTOM policy test. */
  readonly identity?: boolean;
  /** Whether istiod accepts the value. Absent if it accepts any. */
  readonly accepts?: (value: string) => boolean;
  /** The test that the attribute matches one of the values. */
  compile(values: readonly string[], context: PolicyContext): (request: Observed) => Truth;
}

/** The attributes behind `hosts`, `methods` and `paths`, which `when` cannot name. */
export const OPERATION_ATTRIBUTES = {
  "request.host": { httpOnly: true, compile: text(header(":authority"), patterns.hostMatcher) },
  "request.method": { httpOnly: true, compile: text(header(":method")) },
  "request.path": {
    httpOnly: true,
    accepts: (value) => !isTemplate(value) || isValidTemplate(value),
    compile: text((request) => request.http?.path ?? null, patterns.pathMatcher),
  },
} satisfies Record<string, Attribute>;

const NAMED = new Map<string, Attribute>([
  ["source.principal", peer((value, { mesh }) => patterns.principalMatcher(value, mesh))],
  ["source.namespace", peer(patterns.namespaceMatcher)],
  [
    "source.serviceAccount",
    peer((value, { namespace }) => patterns.accountMatcher(value, namespace), /^[^*/]+(\/[^*/]+)?$/),
  ],
  ["source.trustDomain", peer((value, { mesh }) => patterns.trustDomainMatcher(value, mesh), /^(\*[^*/]*|[^*/]+\*?)$/)],
  ["source.ip", address("sourceIp", "the caller's address")],
  ["remote.ip", address("remoteIp", "the original client's address")],
  ["destination.ip", address("destinationIp", "the destination's address")],
  [
    "destination.port",
    {
      accepts: (value) => /^\d+$/.test(value) && Number(value) <= 65535,
      compile: text(
        (request) => known(request.port?.toString(), "the port"),
        (value) => patterns.textMatcher(String(Number(value))),
      ),
    },
  ],
  ["connection.sni", { compile: text((request) => known(request.sni, "the TLS server name")) }],
  ["request.auth.principal", token(isTokenOf)],
  ["request.auth.audiences", claim(["aud"])],
  ["request.auth.presenter", claim(["azp"])],
]);

/** The attribute that a `when` key names, or nothing for a key that istiod refuses. */
export function attributeNamed(key: string): Attribute | undefined {
  const [, name] = /^request\.headers\[([^[\]]+)\]$/.exec(key) ?? [];
  if (name) return { httpOnly: true, compile: text(header(name.toLowerCase())) };
  const [, claims] = /^request\.auth\.claims((?:\[[^[\]]+\])+)$/.exec(key) ?? [];
  if (claims) return claim(claims.slice(1, -1).split("]["));
  if (key.startsWith("experimental.envoy.filters."))
    return {
      compile: text(({ metadata }) =>
        metadata?.[key] === undefined ? unknown(`${key} is not modelled`) : metadata[key],
      ),
    };
  return NAMED.get(key);
}

type MatcherFactory = (value: string, context: PolicyContext) => patterns.Matcher;

function text(read: (request: Observed) => Fact, matcher: MatcherFactory = patterns.textMatcher): Attribute["compile"] {
  return (values, context) => {
    const matchers = values.map((value) => matcher(value, context));
    return (request) => {
      const fact = read(request);
      return isUnknown(fact) ? fact : fact !== null && some(matchers, (matches) => matches(fact));
    };
  };
}

function known(fact: string | null | undefined, what: string): Fact {
  return fact === undefined ? unknown(`${what} is not known`) : fact;
}

function header(name: string): (request: Observed) => Fact {
  return (request) => request.http?.header(name) ?? null;
}

function peer(matcher: MatcherFactory, shape?: RegExp): Attribute {
  return {
    identity: true,
    accepts: shape && ((value) => shape.test(value)),
    compile: text((request) => known(request.principal, "the caller's identity"), matcher),
  };
}

function address(fact: "sourceIp" | "remoteIp" | "destinationIp", what: string): Attribute {
  return {
    accepts: patterns.isAddressBlock,
    compile: text((request) => known(request[fact], what), patterns.addressMatcher),
  };
}

type Claims = Readonly<Record<string, unknown>>;

function token(matches: (value: string, claims: Claims) => Truth): Attribute {
  return {
    httpOnly: true,
    identity: true,
    compile: (values) => (request) => {
      const claims = request.http?.claims;
      if (claims === undefined) return unknown("the request's verified token is not known");
      return claims !== null && some(values, (value) => matches(value, claims));
    },
  };
}

function isTokenOf(value: string, { iss, sub }: Claims): boolean {
  return isText(iss) && isText(sub) && patterns.tokenMatcher(value)(iss, sub);
}

/** A claim matches if it, or one item of it, is matching text. Numbers and booleans never match. */
function claim(path: readonly string[]): Attribute {
  return token((value, claims) => {
    const found = path.reduce<unknown>((parent, key) => (isClaims(parent) ? parent[key] : undefined), claims);
    if (isText(found) && found.includes(" ")) return unknown("a RequestAuthentication may split a claim at spaces");
    return [found].flat().filter(isText).some(patterns.textMatcher(value));
  });
}

function isClaims(value: unknown): value is Claims {
  return typeof value === "object" && value !== null;
}

function isText(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}
