/** The committed tree as kubectl builds it, and its Pods as local processes. */
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { objectKey } from "../../shared/cluster/object.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { findProgram } from "../support/api-server/programs.ts";
import { Child, folderWith, ROOT, type servers } from "../support/cli.ts";
import type { Live } from "../support/live.ts";

export const TREE = join(ROOT, "knative");
export const NAMESPACE = "meshwright";

/** The objects of a kustomization, by its path under `knative/` or an absolute one. */
export async function build(folder: string) {
  const child = new Child([findProgram("kubectl"), "kustomize", folder.startsWith("/") ? folder : join(TREE, folder)]);
  if ((await child.exited) !== 0 || child.stderr) throw new Error(`kustomize ${folder}: ${child.stderr}`);
  return [Bun.YAML.parse(child.stdout)].flat();
}

let copy: string | undefined;
let made = 0;

/** What a user's own kustomization gives, with `base` as its resource and these components. */
export function buildWith(base: string, components: string[], more = {}) {
  if (!copy) {
    copy = folderWith();
    cpSync(TREE, join(copy, "knative"), { recursive: true });
  }
  const folder = join(copy, `own-${++made}`);
  mkdirSync(folder);
  const paths = components.map((name) => `../knative/components/${name}`);
  const kustomization = { resources: [`../knative/${base}`], components: paths, ...more };
  writeFileSync(join(folder, "kustomization.yaml"), JSON.stringify(kustomization));
  return build(folder);
}

export const ofKind = (objects, kind: string) => objects.filter((object) => object.kind === kind);
export const asList = (items) => JSON.stringify({ apiVersion: "v1", kind: "List", items });

/** Knative Services and Deployments. */
export const workloadsOf = (objects) => objects.filter(({ spec }) => spec?.template);
export const workload = (objects, name: string) => workloadsOf(objects).find(({ metadata }) => metadata.name === name);
export const containerOf = ({ spec }) => spec.template.spec.containers[0];

/** The container's variables, and the credentials of its account. */
export async function podEnv(live: Live, object) {
  const variables = containerOf(object).env.map(({ name, value }) => [name, value]);
  const KUBECONFIG = await live.kubeconfigFor(NAMESPACE, object.spec.template.spec.serviceAccountName);
  return { ...Object.fromEntries(variables), KUBECONFIG };
}

/** Runs a Knative Service's container on loopback. */
export async function runService(live: Live, start: ReturnType<typeof servers>, service, more = {}) {
  const env = { ...(await podEnv(live, service)), K_SERVICE: service.metadata.name, ...more };
  return start(containerOf(service).args, { env });
}

/** Kustomize and Helm reorder objects, and rules and variables are appended in the order of the components. */
export function comparable(objects) {
  const sorted = (items) => unique(items.map((item) => JSON.stringify(item, Object.keys(item).sort()))).sort();
  const entries = JSON.parse(JSON.stringify(objects), (key, value) => {
    if (key === "image") return value.replace(/^meshwright:.*/, "meshwright");
    return key === "env" || (key === "rules" && value[0].verbs) ? sorted(value) : value;
  });
  return Object.fromEntries(entries.map((object) => [objectKey(object), object]));
}
