/** Finds edits of labels and accounts whose effect the search cannot see. */
import * as z from "zod";
import { Namespace } from "../../cluster/core-kinds.ts";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { type Labels, unmodelledProxy } from "../../mesh/istio/workload.ts";
import { isJsonObject } from "../../patch/json.ts";
import { append, unique } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import { changesAccount, type WorkloadPair } from "../workload-history.ts";
import { accountOf, describeBypass, INJECT, readPodTemplate, readWorkload, type Workload } from "../workloads.ts";
import { valuesAt } from "./values-at.ts";

const MESH_LABELS = ["istio-injection", "istio.io/rev", "istio.io/dataplane-mode", "istio.io/use-waypoint"];
const textMap = z.record(z.string(), z.string());
const expression = z.object({ key: z.string() });
const annotated = z.object({ metadata: z.object({ annotations: textMap }) });

export type RelabellingChecks = ReturnType<typeof createRelabellingChecks>;

/** `selectors` are the objects whose choice of pods and namespaces is not modelled. */
export function createRelabellingChecks(after: Model, selectors: readonly KubeObject[]) {
  const byTerm = new Map<string, KubeObject[]>();
  for (const object of selectors) for (const term of listSelectorTerms(object)) append(byTerm, term, object);

  function explainSelectorUse(earlier: Labels = {}, later: Labels = {}): string | undefined {
    for (const key of unique([...Object.keys(earlier), ...Object.keys(later)])) {
      if (earlier[key] === later[key]) continue;
      const terms = [key, `${key}=${earlier[key]}`, `${key}=${later[key]}`];
      const user = terms.map((term) => byTerm.get(term)?.[0]).find(Boolean);
      if (user) return `the label ${key} changed, by which ${describeObject(user)} selects`;
    }
    return undefined;
  }

  function onWorkload(pair: WorkloadPair): string | undefined {
    const { earlier, later } = pair;
    if (changesAccount(pair)) return `now runs as ${accountOf(later)}, and so has all of its grants`;
    const isInjected = () => {
      const labels = after.find(Namespace, undefined, later.namespace)?.metadata.labels;
      return labels?.["istio-injection"] === "enabled" || labels?.["istio.io/rev"] !== undefined;
    };
    // The search itself reports a workload that refuses a sidecar outright.
    const isUnsure = () => !describeBypass(later) && !unmodelledProxy(later) && !isInjected();
    return asksForSidecar(earlier) && !asksForSidecar(later) && isUnsure()
      ? "it no longer asks for a sidecar, and its Namespace is not known to give it one"
      : explainSelectorUse(earlier.labels, later.labels);
  }

  return {
    onWorkload,

    onNamespace({ metadata: { labels: earlier } }: KubeObject, { metadata: { labels: later } }: KubeObject) {
      const label = MESH_LABELS.find((key) => earlier?.[key] !== later?.[key]);
      return label
        ? `the label ${label} decides which proxies enforce policies there`
        : explainSelectorUse(earlier, later);
    },

    /** This is for a Rollout, a DeploymentConfig or the like, whose pods are in no model. */
    onOtherKind(was: KubeObject, is: KubeObject): string | undefined {
      const [earlier, later] = [was, is].map((object) => isJsonObject(readPodTemplate(object)) && readWorkload(object));
      if (typeof earlier !== "object" || typeof later !== "object") return undefined;
      const listProtection = (workload: Workload) => [
        describeBypass(workload) ?? unmodelledProxy(workload),
        ...after.policies.at(workload).map(({ object }) => describeObject(object)),
      ];
      return (
        onWorkload({ earlier, later }) ??
        (listProtection(earlier).join() === listProtection(later).join()
          ? undefined
          : "other policies now apply to its pods")
      );
    },
  };
}

/** Returns `key=value` for each label that it matches, and `key` for each that an expression tests. */
function listSelectorTerms({ spec }: KubeObject): string[] {
  return [
    ...valuesAt(spec, ["matchLabels", "labels"])
      .flatMap((labels) => Object.entries(textMap.safeParse(labels).data ?? {}))
      .map(([key, value]) => `${key}=${value}`),
    ...valuesAt(spec, ["matchExpressions"]).flatMap((each) => expression.safeParse(each).data?.key ?? []),
  ];
}

function asksForSidecar({ labels, object }: Workload): boolean {
  const annotations = annotated.safeParse(object && readPodTemplate(object)).data?.metadata.annotations;
  return "istio.io/rev" in labels || [labels, annotations].some((each) => each?.[INJECT] === "true");
}
