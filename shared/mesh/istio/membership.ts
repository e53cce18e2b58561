/**
 * Which proxy, if any, handles a pod's traffic. It follows the injector's webhooks and the node agent:
 * https://istio.io/latest/docs/setup/additional-setup/sidecar-injection/#controlling-the-injection-policy
 * https://istio.io/latest/docs/ambient/usage/add-workloads/#pod-selection-logic-for-ambient-and-sidecar-modes
 */
import { GATEWAY_LABEL, type Labels } from "./workload.ts";

export const INJECT_LABEL = "sidecar.istio.io/inject";
export const DATAPLANE_LABEL = "istio.io/dataplane-mode";
const INJECTION_LABEL = "istio-injection";
const REVISION_LABEL = "istio.io/rev";

/** The injector passes over these namespaces, whatever their labels. */
const NEVER_INJECTED = ["kube-system", "kube-public", "kube-node-lease", "local-path-storage"];

export interface Membership {
  /** A `gateway` pod is a proxy itself, as a waypoint is too. `none` is outside the mesh. */
  readonly mode: "sidecar" | "ambient" | "gateway" | "none";
  /** Why the pod is outside the mesh, as a clause. */
  readonly reason?: string;
  /** Nothing known says so. */
  readonly assumed?: boolean;
}

/** The parts of a pod, or of a pod template, that decide. */
export interface PodSettings {
  labels: Labels;
  annotations?: Labels;
  hostNetwork?: boolean;
  /** Its `istio-proxy` container. */
  proxy?: { image?: string | null; args?: readonly unknown[] | null };
  /** The pod exists already, so the injector has had its turn. */
  isRunning?: boolean;
}

export interface NamespaceSettings {
  name: string;
  /** This is absent if the Namespace is not known. */
  labels?: Labels;
  /** The mode to assume where no label decides. This is absent where labels are known to be all that decides. */
  assume?: "sidecar" | "ambient";
}

function injectsSidecars(labels: Labels): boolean {
  return INJECTION_LABEL in labels ? labels[INJECTION_LABEL] === "enabled" : REVISION_LABEL in labels;
}

/** Whether these labels of a Namespace put its pods into the mesh. */
export function joinsMesh(labels: Labels = {}): boolean {
  return injectsSidecars(labels) || labels[DATAPLANE_LABEL] === "ambient";
}

/** Whether ztunnel, and no sidecar, handles the pods of a Namespace with these labels, unless a pod says otherwise. */
export function isAmbientNamespace(labels: Labels = {}): boolean {
  return labels[DATAPLANE_LABEL] === "ambient" && !injectsSidecars(labels);
}

export function findMembership(pod: PodSettings, namespace: NamespaceSettings): Membership {
  const { labels, annotations = {} } = pod;
  const outside = (reason: string): Membership => ({ mode: "none", reason });
  if (isGateway(pod)) return { mode: "gateway" };
  if (pod.hostNetwork) return outside("it is on the host's network");
  if (annotations["sidecar.istio.io/interceptionMode"] === "NONE") return outside("its sidecar intercepts nothing");
  if (pod.proxy && pod.proxy.image !== "auto") return { mode: "sidecar" };

  const refusal = explainNoInjection(pod, namespace);
  const asksForSidecar = labels[INJECT_LABEL] === "true" || REVISION_LABEL in labels;
  const isInjected = !refusal && (asksForSidecar || injectsSidecars(namespace.labels ?? {}));
  if (isInjected && !pod.isRunning) return { mode: "sidecar" };

  const dataplane = labels[DATAPLANE_LABEL] ?? namespace.labels?.[DATAPLANE_LABEL];
  if (dataplane === "ambient") return { mode: "ambient" };
  if (namespace.assume === "ambient" && dataplane === undefined) return { mode: "ambient", assumed: true };
  if (refusal) return outside(refusal);
  if (isInjected) return outside("it was started without a sidecar");
  if (namespace.assume === "sidecar") return { mode: "sidecar", assumed: true };
  if (labels[DATAPLANE_LABEL] === "none") return outside("it opts out of ambient mode");
  return outside("its Namespace has no label that puts it in the mesh");
}

function explainNoInjection({ labels, annotations }: PodSettings, namespace: NamespaceSettings): string | undefined {
  if ((labels[INJECT_LABEL] ?? annotations?.[INJECT_LABEL]) === "false") return "it refuses a sidecar";
  const setting = namespace.labels?.[INJECTION_LABEL] ?? "enabled";
  return setting !== "enabled" || NEVER_INJECTED.includes(namespace.name)
    ? "its namespace refuses sidecars"
    : undefined;
}

/** A gateway's pods often refuse injection, since their one container is the proxy. */
function isGateway({ labels, annotations, proxy }: PodSettings): boolean {
  if (proxy?.args?.includes("sidecar")) return false;
  const templates = annotations?.["inject.istio.io/templates"]?.split(",") ?? [];
  const runsAsRouter = proxy?.args?.includes("router") || templates.some((name) => name.trim() === "gateway");
  return runsAsRouter || GATEWAY_LABEL in labels || /gateway|ingress|egress/.test(labels.istio ?? "");
}
