/** An AuthorizationPolicy's `spec`. It is strict, since a field that we do not know could change any verdict. */
import * as z from "zod";

/** The field of `source` that holds each attribute's values. `not` and the capitalised name hold the exceptions. */
export const SOURCE_FIELDS = {
  principals: "source.principal",
  namespaces: "source.namespace",
  serviceAccounts: "source.serviceAccount",
  trustDomains: "source.trustDomain",
  requestPrincipals: "request.auth.principal",
  ipBlocks: "source.ip",
  remoteIpBlocks: "remote.ip",
};

export const OPERATION_FIELDS = {
  hosts: "request.host",
  ports: "destination.port",
  methods: "request.method",
  paths: "request.path",
};

export function negateField(field: string): string {
  return `not${field.charAt(0).toUpperCase()}${field.slice(1)}`;
}

// The API server drops nulls, so a key with no value is an absent key.
const values = z.array(z.string().min(1)).nullish();

function limits(fields: Record<string, string>) {
  const names = Object.keys(fields).flatMap((field) => [field, negateField(field)]);
  return z
    .strictObject(Object.fromEntries(names.map((name) => [name, values])))
    .refine((given) => Object.values(given).some((list) => list?.length), "must not be empty");
}

const condition = z
  .strictObject({ key: z.string(), values, notValues: values })
  .refine((given) => given.values?.length || given.notValues?.length, "needs values or notValues");

const rule = z.strictObject({
  from: z.array(z.strictObject({ source: limits(SOURCE_FIELDS) })).nullish(),
  to: z.array(z.strictObject({ operation: limits(OPERATION_FIELDS) })).nullish(),
  when: z.array(condition).nullish(),
});

const targetRef = z.strictObject({
  group: z.string().nullish(),
  kind: z.string(),
  name: z.string(),
  namespace: z.literal("").nullish(),
});

export const scopeSchema = z.object({
  selector: z.strictObject({ matchLabels: z.record(z.string(), z.string()).nullish() }).nullish(),
  targetRef: targetRef.nullish(),
  targetRefs: z.array(targetRef).nullish(),
});

export const actionSchema = z.object({ action: z.enum(["ALLOW", "DENY", "AUDIT", "CUSTOM"]).nullish() });

export const specSchema = z
  .strictObject({
    ...scopeSchema.shape,
    ...actionSchema.shape,
    provider: z.strictObject({ name: z.string().min(1) }).nullish(),
    rules: z.array(rule).nullish(),
  })
  .refine((spec) => (spec.action === "CUSTOM") === Boolean(spec.provider), "CUSTOM and provider go together")
  .refine(
    (spec) => [spec.selector, spec.targetRef, spec.targetRefs].filter(Boolean).length <= 1,
    "only one of selector, targetRef and targetRefs may be set",
  );

export type RuleSpec = z.output<typeof rule>;
