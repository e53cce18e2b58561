/** Edits of labels and accounts whose effect the search cannot see. */
import * as z from "zod";
import { Namespace } from "../../cluster/core-kinds.ts";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { unmodelledProxy } from "../../mesh/istio/workload.ts";
import { isJsonObject } from "../../patch/json.ts";
import { append, unique } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import { accountOf, doubtAt, INJECT, type Labels, readWorkload, templateOf, type Workload } from "../workloads.ts";
import { changesAccount, type Succession } from "./successors.ts";
import { valuesAt } from "./values-at.ts";

const MESH_LABELS = ["istio-injection", "istio.io/rev", "istio.io/dataplane-mode", "istio.io/use-waypoint"];
const textMap = z.record(z.string(), z.string());
const expression = z.object({ key: z.string() });
const annotated = z.object({ metadata: z.object({ annotations: textMap }) });

export type RelabellingJudge = ReturnType<typeof relabellingJudge>;

/** `selectors` are the objects whose choice of pods and namespaces is not modelled. */
export function relabellingJudge(after: Model, selectors: readonly KubeObject[]) {
  const byTerm = new Map<string, KubeObject[]>();
  for (const object of selectors) for (const term of termsOf(object)) append(byTerm, term, object);

  function selectorDoubt(earlier: Labels = {}, later: Labels = {}): string | undefined {
    for (const key of unique([...Object.keys(earlier), ...Object.keys(later)])) {
      if (earlier[key] === later[key]) continue;
      const terms = [key, `${key}=${earlier[key]}`, `${key}=${later[key]}`];
      const user = terms.map((term) => byTerm.get(term)?.[0]).find(Boolean);
      if (user) return `the label ${key} changed, by which ${describeObject(user)} selects`;
    }
    return undefined;
  }

  function ofWorkload(succession: Succession): string | undefined {
    const { earlier, later } = succession;
    if (changesAccount(succession)) return `now runs as ${accountOf(later)}, and so has all of its grants`;
    const isInjected = () => {
      const labels = after.find(Namespace, undefined, later.namespace)?.metadata.labels;
      return labels?.["istio-injection"] === "enabled" || labels?.["istio.io/rev"] !== undefined;
    };
    // One that refuses a sidecar outright is the search's to report.
    const isUnsure = () => !doubtAt(later) && !unmodelledProxy(later) && !isInjected();
    return asksForSidecar(earlier) && !asksForSidecar(later) && isUnsure()
      ? "it no longer asks for a sidecar, and its Namespace is not known to give it one"
      : selectorDoubt(earlier.labels, later.labels);
  }

  return {
    ofWorkload,

    ofNamespace({ metadata: { labels: earlier } }: KubeObject, { metadata: { labels: later } }: KubeObject) {
      const label = MESH_LABELS.find((key) => earlier?.[key] !== later?.[key]);
      return label ? `the label ${label} decides which proxies enforce policies there` : selectorDoubt(earlier, later);
    },

    /** A Rollout, a DeploymentConfig or the like, whose pods are in no model. */
    ofOtherKind(was: KubeObject, is: KubeObject): string | undefined {
      const [earlier, later] = [was, is].map((object) => isJsonObject(templateOf(object)) && readWorkload(object));
      if (typeof earlier !== "object" || typeof later !== "object") return undefined;
      const guardsOf = (workload: Workload) => [
        doubtAt(workload) ?? unmodelledProxy(workload),
        ...after.enforcer(workload).policies.map(({ object }) => describeObject(object)),
      ];
      return (
        ofWorkload({ earlier, later }) ??
        (guardsOf(earlier).join() === guardsOf(later).join() ? undefined : "other policies now apply to its pods")
      );
    },
  };
}

/** `key=value` for each label that it matches, and `key` for each that an expression tests. */
function termsOf({ spec }: KubeObject): string[] {
  return [
    ...valuesAt(spec, ["matchLabels", "labels"])
      .flatMap((labels) => Object.entries(textMap.safeParse(labels).data ?? {}))
      .map(([key, value]) => `${key}=${value}`),
    ...valuesAt(spec, ["matchExpressions"]).flatMap((each) => expression.safeParse(each).data?.key ?? []),
  ];
}

function asksForSidecar({ labels, object }: Workload): boolean {
  const annotations = annotated.safeParse(object && templateOf(object)).data?.metadata.annotations;
  return "istio.io/rev" in labels || [labels, annotations].some((each) => each?.[INJECT] === "true");
}
