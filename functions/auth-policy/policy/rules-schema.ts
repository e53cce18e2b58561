/** `spec.rules`: Authorino's own rules, each of which may also have `routeSelectors`. */
import * as z from "zod";
import { OPERATORS } from "../../../shared/mesh/authorino/patterns.ts";
import { routeSelectors } from "./selector-schema.ts";

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const textMap = z.record(z.string(), z.string()).optional();
const atomic = { "x-kubernetes-map-type": "atomic" };
const int64 = { format: "int64" };

export const comparison = z.object({ selector: text, operator: z.enum(OPERATORS).optional(), value: text });

/** A CRD cannot be recursive, so the API server checks nothing inside `all` and `any`. */
const nested = z.array(z.looseObject({})).optional();
export const conditions = z.array(comparison.extend({ patternRef: text, all: nested, any: nested }));

const value = z.object({ selector: text, value: z.unknown().optional() });
const optionalValue = value.optional();
const values = z.record(z.string(), value);
const named = z.object({ name: z.string() }).optional();
const secretRef = z.object({ name: text }).meta(atomic);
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
  url: z.string(),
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
  jwt: z.object({ issuerUrl: text, ttl: z.int().optional() }),
  oauth2Introspection: z.object({ endpoint: z.string(), tokenTypeHint: text, credentialsRef: secretRef }),
  kubernetesTokenReview: z.object({ audiences: texts }),
  x509: secrets,
  plain: z.object({ selector: z.string() }),
  anonymous: z.object({}),
};

const metadata = {
  http,
  userInfo: z.object({ identitySource: z.string() }),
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
  routeSelectors,
  priority: z.int().default(0),
  metrics: z.boolean().default(false),
  cache: z.object({ key: value, ttl: z.int().default(60) }).optional(),
});

const MAX_RULES_PER_SECTION = 14;

function section(methods: z.ZodRawShape, description: string, more: z.ZodRawShape = {}) {
  const rule = z.object({ ...z.object(methods).partial().shape, ...more, ...common.shape });
  return z
    .record(z.string(), rule)
    .refine((rules) => Object.keys(rules).length <= MAX_RULES_PER_SECTION, `at most ${MAX_RULES_PER_SECTION} rules fit`)
    .meta({ description, maxProperties: MAX_RULES_PER_SECTION })
    .optional();
}

export const rulesSchema = z.object({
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
        dynamicMetadata: section(success, "Envoy metadata to add to an allowed request.", { key: text }),
      }),
    })
    .partial()
    .optional(),
  callbacks: section({}, "Calls to make after the decision.", { http }),
});

/** Where each map of rules is within `spec.rules`, and the methods of which each of its rules has one. */
export const SECTIONS = [
  { path: ["authentication"], methods: Object.keys(authentication) },
  { path: ["metadata"], methods: Object.keys(metadata) },
  { path: ["authorization"], methods: Object.keys(authorization) },
  { path: ["response", "success", "headers"], methods: Object.keys(success) },
  { path: ["response", "success", "dynamicMetadata"], methods: Object.keys(success) },
  { path: ["callbacks"], methods: ["http"] },
] as const;

export type Rules = z.output<typeof rulesSchema>;
export type AuthRule = z.output<typeof common> & Record<string, unknown>;
