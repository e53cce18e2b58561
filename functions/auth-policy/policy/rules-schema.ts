/** `spec.rules`: Authorino's own rules. In v1beta2 each may also have `routeSelectors`, and in v1 they may use CEL. */
import * as z from "zod";
import { OPERATORS } from "../../../shared/mesh/authorino/patterns.ts";
import { withValidations } from "../../../shared/mesh/kuadrant/schema.ts";
import { type RouteSelector, routeSelectors } from "./selector-schema.ts";

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const textMap = z.record(z.string(), z.string()).optional();
const atomic = { "x-kubernetes-map-type": "atomic" };
const int64 = { format: "int64" };

export const comparison = z.object({ selector: text, operator: z.enum(OPERATORS).optional(), value: text });

const MAX_RULES_PER_SECTION = 14;

/** An object with these text fields, of which only one may be set. */
function withAtMostOne(fields: readonly string[], more: z.ZodRawShape = {}) {
  // With an empty one counted as unset, a rule on three fields would cost more than the API server allows.
  const ignoresEmpty = fields.length === 2;
  const counts = fields.map((field) => `(has(self.${field})${ignoresEmpty ? ` && self.${field} != ''` : ""} ? 1 : 0)`);
  return withValidations(z.object({ ...Object.fromEntries(fields.map((field) => [field, text])), ...more }), [
    {
      rule: `${counts.join(" + ")} <= 1`,
      message: `use only one of: ${fields.join(", ")}`,
      holds: (given) =>
        fields.filter((field) => (ignoresEmpty ? given[field] : given[field] !== undefined)).length <= 1,
    },
  ]);
}

/** Where a map of rules is within `rules`, and the methods of which each of its rules has one. */
export interface Section {
  path: readonly string[];
  methods: readonly string[];
}

function defineRules(version: "v1" | "v1beta2") {
  const isV1 = version === "v1";
  const sinceV1 = (fields: z.ZodRawShape) => (isV1 ? fields : {});
  const forEnvoy: string = isV1 ? "filters" : "dynamicMetadata";

  /** A CRD cannot be recursive, so the API server checks nothing inside `all` and `any`. */
  const nested = z.array(z.looseObject({})).optional();
  const conditions = z.array(
    comparison.extend({ patternRef: text, ...sinceV1({ predicate: text }), all: nested, any: nested }),
  );

  const value = z.object({ selector: text, ...sinceV1({ expression: text }), value: z.unknown().optional() });
  const optionalValue = value.optional();
  const values = z.record(z.string(), value);
  const named = z.object({ name: z.string() }).optional();
  const secretRef = z.object({ name: isV1 ? z.string().default("") : text }).meta(atomic);
  const secretKeyRef = z.object({ name: z.string(), key: z.string() });

  const credentials = z
    .object({
      authorizationHeader: z.object({ prefix: text }).optional(),
      customHeader: named,
      queryString: named,
      cookie: named,
    })
    .optional();

  const secrets = z.object({
    selector: z
      .object({
        matchLabels: textMap,
        matchExpressions: z.array(z.object({ key: z.string(), operator: z.string(), values: texts })).optional(),
      })
      .meta(atomic),
    allNamespaces: z.boolean().default(false),
  });

  const http = z.object({
    url: isV1 ? text : z.string(),
    ...sinceV1({ urlExpression: text }),
    method: z.enum(["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "CONNECT", "TRACE"]).default("GET"),
    contentType: z
      .enum(["application/x-www-form-urlencoded", "application/json"])
      .default("application/x-www-form-urlencoded"),
    body: optionalValue,
    bodyParameters: values.optional(),
    headers: values.optional(),
    credentials,
    sharedSecretRef: secretKeyRef.optional(),
    oauth2: z
      .object({
        tokenUrl: z.string(),
        clientId: z.string(),
        clientSecretRef: secretKeyRef,
        scopes: texts,
        extraParams: textMap,
        cache: z.boolean().default(true),
      })
      .optional(),
  });

  const spiceObject = z.object({ kind: optionalValue, name: optionalValue }).optional();

  const authentication = {
    apiKey: secrets,
    jwt: isV1
      ? withAtMostOne(["jwksUrl", "issuerUrl"], { ttl: z.int().optional() })
      : z.object({ issuerUrl: text, ttl: z.int().optional() }),
    oauth2Introspection: z.object({ endpoint: z.string(), tokenTypeHint: text, credentialsRef: secretRef }),
    kubernetesTokenReview: z.object({ audiences: texts }),
    x509: secrets.extend(
      sinceV1({ source: withAtMostOne(["xfccHeader", "clientCertHeader", "expression"]).optional() }),
    ),
    plain: isV1 ? z.object({ selector: text, expression: text }) : z.object({ selector: z.string() }),
    anonymous: z.object({}),
  };

  const metadata = {
    http,
    userInfo: isV1 ? withAtMostOne(["identitySource", "userInfoUrl"]) : z.object({ identitySource: z.string() }),
    uma: z.object({ endpoint: z.string(), credentialsRef: secretRef }),
  };

  const authorization = {
    patternMatching: z.object({ patterns: conditions }),
    opa: z.object({
      rego: text,
      externalPolicy: http.extend({ ttl: z.int().optional() }).optional(),
      allValues: z.boolean().default(false),
    }),
    kubernetesSubjectAccessReview: z.object({
      user: optionalValue,
      groups: texts,
      ...sinceV1({ authorizationGroups: optionalValue }),
      resourceAttributes: z
        .object({ group: value, resource: value, subresource: value, name: value, namespace: value, verb: value })
        .partial()
        .optional(),
    }),
    spicedb: z.object({
      endpoint: z.string(),
      insecure: z.boolean().optional(),
      sharedSecretRef: secretKeyRef.optional(),
      subject: spiceObject,
      resource: spiceObject,
      permission: optionalValue,
    }),
  };

  const success = {
    plain: value,
    json: z.object({ properties: values }),
    wristband: z.object({
      issuer: z.string(),
      customClaims: values.optional(),
      tokenDuration: z.int().meta(int64).optional(),
      signingKeyRefs: z.array(
        z.object({ name: z.string(), algorithm: z.enum(["ES256", "ES384", "ES512", "RS256", "RS384", "RS512"]) }),
      ),
    }),
  };

  const denial = z
    .object({
      code: z.int().min(300).max(599).meta(int64),
      message: value,
      headers: values,
      body: value,
    })
    .partial();

  const common = z.object({
    when: conditions.optional(),
    ...(isV1 ? {} : { routeSelectors }),
    priority: z.int().default(0),
    metrics: z.boolean().default(false),
    cache: z.object({ key: value, ttl: z.int().default(60) }).optional(),
  });

  function section(methods: z.ZodRawShape, description: string, more: z.ZodRawShape = {}) {
    const rule = z.object({ ...z.object(methods).partial().shape, ...more, ...common.shape });
    if (isV1) return z.record(z.string(), rule).meta({ description }).optional();
    return z
      .record(z.string(), rule)
      .refine(
        (rules) => Object.keys(rules).length <= MAX_RULES_PER_SECTION,
        `at most ${MAX_RULES_PER_SECTION} rules fit`,
      )
      .meta({ description, maxProperties: MAX_RULES_PER_SECTION })
      .optional();
  }

  const schema = z.object({
    authentication: section(authentication, "Ways to prove an identity. One must succeed; none means anonymous.", {
      credentials,
      defaults: values.optional(),
      overrides: values.optional(),
    }),
    metadata: section(metadata, "Data to fetch before authorization."),
    authorization: section(authorization, "Checks on the request. All that apply must pass."),
    response: z
      .object({
        unauthenticated: denial,
        unauthorized: denial,
        success: z.object({
          headers: section(success, "Headers to add to an allowed request.", { key: text }),
          [forEnvoy]: section(success, "Envoy metadata to add to an allowed request.", { key: text }),
        }),
      })
      .partial()
      .optional(),
    callbacks: section({}, "Calls to make after the decision.", { http }),
  });

  const sections: readonly Section[] = [
    { path: ["authentication"], methods: Object.keys(authentication) },
    { path: ["metadata"], methods: Object.keys(metadata) },
    { path: ["authorization"], methods: Object.keys(authorization) },
    { path: ["response", "success", "headers"], methods: Object.keys(success) },
    { path: ["response", "success", forEnvoy], methods: Object.keys(success) },
    { path: ["callbacks"], methods: ["http"] },
  ];
  return { schema, sections, conditions };
}

export const V1_RULES = defineRules("v1");
export const V1BETA2_RULES = defineRules("v1beta2");

export type Rules = z.output<typeof V1_RULES.schema>;

export interface AuthRule extends Record<string, unknown> {
  when?: readonly unknown[];
  routeSelectors?: readonly RouteSelector[];
}
