/** Where Istio looks for a JWT: https://istio.io/latest/docs/reference/config/security/request_authentication/#JWTRule */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { unique } from "../../runtime/collections.ts";
import { type Field, headerField } from "../predicate/fields.ts";
import { any, type Predicate, present } from "../predicate/predicate.ts";

const names = z.array(z.string()).nullish();
const jwtRule = z.object({
  fromHeaders: z.array(z.object({ name: z.string() })).nullish(),
  fromParams: names,
  fromCookies: names,
});
const requestSpec = z.object({ jwtRules: z.array(jwtRule) });

/** The requests that have something in a place where Istio's defaults, or any of these objects, look for a token. */
export function mayCarryToken(requestAuthentications: readonly KubeObject[]): Predicate {
  const rules = requestAuthentications.flatMap(({ spec }) => requestSpec.safeParse(spec).data?.jwtRules ?? []);
  const otherPlaces = rules.flatMap(({ fromHeaders, fromParams, fromCookies }): Field[] => [
    ...(fromHeaders ?? []).map(({ name }) => headerField(name)),
    ...(fromParams ?? []).map((name): Field => `query ${name}`),
    ...(fromCookies?.length ? [headerField("cookie")] : []),
  ]);
  // A token has the same effect wherever it is, so the solver need only try it in `Authorization`.
  const elsewhere = unique<Field>(["query access_token", ...otherPlaces]).map(
    (field): Predicate => ({ type: "check", field, id: "token", passes: () => true, usually: false }),
  );
  return any([present("header authorization"), ...elsewhere]);
}
