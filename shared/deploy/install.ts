/** A function's declarations as the objects that run it on Knative. */
import { INFRASTRUCTURE } from "../admission/matching.ts";
import type { MeshFunction } from "../app/function.ts";
import { CustomResourceDefinition, Namespace } from "../cluster/core-kinds.ts";
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { senderSettings, TokenReview } from "../events/senders.ts";
import { coreSettings, SettingsError } from "../runtime/settings.ts";
import { account } from "./account.ts";
import { brokerDestination, trigger } from "./broker.ts";
import { certificates } from "./certificate.ts";
import { requireDeployable } from "./deployable.ts";
import { ServiceAccount } from "./kinds.ts";
import { type FunctionInstall, INSTALL_LABELS, installNames } from "./names.ts";
import type { InstallOptions } from "./options.ts";
import { emptyConfigurations, registrarObjects, replicaRights } from "./registration/manifests.ts";
import { functionRights, right, sourceRights, webhookRights } from "./rights.ts";
import { canStop, eventService, reviewService } from "./service.ts";
import { groupSources, isChosen } from "./source-groups.ts";
import { adapter, apiServerSource, functionSink, pingSource } from "./sources.ts";
import { webhookServer } from "./webhook-server.ts";

const NAMESPACE_LABELS = {
  ...INSTALL_LABELS,
  "pod-security.kubernetes.io/enforce": "restricted",
  // Knative asks for a sidecar on each source's adapter, and the restricted level refuses a Pod with Istio's init container.
  "istio-injection": "disabled",
};

export function installNamespace({ settings = {} }: InstallOptions = {}): KubeObject {
  const { namespace, istioRootNamespace } = coreSettings(settings);
  if (["default", istioRootNamespace, ...INFRASTRUCTURE].includes(namespace)) {
    const why = "the install would refuse its privileged Pods and switch off its sidecars";
    throw new SettingsError(`MESHWRIGHT_NAMESPACE must name a namespace of Meshwright's own, not ${namespace}: ${why}`);
  }
  return { ...typeMeta(Namespace), metadata: { name: namespace, labels: NAMESPACE_LABELS } };
}

/** The servers, their accounts and the sources. They can be applied all at once, and in any order. */
export function installObjects(meshFunction: MeshFunction, options: InstallOptions = {}): KubeObject[] {
  requireDeployable(meshFunction);
  const install = identifyInstall(meshFunction, options);
  const { verified } = senderSettings(options.settings ?? {});
  const rights = [
    ...functionRights(meshFunction, install.namespace),
    ...(verified ? [right(TokenReview, ["create"])] : []),
    // With no right to update or delete a CRD, a function cannot replace one that is there.
    ...(meshFunction.crds && !options.skipCrds ? [right(CustomResourceDefinition, ["get", "create"])] : []),
  ];
  return [
    ...account(install, installNames(install.name).service, rights),
    eventService(meshFunction, install, options),
    ...eventSources(meshFunction, install, options, verified),
    ...webhookObjects(meshFunction, install, options),
  ];
}

/** The function's webhook configurations, which are among its `installObjects`. */
export function installConfigurations(meshFunction: MeshFunction, options: InstallOptions = {}): KubeObject[] {
  const { webhook } = meshFunction;
  return webhook ? emptyConfigurations(identifyInstall(meshFunction, options), webhook, options) : [];
}

function identifyInstall({ name }: MeshFunction, { settings = {} }: InstallOptions): FunctionInstall {
  return { name, namespace: coreSettings(settings).namespace };
}

function eventSources(
  meshFunction: MeshFunction,
  install: FunctionInstall,
  options: InstallOptions,
  verified: boolean,
): KubeObject[] {
  if (!meshFunction.reconcilers?.length) return [];
  const names = installNames(install.name);
  const allGroups = groupSources(meshFunction, options);
  const groups = allGroups.filter((group) => isChosen(group, options));
  const destination = options.broker ? brokerDestination(install) : { sink: functionSink(install) };
  // Knative gives each ApiServerSource an account without rights to send tokens of. An adapter needs the same.
  const identity = verified && groups.some(({ direct }) => direct) ? names.adapter : undefined;
  const minting = right(ServiceAccount, ["create"], {
    subresource: "token",
    namespace: install.namespace,
    name: identity,
  });
  return [
    ...account(install, names.sources, [...sourceRights(allGroups), ...(identity ? [minting] : [])]),
    ...(identity ? account(install, identity, []) : []),
    ...groups.map((group) =>
      group.direct
        ? adapter(install, group, options.adapterImage, identity)
        : apiServerSource(install, group, destination),
    ),
    ...(options.broker ? [trigger(install)] : []),
    pingSource(install, canStop(meshFunction), options),
  ];
}

function webhookObjects(meshFunction: MeshFunction, install: FunctionInstall, options: InstallOptions): KubeObject[] {
  const { webhook } = meshFunction;
  if (!webhook) return [];
  // These two are meant for the function's own Service: the API server sends no token, and must always be answered.
  const { MESHWRIGHT_VERIFY_SENDERS: _verify, MESHWRIGHT_REVIEWS: _reviews, ...settings } = options.settings ?? {};
  const servers = options.knativeReviews?.includes(install.name)
    ? [reviewService(install, { ...options, settings })]
    : [...webhookServer(install, { ...options, settings }), ...(options.certManager ? certificates(install) : [])];
  const rights = [...webhookRights(meshFunction), ...replicaRights(install, webhook)];
  return [
    ...account(install, installNames(install.name).webhook, rights),
    ...servers,
    ...registrarObjects(install, webhook, { ...options, settings }),
    ...emptyConfigurations(install, webhook, options),
  ];
}
