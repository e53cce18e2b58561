/**
 * What the API server adds to a Pod or a pod template before any webhook sees it, for offline admission.
 *
 * A Pod with `limits: {memory: 256Mi}` reaches a webhook with the same `requests`. So a rule that demands a request
 * passes in a cluster, and has to pass in `render`. The defaults are taken out again before the result is printed.
 *
 * https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/apis/core/v1/defaults.go
 */
import { type KubeObject, parseGroup } from "../cluster/object.ts";
import { cloneJson, equalJson, isJsonObject, type JsonObject, member } from "../patch/json.ts";

const TEMPLATE = ["spec", "template", "spec"];

/** By group and kind. */
const WORKLOADS = new Map([
  ["/Pod", { podSpec: ["spec"], hasReplicas: false }],
  ["/PodTemplate", { podSpec: ["template", "spec"], hasReplicas: false }],
  ["/ReplicationController", { podSpec: TEMPLATE, hasReplicas: true }],
  ["apps/Deployment", { podSpec: TEMPLATE, hasReplicas: true }],
  ["apps/ReplicaSet", { podSpec: TEMPLATE, hasReplicas: true }],
  ["apps/StatefulSet", { podSpec: TEMPLATE, hasReplicas: true }],
  ["apps/DaemonSet", { podSpec: TEMPLATE, hasReplicas: false }],
  ["batch/Job", { podSpec: TEMPLATE, hasReplicas: false }],
  ["batch/CronJob", { podSpec: ["spec", "jobTemplate", ...TEMPLATE], hasReplicas: false }],
]);

const FILE_MODE = 0o644;
const NODE_TAINTS = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/** Returns an object of any other kind as it is. `plugins` are the admission plugins that are on by default. */
export function withDefaults(given: KubeObject, { plugins = true } = {}): KubeObject {
  const workload = WORKLOADS.get(`${parseGroup(given.apiVersion)}/${given.kind}`);
  if (!workload) return given;
  const object = cloneJson(given);
  if (workload.hasReplicas) fill(object.spec, { replicas: 1 });
  const podSpec = mapAt(object, ...workload.podSpec);
  if (!podSpec) return object;
  defaultPodSpec(podSpec);
  if (given.kind === "Pod") defaultPod(podSpec);
  if (given.kind === "Pod" && plugins) runAdmissionPlugins(podSpec);
  return object;
}

function defaultPodSpec(spec: JsonObject): void {
  fill(spec, {
    dnsPolicy: "ClusterFirst",
    restartPolicy: "Always",
    schedulerName: "default-scheduler",
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  });
  const account = spec.serviceAccountName || spec.serviceAccount;
  if (account) Object.assign(spec, { serviceAccountName: account, serviceAccount: account });
  for (const container of listContainers(spec)) defaultContainer(container);
  for (const volume of mapsIn(spec.volumes)) {
    for (const source of ["configMap", "secret", "downwardAPI", "projected"])
      fill(volume[source], { defaultMode: FILE_MODE });
    fill(volume.hostPath, { type: "" });
  }
}

function defaultContainer(container: JsonObject): void {
  fill(container, {
    imagePullPolicy: isLatest(container.image) ? "Always" : "IfNotPresent",
    resources: {},
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
  });
  for (const port of mapsIn(container.ports)) fill(port, { protocol: "TCP" });
  for (const variable of mapsIn(container.env)) fill(mapAt(variable, "valueFrom", "fieldRef"), { apiVersion: "v1" });
  for (const probe of mapsIn([container.livenessProbe, container.readinessProbe, container.startupProbe])) {
    fill(probe, { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 });
    fill(probe.httpGet, { path: "/", scheme: "HTTP" });
  }
  // YAML's `cpu: 0.5` is a number, and the API server writes every quantity as text.
  for (const amounts of mapsIn(["requests", "limits"].map((side) => mapAt(container, "resources", side)))) {
    for (const [name, amount] of Object.entries(amounts)) {
      if (typeof amount === "number")
        amounts[name] = Number.isInteger(amount) ? `${amount}` : `${Math.round(amount * 1000)}m`;
    }
  }
}

/** Pod templates do not get these. */
function defaultPod(spec: JsonObject): void {
  fill(spec, { enableServiceLinks: true });
  for (const container of listContainers(spec)) {
    const limits = mapAt(container, "resources", "limits") ?? {};
    if (Object.keys(limits).length > 0) fill(container.resources, { requests: {} });
    fill(mapAt(container, "resources", "requests"), limits);
    if (spec.hostNetwork) for (const port of mapsIn(container.ports)) fill(port, { hostPort: port.containerPort });
  }
}

/** The plugins ServiceAccount (without its token's volume), Priority and DefaultTolerationSeconds. */
function runAdmissionPlugins(spec: JsonObject): void {
  fill(spec, { serviceAccountName: "default", serviceAccount: "default" });
  if (!spec.priorityClassName) fill(spec, { priority: 0, preemptionPolicy: "PreemptLowerPriority" });
  const given = mapsIn(spec.tolerations);
  const isTolerated = (taint: string) =>
    given.some(({ key, effect }) => (!key || key === taint) && (!effect || effect === "NoExecute"));
  const added = NODE_TAINTS.filter((taint) => !isTolerated(taint));
  spec.tolerations = [
    ...given,
    ...added.map((key) => ({ key, operator: "Exists", effect: "NoExecute", tolerationSeconds: 300 })),
  ];
}

function isLatest(image: unknown): boolean {
  if (typeof image !== "string") return false;
  const [name = "", digest] = image.split("@");
  const tag = /:([^/:]+)$/.exec(name)?.[1];
  return tag === undefined ? digest === undefined : tag === "latest";
}

const mapsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isJsonObject) : []);
const listContainers = (spec: JsonObject) => [...mapsIn(spec.initContainers), ...mapsIn(spec.containers)];

function mapAt(root: JsonObject, ...path: string[]): JsonObject | undefined {
  const value = path.reduce<unknown>((node, key) => (isJsonObject(node) ? node[key] : undefined), root);
  return isJsonObject(value) ? value : undefined;
}

function fill(target: unknown, defaults: JsonObject): void {
  if (!isJsonObject(target)) return;
  for (const [key, value] of Object.entries(defaults)) {
    if ((target[key] ?? "") === "") target[key] = value;
  }
}

/** The defaults that one write has been given, at first and after each mutation. */
export class AppliedDefaults {
  readonly #steps: { given: KubeObject; defaulted: KubeObject }[] = [];

  apply(given: KubeObject, options: { plugins: boolean }): KubeObject {
    const defaulted = withDefaults(given, options);
    if (defaulted !== given) this.#steps.push({ given, defaulted });
    return defaulted;
  }

  /** The defaults stay where applying the result would give others, as when a rule has raised the limit that a request was copied from. */
  undo(mutated: KubeObject): KubeObject {
    const bare = this.#steps.reduceRight(
      (object, { given, defaulted }) => undoDefaults(given, defaulted, object) as KubeObject,
      mutated,
    );
    return this.#steps.length < 2 || equalJson(withDefaults(bare), withDefaults(mutated)) ? bare : mutated;
  }
}

function undoDefaults(given: unknown, defaulted: unknown, mutated: unknown): unknown {
  if (equalJson(defaulted, mutated)) return given;
  if (isJsonObject(defaulted) && isJsonObject(mutated)) {
    const original = isJsonObject(given) ? given : {};
    const entries = Object.entries(mutated).map(([key, value]) => [
      key,
      undoDefaults(member(original, key), member(defaulted, key), value),
    ]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  if (!Array.isArray(defaulted) || !Array.isArray(mutated)) return mutated;
  const items = mutated.map((item) => {
    const index = defaulted.findIndex((other) => equalJson(other, item) || (item?.name && other?.name === item.name));
    return index < 0 ? item : undoDefaults(Array.isArray(given) ? given[index] : undefined, defaulted[index], item);
  });
  return items.filter((item) => item !== undefined);
}
