/** The last part of a request's way: from a proxy to one of a Service's pods, and through the layers there. */

import { describeObject } from "../../cluster/object.ts";
import type { RuleChoice, ServiceTarget, TlsMode } from "../../mesh/istio/destination-rule.ts";
import { hasLabels } from "../../mesh/istio/workload.ts";
import type { FactChanges } from "../../mesh/predicate/fields.ts";
import { unknownCondition } from "../../mesh/predicate/predicate.ts";
import { unknown } from "../../mesh/predicate/truth.ts";
import { cached, groupBy } from "../../runtime/collections.ts";
import { findRuleChoices } from "../backends.ts";
import { type Model, perModel, type Transport } from "../model.ts";
import { type Backend, type Endpoint, listEndpoints, type Workload } from "../workloads.ts";
import type { CallerMode } from "./callers.ts";
import { always, anyOneOf, type Case, changing, deny, firstMatch, type Hop, type TraceStep } from "./hop.ts";
import { hopsAtPod } from "./layers.ts";

/**
 * `tls` is what a DestinationRule tells the caller's Envoy to use. See
 * https://istio.io/latest/docs/ops/configuration/traffic-management/tls-configuration/ and
 * https://istio.io/latest/docs/ambient/architecture/hbone/
 */
function chooseTransport(model: Model, caller: CallerMode, { mesh: { mode } }: Workload, tls?: TlsMode): Transport {
  if (caller === "none") return "plaintext";
  if (mode === "ambient" || (caller === "ambient" && mode === "sidecar")) return "tunnel";
  if (caller === "ambient") return "plaintext";
  if (tls === "ISTIO_MUTUAL") return "forced mutual TLS";
  if (tls === "SIMPLE" || tls === "MUTUAL") return "own TLS";
  return tls === "DISABLE" || !model.mesh.autoMtls ? "plaintext" : "mutual TLS";
}

const podsSeen = perModel(() => ({
  hops: new Map<Transport, Map<Workload, { hops: Hop[]; signature: string }>>(),
  hopIds: new Map<Hop, number>(),
}));

/** Two pods have the same signature if the same hops decide at both. */
export function arriveAt(model: Model, workload: Workload, caller: CallerMode, tls?: TlsMode) {
  const { hops: byTransport, hopIds } = podsSeen(model);
  const transport = chooseTransport(model, caller, workload, tls);
  return cached(
    cached(byTransport, transport, () => new Map<Workload, { hops: Hop[]; signature: string }>()),
    workload,
    () => {
      const hops = hopsAtPod(model, { workload, transport });
      const deciding = hops.filter(({ onlyReports }) => !onlyReports);
      return { hops, signature: deciding.map((hop) => cached(hopIds, hop, () => hopIds.size)).join() };
    },
  );
}

/** The request goes to any one of the groups' pods. The first of a group stands for the rest. */
export function toOneOf(
  dependsOn: string,
  groups: Iterable<readonly Workload[]>,
  hopsAt: (workload: Workload) => readonly Hop[],
): Hop {
  const cases = [...groups].flatMap(([workload, ...others]): Case[] =>
    workload ? [{ when: true, steps: () => [traceWorkload(workload, others.length)], next: hopsAt(workload) }] : [],
  );
  return anyOneOf(dependsOn, cases);
}

function traceWorkload({ object, account, namespace, labels }: Workload, others: number): TraceStep {
  if (object) return { stage: "workload", object, text: others > 0 ? `and ${others} like it` : "" };
  const selector = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return { stage: "workload", text: `a pod ${account ? `of ${namespace}/${account}` : `with ${selector.join(", ")}`}` };
}

/** Returns the DestinationRules that can change how a request for the target is sent. */
export function listRuleChoices(model: Model, target: ServiceTarget): RuleChoice[] {
  const choices = findRuleChoices(model)(target);
  return target.subset !== undefined || choices.some(({ tls }) => tls) ? choices : [];
}

/** Sends each caller through the hops for the DestinationRule that its proxy follows, or for none. */
export function byDestinationRule(
  choices: readonly RuleChoice[],
  hopsFor: (choice?: RuleChoice) => readonly Hop[],
): readonly Hop[] {
  if (choices.length === 0) return hopsFor();
  const cases = choices.map((choice): Case => {
    const { when, object, tls } = choice;
    return { when, steps: () => (tls ? [{ stage: "client TLS", object, text: tls }] : []), next: hopsFor(choice) };
  });
  return [firstMatch([...cases, { when: true, next: hopsFor() }])];
}

/** The request goes to a backend whose pods are known. ztunnel reads no DestinationRule, but a waypoint picks subsets. */
export function backendHop(model: Model, backend: Backend, caller: CallerMode): Hop {
  const { service, port, subset, workloads } = backend;
  const [namespace = "", name = ""] = service.split("/");
  const followsRules = caller === "sidecar" || subset !== undefined;
  const choices = followsRules ? listRuleChoices(model, { namespace, name, port: Number(port), subset }) : [];

  const toEndpoints = (choice?: RuleChoice): Hop[] => {
    if (choice && !choice.labels) {
      return [
        always({ next: deny(`${describeObject(choice.object)} has no subset ${subset}, so the proxy answers 503`) }),
      ];
    }
    const labels = choice?.labels ?? {};
    const chosen = workloads.flatMap((each) =>
      each.object ? (hasLabels(each, labels) ? each : []) : withLabels(model, each, labels),
    );
    if (chosen.length === 0)
      return [
        always({ next: deny(`the subset ${subset} of Service ${service} has no pods, so the proxy answers 503`) }),
      ];
    const ports = groupBy(listEndpoints({ ...backend, workloads: chosen }), (each) => each.port);
    const cases = [...ports.values()].map((endpoints) => toPort(model, backend, endpoints, caller, choice));
    const lacksRule = subset !== undefined && !choice;
    return [...(lacksRule ? [withoutSubset(model, service, subset)] : []), anyOneOf("the port that gets it", cases)];
  };
  const note = `No workload is known behind Service ${service}, so only policies that select its labels are applied.`;
  return always({
    notes: () => (workloads.every(({ object }) => object) ? [] : [note]),
    next: byDestinationRule(choices, toEndpoints),
  });
}

/** In a cluster, a DestinationRule that is missing does not exist. Files may leave it to others. */
function withoutSubset({ offline }: Model, service: string, subset: string): Hop {
  const lack = `DestinationRule gives Service ${service} the subset ${subset}`;
  const when = !offline || unknownCondition(`in these files no ${lack}`);
  return firstMatch([{ when, next: deny(`no ${lack}, so the proxy answers 503`) }]);
}

function withLabels(model: Model, workload: Workload, labels: Workload["labels"]): Workload {
  if (hasLabels(workload, labels)) return workload;
  return model.workloads.synthesize(workload.namespace, workload.account, { ...workload.labels, ...labels });
}

function toPort(
  model: Model,
  { service, rewrite, rewritten }: Backend,
  endpoints: readonly Endpoint[],
  caller: CallerMode,
  choice?: RuleChoice,
): Case {
  const tls = choice?.tls;
  const port = endpoints[0]?.port;
  const changes: FactChanges = {
    ...rewritten,
    proxy: "backend",
    port: port?.toString() ?? unknown("the port is not known"),
  };
  const arrive = (workload: Workload) => arriveAt(model, workload, caller, tls);
  const alike = groupBy(
    endpoints.map(({ workload }) => workload),
    (workload) => arrive(workload).signature,
  );
  const listPods = () =>
    endpoints.map(({ workload: { object, labels } }) => (object ? describeObject(object) : labels));
  return {
    when: true,
    // A comparison of the pods alone sends every request with the TLS mode of their Service, and never with a subset's.
    identifyArrival: choice?.isSubsetTls ? undefined : () => JSON.stringify([service, listPods(), port, tls, rewrite]),
    steps: () => [{ stage: "backend", text: `Service ${service}${port ? `, pod port ${port}` : ""}` }],
    next: [changing(changes), toOneOf("the pod that gets it", alike.values(), (workload) => arrive(workload).hops)],
  };
}
