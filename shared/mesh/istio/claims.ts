/**
 * Conditions on a token's claims. One request's claims are JSON, which a check reads. The solver has a field for each
 * claim instead: `claim ["iss"]` holds the issuer, and `claim ["realm","roles"] admin` is present if that list has the
 * item `admin`. A list gets a field for each item that a rule names, since a token can hold any set of them.
 */
import { isJsonObject, member } from "../../patch/json.ts";
import { evaluate } from "../predicate/evaluate.ts";
import { type Field, splitField } from "../predicate/fields.ts";
import { ANY_VALUE, exact, type Pattern, prefix } from "../predicate/patterns.ts";
import { all, type FieldCheck, match, type Predicate, present } from "../predicate/predicate.ts";
import type { Claims } from "./jwt.ts";
import { matchesText, textPattern } from "./values.ts";

const claimField = (path: readonly string[], item?: string): Field =>
  `claim ${JSON.stringify(path)}${item === undefined ? "" : ` ${item}`}`;

export const ISSUER = claimField(["iss"]);
const SUBJECT = claimField(["sub"]);

/** The standards give each of these one value. */
const SINGLE_CLAIMS = ["iss", "sub", "azp"];

/** Returns the claim that a field is about, and the value of the rule that names an item of it. */
export function splitClaimField(field: Field): { path: string[]; item?: string } {
  const [, path = "[]", item] = /^(\[.*?"\])(?: (.*))?$/s.exec(splitField(field).name) ?? [];
  return { path: JSON.parse(path), item };
}

/** Numbers and booleans never match, and neither does empty text. */
function listTexts(claims: unknown, path: readonly string[]): string[] {
  const found = path.reduce((parent, key) => (isJsonObject(parent) ? member(parent, key) : undefined), claims);
  return [found].flat().filter((item): item is string => typeof item === "string" && item !== "");
}

/** `condition` is about the solver's fields. The result holds for the claims in `field` that satisfy it. */
export function checkClaims(field: "token" | "claims", id: string, condition: Predicate): FieldCheck {
  const passes = (json: string) => {
    const claims: unknown = JSON.parse(json);
    return evaluate(condition, (each) => {
      const { path, item } = splitClaimField(each);
      return listTexts(claims, path).find((text) => item === undefined || matchesText(item, text)) ?? null;
    });
  };
  return { type: "check", field, id, passes, usually: condition };
}

/** The claim, or one item of it, matches the value of a rule. */
export function hasClaim(path: readonly string[], value: string): Predicate {
  const isSingle = path.length === 1 && SINGLE_CLAIMS.includes(path[0] ?? "");
  return isSingle ? match(claimField(path), textPattern(value)) : present(claimField(path, value));
}

/** The value is `issuer/subject`. Istio splits it at its last slash, since an issuer may be a URL, and matches each part. */
export function hasRequestPrincipal(value: string): Predicate {
  const both = (issuer: Pattern, subject: Pattern) => all([match(ISSUER, issuer), match(SUBJECT, subject)]);
  const slash = value.lastIndexOf("/");
  if (slash < 0) {
    if (value.startsWith("*")) return both(ANY_VALUE, textPattern(value));
    return value.endsWith("*") && both(textPattern(value), ANY_VALUE);
  }
  const [issuer, subject] = [value.slice(0, slash), value.slice(slash + 1)];
  if (value.startsWith("*")) return both(textPattern(issuer), exact(subject));
  if (!value.endsWith("*")) return both(exact(issuer), exact(subject));
  return both(exact(issuer), subject === "*" ? ANY_VALUE : prefix(subject.slice(0, -1)));
}

/** Makes a token's claims from values of the solver's fields. There is no token without an issuer. */
export function buildClaims(values: ReadonlyMap<Field, string | null>): Claims | undefined {
  if (!values.get(ISSUER)) return undefined;
  let claims: Claims = {};
  for (const [field, value] of values) {
    if (value === null || splitField(field).kind !== "claim") continue;
    const { path, item } = splitClaimField(field);
    const claim = item === undefined ? value : [...listTexts(claims, path), textPattern(item).sample || "x"];
    claims = withClaim(claims, path, claim);
  }
  return claims;
}

function withClaim(parent: unknown, [key = "", ...rest]: readonly string[], claim: unknown): Claims {
  const known = isJsonObject(parent) ? parent : {};
  return { ...known, [key]: rest.length > 0 ? withClaim(member(known, key), rest, claim) : claim };
}
