/** The package's public API. */

export {
  type Match,
  type Mutator,
  type Rewriter,
  type Validator,
  type WebhookBuilder,
  webhookBuilder,
} from "./admission/builder.ts";
export { webhookConfigurations } from "./admission/configuration.ts";
export { Denial } from "./admission/denial.ts";
export { anyVersion, EVERY_KIND, type Predicate } from "./admission/handler.ts";
export { excludedNamespaces } from "./admission/matching.ts";
export type { ReviewContext, ReviewedObject } from "./admission/request.ts";
export type { Narrow, Webhook } from "./admission/webhook.ts";
export { createApp, type MeshApp } from "./app/app.ts";
export type { Fault } from "./app/fault.ts";
export type { FunctionFactory, MeshFunction } from "./app/function.ts";
export type { Operations } from "./app/operations.ts";
export { type ReviewResult, sendReview } from "./app/send-review.ts";
export type { RunningServer, ServerOptions } from "./app/server/listen.ts";
export { startServer } from "./app/server/server.ts";
export type { Cluster, Selection } from "./cluster/cluster.ts";
export { ApiError, KindNotServedError, UnreachableError } from "./cluster/errors.ts";
export { defineKind, type Kind, typeMeta } from "./cluster/kind.ts";
export { createListCache, type ListCache } from "./cluster/list-cache.ts";
export { MemoryCluster } from "./cluster/memory/memory-cluster.ts";
export type { KubeObject, ObjectMeta, ObjectName } from "./cluster/object.ts";
export { controllerReference } from "./cluster/ownership.ts";
export { ifServed, type TypedReader as Reader } from "./cluster/reader.ts";
export type { Runtime, RuntimeOptions } from "./cluster/runtime.ts";
export {
  ConfigMap,
  CronJob,
  DaemonSet,
  Deployment,
  Job,
  Namespace,
  Pod,
  ReplicaSet,
  Secret,
  Service,
  StatefulSet,
} from "./cluster/typed-kinds.ts";
export type { CloudEvent } from "./events/cloud-event.ts";
export { apiServerEvent, type ObjectEvent, pingEvent } from "./events/knative.ts";
export { toHttp } from "./events/write.ts";
export {
  addFinalizer,
  edit,
  editStatus,
  ensure,
  type Finding,
  invalid,
  note,
  type Plan,
  remove,
  removeFinalizer,
  type Write,
  warning,
} from "./reconcile/plan.ts";
export {
  defineReconciler,
  type NarrowPass,
  type ObserveContext,
  type PlanContext,
  type Reconciler,
  type Scope,
} from "./reconcile/reconciler.ts";
export type { Clock } from "./runtime/clock.ts";
export type { Logger } from "./runtime/logger.ts";
export { type Env, readSettings } from "./runtime/settings.ts";
