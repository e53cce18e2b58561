/** The pods that policies select, from Pods and from pod templates. */

import { isIP } from "node:net";
import * as z from "zod";
import { describeObject, isFinishedPod, type KubeObject } from "../cluster/object.ts";
import { ACCOUNT_LABEL, accountLabel } from "../desired/smi.ts";
import {
  findMembership,
  joinsMesh,
  type Membership,
  type NamespaceSettings,
  type PodSettings,
} from "../mesh/istio/membership.ts";
import { hasLabels, type Labels } from "../mesh/istio/workload.ts";
import type { ContainerPort } from "../mesh/network/network-policy.ts";
import type { FactChanges } from "../mesh/predicate/fields.ts";
import { isJsonObject } from "../patch/json.ts";
import { append, cached, groupBy } from "../runtime/collections.ts";
import { parse } from "../runtime/parse.ts";

export interface Workload extends PodSettings {
  namespace: string;
  /** A synthetic workload that is known only by a selector has none. */
  account?: string;
  /** A synthetic workload has none. */
  object?: KubeObject;
  ports: readonly ContainerPort[];
  mesh: Membership;
  /** Only a Pod that runs has any, and on a dual-stack cluster it has two. Its main one comes first. */
  addresses?: readonly string[];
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
  /** The subset of a DestinationRule that the route names. */
  subset?: string;
  /** Why the proxy answers with an error in this backend's place. */
  refusal?: string;
  /** What is taken for granted about it, as a clause. */
  assumption?: string;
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
      port: findPodPort(workload, port),
    })),
  );
}

export function findPodPort({ ports }: Workload, target: number | string): number | undefined {
  return typeof target === "number" ? target : ports.find(({ name }) => name === target)?.containerPort;
}

/** The sidecar gets only these ports, or all but these. */
interface Capture {
  only: boolean;
  ports: readonly string[];
}

const textMap = z.record(z.string(), z.string()).nullish();
const containerPort = z.object({ name: z.string().nullish(), containerPort: z.int(), protocol: z.string().nullish() });
const container = z.object({
  name: z.string().nullish(),
  image: z.string().nullish(),
  args: z.array(z.unknown()).nullish(),
  ports: z.array(containerPort).nullish(),
});
const containers = z.array(container).nullish();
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
  status: z
    .object({ podIP: z.string().nullish(), podIPs: z.array(z.object({ ip: z.string().nullish() })).nullish() })
    .nullish(),
});

export function readPodTemplate(object: KubeObject): unknown {
  const under = (parent: unknown, key: string) =>
    isJsonObject(parent) && isJsonObject(parent.spec) ? parent.spec[key] : undefined;
  if (object.kind === "Pod") return object;
  return under(object.kind === "CronJob" ? under(object, "jobTemplate") : object, "template");
}

type FindNamespace = (name: string) => NamespaceSettings;

const unknownNamespace: FindNamespace = (name) => ({ name, assume: "sidecar" });

/** Returns the workload, or the reason why it cannot be read. */
export function readWorkload(object: KubeObject, findNamespace = unknownNamespace): Workload | string {
  const pod = parse(podSchema, readPodTemplate(object));
  if (!pod.ok) return `the pods of ${describeObject(object)} cannot be read: ${pod.problem}`;
  const { metadata, spec, status } = pod.value;
  const account = spec?.serviceAccountName || spec?.serviceAccount || "default";
  // A Pod has the label or lacks it. Those that a template will yield get it from the webhook.
  const labels = { ...metadata?.labels, ...(object.kind === "Pod" ? {} : accountLabels(account)) };
  const { namespace = "" } = object.metadata;
  const all = [spec?.containers ?? [], spec?.initContainers ?? []].flat();
  const written = [status?.podIP, ...(status?.podIPs ?? []).map(({ ip }) => ip)];
  const addresses = written.flatMap((ip) => (ip && isIP(ip) ? ip : []));
  const settings: PodSettings = {
    labels,
    annotations: metadata?.annotations ?? undefined,
    hostNetwork: spec?.hostNetwork ?? undefined,
    proxy: all.find(({ name }) => name === "istio-proxy"),
    isRunning: addresses.length > 0,
  };
  return {
    ...settings,
    namespace,
    account,
    object,
    addresses,
    ports: all.flatMap(({ ports }) => ports ?? []),
    mesh: findMembership(settings, findNamespace(namespace)),
    capture: readCapture(metadata?.annotations),
  };
}

/** A sidecar serves its own health and metrics on these, and applies no policy there. */
export const SIDECAR_PORTS: readonly number[] = [15020, 15021, 15090];

function readCapture(annotations: Labels | null | undefined): Capture | undefined {
  const portsIn = (name: string, usual: string) =>
    (annotations?.[`traffic.sidecar.istio.io/${name}`] ?? usual).split(",").flatMap((port) => port.trim() || []);
  const only = portsIn("includeInboundPorts", "*");
  if (!only.includes("*")) return { only: true, ports: only.sort() };
  // Istio's injector excludes the agent's status port too, whichever that is.
  const excluded = [...portsIn("excludeInboundPorts", ""), annotations?.["status.sidecar.istio.io/port"] ?? []].flat();
  const except = excluded.filter((port) => port !== "0" && !SIDECAR_PORTS.includes(Number(port)));
  return except.length > 0 ? { only: false, ports: except.sort() } : undefined;
}

function accountLabels(account: string): Labels {
  return { [ACCOUNT_LABEL]: accountLabel(account) };
}

/** A synthetic workload exists nowhere. It serves to judge what is known only by its account or its labels. */
export function syntheticWorkload(
  namespace: string,
  account?: string,
  own: Labels = {},
  findNamespace = unknownNamespace,
): Workload {
  const labels = { ...(account ? accountLabels(account) : {}), ...own };
  return { namespace, account, labels, ports: [], mesh: findMembership({ labels }, findNamespace(namespace)) };
}

export function formatAccount({ namespace, account }: Workload): string {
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
  readonly #synthetic = new Map<string, Workload[]>();
  readonly #namespaceLabels: Map<string, Labels>;
  readonly #findNamespace: FindNamespace;

  /** `withWaypoints` names the namespaces that hold a waypoint, which is a sign of ambient mode. */
  constructor(
    objects: readonly KubeObject[],
    namespaces: readonly KubeObject[],
    withWaypoints: ReadonlySet<string | undefined> = new Set(),
  ) {
    this.#namespaceLabels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels ?? {}]));
    // Once one Namespace is labelled into the mesh, the lack of a label on another says that it is outside.
    const labelsDecide = [...this.#namespaceLabels.values()].some((labels) => joinsMesh(labels));
    this.#findNamespace = (name) => {
      const labels = this.#namespaceLabels.get(name);
      return {
        name,
        labels,
        assume: labels && labelsDecide ? undefined : withWaypoints.has(name) ? "ambient" : "sidecar",
      };
    };
    const read = objects.filter(makesPods).map((object) => readWorkload(object, this.#findNamespace));
    this.all = read.filter((each) => typeof each !== "string");
    this.unreadable = read.filter((each) => typeof each === "string");
    this.#byAccount = groupBy(this.all, formatAccount);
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
    const synthesize = () => {
      const [namespace = "", name] = account.split("/");
      return [this.synthesize(namespace, name)];
    };
    return this.#byAccount.get(account) ?? cached(this.#synthetic, account, synthesize);
  }

  /** Makes a synthetic workload, which gets a sidecar if the other pods of its namespace do. */
  synthesize(namespace: string, account?: string, labels?: Labels): Workload {
    return syntheticWorkload(namespace, account, labels, this.#findNamespace);
  }

  /** Reads an object of any kind that has a pod template, as a pod of its namespace. */
  read(object: KubeObject): Workload | string {
    return readWorkload(object, this.#findNamespace);
  }

  /** The names of the Namespace objects. */
  knownNamespaces(): string[] {
    return [...this.#namespaceLabels.keys()];
  }

  /** Returns `undefined` if the Namespace is not known. */
  findNamespaceLabels(name: string): Labels | undefined {
    return this.#namespaceLabels.get(name);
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
function makesPods(object: KubeObject): boolean {
  const { kind, metadata } = object;
  if (isFinishedPod(object)) return false;
  return !((kind === "ReplicaSet" || kind === "Job") && metadata.ownerReferences?.length);
}
