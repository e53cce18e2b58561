/** What a handler is asked about, whichever trigger asks. */
import type { ObjectMeta } from "../cluster/object.ts";
import type { TypedReader } from "../cluster/reader.ts";
import type { Logger } from "../runtime/logger.ts";

export const PHASES = ["mutate", "validate"] as const;
export type Phase = (typeof PHASES)[number];

export const OPERATIONS = ["CREATE", "UPDATE", "DELETE", "CONNECT"] as const;
export type Operation = (typeof OPERATIONS)[number];

/** Unlike a stored object, it may have no name yet. Every `KubeObject` is one. */
export interface ReviewedObject {
  apiVersion: string;
  kind: string;
  metadata: Partial<ObjectMeta> & { generateName?: string };
  [field: string]: unknown;
}

export interface User {
  username: string;
  groups?: readonly string[];
  uid?: string;
  extra?: Readonly<Record<string, readonly string[]>>;
}

export interface ReviewRequest {
  /** Names one call by the API server. Other triggers have none. */
  uid?: string;
  operation: Operation;
  /** The kind of `object`. A subresource may have its own: scaling a Deployment sends an `autoscaling/v1` Scale. */
  kind: { group: string; version: string; kind: string };
  /** What the subresource belongs to. */
  resource?: { group: string; version: string; resource: string };
  subresource?: string;
  /** The entry of the webhook configuration that sent the request. Without one, the handlers of every entry run. */
  entry?: string;
  /** Absent while the name is still to be generated. */
  name?: string;
  /** Absent for whatever is cluster-scoped, a Namespace included. */
  namespace?: string;
  user: User;
  /** Nothing will be stored, so a handler must leave no trace outside its answer. */
  dryRun: boolean;
  /** On DELETE, the object that is about to go. */
  object: ReviewedObject;
  /** The object was sent without `metadata`, and was given an empty one. */
  metadataAdded?: boolean;
  /** The stored object, on UPDATE and DELETE. No schema checks it, so that a bad one can be repaired. */
  oldObject?: Readonly<ReviewedObject>;
}

export interface ReviewContext extends Readonly<Omit<ReviewRequest, "object" | "metadataAdded">> {
  /** Aborts shortly before the caller stops waiting. */
  readonly signal: AbortSignal;
  /** Live reads, bound to `signal`. Name their kinds in the builder's `reads`. */
  readonly reader: TypedReader;
  /** Its entries name the review. Keep the object's content out of them. */
  readonly log: Logger;
  /** Shows a line to whoever made the write, whether or not it is allowed. */
  warn(message: string): void;
  /** Adds to the write's audit record. The API server drops a key that holds a `/` or a space. */
  audit(key: string, value: string): void;
  /** Present only when a trace was asked for, so `trace?.(line)` otherwise does not even build its line. */
  readonly trace?: (line: string) => void;
}
