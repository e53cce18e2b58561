/** Sends one change, and says what came of it. */
import type { Cluster } from "../cluster/cluster.ts";
import { ApiError, KindNotServedError } from "../cluster/errors.ts";
import type { KubeObject } from "../cluster/object.ts";
import { hasUnsafeInteger } from "../patch/json.ts";
import type { Change } from "./change.ts";
import type { Outcome } from "./retry-tracker.ts";
import type { Step } from "./steps.ts";

/** The API server passes on etcd's refusal of a large object as a 500, although no retry can cure it. */
const TOO_LARGE = /request is too large|message larger than max/;

export interface Sent {
  outcome: Outcome;
  /** The object as the API server now has it, unless it was deleted or the call failed. */
  stored?: KubeObject;
}

export interface SendOptions {
  cluster: Cluster;
  signal: AbortSignal;
  /** The API server's messages quote what it refused. */
  sensitive: boolean;
}

/** Rejects when the fault is not this write's own: the API server is unreachable, overloaded or does not know us. */
export async function send(
  step: Step,
  change: Change,
  before: KubeObject | undefined,
  options: SendOptions,
): Promise<Sent> {
  if (hasUnsafeInteger(change)) {
    const message = "it holds an integer above 2^53, which cannot be written back exactly";
    return { outcome: { type: "refused", refusal: { status: 422, message } } };
  }
  try {
    const stored = await call(step, change, options);
    const sameVersion = stored !== undefined && stored.metadata.resourceVersion === before?.metadata.resourceVersion;
    // Removing the last finalizer keeps the version too, since the object is deleted and not stored again.
    return { outcome: { type: sameVersion && step.change(stored) ? "undone" : "written" }, stored };
  } catch (error) {
    return { outcome: classifyError(error, change, options.sensitive) };
  }
}

async function call({ kind, target }: Step, change: Change, { cluster, signal }: SendOptions) {
  switch (change.verb) {
    case "create":
      return cluster.create(kind, change.object, { signal });
    case "update":
      return cluster.update(kind, change.object, { signal });
    case "patch":
      return cluster.patch(kind, target.metadata, change.patch, { signal, subresource: change.subresource });
    case "delete":
      await cluster.delete(kind, target.metadata, { signal, preconditions: change.preconditions });
      return undefined;
  }
}

function classifyError(error: unknown, { verb }: Change, sensitive: boolean): Outcome {
  if (error instanceof KindNotServedError) return { type: "refused", refusal: { status: 404, message: error.message } };
  if (!(error instanceof ApiError) || error.status === 401 || error.status === 429) throw error;

  const status = error.status === 500 && TOO_LARGE.test(error.message) ? 413 : error.status;
  // A 404 on a create is about its namespace, and no new read will change that.
  if (status === 409 || (status === 404 && verb !== "create")) return { type: "conflict" };
  const message = sensitive ? `HTTP ${status} ${error.reason}` : error.message;
  return status >= 500 || status === 408
    ? { type: "failed", problem: message }
    : { type: "refused", refusal: { status, message } };
}
