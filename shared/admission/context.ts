import { createReader } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { LogFields } from "../runtime/logger.ts";
import type { ReviewContext, ReviewRequest } from "./request.ts";

/** What a trigger lends to one review. */
export interface Surroundings {
  runtime: Pick<Runtime, "cluster" | "log">;
  /** Not the signal itself, which is costly to make and which most handlers never ask for. */
  deadline: { readonly signal: AbortSignal };
  /** Default: live reads, bound to the deadline. */
  reader?: ReviewContext["reader"];
  trace?: ReviewContext["trace"];
}

/** What handlers have to say, whatever the verdict. */
export interface Remarks {
  warnings: string[];
  audit: [key: string, value: string][];
}

/** All that the log may know of a request. */
export function logFieldsOf({ uid, kind, subresource, namespace, name, operation }: ReviewRequest): LogFields {
  return { uid, kind: kind.kind, subresource, namespace, name, operation };
}

export function createContext(request: ReviewRequest, around: Surroundings, remarks: Remarks): ReviewContext {
  return {
    uid: request.uid,
    operation: request.operation,
    kind: request.kind,
    subresource: request.subresource,
    name: request.name,
    namespace: request.namespace,
    user: request.user,
    dryRun: request.dryRun,
    oldObject: request.oldObject,
    trace: around.trace,
    // The API server drops a warning that holds a control character.
    warn: (message) => void remarks.warnings.push(message.replace(/\p{Cc}+/gu, " ")),
    audit: (key, value) => void remarks.audit.push([key, value]),
    get signal() {
      return around.deadline.signal;
    },
    get reader() {
      return around.reader ?? createReader(around.runtime.cluster, around.deadline.signal);
    },
    get log() {
      return around.runtime.log.with(logFieldsOf(request));
    },
  };
}
