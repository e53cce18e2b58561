/** The one interface to an API server. Calls reject with the errors of `errors.ts`. */
import type { MergePatch } from "../patch/merge-patch.ts";
import type { Kind } from "./kind.ts";
import type { KubeObject, ObjectName } from "./object.ts";

export interface CallOptions {
  signal?: AbortSignal;
}

/** Selects objects of a kind. Each field narrows the selection, and an empty one has all objects of every namespace. */
export interface Selection {
  namespace?: string;
  name?: string;
  /** It is in the API server's syntax: `app=web,tier in (a,b),!legacy`. */
  labelSelector?: string;
}

export interface ListOptions extends Selection, CallOptions {
  limit?: number;
  /** A real API server's page that is longer than this, in characters of JSON, fails with an `AnswerTooLongError`. */
  maxLength?: number;
  continue?: string;
  /** In the API server's syntax, and not together with `name`. A cluster in memory disregards it, so check the items. */
  fieldSelector?: string;
  /** Lets the API server answer from its watch cache, which may be a moment behind and disregards `limit`. */
  cached?: boolean;
}

/** An entry of the API server's discovery document. A subresource is named like `deployments/scale`. */
export interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

export interface Page {
  /** They are ordered by namespace and name, and each has its `apiVersion` and `kind`. */
  items: KubeObject[];
  /** The list holds every change to its kind up to this version. */
  resourceVersion: string;
  /** It is present when there is another page. */
  continue?: string;
}

export interface PatchOptions extends CallOptions {
  subresource?: "status";
}

export interface DeleteOptions extends CallOptions {
  preconditions?: { uid?: string; resourceVersion?: string };
}

export interface WatchOptions extends Selection, CallOptions {
  /** The watch reports every change after this version, which comes from a list. */
  resourceVersion: string;
}

export type WatchEvent =
  { type: "ADDED" | "MODIFIED" | "DELETED"; object: KubeObject } | { type: "BOOKMARK"; resourceVersion: string };

/** Objects that a cluster returns may be shared with other callers: copy before changing one. */
export interface Cluster {
  /** Resolves to `undefined` only when the API server says that this object does not exist. */
  get(kind: Kind, name: ObjectName, options?: CallOptions): Promise<KubeObject | undefined>;
  /** Reads one page, live. */
  list(kind: Kind, options?: ListOptions): Promise<Page>;
  /** Fails with 409 when the name is taken. */
  create(kind: Kind, object: KubeObject, options?: CallOptions): Promise<KubeObject>;
  /** Replaces the object. Fails with 409 when its `resourceVersion` or `uid` is stale. */
  update(kind: Kind, object: KubeObject, options?: CallOptions): Promise<KubeObject>;
  /** Fails with 409 when the patch holds a stale `metadata.resourceVersion`. */
  patch(kind: Kind, name: ObjectName, patch: MergePatch, options?: PatchOptions): Promise<KubeObject>;
  /** Fails with 404 when the object is gone, and with 409 for a precondition. One with finalizers only starts terminating. */
  delete(kind: Kind, name: ObjectName, options?: DeleteOptions): Promise<void>;
  /** Ends when the server closes the stream. Fails with 410 when the version is too old to resume from. */
  watch(kind: Kind, options: WatchOptions): AsyncIterable<WatchEvent>;
  /** What the cluster serves in an API version, such as `apps/v1`. Only a real API server can tell. */
  resources?(apiVersion: string, options?: CallOptions): Promise<ApiResource[]>;
}
