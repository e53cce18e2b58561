/** What a RequestAuthentication accepts: https://istio.io/latest/docs/reference/config/security/request_authentication/ */

import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { parse } from "../../runtime/parse.ts";
import { type Field, headerField } from "../predicate/fields.ts";
import { ANY_VALUE, exact, type Pattern, prefix as prefixPattern } from "../predicate/patterns.ts";
import { all, any, type FieldCheck, match, present } from "../predicate/predicate.ts";
import { type Truth, unknown } from "../predicate/truth.ts";
import { checkClaims, hasClaim, ISSUER } from "./claims.ts";
import { type Claims, decodeJwt, isSignedBy } from "./jwt.ts";
import { readScope, type Scope } from "./scope.ts";

const names = z.array(z.string()).nullish();
const jwtRule = z.object({
  issuer: z.string().nullish(),
  audiences: names,
  jwks: z.string().nullish(),
  jwksUri: z.string().nullish(),
  fromHeaders: z.array(z.object({ name: z.string(), prefix: z.string().nullish() })).nullish(),
  fromParams: names,
  fromCookies: names,
  forwardOriginalToken: z.boolean().nullish(),
  outputPayloadToHeader: z.string().nullish(),
  outputClaimToHeaders: z.array(z.object({ header: z.string(), claim: z.string() })).nullish(),
  spaceDelimitedClaims: names,
});
const requestSpec = z.object({ jwtRules: z.array(jwtRule).nullish() });

export type JwtRule = z.output<typeof jwtRule>;

export interface TokenPolicy {
  readonly object: KubeObject;
  readonly namespace: string;
  readonly scope: Scope;
  readonly rules: readonly JwtRule[];
  /** Why its rules cannot be read. */
  readonly problem?: string;
}

export function readTokenPolicy(object: KubeObject): TokenPolicy {
  const spec = parse(requestSpec, object.spec ?? {});
  const base = { object, namespace: object.metadata.namespace ?? "default", scope: readScope(object.spec ?? {}) };
  return spec.ok ? { ...base, rules: spec.value.jwtRules ?? [] } : { ...base, rules: [], problem: spec.problem };
}

/** A place in a request where a rule looks for a token. */
export interface TokenPlace {
  /** Two places are the same if their ids are. */
  id: string;
  field: Field;
  /** Returns the token that the field's value holds, if any. */
  extract(value: string): string | undefined;
  /** The values by which the solver tries text that is no token here. */
  tried?: Pattern;
}

const startingWith = (start: string): Pattern => ({ ...prefixPattern(start), sample: `${start}x` });

function inHeader(name: string, prefix: string): TokenPlace {
  const field = headerField(name);
  // Envoy looks for the prefix anywhere in the value, and skips what cannot begin a token after it.
  const extract = (value: string) =>
    value.includes(prefix) ? value.slice(value.indexOf(prefix) + prefix.length).replace(/^[^\w.-]+/, "") : undefined;
  return { id: `${field} ${prefix}`, field, extract, tried: prefix ? startingWith(prefix) : ANY_VALUE };
}

function inParameter(name: string): TokenPlace {
  return { id: `query ${name}`, field: `query ${name}`, extract: (value) => value, tried: ANY_VALUE };
}

function inCookie(name: string): TokenPlace {
  const extract = (value: string) => {
    const cookie = value.split(/; */).find((each) => each.startsWith(`${name}=`));
    return cookie?.slice(name.length + 1).replace(/^"(.*)"$/, "$1") || undefined;
  };
  return { id: `cookie ${name}`, field: "header cookie", extract, tried: prefixPattern(`${name}=x`) };
}

export function listTokenPlaces({ fromHeaders, fromParams, fromCookies }: JwtRule): TokenPlace[] {
  const named = [
    ...(fromHeaders ?? []).map(({ name, prefix }) => inHeader(name, prefix ?? "")),
    ...(fromParams ?? []).map(inParameter),
    ...(fromCookies ?? []).map(inCookie),
  ];
  if (named.length > 0) return named;
  // The two default places come and go together, so trying one of them is enough.
  return [inHeader("authorization", "Bearer "), { ...inParameter("access_token"), tried: undefined }];
}

/** Envoy compares audiences without a scheme or a final slash. */
function spellAudience(audience: string): string[] {
  const bare = audience.replace(/^https?:\/\//, "").replace(/\/$/, "");
  const spellings = ["", "http://", "https://"].flatMap((scheme) => [scheme + bare, `${scheme}${bare}/`]);
  return [audience, ...spellings.filter((each) => each !== audience)];
}

/** The claims in `field` are of the rule's issuer, and for one of its audiences. */
export function isMeantFor({ issuer, audiences }: JwtRule, field: "token" | "claims"): FieldCheck {
  const id = JSON.stringify([issuer, audiences]);
  const withAudiences = (values: readonly string[]) =>
    all([
      issuer ? match(ISSUER, exact(issuer)) : present(ISSUER),
      values.length === 0 || any(values.map((value) => hasClaim(["aud"], value))),
    ]);
  const check = checkClaims(field, id, withAudiences((audiences ?? []).flatMap(spellAudience)));
  // The other spellings of an audience fare as the written one does, so the solver tries only that.
  return { ...check, usually: withAudiences(audiences ?? []) };
}

/** Envoy allows this much difference between its clock and the issuer's. */
const CLOCK_SKEW_SECONDS = 60;

/** Says why the rule refuses the token. Returns `true` if it accepts it, and an unknown if that depends on remote keys. */
export function verifyToken(rule: JwtRule, token: string, now = Date.now() / 1000): Exclude<Truth, false> | string {
  const jwt = decodeJwt(token);
  if (!jwt) return "it is no JWT";
  const { exp = 0, nbf = 0 } = jwt.claims;
  if (typeof exp !== "number" || typeof nbf !== "number") return "its times are not numbers";
  if (isMeantFor(rule, "claims").passes(JSON.stringify(jwt.claims)) !== true) {
    return "it is of another issuer, or for another audience";
  }
  if (exp > 0 && now > exp + CLOCK_SKEW_SECONDS) return "it has expired";
  if (now + CLOCK_SKEW_SECONDS < nbf) return "it is not valid yet";
  if (!rule.jwks)
    return unknown("the token's keys are not in the input, and are not fetched; --claims takes it as verified");
  return isSignedBy(jwt, rule.jwks) || "its signature does not fit the keys";
}

/** Envoy turns these claims into lists before any policy reads them. */
export function splitClaims({ spaceDelimitedClaims }: JwtRule, claims: Claims): Claims {
  const delimited = ["scope", "permission", ...(spaceDelimitedClaims ?? [])];
  const split = (name: string, value: unknown) =>
    typeof value === "string" && delimited.includes(name) ? value.split(" ").filter(Boolean) : value;
  return Object.fromEntries(Object.entries(claims).map(([name, value]) => [name, split(name, value)]));
}
