/** A request at the pods that may receive it. */

import { principalOf } from "../../mesh/istio/index.ts";
import { unmodelledProxy } from "../../mesh/istio/workload.ts";
import { groupBy } from "../../runtime/collections.ts";
import { describePeerModes } from "../authentication.ts";
import type { Model } from "../model.ts";
import { type Destination, type MeshQuestion, OUTSIDE } from "../question.ts";
import { accountOf, doubtAt, type Workload } from "../workloads.ts";
import { type Arrival, enforce } from "./enforce.ts";
import { ends, type Link, noted, oneOf, type Passage, preceded } from "./passage.ts";
import { rateLimitLinks } from "./rate-limits.ts";
import { httpOf } from "./request.ts";

export function workloadsAt(model: Model, { to, workload, labels }: Destination): Workload[] {
  const [namespace = "", account] = to.split("/");
  if (labels) return [model.workloads.standIn(namespace, account, labels)];
  const named = workload === undefined ? [] : model.workloads.named(namespace, workload);
  return named.length > 0 ? named : model.workloads.of(to);
}

/** Workloads that the same policies treat alike. */
export function alike(model: Model, workloads: readonly Workload[]): Workload[][] {
  if (workloads.length === 1) return [[...workloads]];
  const keyOf = (workload: Workload) => {
    const enforcer = model.enforcer(workload);
    const policies = enforcer.policies.map(({ object }) => `${object.metadata.namespace}/${object.metadata.name}`);
    return JSON.stringify([
      policies,
      doubtAt(workload),
      enforcer.judge({}).reasons,
      describePeerModes(model.peerModes(workload)),
    ]);
  };
  return [...groupBy(workloads, keyOf).values()];
}

export function atPods(model: Model, workloads: readonly Workload[], request: Arrival): Passage[] {
  return alike(model, workloads).flatMap(([workload, ...others]) => {
    if (!workload) return [];
    const passage = atSidecar(model, workload, request);
    const limits = () => (request.http ? rateLimitLinks(model, workload, request.http, passage.verdict) : []);
    const links = () => [workloadLink(workload, others.length), ...passage.links(), ...limits()];
    return { ...passage, links };
  });
}

/** A PeerAuthentication can refuse a caller with no identity, or take the identity from one who has it. */
function atSidecar(model: Model, workload: Workload, request: Arrival): Passage {
  const { usual, byPort } = model.peerModes(workload);
  const { port, principal } = request;
  if (port === undefined && byPort.size > 0)
    return ends("unknown", "mutual TLS depends on the port, which is not known");
  const peer = (port === undefined ? undefined : byPort.get(port)) ?? usual;
  if (peer?.mode !== (principal === null ? "STRICT" : "DISABLE")) return enforce(model, workload, request);

  const link: Link = { stage: "mutual TLS", object: peer.object, text: peer.mode };
  if (peer.mode === "DISABLE") return preceded(() => [link], enforce(model, workload, { ...request, principal: null }));
  const doubt = doubtAt(workload, port) ?? unmodelledProxy(workload);
  return doubt
    ? ends("unknown", `mutual TLS may not be enforced: ${doubt}`, [link])
    : ends("deny", "the workload requires mutual TLS, and the caller has no identity", [link]);
}

function workloadLink({ object, account, namespace, labels }: Workload, others: number): Link {
  if (object) return { stage: "workload", object, text: others > 0 ? `and ${others} like it` : "" };
  const selector = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return { stage: "workload", text: `a pod ${account ? `of ${namespace}/${account}` : `with ${selector.join(", ")}`}` };
}

function callerOf(from: string): string | null {
  if (from === OUTSIDE) return null;
  const [namespace = "", account = ""] = from.split("/");
  return from.startsWith("spiffe://") ? from.slice("spiffe://".length) : principalOf(namespace, account);
}

export function withinMesh(model: Model, question: MeshQuestion): Passage {
  const { from, port, method, path = "/", headers } = question;
  const request = { principal: callerOf(from), port, http: method ? httpOf(model, method, path, headers) : undefined };
  const workloads = workloadsAt(model, question);
  const passage = oneOf(atPods(model, workloads, request), "the pod that gets it; --workload picks one");
  return noted(passage, ...notesOn(question, workloads));
}

function notesOn({ to, workload, labels }: Destination, [first]: readonly Workload[]): string[] {
  if (labels || !first) return [];
  if (!first.object) return [`No workload runs as ${to}, so it is judged as if it had one, with no labels of its own.`];
  if (workload === undefined) return [];
  if (first.object.metadata.name !== workload) return [`No workload is named ${workload}, so all of ${to} is judged.`];
  return accountOf(first) === to ? [] : [`${workload} runs as ${accountOf(first)}, not as ${to}.`];
}
