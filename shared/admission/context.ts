import { checkSchemas, createReader, type Reader } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { LogFields } from "../runtime/logger.ts";
import type { ReviewContext, ReviewRequest } from "./request.ts";

/** What the caller of a review provides: the HTTP route, an offline command, or the reconciler of stored objects. */
export interface ReviewDependencies {
  runtime: Pick<Runtime, "cluster" | "log">;
  /** Not the signal itself, which is costly to make and which most handlers never ask for. */
  deadline: { readonly signal: AbortSignal };
  /** Default: live reads, bound to the deadline. */
  reader?: Reader;
  trace?: ReviewContext["trace"];
}

/** The warnings and audit annotations that handlers add, whatever the verdict is. */
export interface ReviewNotes {
  warnings: string[];
  audit: [key: string, value: string][];
}

/** All that the log may know of a request. */
export function requestLogFields({ uid, kind, subresource, namespace, name, operation }: ReviewRequest): LogFields {
  return { uid, kind: kind.kind, subresource, namespace, name, operation };
}

export function createContext(
  request: ReviewRequest,
  dependencies: ReviewDependencies,
  notes: ReviewNotes,
): ReviewContext {
  return {
    uid: request.uid,
    operation: request.operation,
    kind: request.kind,
    resource: request.resource,
    subresource: request.subresource,
    entry: request.entry,
    name: request.name,
    namespace: request.namespace,
    user: request.user,
    dryRun: request.dryRun,
    oldObject: request.oldObject,
    trace: dependencies.trace,
    // The API server drops a warning that holds a control character.
    // https://github.com/kubernetes/apimachinery/blob/master/pkg/util/net/http.go (NewWarningHeader)
    warn: (message) => void notes.warnings.push(message.replace(/\p{Cc}+/gu, " ")),
    audit: (key, value) => void notes.audit.push([key, value]),
    get signal() {
      return dependencies.deadline.signal;
    },
    get reader() {
      const { reader, runtime, deadline } = dependencies;
      return checkSchemas(reader ?? createReader(runtime.cluster, deadline.signal));
    },
    get log() {
      return dependencies.runtime.log.with(requestLogFields(request));
    },
  };
}
