/** AdmissionReview v1, in and out. */
import * as z from "zod";
import { isJsonObject, isTextMap } from "../patch/json.ts";
import { parse } from "../runtime/parse.ts";
import { Denial } from "./denial.ts";
import { OPERATIONS, type ReviewedObject, type ReviewRequest } from "./request.ts";
import type { Verdict } from "./review.ts";

const API_VERSION = "admission.k8s.io/v1";

const envelopeSchema = <Shape extends z.ZodRawShape>(request: Shape) =>
  z.object({
    apiVersion: z.literal(API_VERSION),
    kind: z.literal("AdmissionReview"),
    request: z.object({ uid: z.string().min(1), ...request }),
  });

/** Checked where it lies: parsing would copy it, and drop keys such as `__proto__`. */
const reviewedObject = z.custom<ReviewedObject>(
  (value) => isJsonObject(value) && (value.metadata === undefined || isMetadata(value.metadata)),
  "expected an object whose metadata is a map, with labels and annotations that are maps of strings",
);

const bareEnvelope = envelopeSchema({});
const fullEnvelope = envelopeSchema({
  operation: z.enum(OPERATIONS),
  kind: z.object({ group: z.string().default(""), version: z.string(), kind: z.string() }),
  resource: z.object({ group: z.string().default(""), version: z.string(), resource: z.string() }).optional(),
  subResource: z.string().optional(),
  name: z.string().optional(),
  namespace: z.string().optional(),
  userInfo: z
    .object({
      username: z.string().default(""),
      uid: z.string().optional(),
      groups: z.array(z.string()).optional(),
      extra: z.record(z.string(), z.array(z.string())).optional(),
    })
    .prefault({}),
  dryRun: z.boolean().nullish(),
  object: reviewedObject.nullish(),
  oldObject: reviewedObject.nullish(),
});

function isMetadata(value: unknown): boolean {
  return isJsonObject(value) && isTextMap(value.labels ?? {}) && isTextMap(value.annotations ?? {});
}

export type Incoming =
  | { type: "review"; uid: string; request: ReviewRequest }
  /** It has a uid, so it can be answered with a denial. */
  | { type: "malformed"; uid: string; denial: Denial }
  | { type: "not-a-review"; problem: string };

export function readReview(body: unknown): Incoming {
  const envelope = parse(fullEnvelope, body);
  if (!envelope.ok) {
    const bare = parse(bareEnvelope, body);
    return bare.ok ? malformed(bare.value.request.uid, envelope.problem) : { ...bare, type: "not-a-review" };
  }
  const sent = envelope.value.request;
  const { uid, operation, kind, resource } = sent;
  const field = operation === "DELETE" ? "oldObject" : "object";
  const object = sent[field];
  if (!object) return malformed(uid, `request.${field}: required on ${operation}`);

  const isNamespace = kind.group === "" && kind.kind === "Namespace";
  const request: ReviewRequest = {
    uid,
    operation,
    kind,
    resource,
    subresource: sent.subResource || undefined,
    // The items of a deleted collection arrive without `name`.
    name: sent.name || object.metadata?.name || undefined,
    namespace: isNamespace ? undefined : sent.namespace || undefined,
    user: sent.userInfo,
    dryRun: sent.dryRun ?? false,
    object: withMetadata(object),
    metadataAdded: !object.metadata,
    oldObject: sent.oldObject ? withMetadata(sent.oldObject) : undefined,
  };
  return { type: "review", uid, request };
}

function malformed(uid: string, problem: string): Incoming {
  return { type: "malformed", uid, denial: Denial.badRequest(`malformed review: ${problem}`) };
}

/** The options of a CONNECT have none, and a predicate on labels should not have to know. */
function withMetadata(object: ReviewedObject): ReviewedObject {
  return object.metadata ? object : { ...object, metadata: {} };
}

export function writeReview(uid: string, { denial, mutation, warnings, audit }: Verdict, request?: ReviewRequest) {
  return {
    apiVersion: API_VERSION,
    kind: "AdmissionReview",
    response: {
      uid,
      allowed: !denial,
      status: denial && buildStatus(denial, request),
      patchType: mutation && "JSONPatch",
      patch: mutation && Buffer.from(JSON.stringify(mutation.patch)).toString("base64"),
      warnings: warnings.length > 0 ? warnings : undefined,
      auditAnnotations: audit.length > 0 ? Object.fromEntries(audit) : undefined,
    },
  };
}

function buildStatus({ code, reason, message, causes }: Denial, request: ReviewRequest | undefined) {
  const details = request &&
    causes.length > 0 && {
      group: request.kind.group,
      kind: request.kind.kind,
      name: request.name,
      causes: causes.map(({ field, message }) => ({ reason: "FieldValueInvalid", field, message })),
    };
  return { status: "Failure", code, reason, message, details: details || undefined };
}
