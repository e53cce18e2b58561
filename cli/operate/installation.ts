/** The functions as a cluster runs them: each built with the settings of its Knative Service. */
import * as z from "zod";
import { createApp } from "../../shared/app/app.ts";
import { type FunctionFactory, listMissingInputs, type MeshFunction } from "../../shared/app/function.ts";
import type { Operations } from "../../shared/app/operations.ts";
import type { Cluster } from "../../shared/cluster/cluster.ts";
import { hasStatus } from "../../shared/cluster/errors.ts";
import type { Kind } from "../../shared/cluster/kind.ts";
import type { KubeObject } from "../../shared/cluster/object.ts";
import { createReader, ifServed, type Reader } from "../../shared/cluster/reader.ts";
import type { Runtime } from "../../shared/cluster/runtime.ts";
import { KnativeService } from "../../shared/deploy/kinds.ts";
import { FUNCTION_LABEL, INSTALL_SELECTOR, WORKLOAD_TYPE_LABEL } from "../../shared/deploy/names.ts";
import { quietly } from "../../shared/offline/simulate.ts";
import { coreSettings, type Env, SettingsError } from "../../shared/runtime/settings.ts";

export interface Deployed {
  name: string;
  meshFunction: MeshFunction;
  operations: Operations;
  runtime: Runtime;
  /** Its Knative Service. Without one, the function has the caller's settings. */
  service?: KubeObject;
  /** The environment variables of its Knative Service. */
  settings: Record<string, string>;
  /** Why the function refuses `settings`. It then has the caller's settings instead. */
  settingsError?: SettingsError;
}

export interface LocateOptions {
  cluster: Cluster;
  env: Env;
  /** The caller's settings take precedence over the install's. */
  override?: boolean;
  dryRun?: boolean;
  /** With this, a caller who may not list Knative Services is told so, and the functions have the caller's settings. */
  onForbidden?(): void;
}

const podTemplate = z.object({
  template: z.object({
    spec: z.object({
      containers: z.array(
        z.object({
          image: z.string().default(""),
          args: z.array(z.string()).default([]),
          env: z.array(z.object({ name: z.string(), value: z.string().optional() })).default([]),
        }),
      ),
    }),
  }),
});

/** Reads the containers of a Deployment or a Knative Service. */
export function readContainers({ spec }: KubeObject) {
  return podTemplate.safeParse(spec).data?.template.spec.containers ?? [];
}

/** The literal variables of a workload's first container, as that container sees them. */
export function readVariables(workload: KubeObject): Record<string, string> {
  const variables = readContainers(workload)[0]?.env ?? [];
  return Object.fromEntries(
    variables.flatMap(({ name, value }) => (value === undefined ? [] : [[name, value.replaceAll("$$", "$")]])),
  );
}

export const owningFunction = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[FUNCTION_LABEL];

export const isFromChart = (object: KubeObject | undefined) =>
  object?.metadata.annotations?.["meta.helm.sh/release-name"] !== undefined;

/** Argo CD and Flux mark what they apply with these, and create it again when it is deleted. */
const GITOPS_MARKS = [
  "argocd.argoproj.io/tracking-id",
  "kustomize.toolkit.fluxcd.io/name",
  "helm.toolkit.fluxcd.io/name",
];

export function findGitOpsMark(object: KubeObject | undefined): string | undefined {
  const marks = { ...object?.metadata.labels, ...object?.metadata.annotations };
  return GITOPS_MARKS.find((key) => key in marks);
}

/** The install's objects of a kind. A cluster that lacks the kind has none. */
export async function listInstalled(reader: Reader, kind: Kind, namespace: string): Promise<KubeObject[]> {
  const labelled = (await ifServed(reader.list(kind, { namespace, labelSelector: INSTALL_SELECTOR }))) ?? [];
  return labelled.filter((object) => !isKnativesOwn(object));
}

/** Knative copies a Service's labels to the Deployments and Services behind it, and scales and deletes those itself. */
function isKnativesOwn({ metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ apiVersion }) => apiVersion.includes(".knative.dev/")) ?? false;
}

export async function hasInputs(reader: Reader, deployed: Deployed): Promise<boolean> {
  return (await listMissingInputs(reader, deployed.meshFunction)).length === 0;
}

/** Whether the cluster holds any policy that the function is meant to enforce. */
export async function hasPolicies(reader: Reader, { meshFunction, operations }: Deployed): Promise<boolean> {
  if (operations.hasPolicies) return operations.hasPolicies(reader);
  const { reconcilers = [], webhook } = meshFunction;
  const declared = reconcilers.flatMap(({ watches, inputs = [] }) => [
    ...watches.filter(({ seeds }) => seeds),
    ...inputs,
  ]);
  // Namespaces and Pods are inputs too, but they are no policies.
  const custom = declared.map(({ kind }) => kind).filter(({ group }) => group.includes("."));
  const answers = [...custom, ...(webhook?.policyKinds ?? [])].map((kind) => ifServed(reader.exists(kind)));
  return (await Promise.all(answers)).includes(true);
}

export async function locateFunctions(
  factories: readonly FunctionFactory[],
  { cluster, env, override, dryRun, onForbidden }: LocateOptions,
): Promise<Deployed[]> {
  const { namespace } = coreSettings(env);
  const labelSelector = `${INSTALL_SELECTOR},${WORKLOAD_TYPE_LABEL}=events`;
  const listed = ifServed(createReader(cluster).list(KnativeService, { labelSelector })).catch((error) => {
    if (!onForbidden || !hasStatus(error, 403)) throw error;
    onForbidden();
  });
  const services = (await listed) ?? [];

  async function build(factory: FunctionFactory, env: Env) {
    const { functions, runtime } = createApp([factory], { cluster, env, dryRun });
    const meshFunction = functions[0] as MeshFunction;
    const operations = (await meshFunction.operations?.()) ?? {};
    return { name: meshFunction.name, meshFunction, operations, runtime: quietly(runtime) };
  }

  async function locate(factory: FunctionFactory): Promise<Deployed> {
    const local = await build(factory, env);
    const candidates = services.filter((service) => owningFunction(service) === local.name);
    const service = candidates.find(({ metadata }) => metadata.namespace === namespace);
    if (!service) {
      const elsewhere = candidates[0]?.metadata.namespace;
      if (!elsewhere) return { ...local, settings: {} };
      throw new SettingsError(`${local.name} runs in ${elsewhere}, not in ${namespace}; set MESHWRIGHT_NAMESPACE`);
    }
    const settings = readVariables(service);
    const given = override ? Object.fromEntries(Object.entries(env).filter(([, value]) => value)) : {};
    try {
      return { ...(await build(factory, { ...settings, ...given })), service, settings };
    } catch (error) {
      if (!(error instanceof SettingsError)) throw error;
      return { ...local, service, settings, settingsError: error };
    }
  }
  return Promise.all(factories.map(locate));
}
