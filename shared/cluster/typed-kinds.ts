/**
 * The built-in kinds as the package exports them, with the types of `@kubernetes/client-node`. Our own code uses those of
 * `core-kinds.ts`, and parses the fields that it reads.
 */
import type * as k8s from "@kubernetes/client-node";
import * as untyped from "./core-kinds.ts";
import type { Kind } from "./kind.ts";

/** The library's models hold times as `Date`s. Our objects are the API server's own JSON, where they are text. */
type AsJson<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: AsJson<Value[Key]> }
    : Value;

type Fields<Model> = AsJson<Omit<Model, "apiVersion" | "kind" | "metadata">>;

/** The library makes every `spec` optional, although the API server always sends one for these kinds. */
type FieldsWithSpec<Model extends { spec?: unknown }> = Fields<Model> & { spec: AsJson<NonNullable<Model["spec"]>> };

export const ConfigMap = untyped.ConfigMap as Kind<Fields<k8s.V1ConfigMap>>;
export const Secret = untyped.Secret as Kind<Fields<k8s.V1Secret>>;
export const Namespace = untyped.Namespace as Kind<Fields<k8s.V1Namespace>>;
export const Pod = untyped.Pod as Kind<FieldsWithSpec<k8s.V1Pod>>;
export const Service = untyped.Service as Kind<FieldsWithSpec<k8s.V1Service>>;
export const DaemonSet = untyped.DaemonSet as Kind<FieldsWithSpec<k8s.V1DaemonSet>>;
export const Deployment = untyped.Deployment as Kind<FieldsWithSpec<k8s.V1Deployment>>;
export const ReplicaSet = untyped.ReplicaSet as Kind<FieldsWithSpec<k8s.V1ReplicaSet>>;
export const StatefulSet = untyped.StatefulSet as Kind<FieldsWithSpec<k8s.V1StatefulSet>>;
export const CronJob = untyped.CronJob as Kind<FieldsWithSpec<k8s.V1CronJob>>;
export const Job = untyped.Job as Kind<FieldsWithSpec<k8s.V1Job>>;
