/** Finds edits of labels and accounts whose effect the search cannot see. */
import * as z from "zod";
import { ServiceAccount } from "../../cluster/core-kinds.ts";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { INJECT_LABEL } from "../../mesh/istio/membership.ts";
import { formatPrincipal } from "../../mesh/istio/mesh.ts";
import { listMatchers, type Matcher } from "../../mesh/istio/rule.ts";
import type { Labels } from "../../mesh/istio/workload.ts";
import { NetworkPolicy } from "../../mesh/network/kinds.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import { changeFacts, NOTHING_KNOWN } from "../../mesh/predicate/fields.ts";
import { isJsonObject } from "../../patch/json.ts";
import { append, unique } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import { changesAccount, type WorkloadPair } from "../workload-history.ts";
import { formatAccount, readPodTemplate, type Workload } from "../workloads.ts";
import { valuesAt } from "./values-at.ts";

const MESH_LABELS = ["istio-injection", "istio.io/rev", "istio.io/dataplane-mode", "istio.io/use-waypoint"];
const textMap = z.record(z.string(), z.string());
const expression = z.object({ key: z.string() });

export type RelabellingChecks = ReturnType<typeof createRelabellingChecks>;

/** `selectors` are the objects whose choice of pods and namespaces is not modelled. */
export function createRelabellingChecks(before: Model, after: Model, selectors: readonly KubeObject[]) {
  const indexTerms = (objects: readonly KubeObject[]) => {
    const byTerm = new Map<string, KubeObject[]>();
    for (const object of objects) for (const term of listSelectorTerms(object)) append(byTerm, term, object);
    return byTerm;
  };
  const namespaceTerms = indexTerms(selectors);
  // The search finds which labels a NetworkPolicy admits, and not which caller has them.
  const podTerms = indexTerms([...selectors, ...after.ofKind(NetworkPolicy)]);

  function explainSelectorUse(byTerm: typeof podTerms, earlier: Labels = {}, later: Labels = {}): string | undefined {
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
    if (changesAccount(pair) && (!isNewAccount(before, after, pair) || isToldApart(before, pair)))
      return `now runs as ${formatAccount(later)}, and so has all of its grants`;
    // The search itself reports a workload that is known to have left the mesh.
    return asksForSidecar(earlier) && !asksForSidecar(later) && later.mesh.assumed
      ? "it no longer asks for a sidecar, and its Namespace is not known to give it one"
      : explainSelectorUse(podTerms, earlier.labels, later.labels);
  }

  return {
    onWorkload,

    onNamespace({ metadata: { labels: earlier } }: KubeObject, { metadata: { name, labels: later } }: KubeObject) {
      const label = MESH_LABELS.find((key) => earlier?.[key] !== undefined && earlier[key] !== later?.[key]);
      // The search shows the effect only on pods that are known, and whose place in the mesh is known too.
      const pods = after.workloads.selectedBy(name, {});
      return label && after.offline && (pods.length === 0 || pods.some(({ mesh }) => mesh.assumed))
        ? `the label ${label} decides which proxies enforce policies there`
        : explainSelectorUse(namespaceTerms, earlier, later);
    },

    /** This is for any other kind with a pod template, whose pods are in no model. */
    onOtherKind(was: KubeObject, is: KubeObject): string | undefined {
      const [earlier, later] = [was, is].map(
        (object) => isJsonObject(readPodTemplate(object)) && after.workloads.read(object),
      );
      if (typeof earlier !== "object" || typeof later !== "object") return undefined;
      const listProtection = (workload: Workload) => [
        JSON.stringify([workload.mesh.mode, workload.capture]),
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

function asksForSidecar({ labels, annotations }: Workload): boolean {
  return "istio.io/rev" in labels || [labels, annotations].some((each) => each?.[INJECT_LABEL] === "true");
}

/**
 * Whether the old rules treat the workload's new identity otherwise than its old one, as a caller. If they do not, the
 * search shows all that the new identity gains.
 */
function isToldApart({ policies, mesh }: Model, { earlier, later }: WorkloadPair): boolean {
  const [was, is] = [earlier, later].map(({ namespace, account = "" }) =>
    changeFacts(NOTHING_KNOWN, { source: formatPrincipal(namespace, account, mesh.trustDomain) }),
  );
  const differs = ({ attribute, when }: Matcher) =>
    attribute.startsWith("source.") && was && is && (evaluate(when, was) === true) !== (evaluate(when, is) === true);
  return policies.all.some(({ rules, unknownBecause }) => unknownBecause ?? rules.flatMap(listMatchers).some(differs));
}

/** Any other account may have grants that are not in the files. A new one is declared by the change, or renamed with its workload. */
function isNewAccount(before: Model, after: Model, { earlier, later }: WorkloadPair): boolean {
  const isDeclared = (model: Model) => model.find(ServiceAccount, later.namespace, later.account ?? "") !== undefined;
  const isNamesake = ({ account, object }: Workload) => account === object?.metadata.name;
  const wasKnown = isDeclared(before) || before.workloads.accounts().includes(formatAccount(later));
  const isRenamed = isNamesake(earlier) && isNamesake(later);
  return earlier.namespace === later.namespace && !wasKnown && (isDeclared(after) || isRenamed);
}
