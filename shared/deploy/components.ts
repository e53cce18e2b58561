/** The components of the chart and of `knative/components/`: what each chooses, and what it is for. */
import type { MeshFunction } from "../app/function.ts";
import { formatApiVersion, resourceName } from "../cluster/kind.ts";
import type { InstallOptions } from "./options.ts";
import { groupSources, isChosen } from "./source-groups.ts";

export interface Component extends InstallOptions {
  purpose: string;
  /** The functions that it changes. Default: all. */
  functions?: readonly string[];
  /** The APIs that the cluster must serve, as `plural.group/version`. */
  needs?: readonly string[];
  /** Whether a cluster that serves those APIs, and not the preferred versions of them, is watched only with it. */
  followsFromCrds?: boolean;
}

function smi(purpose: string, versions: { access?: string; specs?: string }): Component {
  const needs = [
    ...(versions.access ? [`traffictargets.access.smi-spec.io/${versions.access}`] : []),
    ...(versions.specs ? [`httproutegroups.specs.smi-spec.io/${versions.specs}`] : []),
  ];
  const apiVersions = needs.map((api) => api.slice(api.indexOf(".") + 1));
  return { purpose, functions: ["traffic-target"], needs, apiVersions, followsFromCrds: true };
}

const ISTIO_RBAC = ["serviceroles.rbac.istio.io/v1alpha1", "servicerolebindings.rbac.istio.io/v1alpha1"];

/** In the order in which a kustomization lists them. */
export const COMPONENTS = {
  "smi-v1alpha1": smi("Watches SMI's v1alpha1 targets and routes.", { access: "v1alpha1", specs: "v1alpha1" }),
  "smi-v1alpha2": smi("Watches SMI's v1alpha2 targets and v1alpha3 routes.", { access: "v1alpha2", specs: "v1alpha3" }),
  "smi-v1alpha4": smi("Watches SMI's v1alpha4 targets.", { access: "v1alpha4" }),
  "smi-routes-v1alpha2": smi("Watches SMI's v1alpha2 routes.", { specs: "v1alpha2" }),
  "smi-routes-v1alpha3": smi("Watches SMI's v1alpha3 routes.", { specs: "v1alpha3" }),
  "auth-policy-v1": {
    purpose: "Watches AuthPolicy v1 in place of v1beta2, and creates that CRD if the cluster has neither.",
    functions: ["auth-policy"],
    needs: ["authpolicies.kuadrant.io/v1"],
    followsFromCrds: true,
    apiVersions: ["kuadrant.io/v1"],
    crdVersions: ["kuadrant.io/v1"],
  },
  "service-role": {
    purpose: "Writes ServiceRoles and ServiceRoleBindings beside the AuthorizationPolicies.",
    functions: ["traffic-target"],
    needs: ISTIO_RBAC,
    settings: { MESHWRIGHT_SMI_OUTPUT: "authorization-policy,service-role" },
  },
  "service-role-only": {
    purpose: "Writes ServiceRoles and ServiceRoleBindings alone, for an Istio that has no AuthorizationPolicy.",
    functions: ["traffic-target"],
    needs: ISTIO_RBAC,
    settings: { MESHWRIGHT_SMI_OUTPUT: "service-role" },
  },
  "rate-limits": {
    purpose: "Watches RateLimitPolicies and the Limitador.",
    functions: ["route"],
    needs: ["ratelimitpolicies.apim.kuadrant.io/v1alpha1", "limitadors.limitador.kuadrant.io/v1alpha1"],
    followsFromCrds: true,
    optionalKinds: ["ratelimitpolicies.apim.kuadrant.io", "limitadors.limitador.kuadrant.io"],
  },
  "mirror-tokens": {
    purpose: "Copies each refreshed token into its policy, as kinitiras does.",
    functions: ["override-policy"],
    settings: { MESHWRIGHT_MIRROR_TOKENS: "true" },
  },
  "admit-existing": {
    purpose: "Applies override and validate policies to stored ConfigMaps and Deployments.",
    functions: ["override-policy"],
    settings: { MESHWRIGHT_ADMIT_EXISTING: "v1/ConfigMap,apps/v1/Deployment" },
  },
  "cert-manager": {
    purpose: "Has cert-manager issue the webhooks' certificates.",
    needs: ["certificates.cert-manager.io/v1", "issuers.cert-manager.io/v1"],
    certManager: true,
  },
  "no-opt-in": {
    purpose: "Sends every object to override and validate policies, with or without the opt-in label.",
    functions: ["override-policy"],
    settings: { MESHWRIGHT_OVERRIDE_OPT_IN: "false" },
  },
  "verified-senders": {
    purpose: "Takes events only from senders with an OIDC token. Knative Eventing needs authentication-oidc.",
    settings: { MESHWRIGHT_VERIFY_SENDERS: "true" },
  },
  "knative-webhooks": {
    purpose: "Answers override-policy's reviews at a Knative Service. Knative Serving needs cluster-local-domain-tls.",
    functions: ["override-policy"],
    knativeReviews: ["override-policy"],
  },
  "no-crds": {
    purpose: "Leaves the functions' CRDs to you. The functions then neither create them nor have the right to.",
    skipCrds: true,
  },
  "scale-to-zero": {
    purpose:
      "Sweeps the functions that can stop every ten minutes, so that they do. A lost event is repaired that much later.",
    scaleToZero: true,
  },
  broker: {
    purpose:
      "Sends the ApiServerSources' events through a Broker, which retries for minutes where a source gives up in seconds.",
    broker: true,
  },
} satisfies Record<string, Component>;

/** It replaces what other components change, so kustomize has it as an overlay with components of its own. */
export const DIRECT_ADAPTERS: Component = {
  purpose: "Runs Knative's adapter as plain Deployments, which a new namespace does not restart.",
  directAdapters: true,
};

export const appliesTo = ({ functions }: Component, functionName: string) => functions?.includes(functionName) ?? true;

/** A component for each optional kind that none of `COMPONENTS` watches, named as its source is, and then those. */
export function listComponents(functions: readonly MeshFunction[]): Record<string, Component> {
  const named: Record<string, Component> = COMPONENTS;
  const derived = functions.flatMap((meshFunction) => {
    const own = Object.values(named).filter((component) => appliesTo(component, meshFunction.name));
    const unwatched = groupSources(meshFunction).filter(
      (group) => !own.some((component) => isChosen(group, component)),
    );
    return unwatched.map(({ name, kinds }): [string, Component] => [
      name,
      {
        purpose: `Watches ${kinds.map(resourceName).join(", ")} for ${meshFunction.name}.`,
        functions: [meshFunction.name],
        needs: kinds.map((kind) => `${kind.plural}.${formatApiVersion(kind)}`),
        followsFromCrds: true,
        optionalKinds: kinds.map(resourceName),
      },
    ]);
  });
  return { ...Object.fromEntries(derived), ...named };
}
