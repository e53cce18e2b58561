/** What a verdict at a pod rests on that the input does not say. Each is a clause that follows "Assumes that". */

import { describeObject } from "../../cluster/object.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { readFilterSelector } from "../../mesh/istio/envoy-filter.ts";
import { PeerAuthentication } from "../../mesh/istio/kinds.ts";
import { shortPrincipal } from "../../mesh/istio/mesh.ts";
import { countTrustedProxies } from "../../mesh/istio/mesh-config.ts";
import { listMatchers, type Matcher } from "../../mesh/istio/rule.ts";
import type { Facts } from "../../mesh/predicate/fields.ts";
import { summarize } from "../../runtime/parse.ts";
import { listServicePorts } from "../backends.ts";
import type { Layer, Model, Pod } from "../model.ts";
import { describePods } from "../workloads.ts";
import { always } from "./hop.ts";

export const assumptionLayer: Layer = {
  hopsAt: (model, pod) => [
    { ...always({ assumes: (facts) => listAssumptions(model, pod, facts) }), onlyReports: true },
  ],
};

function listAssumptions(model: Model, pod: Pod, facts: Facts): string[] {
  const { workload, service } = pod;
  const { mode, assumed } = workload.mesh;
  if (mode === "none") return [];
  const policies = model.policies.at(workload, service);
  const matchers = policies.flatMap(({ rules }) => rules.flatMap(listMatchers));
  const hasPeerRules = model.ofKind(PeerAuthentication).length > 0;
  const name = workload.object ? describeObject(workload.object) : `each of the ${describePods(workload.labels)}`;
  const place = { sidecar: "has a sidecar", ambient: "is in ambient mode", gateway: `is in ${workload.namespace}` }[
    mode
  ];
  const readsCaller = hasPeerRules || service || matchers.some(({ attribute }) => attribute.startsWith("source."));

  return [
    assumed && (policies.length > 0 || hasPeerRules || mode === "gateway") && `${name} ${place}`,
    readsCaller && assumeCallerInMesh(model, facts),
    mode === "sidecar" && matchers.some(({ httpOnly }) => httpOnly) && assumeHttpPort(model, pod, facts),
    ...(model.meshConfig ? [] : assumeDefaults(model, pod, matchers, facts)),
    mode !== "ambient" && assumeHarmlessFilters(model, pod),
  ].filter((each) => typeof each === "string");
}

function assumeCallerInMesh({ mesh, workloads }: Model, facts: Facts): string | false {
  const source = facts("source");
  if (typeof source !== "string" || facts("source proxy") !== null) return false;
  const caller = shortPrincipal(source, mesh.trustDomain);
  if (caller === source) return `the mesh trusts ${source.replace(/\/.*/, "")}`;
  return workloads.synthesize(caller.replace(/\/.*/, "")).mesh.assumed === true && `${caller} is in the mesh`;
}

function assumeHttpPort(model: Model, { workload }: Pod, facts: Facts): string | false {
  const port = facts("port");
  if (!model.offline || typeof port !== "string" || facts("method") === null) return false;
  const isDeclared = listServicePorts(model, workload).some(({ podPort }) => String(podPort) === port);
  return !isDeclared && `no Service declares port ${port} as TCP`;
}

/** These are named only where another setting would change what a rule matches. */
function assumeDefaults(
  { mesh }: Model,
  { workload }: Pod,
  matchers: readonly Matcher[],
  facts: Facts,
): (string | false)[] {
  const tests = (attribute: string) => matchers.filter((each) => each.attribute === attribute);
  const otherDomain = tests("source.principal")
    .flatMap(({ values }) => values)
    .some((value) => !value.startsWith("*") && !value.startsWith(`${mesh.trustDomain}/`));
  const sentPath = facts("sent path");
  const isOddPath = typeof sentPath === "string" && (sentPath !== facts("path") || /\/\/|%2f|%5c/i.test(sentPath));
  const isForwarded = typeof facts("header x-forwarded-for") === "string";
  return [
    otherDomain && `the trust domain is ${mesh.trustDomain}, with no aliases`,
    isOddPath && tests("request.path").length > 0 && "paths are normalized as Istio does by default",
    isForwarded &&
      countTrustedProxies(mesh, workload.annotations) === 0 &&
      tests("remote.ip").length > 0 &&
      "the mesh's settings trust no proxy in front of a gateway",
  ];
}

function assumeHarmlessFilters(model: Model, { workload }: Pod): string | false {
  const own = model
    .ofKind(EnvoyFilter)
    .filter((filter) => !model.isGenerated(filter) && readFilterSelector(filter, model.mesh.rootNamespace)(workload));
  return own.length > 0 && `authorization is not altered by ${summarize(own.map(describeObject))}`;
}
