/** What `doctor` says of the programs and the objects that a guarded gateway relies on. */

import * as z from "zod";
import { broken, type Fault, risky } from "../../shared/app/fault.ts";
import { Pod } from "../../shared/cluster/core-kinds.ts";
import { defineKind } from "../../shared/cluster/kind.ts";
import { describeObject, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig, listConfigHosts } from "../../shared/mesh/authorino/auth-config.ts";
import { deniesVirtualServices, insertsCheckFilter } from "../../shared/mesh/istio/route-patches.ts";
import { findContainers } from "../../shared/mesh/istio/version.ts";
import { GATEWAY_LABEL, hasLabels } from "../../shared/mesh/istio/workload.ts";
import { ANY_HOST } from "../../shared/mesh/routing/hostnames.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { VIRTUAL_SERVICES_ANNOTATION } from "./gateway/guards.ts";
import { indexOtherProviders } from "./gateway/other-providers.ts";
import { readConfigSource, readGuardKey, readIstioSource } from "./labels.ts";
import type { AuthSettings } from "./settings.ts";

const customSpec = z.object({
  action: z.literal("CUSTOM"),
  selector: z.object({ matchLabels: z.record(z.string(), z.string()) }).optional(),
  targetRefs: z.array(z.object({ name: z.string() })).default([]),
});

export async function checkGuards(reader: Reader, settings: AuthSettings): Promise<Fault[]> {
  const [policies = [], filters = []] = await Promise.all(
    [AuthorizationPolicy, EnvoyFilter].map((kind) => ifServed(reader.list(kind))),
  );
  const ours = policies.filter((policy) => readIstioSource(policy) !== undefined);
  const findOtherProviders = indexOtherProviders(
    policies.filter((policy) => !ours.includes(policy)),
    settings,
  );
  const clashes = ours.flatMap(({ metadata: { namespace = "" }, spec }) => {
    const { selector, targetRefs } = customSpec.safeParse(spec).data ?? { targetRefs: [] };
    const selectors = selector ? [selector.matchLabels] : targetRefs.map(({ name }) => ({ [GATEWAY_LABEL]: name }));
    return selectors.flatMap((labels) => findOtherProviders({ namespace, labels }));
  });
  const faults = unique(clashes).map((clash) =>
    broken(
      "ProviderConflict",
      `AuthPolicies use the provider ${settings.provider} on a gateway, and ${clash}. Istio denies the requests of both.`,
      "Remove that policy, or move its routes to another gateway.",
    ),
  );

  const tagging = new Set(
    filters.filter((filter) => insertsCheckFilter(filter, filter.metadata.namespace ?? "")).map(readGuardKey),
  );
  const isUntagged = (policy: KubeObject) => {
    const guardKey = readGuardKey(policy);
    return guardKey !== undefined && !tagging.has(guardKey) && !customSpec.safeParse(policy.spec).success;
  };
  for (const policy of ours.filter(isUntagged)) {
    const problem = `No EnvoyFilter tags requests for ${describeObject(policy)}, so it denies all of them.`;
    faults.push(broken("MissingFilter", problem, "Run: meshwright sync auth-policy"));
  }
  return faults;
}

const istioKind = (kind: string) =>
  defineKind({ group: "networking.istio.io", versions: ["v1", "v1beta1"], kind, plural: `${kind.toLowerCase()}s` });
const [IstioGateway, VirtualService] = [istioKind("Gateway"), istioKind("VirtualService")];
const Ingress = defineKind({ group: "networking.k8s.io", versions: ["v1"], kind: "Ingress", plural: "ingresses" });

/** The pods that serve Ingresses, unless the mesh's `ingressSelector` says otherwise. */
const INGRESS_PODS = { istio: "ingressgateway" };

const labels = z.record(z.string(), z.string());
const withSelector = z.object({ selector: labels.default({}) });
const withWorkloadSelector = z.object({ workloadSelector: z.object({ labels }) });
const withGateways = z.object({ gateways: z.array(z.string()) });
const ofIstioClass = z.object({ ingressClassName: z.literal("istio") });

export const VIRTUAL_SERVICE_KINDS = [IstioGateway, VirtualService, Ingress, Pod];

/** The VirtualServices and Ingresses that get 403, because they share the pods of a Gateway that a policy names. */
export async function listDeniedVirtualServices(reader: Reader) {
  const filters = (await ifServed(reader.list(EnvoyFilter))) ?? [];
  const strict = filters.filter((filter) => readGuardKey(filter) && deniesVirtualServices(filter));
  if (strict.length === 0) return [];
  const [gateways = [], services = [], ingresses = []] = await Promise.all(
    [IstioGateway, VirtualService, Ingress].map((kind) => ifServed(reader.list(kind))),
  );

  const found: { filter: KubeObject; denied: KubeObject[] }[] = [];
  for (const filter of strict) {
    const { namespace = "" } = filter.metadata;
    const selector = withWorkloadSelector.safeParse(filter.spec).data?.workloadSelector.labels ?? {};
    const labelSelector = Object.entries(selector)
      .map((label) => label.join("="))
      .join();
    const pods = await reader.list(Pod, { namespace, labelSelector });
    const labelSets = [selector, ...pods.map(({ metadata }) => metadata.labels ?? {})];
    const picksPods = (wanted: Record<string, string>) =>
      labelSets.some((own) => hasLabels({ namespace, labels: own }, wanted));

    const sharing = gateways.filter(({ spec }) => picksPods(withSelector.safeParse(spec).data?.selector ?? {}));
    const names = new Set(sharing.map(({ metadata }) => qualifiedName(metadata)));
    const isBound = ({ metadata, spec }: KubeObject) =>
      withGateways
        .safeParse(spec)
        .data?.gateways.some((name) => names.has(name) || names.has(`${metadata.namespace}/${name}`));
    const isIstios = ({ metadata, spec }: KubeObject) =>
      ofIstioClass.safeParse(spec).success || metadata.annotations?.["kubernetes.io/ingress.class"] === "istio";
    const denied = [...services.filter(isBound), ...(picksPods(INGRESS_PODS) ? ingresses.filter(isIstios) : [])];
    if (denied.length > 0) found.push({ filter, denied });
  }
  return found;
}

export async function checkVirtualServices(reader: Reader): Promise<Fault[]> {
  return (await listDeniedVirtualServices(reader)).map(({ filter, denied }) =>
    risky(
      "VirtualServicesDenied",
      `An AuthPolicy names a Gateway on the pods that ${describeObject(filter)} guards, so these get 403 there: ${denied.map(describeObject).join(", ")}.`,
      `Make them HTTPRoutes, or leave them open by annotating that Gateway with ${VIRTUAL_SERVICES_ANNOTATION}=open.`,
    ),
  );
}

export async function checkAuthorino(reader: Reader): Promise<Fault[]> {
  const [containers, configs = []] = await Promise.all([
    findContainers(reader, /^authorino$/),
    ifServed(reader.list(AuthConfig)),
  ]);
  const faults: Fault[] = [];
  for (const { deployment, command, args, env } of containers) {
    const flag = /(?:^|\s)--timeout[=\s](\S+)/.exec([...command, ...args].join(" "))?.[1];
    const timeout = flag ?? env.find(({ name }) => name === "TIMEOUT")?.value;
    if (!Number(timeout)) continue;
    const problem = `${describeObject(deployment)} runs Authorino with a timeout of ${timeout} ms. Up to 0.27.0, Authorino skips the authorization rules of a request whose time runs out, and allows it.`;
    faults.push(
      risky(
        "AuthorinoTimeout",
        problem,
        "Remove --timeout, and set the timeout on Istio's extension provider, where it denies.",
      ),
    );
  }
  for (const config of configs.filter((each) => !readConfigSource(each) && listConfigHosts(each).includes(ANY_HOST))) {
    const problem = `${describeObject(config)} lists the host *, so it judges the requests of any AuthPolicy whose own AuthConfig is missing.`;
    faults.push(risky("CatchAllAuthConfig", problem, "List its hostnames in place of *."));
  }
  return faults;
}
