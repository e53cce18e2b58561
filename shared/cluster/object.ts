/** Kubernetes objects as they travel: plain JSON, with only the metadata typed. */
import { isJsonObject } from "../patch/json.ts";

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ObjectMeta {
  name: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

/** Where an object of a known kind is. Every `ObjectMeta` is one. */
export interface ObjectName {
  name: string;
  namespace?: string;
}

/** `apps/v1` is in the group `apps`, and `v1` in the core group, `""`. */
export function parseGroup(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));
}

export function parseVersion(apiVersion: string): string {
  return apiVersion.slice(apiVersion.indexOf("/") + 1);
}

/** `shop/api`, or the bare name of a cluster-scoped object. */
export function qualifiedName({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** How messages name an object: `TrafficTarget shop/api`. */
export function describeObject(object: KubeObject): string {
  return `${object.kind} ${qualifiedName(object.metadata)}`;
}

/** Identifies an object within a cluster, whichever version of its kind it is written in. */
export function objectKey(object: KubeObject): string {
  return `${parseGroup(object.apiVersion)}/${object.kind}/${object.metadata.namespace ?? ""}/${object.metadata.name}`;
}

/** Keeps only what tells the object and its version from every other. */
export function withoutContent({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion } };
}

export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function isFinishedPod({ kind, status }: KubeObject): boolean {
  return kind === "Pod" && isJsonObject(status) && (status.phase === "Succeeded" || status.phase === "Failed");
}

/** Orders by code unit, not by locale, so that every replica agrees. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function byName(a: KubeObject, b: KubeObject): number {
  return (
    compareText(a.metadata.namespace ?? "", b.metadata.namespace ?? "") || compareText(a.metadata.name, b.metadata.name)
  );
}

/** Orders the oldest first, and then by name. Objects from files may have no timestamp: they are younger than all that have one. */
export function byAge(a: KubeObject, b: KubeObject): number {
  const afterAnyDate = "~";
  return (
    compareText(a.metadata.creationTimestamp ?? afterAnyDate, b.metadata.creationTimestamp ?? afterAnyDate) ||
    byName(a, b)
  );
}
