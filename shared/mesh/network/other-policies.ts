/** Which pods a network policy of Cilium, of Calico or of the cluster's administrator may apply to. In doubt, it is all. */
import * as z from "zod";
import { type KubeObject, parseGroup } from "../../cluster/object.ts";
import { type LabelSelector, labelSelector } from "../../cluster/selector.ts";
import { type Direction, type Isolation, withoutNulls } from "./network-policy.ts";

const selector = labelSelector.optional().catch(undefined);
const rules = z.array(z.unknown()).optional().catch([{}]);
const policySpec = z.object({
  endpointSelector: selector,
  nodeSelector: z.unknown().optional(),
  selector: z.string().optional().catch(undefined),
  subject: z
    .object({ namespaces: selector, pods: z.object({ namespaceSelector: selector, podSelector: selector }).optional() })
    .optional()
    .catch(undefined),
  types: z.array(z.string()).optional().catch(undefined),
  ingress: rules,
  ingressDeny: rules,
  egress: rules,
  egressDeny: rules,
});

type Spec = z.output<typeof policySpec>;

export function readOtherPolicy(object: KubeObject, isNamespaced: boolean): Isolation[] {
  // Cilium's kinds may have a list of specs.
  const specs = [object.spec ?? [], object.specs ?? []]
    .flat()
    .flatMap((each) => policySpec.safeParse(withoutNulls(each)).data ?? []);
  return specs
    .filter(({ nodeSelector }) => nodeSelector === undefined)
    .flatMap((spec) =>
      listDirections(object, spec).map((direction) => ({
        object,
        direction,
        namespace: isNamespaced ? object.metadata.namespace : undefined,
        namespaceSelector: spec.subject?.namespaces ?? spec.subject?.pods?.namespaceSelector,
        podSelector: spec.subject?.pods?.podSelector ?? readEndpointSelector(spec) ?? readCalicoSelector(spec),
        rules: [],
        unknownBecause: "its kind is not modelled",
      })),
    );
}

function listDirections({ apiVersion }: KubeObject, spec: Spec): Direction[] {
  const types = spec.types?.map((type) => type.toLowerCase()) ?? [];
  const hasEgress = Boolean(spec.egress ?? spec.egressDeny) || types.includes("egress");
  // A Calico policy with neither rules nor types isolates ingress.
  const isBare = parseGroup(apiVersion).endsWith("projectcalico.org") && !hasEgress;
  const hasIngress = Boolean(spec.ingress ?? spec.ingressDeny) || types.includes("ingress") || isBare;
  return [...(hasIngress ? (["ingress"] as const) : []), ...(hasEgress ? (["egress"] as const) : [])];
}

/** Cilium and Calico give pods further labels of their own, so a term about one of those may hold for any pod. */
const isPodLabel = (key: string) => !/:|^io\.(?:kubernetes\.pod|cilium)\.|^projectcalico\.org\/|^pc[ns]/.test(key);

function keepPodLabels(terms: readonly (readonly [string, string])[]): LabelSelector {
  return { matchLabels: Object.fromEntries(terms.filter(([key]) => isPodLabel(key))) };
}

function readEndpointSelector({ endpointSelector }: Spec): LabelSelector | undefined {
  const terms = Object.entries(endpointSelector?.matchLabels ?? {});
  return endpointSelector && keepPodLabels(terms.map(([key, value]) => [key.replace(/^(?:k8s|any):/, ""), value]));
}

/** It reads only a row of `key == 'value'` joined by `&&`. */
function readCalicoSelector({ selector = "" }: Spec): LabelSelector {
  const terms = selector.split("&&").map((term) => /^\s*([\w./-]+)\s*==\s*(["'])([\w.-]*)\2\s*$/.exec(term));
  return terms.includes(null) ? {} : keepPodLabels(terms.map((term) => [term?.[1] ?? "", term?.[3] ?? ""]));
}
