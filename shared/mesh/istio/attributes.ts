/**
 * The attributes of a request that a rule can test, by their names in `when`, and what a test of each means:
 * https://istio.io/latest/docs/reference/config/security/conditions/
 */
import { addressBlock, isAddressBlock } from "../predicate/addresses.ts";
import { type Field, headerField } from "../predicate/fields.ts";
import { exact, type Pattern } from "../predicate/patterns.ts";
import { all, any, match, not, type Predicate, present, unknownCondition } from "../predicate/predicate.ts";
import { checkClaims, hasClaim, hasRequestPrincipal } from "./claims.ts";
import type { Mesh } from "./mesh.ts";
import { isTemplate, isValidTemplate, templatePredicate } from "./path.ts";
import * as values from "./values.ts";

/** Envoy runs in sidecars, gateways and waypoints. ztunnel is ambient mode's proxy on each node, and reads no HTTP. */
export type Enforcer = "Envoy" | "ztunnel";

export interface PolicyContext {
  readonly mesh: Mesh;
  readonly namespace: string;
  readonly enforcer: Enforcer;
}

export interface Attribute {
  /** Raw TCP has no such attribute. */
  readonly httpOnly?: boolean;
  /** The attribute is part of the caller's identity, which istiod does not let a CUSTOM policy test. */
  readonly identity?: boolean;
  /** What the attribute is depends on whether the request has a verified token. */
  readonly readsToken?: boolean;
  /** Whether istiod accepts the value. Without this, it accepts any. */
  readonly accepts?: (value: string) => boolean;
  /** The condition that the attribute matches one of the values. */
  matches(listed: readonly string[], context: PolicyContext): Predicate;
}

/** These are the attributes behind `hosts`, `methods` and `paths`, which `when` cannot name. */
export const OPERATION_ATTRIBUTES = {
  "request.host": {
    httpOnly: true,
    matches: (listed) => any(values.hostPatterns(listed).map((pattern) => match("host", pattern))),
  },
  "request.method": { httpOnly: true, matches: matching("method", (value) => values.textPattern(value, "X")) },
  "request.path": {
    httpOnly: true,
    accepts: (value) => !isTemplate(value) || isValidTemplate(value),
    matches: (listed) =>
      any(
        listed.map((value) =>
          isTemplate(value) ? templatePredicate(value) : match("path", values.pathPattern(value)),
        ),
      ),
  },
} satisfies Record<string, Attribute>;

const NAMED_ATTRIBUTES = new Map<string, Attribute>([
  ["source.principal", caller(readPrincipal)],
  ["source.namespace", caller(readNamespace)],
  [
    "source.serviceAccount",
    caller((value, { namespace, mesh }) => values.accountPattern(value, namespace, mesh), /^[^*/]+(\/[^*/]+)?$/),
  ],
  [
    "source.trustDomain",
    caller((value, { mesh }) => values.trustDomainPatterns(value, mesh), /^(\*[^*/]*|[^*/]+\*?)$/),
  ],
  ["source.ip", address("source ip")],
  ["remote.ip", address("remote ip")],
  ["destination.ip", address("destination ip")],
  [
    "destination.port",
    {
      accepts: (value) => /^\d+$/.test(value) && Number(value) <= 65535,
      matches: matching("port", (value) => exact(String(Number(value)))),
    },
  ],
  ["connection.sni", { matches: matching("connection sni", (value) => values.textPattern(value)) }],
  ["request.auth.principal", token("principal", hasRequestPrincipal)],
  ["request.auth.audiences", claim(["aud"])],
  ["request.auth.presenter", claim(["azp"])],
]);

/** Returns `undefined` for a key that istiod refuses. */
export function findAttribute(key: string): Attribute | undefined {
  const [, headerName] = /^request\.headers\[([^[\]]+)\]$/.exec(key) ?? [];
  if (headerName) return header(headerName.toLowerCase());
  const [, claims] = /^request\.auth\.claims((?:\[[^[\]]+\])+)$/.exec(key) ?? [];
  if (claims) return claim(claims.slice(1, -1).split("]["));
  if (key.startsWith("experimental.envoy.filters.")) {
    return { matches: matching(`metadata ${key}`, (value) => values.textPattern(value)) };
  }
  return NAMED_ATTRIBUTES.get(key);
}

type PatternReader = (value: string, context: PolicyContext) => Pattern | Pattern[];

function matching(field: Field, readPatterns: PatternReader): Attribute["matches"] {
  return (listed, context) =>
    any(listed.flatMap((value) => readPatterns(value, context)).map((pattern) => match(field, pattern)));
}

/** istiod sends ztunnel a principal as it is written, whatever the mesh's trust domain and its aliases are. */
function readPrincipal(value: string, { mesh, enforcer }: PolicyContext): Pattern | Pattern[] {
  return enforcer === "ztunnel" ? values.principalPattern(value, mesh) : values.principalPatterns(value, mesh);
}

function readNamespace(value: string, { mesh, enforcer }: PolicyContext): Pattern {
  return enforcer === "ztunnel" ? values.plainNamespacePattern(value, mesh) : values.namespacePattern(value, mesh);
}

function caller(readPatterns: PatternReader, shape?: RegExp): Attribute {
  return {
    identity: true,
    accepts: shape && ((value) => shape.test(value)),
    matches: matching("source", readPatterns),
  };
}

function address(field: Field): Attribute {
  return { accepts: isAddressBlock, matches: matching(field, addressBlock) };
}

/** Proxies add, change or strip these on the way, whatever the caller sent. */
const PROXY_HEADER =
  /^(?::|x-envoy-|x-forwarded-|x-b3-|x-istio-|(?:x-request-id|traceparent|tracestate|baggage|connection|keep-alive|proxy-connection|te|transfer-encoding|upgrade)$)/;

function header(name: string): Attribute {
  const field = headerField(name);
  const asSent = matching(field, (value) => values.textPattern(value));
  const notKnown = (reason: string, listed: readonly string[]) =>
    any(listed.map((value) => unknownCondition(reason, `${field} ${value}`)));
  if (field.startsWith("header ") && PROXY_HEADER.test(name)) {
    return { httpOnly: true, matches: (listed) => notKnown(`proxies set the header ${name}`, listed) };
  }
  if (name !== "authorization") return { httpOnly: true, matches: asSent };

  // Unless `forwardOriginalToken` is set, Istio removes the header in which it found a token.
  const mayBeStripped = all([present(field), present("token")]);
  const reason = "a RequestAuthentication may strip the header authorization";
  return {
    httpOnly: true,
    readsToken: true,
    matches: (listed, context) => all([asSent(listed, context), any([not(mayBeStripped), notKnown(reason, listed)])]),
  };
}

function token(id: string, holds: (value: string) => Predicate): Attribute {
  const check = (value: string) => checkClaims("token", `${id} ${value}`, holds(value));
  return { httpOnly: true, identity: true, readsToken: true, matches: (listed) => any(listed.map(check)) };
}

function claim(path: readonly string[]): Attribute {
  return token(JSON.stringify(path), (value) => hasClaim(path, value));
}
