/** The last part of a request's way: from a Service to one of its pods, and through the layers there. */

import type { FactChanges } from "../../mesh/predicate/fields.ts";
import { unknown } from "../../mesh/predicate/truth.ts";
import { cached, groupBy } from "../../runtime/collections.ts";
import { type Model, perModel } from "../model.ts";
import type { Destination } from "../query.ts";
import { accountOf, type Backend, listEndpoints, type Workload } from "../workloads.ts";
import { always, anyOneOf, type Case, changing, type Hop, type TraceStep } from "./hop.ts";
import { hopsAtPod } from "./layers.ts";

const podsSeen = perModel(() => ({
  hops: new Map<Workload, { hops: Hop[]; signature: string }>(),
  hopIds: new Map<Hop, number>(),
}));

function readPod(model: Model, workload: Workload) {
  const { hops: known, hopIds } = podsSeen(model);
  return cached(known, workload, () => {
    const hops = hopsAtPod(model, { workload });
    const deciding = hops.filter(({ onlyReports }) => !onlyReports);
    return { hops, signature: deciding.map((hop) => cached(hopIds, hop, () => hopIds.size)).join() };
  });
}

/** Groups the workloads that every layer treats alike. */
export function groupAlike(model: Model, workloads: readonly Workload[]): Workload[][] {
  if (workloads.length === 1) return [[...workloads]];
  return [...groupBy(workloads, (workload) => readPod(model, workload).signature).values()];
}

/** The request goes to any one of these workloads' pods. */
export function podsHop(model: Model, workloads: readonly Workload[], dependsOn = "the pod that gets it"): Hop {
  const cases = groupAlike(model, workloads).flatMap(([workload, ...others]): Case[] =>
    workload
      ? [{ when: true, steps: () => [traceWorkload(workload, others.length)], next: readPod(model, workload).hops }]
      : [],
  );
  return anyOneOf(dependsOn, cases);
}

function traceWorkload({ object, account, namespace, labels }: Workload, others: number): TraceStep {
  if (object) return { stage: "workload", object, text: others > 0 ? `and ${others} like it` : "" };
  const selector = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return { stage: "workload", text: `a pod ${account ? `of ${namespace}/${account}` : `with ${selector.join(", ")}`}` };
}

/** The request goes from a gateway or a router to a backend whose pods are known. */
export function backendHop(model: Model, backend: Backend): Hop {
  const { service, workloads, rewritten } = backend;
  const ports = [...groupBy(listEndpoints(backend), ({ port }) => port)].map(([port, endpoints]): Case => {
    const changes: FactChanges = {
      ...rewritten,
      proxy: "backend",
      port: port?.toString() ?? unknown("the port is not known"),
    };
    return {
      when: true,
      steps: () => [{ stage: "backend", text: `Service ${service}${port ? `, pod port ${port}` : ""}` }],
      next: [
        changing(changes),
        podsHop(
          model,
          endpoints.map(({ workload }) => workload),
        ),
      ],
    };
  });
  const note = `No workload is known behind Service ${service}, so only policies that select its labels are applied.`;
  const notes = () => (workloads.every(({ object }) => object) ? [] : [note]);
  return always({ notes, next: [anyOneOf("the port that gets it", ports)] });
}

export function findWorkloads(model: Model, { to, workload, labels }: Destination): Workload[] {
  const [namespace = "", account] = to.split("/");
  if (labels) return [model.workloads.synthesize(namespace, account, labels)];
  const named = workload === undefined ? [] : model.workloads.named(namespace, workload);
  return named.length > 0 ? named : model.workloads.of(to);
}

/** The request comes from inside the cluster, straight to a destination's pods. */
export function destinationHops(model: Model, destination: Destination): Hop[] {
  const workloads = findWorkloads(model, destination);
  const pods = podsHop(model, workloads, "the pod that gets it; --workload picks one");
  return [always({ next: [pods], notes: () => noteAssumptions(destination, workloads) })];
}

function noteAssumptions({ to, workload, labels }: Destination, [first]: readonly Workload[]): string[] {
  if (labels || !first) return [];
  if (!first.object) return [`No workload runs as ${to}, so it is judged as if it had one, with no labels of its own.`];
  if (workload === undefined) return [];
  if (first.object.metadata.name !== workload) return [`No workload is named ${workload}, so all of ${to} is judged.`];
  return accountOf(first) === to ? [] : [`${workload} runs as ${accountOf(first)}, not as ${to}.`];
}
