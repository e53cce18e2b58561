/** The built-in kinds that the core and the functions address. */
import { defineKind, type Kind } from "./kind.ts";

const v1 = (group: string, kind: string, plural: string, namespaced = true): Kind =>
  defineKind({ group, versions: ["v1"], kind, plural, namespaced });

export const ConfigMap = v1("", "ConfigMap", "configmaps");
export const Event = v1("", "Event", "events");
export const Namespace = v1("", "Namespace", "namespaces", false);
export const Pod = v1("", "Pod", "pods");
export const Secret = v1("", "Secret", "secrets");
export const Service = v1("", "Service", "services");
export const ServiceAccount = v1("", "ServiceAccount", "serviceaccounts");
export const DaemonSet = v1("apps", "DaemonSet", "daemonsets");
export const Deployment = v1("apps", "Deployment", "deployments");
export const ReplicaSet = v1("apps", "ReplicaSet", "replicasets");
export const StatefulSet = v1("apps", "StatefulSet", "statefulsets");
export const CronJob = v1("batch", "CronJob", "cronjobs");
export const Job = v1("batch", "Job", "jobs");
export const Lease = v1("coordination.k8s.io", "Lease", "leases");
export const EndpointSlice = v1("discovery.k8s.io", "EndpointSlice", "endpointslices");
export const CustomResourceDefinition = v1(
  "apiextensions.k8s.io",
  "CustomResourceDefinition",
  "customresourcedefinitions",
  false,
);
