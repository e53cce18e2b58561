/** What a reconciler wants, as data. Only the engine acts on it. */
import type { KubeObject } from "../cluster/object.ts";
import type { MergePatch } from "../patch/merge-patch.ts";

export interface Plan<Request = never> {
  /**
   * The writes are started in this order, eight at a time, as far as their `after` allows. A write that would change nothing is
   * skipped and counts as done. Whatever is ours in the scope and is neither written nor kept is deleted last.
   */
  writes: readonly Write[];
  /** Objects of ours to leave exactly as they are. */
  keep?: readonly KubeObject[];
  findings?: readonly Finding[];
  /** Outside calls, by key. The engine makes each once in a run, never in a dry run, and then plans again. */
  calls?: ReadonlyMap<string, Request>;
}

export interface WriteOptions {
  /** Writes of the same plan that must succeed first. If one does not, this one is held back. */
  after?: readonly Write[];
  /**
   * The time that another controller needs to act on the writes in `after`. It counts from the last of them, or from
   * the start of the pass, since an earlier pass may just have made them. A write that changes nothing does not wait.
   */
  delayMs?: number;
  /** The user's object that this write serves. Trouble with the write is reported there. */
  subject?: KubeObject;
}

export type Write = Ensure | Edit | Finalizer | Remove;

export interface Ensure extends WriteOptions {
  type: "ensure";
  object: KubeObject;
}

export interface Edit extends WriteOptions {
  type: "edit";
  object: KubeObject;
  patch: MergePatch;
  subresource?: "status";
}

export interface Finalizer extends WriteOptions {
  type: "finalizer";
  object: KubeObject;
  finalizer: string;
  present: boolean;
}

export interface Remove extends WriteOptions {
  type: "remove";
  object: KubeObject;
}

/**
 * Makes an object of ours exist as given. Its content and owner references are replaced whole; other people's labels
 * and annotations stay. If another object holds its name, it takes the fallback name.
 */
export function ensure(object: KubeObject, options?: WriteOptions): Ensure {
  return { type: "ensure", object, ...options };
}

/** Patches an observed object that someone else owns, provided that it has not changed since. */
export function edit(object: KubeObject, patch: MergePatch, options?: WriteOptions): Edit {
  return { type: "edit", object, patch, ...options };
}

/** Merges `status` into an observed object's status. */
export function editStatus(object: KubeObject, status: MergePatch, options?: WriteOptions): Edit {
  return { ...edit(object, { status }, options), subresource: "status" };
}

export function addFinalizer(object: KubeObject, finalizer: string, options?: WriteOptions): Finalizer {
  return { type: "finalizer", object, finalizer, present: true, ...options };
}

export function removeFinalizer(object: KubeObject, finalizer: string, options?: WriteOptions): Finalizer {
  return { type: "finalizer", object, finalizer, present: false, ...options };
}

/**
 * Deletes an existing object of ours at a stated point in the order. If an `ensure` of the same plan takes the object
 * over, nothing is deleted, and this write is done when that one is.
 */
export function remove(object: KubeObject, options?: WriteOptions): Remove {
  return { type: "remove", object, ...options };
}

/** Something that the author of an object should know. It becomes one Kubernetes Event on that object. */
export interface Finding {
  /** An `error` means that the object is invalid or not in force, and makes commands exit 1. A `note` is an assumption. */
  severity: "error" | "warning" | "note";
  object: KubeObject;
  /** One of a fixed set of CamelCase words. */
  reason: string;
  /** What is wrong, what follows from it and what to do. It must not vary while the cause stays the same. */
  message: string;
}

const finding =
  (severity: Finding["severity"]) =>
  (object: KubeObject, reason: string, message: string): Finding => ({ severity, object, reason, message });

export const invalid = finding("error");
export const warning = finding("warning");
export const note = finding("note");
