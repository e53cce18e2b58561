/** Finds policies that no proxy enforces as they are written. */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { matchesSelector } from "../../cluster/selector.ts";
import { PeerAuthentication } from "../../mesh/istio/kinds.ts";
import { readPeerSelector } from "../../mesh/istio/peer-authentication.ts";
import type { Policy } from "../../mesh/istio/policy.ts";
import { isLayer4, listMatchers, type Rule } from "../../mesh/istio/rule.ts";
import type { Scoped } from "../../mesh/istio/scope.ts";
import { hasLabels, type Labels } from "../../mesh/istio/workload.ts";
import { append, unique } from "../../runtime/collections.ts";
import { summarizeNames } from "../../runtime/parse.ts";
import { findTypo } from "../../runtime/spelling.ts";
import { findService, listServicePorts } from "../backends.ts";
import { listProxies } from "../gateway-proxies.ts";
import { listIsolations } from "../hops/network.ts";
import { indexTokenPolicies } from "../hops/tokens.ts";
import { type Model, perModel } from "../model.ts";
import { findServiceWaypoint } from "../waypoints.ts";
import { describePods, type Workload } from "../workloads.ts";
import type { Fault } from "./finding.ts";

/** The known workloads, and the proxies that Istio deploys for Gateways. */
const listPods = perModel((model): Workload[] => {
  const proxies = [...model.topology.gateways.values()].flatMap((gateway) => listProxies(model, gateway));
  return unique([...model.workloads.all, ...proxies.map(({ workload }) => workload).filter(({ object }) => !object)]);
});

export const indexPodsByPolicy = perModel((model) => {
  const pods = new Map<Policy, Workload[]>();
  for (const pod of listPods(model)) for (const policy of model.policies.at(pod)) append(pods, policy, pod);
  return pods;
});

export function checkEnforcement(model: Model, policy: Policy): Fault[] {
  const { object, unknownBecause, provider } = policy;
  if (unknownBecause?.startsWith("its spec is invalid")) {
    return [{ severity: "error", code: "invalid-policy", object, message: unknownBecause }];
  }
  const pods = indexPodsByPolicy(model).get(policy) ?? [];
  const isUndeclared = provider !== undefined && model.mesh.providers?.has(provider) === false;
  const undeclared = `the mesh declares no provider ${provider}, so Istio denies every request that its rules match`;
  return [
    ...(isUndeclared ? [{ severity: "error", code: "undeclared-provider", object, message: undeclared } as const] : []),
    ...(pods.length === 0 ? checkScope(model, policy) : checkProxies(policy, pods)),
    ...(model.isGenerated(object)
      ? []
      : policy.rules.flatMap((rule, index) => checkRuleAtPods(model, policy, rule, index, pods))),
  ];
}

/** Lists the PeerAuthentications and the RequestAuthentications, with what each applies to. */
export function listAuthenticationPolicies(model: Model): Scoped[] {
  const peers = model.ofKind(PeerAuthentication).map((object) => ({
    object,
    namespace: object.metadata.namespace ?? "",
    scope: { labels: readPeerSelector(object) },
  }));
  return [...peers, ...indexTokenPolicies(model).all];
}

/** Checks the selectors of the other kinds of policy. */
export function checkOtherSelectors(model: Model): Fault[] {
  const network = listIsolations(model).flatMap(({ object, namespace, podSelector, unknownBecause }): Fault[] => {
    if (object.kind !== "NetworkPolicy" || !object.apiVersion.startsWith("networking.k8s.io/")) return [];
    if (unknownBecause) return [{ severity: "error", code: "invalid-policy", object, message: unknownBecause }];
    const isSelecting = listPods(model).some(
      (pod) => pod.namespace === namespace && matchesSelector(podSelector, pod.labels),
    );
    return isSelecting ? [] : checkSelector(model, object, podSelector.matchLabels ?? {}, namespace);
  });
  return [...listAuthenticationPolicies(model).flatMap((each) => checkScope(model, each)), ...network];
}

function checkScope(model: Model, { object, namespace, scope }: Scoped): Fault[] {
  if ("labels" in scope) {
    return checkSelector(model, object, scope.labels, namespace === model.mesh.rootNamespace ? undefined : namespace);
  }
  const missing = (kind: string, name: string): Fault => ({
    severity: model.offline ? "warning" : "error",
    code: "selects-nothing",
    object,
    about: name,
    message: `its target, ${kind} ${namespace}/${name}, ${model.offline ? "is not in these files" : "does not exist"}`,
  });
  return [
    ...scope.gateways
      .filter((name) => !model.topology.gateways.has(`${namespace}/${name}`))
      .map((name) => missing("Gateway", name)),
    ...scope.services.flatMap((name): Fault[] => {
      const service = findService(model, { namespace, name })?.object;
      if (!service) return [missing("Service", name)];
      // The label that picks a waypoint may be on a Namespace that is not in the files.
      if (findServiceWaypoint(model, service) || !model.workloads.findNamespaceLabels(namespace)) return [];
      const message = `only a waypoint enforces it, and ${describeObject(service)} uses none`;
      return [{ severity: "error", code: "not-enforced", object, about: name, message }];
    }),
  ];
}

/** A selector without a namespace is for the whole mesh. Pods may come from elsewhere, so only a near miss is an error. */
function checkSelector(model: Model, object: KubeObject, labels: Labels, namespace: string | undefined): Fault[] {
  if (Object.keys(labels).length === 0) return [];
  const candidates = listPods(model).filter((pod) => namespace === undefined || pod.namespace === namespace);
  if (candidates.some((pod) => hasLabels(pod, labels))) return [];

  const listTerms = (given: Labels) => Object.entries(given).map(([key, value]) => `${key}=${value}`);
  const known = new Set(candidates.flatMap((pod) => listTerms(pod.labels)));
  const [meant] = listTerms(labels).flatMap((term) => (known.has(term) ? [] : (findTypo(term, known) ?? [])));
  const elsewhere = listPods(model).find((pod) => hasLabels(pod, labels));
  if (candidates.length === 0 && !elsewhere && model.offline) return [];
  const hint = meant ? `; did you mean ${meant}?` : elsewhere ? `; there are some in ${elsewhere.namespace}` : "";
  const message = `it selects ${describePods(labels)}, and no such workload is known${namespace ? ` in ${namespace}` : ""}${hint}`;
  return [{ severity: meant ? "error" : "warning", code: "selects-nothing", object, message }];
}

const namePods = (pods: readonly Workload[]) =>
  summarizeNames(pods.flatMap(({ object }) => (object ? describeObject(object) : [])));

function checkProxies({ object, action, scope }: Policy, pods: readonly Workload[]): Fault[] {
  const without = pods.filter(({ mesh }) => mesh.mode === "none");
  const isAimed = without.length === pods.length || ("labels" in scope && Object.keys(scope.labels).length > 0);
  if (without.length > 0 && isAimed) {
    const message = `nothing enforces it on ${namePods(without)}: ${without[0]?.mesh.reason}`;
    return [{ severity: without.length === pods.length ? "error" : "warning", code: "not-enforced", object, message }];
  }
  const ambient = pods.filter(({ mesh }) => mesh.mode === "ambient");
  const message = `ztunnel cannot call an authorizer, so it has no effect on ${namePods(ambient)}; target a waypoint`;
  return action === "CUSTOM" && ambient.length > 0
    ? [{ severity: "error", code: "http-at-layer-4", object, message }]
    : [];
}

function checkRuleAtPods(model: Model, policy: Policy, rule: Rule, index: number, pods: readonly Workload[]): Fault[] {
  const { object, action } = policy;
  const matchers = listMatchers(rule);
  const faults: Fault[] = [];
  const report = (severity: Fault["severity"], code: Fault["code"], message: string) =>
    faults.push({
      severity,
      code,
      object,
      about: matchers.map(({ attribute, values }) => [attribute, values]),
      message: `rules[${index}] ${message}`,
    });

  const beyondLayer4 = matchers.filter((matcher) => !isLayer4(matcher)).map(({ field }) => field);
  const ambient = pods.filter(({ mesh }) => mesh.mode === "ambient");
  if (beyondLayer4.length > 0 && ambient.length > 0 && action !== "CUSTOM") {
    const effect =
      action === "ALLOW" ? "so the rule grants nothing" : "so the rule is enforced without them, or not at all";
    report(
      "error",
      "http-at-layer-4",
      `has ${summarizeNames(beyondLayer4)}, which ztunnel cannot test at ${namePods(ambient)}, ${effect}; target a waypoint`,
    );
  }

  const sidecars = pods.filter(({ mesh }) => mesh.mode === "sidecar");
  const servicePorts = sidecars.flatMap((pod) => listServicePorts(model, pod));
  const named = matchers
    .filter(({ attribute, negated }) => attribute === "destination.port" && !negated)
    .flatMap(({ values }) => values);
  const covered = servicePorts.filter(({ podPort }) => named.length === 0 || named.includes(String(podPort)));
  const tcp = unique(
    covered.filter(({ protocol }) => protocol === "tcp").map(({ podPort, port }) => String(podPort ?? port)),
  );
  if (matchers.some(({ httpOnly }) => httpOnly) && tcp.length > 0) {
    const isAllTcp = covered.every(({ protocol }) => protocol === "tcp");
    const effect = action === "ALLOW" ? "grants nothing there" : "matches there as if it did not have them";
    if (isAllTcp || action !== "ALLOW") {
      report(
        isAllTcp ? "error" : "warning",
        "http-at-layer-4",
        `has HTTP fields, and a Service declares port ${summarizeNames(tcp)} as TCP, so the rule ${effect}`,
      );
    }
  }

  const allPorts = pods.flatMap((pod) => listServicePorts(model, pod));
  const listened = new Set([
    ...allPorts.map(({ podPort }) => podPort),
    ...pods.flatMap(({ ports }) => ports.map(({ containerPort }) => containerPort)),
  ]);
  const mistaken = allPorts.find(({ port, podPort }) => podPort && named.includes(String(port)) && !listened.has(port));
  if (mistaken) {
    report(
      "warning",
      "service-port",
      `names port ${mistaken.port}, which is that of ${describeObject(mistaken.service)}; policies see the pod's port, ${mistaken.podPort}`,
    );
  }

  const proxied = pods.filter(({ mesh }) => mesh.mode === "sidecar" || mesh.mode === "gateway");
  const isVerified = proxied.some((pod) => indexTokenPolicies(model).at(pod).length > 0);
  if (matchers.some(({ readsToken }) => readsToken) && proxied.length > 0 && !isVerified) {
    report(
      "warning",
      "no-token-verifier",
      "tests a token, and no known RequestAuthentication verifies one there, so no request has one",
    );
  }
  return faults;
}
