/** Finds edits that let more clients connect, before any policy sees a request. */
import * as z from "zod";
import { Service } from "../../cluster/core-kinds.ts";
import { isKind } from "../../cluster/kind.ts";
import { type KubeObject, parseGroup } from "../../cluster/object.ts";
import { Gateway } from "../../mesh/routing/kinds.ts";
import { listRouteSchemes, Route } from "../../mesh/routing/openshift-route.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { equalJson } from "../../patch/json.ts";
import { servicesInUse } from "../backends.ts";
import { readPodTemplate } from "../workloads.ts";

export function explainNewExposure(earlier: KubeObject | undefined, later: KubeObject): string | undefined {
  if (isKind(later, Service)) return explainServiceExposure(earlier, later);
  if (isKind(later, Gateway)) return earlier && explainGatewayExposure(earlier, later);
  if (isKind(later, Route)) return earlier && explainRouteExposure(earlier, later);
  if (isPublicFunction(later) && !(earlier && isPublicFunction(earlier))) return "Knative now gives it a public URL";
  return gains(listNodePorts(earlier), listNodePorts(later))
    ? "its pods now listen on their node's address"
    : undefined;
}

function gains<Item>(earlier: readonly Item[], later: readonly Item[]): boolean {
  return later.some((item) => !earlier.includes(item));
}

const strings = z.array(z.string()).nullish();
const exposing = z.object({
  type: z.string().nullish(),
  externalIPs: strings,
  loadBalancerClass: z.string().nullish(),
  loadBalancerIP: z.string().nullish(),
  loadBalancerSourceRanges: strings,
  ports: z.array(z.object({ port: z.int(), protocol: z.string().nullish() })).nullish(),
});

/** Each cloud has its own annotations for the network that a load balancer is on, and for who may use it. */
const NETWORK_ANNOTATION =
  /internal|private|scheme|source-ranges|subnet|security-groups|(?:balancer|service|address)-type|pool/i;

function readPlacement(annotations: Readonly<Record<string, string>> | null | undefined) {
  return Object.fromEntries(Object.entries(annotations ?? {}).filter(([key]) => NETWORK_ANNOTATION.test(key)));
}

function readExposure(service: KubeObject | undefined) {
  const { type, externalIPs, ports, loadBalancerClass, loadBalancerIP, loadBalancerSourceRanges } =
    exposing.safeParse(service?.spec).data ?? {};
  const placement = [readPlacement(service?.metadata.annotations), loadBalancerClass, loadBalancerIP];
  const addresses = [...(externalIPs ?? []), ...(type === "LoadBalancer" ? [canonicalJson(placement)] : [])];
  const ranges = (type === "LoadBalancer" && loadBalancerSourceRanges) || [];
  // A load balancer has node ports too, which its ranges do not guard.
  if (type === "NodePort" || type === "LoadBalancer") addresses.push("nodes");
  const sockets = addresses.flatMap((address) =>
    (ports ?? []).map(({ port, protocol }) => `${address} ${protocol ?? "TCP"} ${port}`),
  );
  return { sockets, ranges, isBalanced: type === "LoadBalancer" };
}

export function isExposed(object: KubeObject): boolean {
  return isKind(object, Service) && readExposure(object).sockets.length > 0;
}

function explainServiceExposure(earlier: KubeObject | undefined, later: KubeObject): string | undefined {
  const [was, is] = [readExposure(earlier), readExposure(later)];
  const admitsMore = is.isBalanced && was.ranges.length > 0 && (is.ranges.length === 0 || gains(was.ranges, is.ranges));
  return admitsMore || gains(was.sockets, is.sockets)
    ? "it may now let clients outside the cluster reach its pods, with no gateway between"
    : undefined;
}

const listening = z.object({
  addresses: z.unknown().optional(),
  allowedListeners: z.unknown().optional(),
  infrastructure: z
    .object({ annotations: z.record(z.string(), z.string()).nullish(), parametersRef: z.unknown().optional() })
    .nullish(),
  listeners: z.array(
    z.object({
      port: z.int(),
      protocol: z.string(),
      hostname: z.string().nullish(),
      allowedRoutes: z.object({ namespaces: z.looseObject({ from: z.string().nullish() }).nullish() }).nullish(),
    }),
  ),
});

function explainGatewayExposure(earlier: KubeObject, later: KubeObject): string | undefined {
  const read = ({ metadata, spec }: KubeObject) => {
    const { addresses, allowedListeners, infrastructure, listeners = [] } = listening.safeParse(spec).data ?? {};
    const annotations = [metadata.annotations, infrastructure?.annotations].map(readPlacement);
    const shared = listeners.flatMap(({ allowedRoutes, ...socket }) => {
      const { from, selector } = allowedRoutes?.namespaces ?? {};
      return from && from !== "Same" ? { socket: canonicalJson(socket), to: canonicalJson(selector ?? from) } : [];
    });
    return { place: [addresses ?? [], annotations, infrastructure?.parametersRef ?? {}], allowedListeners, shared };
  };
  const [was, is] = [read(earlier), read(later)];
  if (!equalJson(was.place, is.place)) return "it may now be on another network, where other clients reach it";
  const isSharedMore = is.shared.some(
    ({ socket, to }) => !was.shared.some((old) => old.socket === socket && [to, '"All"'].includes(old.to)),
  );
  return isSharedMore || (is.allowedListeners && !equalJson(was.allowedListeners, is.allowedListeners))
    ? "it may now serve routes of other namespaces that it did not"
    : undefined;
}

const terminating = z.object({
  tls: z.unknown().optional(),
  listeners: z.array(z.looseObject({ tls: z.looseObject({}).nullish() })),
});

/** Whether a Gateway has a listener that it did not, apart from names and the server's certificates. */
export function listensMore(earlier: KubeObject, later: KubeObject): boolean {
  const describeListeners = ({ spec }: KubeObject) => {
    const { tls: shared, listeners = [] } = terminating.safeParse(spec).data ?? {};
    return listeners.map(({ port, protocol, hostname, tls }) =>
      canonicalJson([port, protocol, hostname, shared, { ...tls, certificateRefs: undefined }]),
    );
  };
  return gains(describeListeners(earlier), describeListeners(later));
}

function isPublicFunction({ apiVersion, kind, metadata }: KubeObject): boolean {
  const isLocal = metadata.labels?.["networking.knative.dev/visibility"] === "cluster-local";
  return parseGroup(apiVersion) === "serving.knative.dev" && kind === "Service" && !isLocal;
}

function explainRouteExposure(earlier: KubeObject, later: KubeObject): string | undefined {
  const takesPlainHttp = (route: KubeObject) => listRouteSchemes(route).includes("http");
  if (servicesInUse(earlier).length === 0 && servicesInUse(later).length > 0)
    return "all its weights were 0, and it now forwards requests";
  return !takesPlainHttp(earlier) && takesPlainHttp(later) ? "it is now served over plain HTTP too" : undefined;
}

const podPort = z.object({ containerPort: z.int(), hostPort: z.int().nullish() });
const onNode = z.object({
  spec: z.object({
    hostNetwork: z.boolean().nullish(),
    containers: z.array(z.object({ ports: z.array(podPort).nullish() })),
  }),
});

/** Lists the pod's ports that its node's address leads to. */
function listNodePorts(object: KubeObject | undefined): (number | "all")[] {
  const pod = onNode.safeParse(object && readPodTemplate(object)).data?.spec;
  const ports = pod?.containers.flatMap(({ ports }) => ports ?? []) ?? [];
  return pod?.hostNetwork ? ["all"] : ports.flatMap(({ containerPort, hostPort }) => (hostPort ? containerPort : []));
}
