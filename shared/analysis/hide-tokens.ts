/** An explanation may be pasted into a ticket or a pull request, so it shows none of the credentials that its query sent. */

import { listTokenPlaces } from "../mesh/istio/request-authentication.ts";
import { headerField } from "../mesh/predicate/fields.ts";
import { isJsonObject } from "../patch/json.ts";
import { indexTokenPolicies } from "./hops/tokens.ts";
import { type Model, perModel } from "./model.ts";
import type { Query } from "./query.ts";
import { valuesAt } from "./unmodelled/values-at.ts";

const HIDDEN = "…";
const CREDENTIAL_NAME = /authorization|cookie|token|api-?_?key|secret|password/i;
const JWT = /eyJ[\w-]*\.[\w-]+\.[\w-]*/g;

/** The headers and query parameters in which Istio's proxies or Authorino look for credentials. */
const listCredentialFields = perModel((model): ReadonlySet<string> => {
  const places = indexTokenPolicies(model).all.flatMap(({ rules }) => rules.flatMap(listTokenPlaces));
  // A policy that is invalid has no AuthConfig, and still says where its callers put their keys.
  const specs = model.objects.flatMap(({ kind, spec }) =>
    kind === "AuthConfig" || kind === "AuthPolicy" ? [spec] : [],
  );
  const listNames = (key: string) =>
    valuesAt(specs, [key]).flatMap((place) =>
      isJsonObject(place) && typeof place.name === "string" ? place.name : [],
    );
  return new Set([
    ...places.map(({ field }) => field),
    ...listNames("customHeader").map(headerField),
    ...listNames("queryString").map((name) => `query ${name}`),
  ]);
});

export function createTokenHider(model: Model, query: Query): { query: Query; inText(text: string): string } {
  const isSecret = (kind: string, name: string) =>
    CREDENTIAL_NAME.test(name) || listCredentialFields(model).has(`${kind} ${name}`);
  const hideJwts = (text: string) => text.replace(JWT, HIDDEN);
  const hideParameters = (target: string) =>
    hideJwts(
      target.replace(/(?<=[?&])([^=&]*)=[^&]*/g, (pair, name) =>
        isSecret("query", name) ? `${name}=${HIDDEN}` : pair,
      ),
    );

  const sent = Object.entries(query.headers ?? {});
  // The scheme of an `Authorization` header is no secret, and helps the reader.
  const hideValue = (value: string) => (/^[A-Za-z]+ /.exec(value)?.[0] ?? "") + HIDDEN;
  const headers = Object.fromEntries(
    sent.map(([name, value]) => [name, isSecret("header", name) ? hideValue(value) : hideJwts(value)]),
  );
  const secrets = sent.filter(([name, value]) => value && isSecret("header", name)).map(([, value]) => value);
  return {
    query:
      "url" in query
        ? { ...query, headers, url: hideParameters(query.url) }
        : { ...query, headers, path: query.path && hideParameters(query.path) },
    // Steps quote a header's value only at their end, as in "but it is VALUE" or "user = VALUE".
    inText(text) {
      const secret = secrets.find((value) => text.endsWith(` ${value}`));
      return hideParameters(secret ? text.slice(0, -secret.length) + hideValue(secret) : text);
    },
  };
}
