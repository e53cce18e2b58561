/** Finds the kind of an object from a file. With no cluster to ask, it goes by declarations, CRDs and a fixed table. */
import * as z from "zod";
import type { Kind } from "./kind.ts";
import { parseGroup, parseVersion } from "./object.ts";

/** Kubernetes' own, and those of the add-ons that usually stand beside a mesh. */
const CLUSTER_SCOPED: Record<string, string[]> = {
  "": ["ComponentStatus", "Namespace", "Node", "PersistentVolume"],
  "admissionregistration.k8s.io": [
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
  ],
  "apiextensions.k8s.io": ["CustomResourceDefinition"],
  "apiregistration.k8s.io": ["APIService"],
  "cert-manager.io": ["ClusterIssuer"],
  "certificates.k8s.io": ["CertificateSigningRequest", "ClusterTrustBundle"],
  "flowcontrol.apiserver.k8s.io": ["FlowSchema", "PriorityLevelConfiguration"],
  "gateway.networking.k8s.io": ["GatewayClass"],
  "networking.k8s.io": ["IngressClass", "IPAddress", "ServiceCIDR"],
  "node.k8s.io": ["RuntimeClass"],
  "rbac.authorization.k8s.io": ["ClusterRole", "ClusterRoleBinding"],
  "resource.k8s.io": ["DeviceClass", "ResourceSlice"],
  "scheduling.k8s.io": ["PriorityClass"],
  "storage.k8s.io": ["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"],
};

const definition = z.object({
  kind: z.literal("CustomResourceDefinition"),
  spec: z.object({ group: z.string(), scope: z.string(), names: z.object({ kind: z.string(), plural: z.string() }) }),
});

type Typed = { apiVersion: string; kind: string };

/** Finds an object's kind among those declared, then the CRDs among `objects`, and otherwise goes by convention. */
export function kindResolver(declared: readonly Kind[], objects: readonly Typed[]): (object: Typed) => Kind {
  const defined = objects.flatMap((object) => {
    const spec = object.kind === "CustomResourceDefinition" && definition.safeParse(object).data?.spec;
    return spec ? [{ group: spec.group, ...spec.names, namespaced: spec.scope !== "Cluster" }] : [];
  });
  const known = new Map([...defined, ...declared].map((kind) => [`${kind.group}/${kind.kind}`, kind]));
  return ({ apiVersion, kind }) => {
    const group = parseGroup(apiVersion);
    const { plural, namespaced } = known.get(`${group}/${kind}`) ?? {
      plural: guessPlural(kind),
      namespaced: !(Object.hasOwn(CLUSTER_SCOPED, group) && CLUSTER_SCOPED[group]?.includes(kind)),
    };
    return { group, versions: [parseVersion(apiVersion)], kind, plural, namespaced };
  };
}

function guessPlural(kind: string): string {
  const name = kind.toLowerCase();
  if (name === "endpoints") return name;
  if (/[^aeiou]y$/.test(name)) return `${name.slice(0, -1)}ies`;
  return /(?:s|x|ch|sh)$/.test(name) ? `${name}es` : `${name}s`;
}
