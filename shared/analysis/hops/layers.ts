/**
 * The layers that a request meets at a pod, in their order. To teach the analysis a new kind of enforcement, add a
 * layer here: `explain`, `diff` and `graph` need no other change.
 */
import { qualifiedName } from "../../cluster/object.ts";
import { PeerAuthentication, RequestAuthentication } from "../../mesh/istio/kinds.ts";
import { indexPeerModes, type PeerMode, readPeerSelector } from "../../mesh/istio/peer-authentication.ts";
import { mayCarryToken } from "../../mesh/istio/request-authentication.ts";
import { listMatchers } from "../../mesh/istio/rule.ts";
import { GATEWAY_LABEL, unmodelledProxy } from "../../mesh/istio/workload.ts";
import { exact } from "../../mesh/predicate/patterns.ts";
import { all, any, match, not, type Predicate, present, unknownCondition } from "../../mesh/predicate/predicate.ts";
import { cached } from "../../runtime/collections.ts";
import { type Layer, type Model, type Pod, perModel } from "../model.ts";
import { describeBypass, type Workload } from "../workloads.ts";
import { authorinoByHost, authorinoByKey } from "./authorino.ts";
import { authorizationHops, type FindAuthorizer } from "./authorization.ts";
import { type Case, cannotTell, deny, firstMatch, type Hop } from "./hop.ts";
import { rateLimitLayer } from "./rate-limits.ts";

/** Workloads that a layer treats alike get the same hop objects, which is how they are known to be alike. */
const sharedHops = perModel(() => new Map<string, readonly Hop[]>());

const onPort = (port: number | string) => match("port", exact(String(port)));

/** Returns the requests that no proxy which is modelled may see, and why. */
function findBypass(workload: Workload): { when: Predicate; reason: string } | undefined {
  const { capture, withoutSidecar = unmodelledProxy(workload) } = workload;
  const reason = withoutSidecar ?? describeBypass(workload);
  if (!reason) return undefined;
  if (withoutSidecar || !capture) return { when: true, reason };
  const isListed = any(capture.ports.map(onPort));
  return { when: capture.only ? not(isListed) : isListed, reason };
}

const peerModesAt = perModel((model) => indexPeerModes(model.ofKind(PeerAuthentication), model.mesh.rootNamespace));

/** A PeerAuthentication can refuse a caller with no identity, or take the identity from one who has it. */
const mutualTls: Layer = {
  selectors: (model) =>
    model.ofKind(PeerAuthentication).map((object) => ({ object, labels: readPeerSelector(object) })),

  hopsAt(model, { workload, gateway }) {
    // A gateway's listeners have their own TLS settings.
    if (gateway || GATEWAY_LABEL in workload.labels) return [];
    const { usual, byPort } = peerModesAt(model)(workload);
    const modes = [...byPort].map(([port, mode]) => ({ ...mode, on: onPort(port) as Predicate }));
    if (usual) modes.push({ ...usual, on: not(any([...byPort.keys()].map(onPort))) });
    const bypass = findBypass(workload);
    const cases = modes.flatMap((each) => listPeerCases(each, each.on, bypass));
    if (cases.length === 0) return [];
    const key = JSON.stringify([modes.map(({ object }) => qualifiedName(object.metadata)), bypass?.reason]);
    return cached(sharedHops(model), `mutual TLS ${key}`, () => [firstMatch(cases)]);
  },
};

function listPeerCases({ mode, object }: PeerMode, ports: Predicate, bypass: ReturnType<typeof findBypass>): Case[] {
  const steps = () => [{ stage: "mutual TLS", object, text: mode }];
  if (mode === "PERMISSIVE") return [];
  if (mode === "DISABLE") return [{ when: ports, steps, changes: { source: null } }];
  const plaintext = all([ports, not(present("source"))]);
  const refused = {
    when: plaintext,
    steps,
    next: deny("the workload requires mutual TLS, and the caller has no identity"),
  };
  if (!bypass) return [refused];
  const notEnforced = cannotTell("proxy-not-modelled", `mutual TLS may not be enforced: ${bypass.reason}`, "bypass");
  return [{ when: all([plaintext, bypass.when]), steps, next: notEnforced }, refused];
}

/** Whether a token is valid, and what it claims, cannot be known from here. It is known only that some requests have none. */
const tokenHop = perModel((model) =>
  firstMatch([{ when: not(mayCarryToken(model.ofKind(RequestAuthentication))), changes: { token: null } }]),
);

const policySets = perModel(
  () => new Map<string, { key: string; tokenHops: Hop[]; hopsWith: ReturnType<typeof authorizationHops> }>(),
);
const policySetsByWorkload = perModel(() => new Map<Workload, ReturnType<typeof readPolicySet>>());

function readPolicySet(model: Model, workload: Workload) {
  const policies = model.policies.at(workload);
  const key = policies.map(({ object }) => qualifiedName(object.metadata)).join();
  return cached(policySets(model), key, () => {
    const readsToken = policies.flatMap(({ rules }) => rules.flatMap(listMatchers)).some((each) => each.readsToken);
    const hopsWith = authorizationHops(policies, model.mesh, model.sourceOf);
    return { key, tokenHops: readsToken ? [tokenHop(model)] : [], hopsWith };
  });
}

const authorization: Layer = {
  selectors: (model) =>
    model.policies.all.flatMap(({ object, scope }) => ("labels" in scope ? { object, labels: scope.labels } : [])),

  hopsAt(model, { workload, gateway }) {
    const { key, tokenHops, hopsWith } = cached(policySetsByWorkload(model), workload, () =>
      readPolicySet(model, workload),
    );
    const findAuthorizer: FindAuthorizer = (provider, asked) => {
      if (provider !== model.settings.provider) return undefined;
      if (gateway?.lookupKey !== undefined) return authorinoByKey(model, gateway.lookupKey);
      return authorinoByHost(model, [gateway?.hosts ?? true, asked]);
    };
    const build = () => [...tokenHops, ...hopsWith(findAuthorizer)];
    if (gateway) return build();

    // With no policy, it makes no difference that a sidecar is missing. A proxy of another kind may have policies of its own.
    const bypass = key === "" && !unmodelledProxy(workload) ? undefined : findBypass(workload);
    return cached(sharedHops(model), `authorization ${key} ${bypass?.reason}`, () => {
      if (!bypass) return build();
      const notEnforced = cannotTell(
        "proxy-not-modelled",
        `the workload's policies may not be enforced: ${bypass.reason}`,
        "bypass",
      );
      // The policies still stand beside the bypass, so that `diff` sees an edit to them.
      const mayBeEnforced = unknownCondition(bypass.reason, "the proxy is there");
      return [
        firstMatch([
          { when: any([not(bypass.when), mayBeEnforced]), next: build(), explainUnknown: () => [] },
          { when: true, next: notEnforced },
        ]),
      ];
    });
  },
};

const LAYERS: readonly Layer[] = [mutualTls, rateLimitLayer("preauth"), authorization, rateLimitLayer("postauth")];

export function listLayers(model: Model): Layer[] {
  return [...model.extraLayers, ...LAYERS];
}

export function hopsAtPod(model: Model, pod: Pod): Hop[] {
  return listLayers(model).flatMap((layer) => layer.hopsAt(model, pod));
}
