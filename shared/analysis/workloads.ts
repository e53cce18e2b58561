/** The pods that policies select, from Pods and from pod templates. */

import * as z from "zod";
import { describeObject, type KubeObject } from "../cluster/object.ts";
import { ACCOUNT_LABEL, accountLabel } from "../desired/smi.ts";
import { hasLabels, type Labels } from "../mesh/istio/workload.ts";
import type { FactChanges } from "../mesh/predicate/fields.ts";
import { isJsonObject } from "../patch/json.ts";
import { append, groupBy } from "../runtime/collections.ts";
import { parse } from "../runtime/parse.ts";

export interface Workload {
  namespace: string;
  /** A synthetic workload that is known only by a selector has none. */
  account?: string;
  labels: Labels;
  /** A synthetic workload has none. */
  object?: KubeObject;
  ports: readonly { name?: string | null; containerPort: number }[];
  /** Why a sidecar may see none of its requests. */
  withoutSidecar?: string;
  /** Without this, the sidecar gets every port. */
  capture?: Capture;
}

/** A Service and port to which a route sends requests. */
export interface Backend {
  /** `namespace/name`. */
  service: string;
  /** The port as the route names it. */
  port?: number | string;
  /** This is empty if the Service is missing or has no selector, and holds a synthetic one if no known workload fits. */
  workloads: Workload[];
  selector?: Labels;
  /** The pod ports, by number or by name. This is empty if they are not known. */
  ports: (number | string)[];
  /** This is set if the route changes the request. It is equal for two routes that change it alike. */
  rewrite?: string;
  /** The fields whose values the backend may then see changed. */
  rewritten?: FactChanges;
}

export interface Endpoint {
  workload: Workload;
  /** This is absent where the port's number is not known. */
  port?: number;
}

/** Lists each pod and port that may get a request. */
export function listEndpoints({ workloads, ports }: Backend): Endpoint[] {
  return workloads.flatMap((workload) =>
    (ports.length > 0 ? ports : [""]).map((port) => ({
      workload,
      port: typeof port === "number" ? port : workload.ports.find(({ name }) => name === port)?.containerPort,
    })),
  );
}

/** The sidecar gets only these ports, or all but these. */
interface Capture {
  only: boolean;
  ports: readonly string[];
}

export const INJECT = "sidecar.istio.io/inject";

const textMap = z.record(z.string(), z.string()).nullish();
const containerPort = z.object({ name: z.string().nullish(), containerPort: z.int() });
const containers = z.array(z.object({ ports: z.array(containerPort).nullish() })).nullish();
const podSchema = z.object({
  metadata: z.object({ labels: textMap, annotations: textMap }).nullish(),
  spec: z
    .object({
      serviceAccountName: z.string().nullish(),
      serviceAccount: z.string().nullish(),
      hostNetwork: z.boolean().nullish(),
      containers,
      initContainers: containers,
    })
    .nullish(),
});

export function readPodTemplate(object: KubeObject): unknown {
  const under = (parent: unknown, key: string) =>
    isJsonObject(parent) && isJsonObject(parent.spec) ? parent.spec[key] : undefined;
  if (object.kind === "Pod") return object;
  return under(object.kind === "CronJob" ? under(object, "jobTemplate") : object, "template");
}

/** Returns the workload, or the reason why it cannot be read. */
export function readWorkload(object: KubeObject): Workload | string {
  const pod = parse(podSchema, readPodTemplate(object));
  if (!pod.ok) return `the pods of ${describeObject(object)} cannot be read: ${pod.problem}`;
  const { metadata, spec } = pod.value;
  const account = spec?.serviceAccountName || spec?.serviceAccount || "default";
  // A Pod has the label or lacks it. Those that a template will yield get it from the webhook.
  const labels = { ...metadata?.labels, ...(object.kind === "Pod" ? {} : accountLabels(account)) };
  return {
    namespace: object.metadata.namespace ?? "",
    account,
    labels,
    object,
    ports: [spec?.containers ?? [], spec?.initContainers ?? []].flat().flatMap(({ ports }) => ports ?? []),
    withoutSidecar: spec?.hostNetwork
      ? "it is on the host's network, where no sidecar runs"
      : explainPodWithoutSidecar(metadata ?? {}),
    capture: readCapture(metadata?.annotations),
  };
}

function explainPodWithoutSidecar({
  labels,
  annotations,
}: {
  labels?: Labels | null;
  annotations?: Labels | null;
}): string | undefined {
  if (annotations?.["sidecar.istio.io/interceptionMode"] === "NONE") return "its sidecar intercepts nothing";
  if (annotations?.[INJECT] === "false") return "it refuses a sidecar";
  const asked = labels?.[INJECT] ?? annotations?.[INJECT] ?? "";
  return ["", "true", "false"].includes(asked) ? undefined : `its ${INJECT} is neither true nor false`;
}

function readCapture(annotations: Labels | null | undefined): Capture | undefined {
  const portsIn = (name: string, usual: string) =>
    (annotations?.[`traffic.sidecar.istio.io/${name}`] ?? usual).split(",").flatMap((port) => port.trim() || []);
  const only = portsIn("includeInboundPorts", "*");
  if (!only.includes("*")) return { only: true, ports: only.sort() };
  // Istio's injector excludes its own status port in every Pod.
  const except = portsIn("excludeInboundPorts", "").filter((port) => port !== "15020");
  return except.length > 0 ? { only: false, ports: except.sort() } : undefined;
}

/** Says why some or all of a workload's requests may bypass its sidecar. */
export function describeBypass({ withoutSidecar, capture }: Workload): string | undefined {
  if (withoutSidecar || !capture) return withoutSidecar;
  const ports = capture.ports.join(", ");
  return capture.only ? `its sidecar gets only the ports [${ports}]` : `the ports [${ports}] bypass its sidecar`;
}

function explainNamespaceWithoutSidecars({ metadata: { labels } }: KubeObject): string | undefined {
  if (labels?.["istio.io/dataplane-mode"] === "ambient")
    return "its namespace is in ambient mode, which is not modelled";
  return labels?.["istio-injection"] === "disabled" ? "its namespace refuses sidecars" : undefined;
}

function accountLabels(account: string): Labels {
  return { [ACCOUNT_LABEL]: accountLabel(account) };
}

/** A synthetic workload exists nowhere. It serves to judge what is known only by its account or its labels. */
export function syntheticWorkload(namespace: string, account?: string, labels: Labels = {}): Workload {
  return { namespace, account, labels: { ...(account ? accountLabels(account) : {}), ...labels }, ports: [] };
}

export function accountOf({ namespace, account }: Workload): string {
  return `${namespace}/${account}`;
}

export function describePods(labels: Labels): string {
  const terms = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return `pods with ${terms.sort().join(",")}`;
}

export class Workloads {
  readonly all: readonly Workload[];
  readonly unreadable: readonly string[];
  readonly #byAccount: Map<string, Workload[]>;
  readonly #byNamespace: Map<string, Workload[]>;
  readonly #byName: Map<string, Workload[]>;
  readonly #byLabel = new Map<string, Workload[]>();
  readonly #withoutSidecars: Map<string, string | undefined>;

  constructor(objects: readonly KubeObject[], namespaces: readonly KubeObject[]) {
    this.#withoutSidecars = new Map(
      namespaces.map((namespace) => [namespace.metadata.name, explainNamespaceWithoutSidecars(namespace)]),
    );
    const read = objects.filter(makesPods).map(readWorkload);
    this.all = read.filter((each) => typeof each !== "string").map((each) => this.#inItsNamespace(each));
    this.unreadable = read.filter((each) => typeof each === "string");
    this.#byAccount = groupBy(this.all, accountOf);
    this.#byNamespace = groupBy(this.all, ({ namespace }) => namespace);
    this.#byName = groupBy(this.all, ({ namespace, object }) => `${namespace}/${object?.metadata.name}`);
    for (const workload of this.all) {
      for (const label of Object.entries(workload.labels))
        append(this.#byLabel, `${workload.namespace} ${label}`, workload);
    }
  }

  /** `namespace/name` of each account that some workload runs as. */
  accounts(): string[] {
    return [...this.#byAccount.keys()].sort();
  }

  /** The result is never empty, because an account with no workload is given a synthetic one. */
  of(account: string): Workload[] {
    const [namespace = "", name] = account.split("/");
    return this.#byAccount.get(account) ?? [this.synthesize(namespace, name)];
  }

  /** Makes a synthetic workload, which gets a sidecar if the other pods of its namespace do. */
  synthesize(namespace: string, account?: string, labels?: Labels): Workload {
    return this.#inItsNamespace(syntheticWorkload(namespace, account, labels));
  }

  #inItsNamespace(workload: Workload): Workload {
    return { ...workload, withoutSidecar: workload.withoutSidecar ?? this.#withoutSidecars.get(workload.namespace) };
  }

  named(namespace: string, name: string): Workload[] {
    return this.#byName.get(`${namespace}/${name}`) ?? [];
  }

  selectedBy(namespace: string, selector: Labels): Workload[] {
    const [fewest = this.#byNamespace.get(namespace) ?? []] = Object.entries(selector)
      .map((label) => this.#byLabel.get(`${namespace} ${label}`) ?? [])
      .sort((a, b) => a.length - b.length);
    return fewest.filter((workload) => hasLabels(workload, selector));
  }
}

/** A cluster keeps old ReplicaSets, finished Jobs and their Pods, which serve nothing. */
function makesPods({ kind, metadata, status }: KubeObject): boolean {
  if (kind === "Pod") return !(isJsonObject(status) && (status.phase === "Succeeded" || status.phase === "Failed"));
  return !((kind === "ReplicaSet" || kind === "Job") && metadata.ownerReferences?.length);
}
