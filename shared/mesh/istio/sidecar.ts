/** What a Sidecar object lets a pod's proxy know of: https://istio.io/latest/docs/reference/config/networking/sidecar/ */
import * as z from "zod";
import { byAge, type KubeObject } from "../../cluster/object.ts";
import { isUnder } from "../routing/hostnames.ts";
import { formatServiceHost } from "./hosts.ts";
import type { Mesh } from "./mesh.ts";
import { hasLabels, type Workload } from "./workload.ts";

const sidecarSpec = z.object({
  workloadSelector: z.object({ labels: z.record(z.string(), z.string()).nullish() }).nullish(),
  egress: z.array(z.object({ port: z.object({ number: z.int() }).nullish(), hosts: z.array(z.string()) })).nullish(),
  // A policy that names no mode has the first of the enum.
  outboundTrafficPolicy: z.object({ mode: z.string().default("REGISTRY_ONLY") }).nullish(),
});

export interface SidecarScope {
  /** This is absent if no Sidecar applies. */
  object?: KubeObject;
  /** The proxy refuses what it does not know. Otherwise it passes that through as it is. */
  registryOnly: boolean;
  /** Without a name, this asks whether the proxy may know any Service of the namespace. */
  knows(service: { namespace?: string; name?: string; port?: number }): boolean;
}

/** The oldest Sidecar that selects the pod applies, or else its namespace's default, or else the root namespace's. */
export function findSidecarScope(objects: readonly KubeObject[], pod: Workload, mesh: Mesh): SidecarScope {
  const sidecars = objects.toSorted(byAge).flatMap((object) => {
    const spec = sidecarSpec.safeParse(object.spec ?? {}).data;
    return spec ? { ...spec, object, home: object.metadata.namespace, labels: spec.workloadSelector?.labels } : [];
  });
  const findDefault = (namespace: string) => sidecars.find(({ home, labels }) => home === namespace && !labels);
  const { object, egress, outboundTrafficPolicy } =
    sidecars.find(({ home, labels }) => home === pod.namespace && labels && hasLabels(pod, labels)) ??
    findDefault(pod.namespace) ??
    findDefault(mesh.rootNamespace) ??
    {};

  const knows: SidecarScope["knows"] = ({ namespace, name, port }) => {
    const fits = (host: string) => {
      const [home, pattern = "*"] = host.split("/");
      const isNamed = name === undefined || isUnder(formatServiceHost({ namespace, name }), pattern);
      return isNamed && (home === "*" || (home === "." ? pod.namespace : home) === namespace);
    };
    const onPort = (egress ?? []).filter((each) => !each.port || port === undefined || each.port.number === port);
    return !egress?.length || onPort.some(({ hosts }) => hosts.some(fits));
  };
  const registryOnly = outboundTrafficPolicy ? outboundTrafficPolicy.mode === "REGISTRY_ONLY" : mesh.registryOnly;
  return { object, registryOnly: registryOnly ?? false, knows };
}
