/** What an install's objects are called. Clusters hold these names, so they must never change. */
import type { ObjectMeta } from "../cluster/object.ts";

/** On every object of an install, and on none that a function generates. */
export const INSTALL_LABELS = { "app.kubernetes.io/part-of": "meshwright" };
export const INSTALL_SELECTOR = "app.kubernetes.io/part-of=meshwright";
/** Its value is the name of the function that the object belongs to. */
export const FUNCTION_LABEL = "meshwright.io/function";
/** On workloads and their Pods. Its value is a `WorkloadType`. */
export const WORKLOAD_TYPE_LABEL = "meshwright.io/duty";
/** Namespaces with this label set to `true` may reach the webhook servers, to scrape them. */
export const MONITORING_LABEL = "meshwright.io/monitoring";

/** On a PingSource, as `"true"`: its function stops when it is left alone. */
export const CAN_STOP_LABEL = "meshwright.io/can-stop";

/** On a webhook configuration, as `"true"`: the registrar keeps it empty. */
export const DISABLED_ANNOTATION = "meshwright.io/disabled";
/** On a webhook configuration: further authorities for its `caBundle`, as PEM in base64. */
export const CA_BUNDLE_ANNOTATION = "meshwright.io/ca-bundle";

/** Taking a function's CloudEvents, answering reviews, registering the webhook, or watching what no source can. */
export type WorkloadType = "events" | "reviews" | "registration" | "watch";

/** Knative appends a revision's number and more to a name, and all must fit in a DNS label. */
export const MAX_FUNCTION_NAME = 40;

export function installNames(functionName: string) {
  return {
    /** The Knative Service, its ServiceAccount, its first ApiServerSource and its PingSource. */
    service: functionName,
    /** The ServiceAccount of its ApiServerSources and adapter. */
    sources: `${functionName}-sources`,
    /** The Deployment of Knative's adapter, for the kinds that no ApiServerSource watches. */
    adapter: `${functionName}-adapter`,
    /** The webhook's Deployment, Service, ServiceAccount, PodDisruptionBudget, NetworkPolicy and Certificate. */
    webhook: `${functionName}-webhook`,
    /** The Secret in which cert-manager or the user may supply the webhook's `tls.crt` and `tls.key`. */
    certificate: `${functionName}-webhook-tls`,
    /** The Knative Service that takes the place of the webhook's Deployment, where that is asked for. */
    reviews: `${functionName}-reviews`,
    /** The MutatingWebhookConfiguration and the ValidatingWebhookConfiguration. */
    configuration: `meshwright-${functionName}-webhook`,
    /** The configurations that were applied by hand in version 0.1.0. */
    manualConfiguration: `meshwright-${functionName}`,
    /** The Deployment that fills in the configurations, and its ServiceAccount. */
    registrar: `${functionName}-registrar`,
    /** The Job that takes the function's finalizers off once a Helm release is gone, and its ServiceAccount. */
    cleanup: `${functionName}-cleanup`,
    /** The Secret in which the registrar hands the replicas their path and certificate. */
    credentials: `${functionName}-webhook-credentials`,
    /** The ConfigMap in which each replica says which credentials it has. */
    reports: `${functionName}-webhook-replicas`,
  };
}

/** An account's ClusterRole and Roles, and their bindings. */
export const roleName = (account: string) => `meshwright-${account}`;

/** The function that an object is made for, and the namespace of the install. */
export interface FunctionInstall {
  name: string;
  namespace: string;
}

export function installLabels(install: FunctionInstall, type?: WorkloadType): Record<string, string> {
  return { ...INSTALL_LABELS, [FUNCTION_LABEL]: install.name, ...(type && { [WORKLOAD_TYPE_LABEL]: type }) };
}

export function installMetadata(install: FunctionInstall, name: string, type?: WorkloadType): ObjectMeta {
  return { name, namespace: install.namespace, labels: installLabels(install, type) };
}
