/** The ways in which Istio's networking objects name Services, Gateways and the namespaces that may see them. */
import { compareText, type KubeObject } from "../../cluster/object.ts";

const CLUSTER_SUFFIX = ".svc.cluster.local";

export function formatServiceHost({ namespace, name }: { namespace?: string; name: string }): string {
  return `${name}.${namespace}${CLUSTER_SUFFIX}`;
}

/** A name without a dot is a Service in the namespace of the object that uses it. */
export function resolveHost(host: string, { metadata: { namespace } }: KubeObject): string {
  return host === "*" || host.includes(".") ? host.toLowerCase() : formatServiceHost({ namespace, name: host });
}

/** Returns `undefined` for a host that is no Kubernetes Service's. Istio does not complete `name.namespace`. */
export function parseServiceHost(host: string): { namespace: string; name: string } | undefined {
  const [, name, namespace] = /^([^.*]+)\.([^.]+)\.svc\..+$/.exec(host) ?? [];
  return name && namespace ? { namespace, name } : undefined;
}

/** Returns `namespace/name`, or `mesh` for the sidecars. An older form of the name is `name.namespace`. */
export function resolveGatewayName(written: string, { metadata }: KubeObject): string {
  if (written === "mesh") return written;
  if (written.includes("/")) return written.replace(/^\.\//, `${metadata.namespace}/`);
  const [name, namespace = metadata.namespace] = written.split(".");
  return `${namespace}/${name}`;
}

/** Returns the namespaces that an `exportTo` names, or `undefined` if every namespace may see the object. */
export function readExportTo(exportTo: readonly string[] | null | undefined, { metadata }: KubeObject) {
  if (!exportTo?.length || exportTo.includes("*")) return undefined;
  return exportTo.map((name) => (name === "." ? (metadata.namespace ?? "") : name));
}

/** Of two objects of one age, istiod puts first the one whose name comes first, and only then looks at the namespace. */
export function oldestFirst({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  const afterAnyDate = "~";
  return (
    compareText(a.creationTimestamp ?? afterAnyDate, b.creationTimestamp ?? afterAnyDate) ||
    compareText(a.name, b.name) ||
    compareText(a.namespace ?? "", b.namespace ?? "")
  );
}
