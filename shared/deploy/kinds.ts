/** The kinds that an install is made of, beside those of `core-kinds.ts`. */
import { defineKind, type Kind } from "../cluster/kind.ts";

const v1 = (group: string, kind: string, plural: string, namespaced = true): Kind =>
  defineKind({ group, versions: ["v1"], kind, plural, namespaced });

const RBAC = "rbac.authorization.k8s.io";

export const KnativeService = v1("serving.knative.dev", "Service", "services");
export const ApiServerSource = v1("sources.knative.dev", "ApiServerSource", "apiserversources");
export const PingSource = v1("sources.knative.dev", "PingSource", "pingsources");
export const Broker = v1("eventing.knative.dev", "Broker", "brokers");
export const Trigger = v1("eventing.knative.dev", "Trigger", "triggers");

export { ServiceAccount } from "../cluster/core-kinds.ts";
export const Role = v1(RBAC, "Role", "roles");
export const RoleBinding = v1(RBAC, "RoleBinding", "rolebindings");
export const ClusterRole = v1(RBAC, "ClusterRole", "clusterroles", false);
export const ClusterRoleBinding = v1(RBAC, "ClusterRoleBinding", "clusterrolebindings", false);

export const Job = v1("batch", "Job", "jobs");
export const NetworkPolicy = v1("networking.k8s.io", "NetworkPolicy", "networkpolicies");
export const PodDisruptionBudget = v1("policy", "PodDisruptionBudget", "poddisruptionbudgets");
export const Certificate = v1("cert-manager.io", "Certificate", "certificates");
export const Issuer = v1("cert-manager.io", "Issuer", "issuers");
