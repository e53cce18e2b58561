/** The pods that policies select, from Pods and from pod templates. */
import * as z from "zod";
import { describeObject, type KubeObject } from "../cluster/object.ts";
import { ACCOUNT_LABEL, accountLabel } from "../desired/smi.ts";
import { isJsonObject } from "../patch/json.ts";
import { append, groupBy } from "../runtime/collections.ts";
import { parse } from "../runtime/parse.ts";

export type Labels = Readonly<Record<string, string>>;

export interface Workload {
  namespace: string;
  /** Absent for a stand-in that is known only by a selector. */
  account?: string;
  labels: Labels;
  /** Absent for a stand-in. */
  object?: KubeObject;
  ports: readonly { name?: string | null; containerPort: number }[];
  /** Why a sidecar may see none of its requests. Ask `doubtAt`, which knows of single ports too. */
  doubt?: string;
  /** Absent if the sidecar gets every port. */
  capture?: Capture;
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

export function templateOf(object: KubeObject): unknown {
  const under = (parent: unknown, key: string) =>
    isJsonObject(parent) && isJsonObject(parent.spec) ? parent.spec[key] : undefined;
  if (object.kind === "Pod") return object;
  return under(object.kind === "CronJob" ? under(object, "jobTemplate") : object, "template");
}

/** The workload, or why it cannot be read. */
export function readWorkload(object: KubeObject): Workload | string {
  const pod = parse(podSchema, templateOf(object));
  if (!pod.ok) return `the pods of ${describeObject(object)} cannot be read: ${pod.problem}`;
  const { metadata, spec } = pod.value;
  const account = spec?.serviceAccountName || spec?.serviceAccount || "default";
  // A Pod has the label or lacks it. Those that a template will yield get it from the webhook.
  const labels = { ...metadata?.labels, ...(object.kind === "Pod" ? {} : labelsOfAccount(account)) };
  return {
    namespace: object.metadata.namespace ?? "",
    account,
    labels,
    object,
    ports: [spec?.containers ?? [], spec?.initContainers ?? []].flat().flatMap(({ ports }) => ports ?? []),
    doubt: spec?.hostNetwork ? "it is on the host's network, where no sidecar runs" : doubtOf(metadata ?? {}),
    capture: captureOf(metadata?.annotations),
  };
}

function doubtOf({ labels, annotations }: { labels?: Labels | null; annotations?: Labels | null }): string | undefined {
  if (annotations?.["sidecar.istio.io/interceptionMode"] === "NONE") return "its sidecar intercepts nothing";
  if (annotations?.[INJECT] === "false") return "it refuses a sidecar";
  const asked = labels?.[INJECT] ?? annotations?.[INJECT] ?? "";
  return ["", "true", "false"].includes(asked) ? undefined : `its ${INJECT} is neither true nor false`;
}

function captureOf(annotations: Labels | null | undefined): Capture | undefined {
  const portsIn = (name: string, usual: string) =>
    (annotations?.[`traffic.sidecar.istio.io/${name}`] ?? usual).split(",").flatMap((port) => port.trim() || []);
  const only = portsIn("includeInboundPorts", "*");
  if (!only.includes("*")) return { only: true, ports: only.sort() };
  // Istio's injector excludes its own status port in every Pod.
  const except = portsIn("excludeInboundPorts", "").filter((port) => port !== "15020");
  return except.length > 0 ? { only: false, ports: except.sort() } : undefined;
}

/** Why a sidecar may not see the requests to this port, or with no port, to some port. */
export function doubtAt({ doubt, capture }: Workload, port?: number): string | undefined {
  if (doubt || !capture) return doubt;
  if (port !== undefined && capture.ports.includes(String(port)) === capture.only) return undefined;
  const ports = capture.ports.join(", ");
  return capture.only ? `its sidecar gets only the ports [${ports}]` : `the ports [${ports}] bypass its sidecar`;
}

function doubtOfNamespace({ metadata: { labels } }: KubeObject): string | undefined {
  if (labels?.["istio.io/dataplane-mode"] === "ambient")
    return "its namespace is in ambient mode, which is not modelled";
  return labels?.["istio-injection"] === "disabled" ? "its namespace refuses sidecars" : undefined;
}

function labelsOfAccount(account: string): Labels {
  return { [ACCOUNT_LABEL]: accountLabel(account) };
}

/** A pod that exists nowhere, for judging what is known only by its account or its labels. */
export function standIn(namespace: string, account?: string, labels: Labels = {}): Workload {
  return { namespace, account, labels: { ...(account ? labelsOfAccount(account) : {}), ...labels }, ports: [] };
}

export function accountOf({ namespace, account }: Workload): string {
  return `${namespace}/${account}`;
}

export function hasLabels(workload: Workload, selector: Labels): boolean {
  return Object.entries(selector).every(([key, value]) => workload.labels[key] === value);
}

export class Workloads {
  readonly all: readonly Workload[];
  readonly unreadable: readonly string[];
  readonly #byAccount: Map<string, Workload[]>;
  readonly #byNamespace: Map<string, Workload[]>;
  readonly #byName: Map<string, Workload[]>;
  readonly #byLabel = new Map<string, Workload[]>();
  readonly #doubts: Map<string, string | undefined>;

  constructor(objects: readonly KubeObject[], namespaces: readonly KubeObject[]) {
    this.#doubts = new Map(namespaces.map((namespace) => [namespace.metadata.name, doubtOfNamespace(namespace)]));
    const read = objects.filter(makesPods).map(readWorkload);
    this.all = read.filter((each) => typeof each !== "string").map((each) => this.#placed(each));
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

  namespaces(): string[] {
    return [...this.#byNamespace.keys()];
  }

  /** Never empty: an account with no workload is given one. */
  of(account: string): Workload[] {
    const [namespace = "", name] = account.split("/");
    return this.#byAccount.get(account) ?? [this.standIn(namespace, name)];
  }

  /** A stand-in that would get a sidecar as the other pods of its namespace do. */
  standIn(namespace: string, account?: string, labels?: Labels): Workload {
    return this.#placed(standIn(namespace, account, labels));
  }

  #placed(workload: Workload): Workload {
    return { ...workload, doubt: workload.doubt ?? this.#doubts.get(workload.namespace) };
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
