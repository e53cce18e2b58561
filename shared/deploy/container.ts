/** What all of an install's containers have in common. */
import type { FunctionInstall, WorkloadType } from "./names.ts";
import type { InstallOptions } from "./options.ts";

/** A placeholder, since the project has no registry of its own. */
export const IMAGE = "meshwright";
/** We write this adapter's configuration, which is internal to Knative, so the default is the release that was tested. */
export const ADAPTER_IMAGE = "gcr.io/knative-releases/knative.dev/eventing/cmd/apiserver_receive_adapter:v1.22.2";

/** The `restricted` Pod Security level, met by the container alone: Knative refuses a Pod's own `securityContext`. */
export const SECURITY_CONTEXT = {
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  readOnlyRootFilesystem: true,
  runAsNonRoot: true,
  seccompProfile: { type: "RuntimeDefault" },
};

/** Requests are the measured sizes in docs/install.md, rounded up. A CPU limit would only turn bursts into timeouts. */
const MEMORY = {
  events: { request: "160Mi", limit: "1Gi" },
  reviews: { request: "96Mi", limit: "512Mi" },
  registration: { request: "64Mi", limit: "512Mi" },
  watch: { request: "64Mi", limit: "512Mi" },
};

/** The limit holds a server and three CUE evaluators at their largest, so that no policy can have the pod killed. */
const MEMORY_WITH_CUE = {
  events: { request: "160Mi", limit: "2Gi" },
  reviews: { request: "384Mi", limit: "2Gi" },
  registration: { request: "96Mi", limit: "2Gi" },
  watch: MEMORY.watch,
};

/** On a busy node a container gets CPU in proportion to its request, and every write waits for a review. */
const CPU = { events: "50m", reviews: "100m", registration: "10m", watch: "10m" };

export function containerResources({ name }: FunctionInstall, type: WorkloadType) {
  const { request, limit } = (name === "override-policy" ? MEMORY_WITH_CUE : MEMORY)[type];
  return { requests: { cpu: CPU[type], memory: request }, limits: { memory: limit } };
}

/** Kubernetes expands `$(NAME)` in arguments and variables, and makes `$` of `$$`. */
const literal = (text: string) => text.replaceAll("$", () => "$$");

export function buildEnv(variables: Readonly<Record<string, string>>) {
  return Object.entries(variables).map(([name, value]) => ({ name, value: literal(value) }));
}

export function serverContainer(
  install: FunctionInstall,
  type: WorkloadType,
  options: InstallOptions,
  flags: readonly string[] = [],
) {
  const { image = IMAGE, modules = [], settings } = options;
  return {
    name: "meshwright",
    image,
    args: [
      type === "registration" ? "register" : "serve",
      install.name,
      ...modules.flatMap((file) => ["--module", file]),
      ...flags,
    ].map(literal),
    env: buildEnv({ MESHWRIGHT_NAMESPACE: install.namespace, ...settings }),
    resources: containerResources(install, type),
    securityContext: SECURITY_CONTEXT,
  };
}
