/** What the API server's answers must look like. Anything else is a failure, never an absent object or an empty list. */
import * as z from "zod";
import { isJsonObject } from "../../patch/json.ts";
import type { Page, WatchEvent } from "../cluster.ts";
import { ApiError } from "../errors.ts";
import { isKind, type Kind, resourceName } from "../kind.ts";
import { type KubeObject, parseGroup } from "../object.ts";

/** Checked by hand, so that objects pass through uncopied and keep every field. */
const named = z.custom<KubeObject>(
  (value) => isJsonObject(value) && isJsonObject(value.metadata) && typeof value.metadata.name === "string",
);

const typed = z.looseObject({ apiVersion: z.string(), kind: z.string() });

const status = z.object({
  kind: z.literal("Status"),
  status: z.string().optional(),
  code: z.number().optional(),
  reason: z.string().default(""),
  message: z.string().optional(),
  details: z.object({ name: z.string().optional() }).optional(),
});

const list = z.object({
  apiVersion: z.string(),
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(named),
});

const watchEvent = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["ADDED", "MODIFIED", "DELETED", "ERROR"]), object: z.unknown() }),
  z.object({ type: z.literal("BOOKMARK"), object: z.object({ metadata: z.object({ resourceVersion: z.string() }) }) }),
]);

/** 502 whatever the status was: callers take a 404 to mean that an object is gone. */
export function unexpected(what: string): ApiError {
  return new ApiError(502, "UnexpectedResponse", `the API server, or a proxy in front of it, sent ${what}`);
}

export function expectShape<T>(schema: z.ZodType<T>, body: unknown, what: string): T {
  const result = schema.safeParse(body);
  if (!result.success) throw unexpected(`something other than ${what}`);
  return result.data;
}

/** Only a 404 that names an object is about that object. Any other is about the path. */
export function isUnknownPath(code: number, body: unknown): boolean {
  return code === 404 && !status.safeParse(body).data?.details?.name;
}

export function readFailure(code: number, body: unknown): ApiError {
  const { reason = "", message } = status.safeParse(body).data ?? {};
  if (isUnknownPath(code, body)) return unexpected(`a 404 that names no object${message ? `: ${message}` : ""}`);
  if (message) return new ApiError(code, reason, message);
  return new ApiError(code, reason, `the API server, or a proxy in front of it, answered with HTTP status ${code}`);
}

export function readObject(kind: Kind, body: unknown): KubeObject {
  const what = `a ${kind.kind}`;
  const object = expectShape(typed, body, what);
  if (!isKind(object, kind)) throw unexpected(`something other than ${what}`);
  // An access review is answered and not stored, and unlike a TokenReview it may not even be given a name.
  if (kind.group === "authorization.k8s.io") return { ...object, metadata: { name: "" } };
  return expectShape(named, body, what);
}

export function readPage(kind: Kind, body: unknown): Page {
  const what = `a list of ${resourceName(kind)}`;
  const { apiVersion, metadata, items } = expectShape(list, body, what);
  if (parseGroup(apiVersion) !== kind.group) throw unexpected(`something other than ${what}`);
  // Items of built-in kinds come without their type.
  const type = { apiVersion, kind: kind.kind };
  return {
    items: items.map((item) => ({ ...type, ...item })),
    resourceVersion: metadata.resourceVersion,
    ...(metadata.continue && { continue: metadata.continue }),
  };
}

/** A deletion is confirmed by a `Status`, or by the object as it was last seen. */
export function readDeletion(kind: Kind, body: unknown): void {
  if (status.safeParse(body).data?.status !== "Success") readObject(kind, body);
}

export function readWatchEvent(kind: Kind, line: unknown): WatchEvent {
  const { type, object } = expectShape(watchEvent, line, "a watch event");
  if (type === "BOOKMARK") return { type, resourceVersion: object.metadata.resourceVersion };
  if (type === "ERROR") throw readFailure(status.safeParse(object).data?.code ?? 500, object);
  return { type, object: readObject(kind, object) };
}
