/** The reasons for which a statement is not proven, although the solver finds no request that breaks it. */

import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { readFilterSelector } from "../../mesh/istio/envoy-filter.ts";
import { readIstioGateway } from "../../mesh/istio/gateway.ts";
import { IstioGateway } from "../../mesh/istio/kinds.ts";
import { isJsonObject } from "../../patch/json.ts";
import { findService, listServicePorts } from "../backends.ts";
import { UNSEEN_BACKEND } from "../effects.ts";
import { findCallers } from "../explain.ts";
import { findMeantAccount } from "../hops/callers.ts";
import { findDetour } from "../hops/detours.ts";
import { listIngressObjects } from "../hops/ingress.ts";
import { findWorkloads } from "../hops/pods.ts";
import type { Model } from "../model.ts";
import { OUTSIDE, parseName } from "../query.ts";
import { isKnownDestination, type Target } from "../reach/targets.ts";
import { and, type Formula } from "../solver/formula.ts";
import { valuesAt } from "../unmodelled/values-at.ts";
import { type Breach, type Expectation, findBreach } from "./breaches.ts";

/** The parts of a statement that say which requests it is about. */
interface Scope {
  to?: readonly string[];
  url?: readonly string[];
  from?: readonly string[];
  ports?: readonly number[];
  expect?: Expectation;
}

/** Whether the statement is also about what every gateway and router forwards. */
export function coversIngress({ url, from, expect }: Scope): boolean {
  return !url && expect !== "allowed" && (from?.includes(OUTSIDE) ?? false);
}

/** A statement with a misspelt name or port would hold of nothing, or of a pod that does not exist. */
export function findSlip(model: Model, { to = [], from = [], ports = [] }: Scope): string | undefined {
  const unknown = to.find((name) => !isKnownDestination(model, name));
  if (unknown) return `${unknown} is not known`;

  const unknownCallers = from.filter(
    (name) => name !== OUTSIDE && !/[*=]/.test(name) && !isKnownDestination(model, name),
  );
  for (const caller of unknownCallers) {
    const meant = findMeantAccount(model, caller);
    if (meant) return `${caller} is not known, and may be a typo of ${meant}`;
  }
  const services = to.map((name) => (name.startsWith("Service/") ? findService(model, parseName(name)) : undefined));
  const isLacking = (port: number) => services.every((each) => each?.spec.ports.every((own) => own.port !== port));
  const port = ports.find(isLacking);
  return port === undefined ? undefined : `${port} is no port of ${to.join(" or ")}`;
}

export function findGap(model: Model, scope: Scope): string | undefined {
  return (
    model.workloads.unreadable[0] ??
    (coversIngress(scope) ? describeUnfollowedIngress(model) : undefined) ??
    describeAlteringFilter(model, scope) ??
    describeDetour(model, scope)
  );
}

/** What an Ingress forwards, or a Gateway as raw TCP or TLS, may be any request. */
function describeUnfollowedIngress(model: Model): string | undefined {
  const [ingress] = listIngressObjects(model);
  if (ingress) return `${describeObject(ingress)} is of a kind that is not followed`;
  const isRaw = (protocol: string) => ["TCP", "TLS"].includes(protocol);
  const ofGatewayApi = [...model.topology.gateways.values()].filter(({ listeners }) =>
    listeners.some(({ protocol }) => isRaw(protocol)),
  );
  const ofIstio = model.ofKind(IstioGateway).filter((object) => {
    const spec = readIstioGateway(object);
    return (
      !spec.ok ||
      spec.value.servers.some(
        ({ port, tls }) => isRaw(port.protocol.toUpperCase()) || tls?.mode?.includes("PASSTHROUGH"),
      )
    );
  });
  const [gateway] = [...ofGatewayApi.map(({ object }) => object), ...ofIstio];
  return gateway && `${describeObject(gateway)} may forward connections without reading them as HTTP`;
}

const ENFORCING_FILTER = /\.(?:rbac|ext_authz|jwt_authn)\b/;

/** Inserting a filter beside one of those leaves it as it is. */
function altersEnforcement({ spec }: KubeObject): boolean {
  return valuesAt(spec, ["configPatches"]).some((patch) => {
    const inserts =
      isJsonObject(patch) && valuesAt(patch.patch, ["operation"]).some((each) => /^INSERT_/.test(`${each}`));
    return !inserts && ENFORCING_FILTER.test(JSON.stringify(patch));
  });
}

function describeAlteringFilter(model: Model, scope: Scope): string | undefined {
  const pods = scope.to && !coversIngress(scope) ? scope.to.flatMap((to) => findWorkloads(model, { to })) : undefined;
  const filter = model
    .ofKind(EnvoyFilter)
    .filter((each) => !model.isGenerated(each) && altersEnforcement(each))
    .find((each) => pods?.some(readFilterSelector(each, model.mesh.rootNamespace)) ?? true);
  return filter && `${describeObject(filter)} alters the filters that enforce policies`;
}

/** A caller's own settings matter only to what must be allowed, since every way in is searched for what must not. */
function describeDetour(model: Model, { to = [], from = [], ports, expect }: Scope): string | undefined {
  const accounts = expect === "allowed" ? from.filter((name) => !/[*=]/.test(name)) : [];
  const callers = accounts.flatMap((name) => findCallers(model, { from: name, to: "", port: 0 }));
  const detours = to.flatMap((name) => {
    const declared = findWorkloads(model, { to: name })
      .flatMap((pod) => listServicePorts(model, pod))
      .flatMap(({ port, podPort }) => (name.startsWith("Service/") ? port : (podPort ?? [])));
    return (ports ?? (expect === "allowed" ? declared : [])).flatMap((port) =>
      [undefined, ...callers].flatMap((caller) => findDetour(model, { from: "", to: name, port }, caller) ?? []),
    );
  });
  return detours[0] && `a request is not searched where ${detours[0].reason}`;
}

/** A backend whose pods are not known has no say in a verdict, although policies in the files may refuse the request there. */
export function findUnknownBackend(model: Model, target: Target, selected: Formula): Breach | undefined {
  const isGuarded = (service: string) =>
    model.policies.all.some(
      ({ namespace, scope }) =>
        "labels" in scope && [service.replace(/\/.*/, ""), model.mesh.rootNamespace].includes(namespace),
    );
  for (const [label, formula] of target.effects) {
    const service = label.startsWith(UNSEEN_BACKEND) && label.slice(UNSEEN_BACKEND.length);
    // Any request that gets through to there is in doubt.
    const reaching = service && isGuarded(service) && findBreach(model, target, and([selected, formula]), "denied");
    if (reaching) return { ...reaching, isCertain: false, summary: `the pods of Service ${service} are not known` };
  }
  return undefined;
}
