/**
 * The layers that a request meets at a pod, in their order. To teach the analysis a new kind of enforcement, add a
 * layer here: `explain`, `diff` and `graph` need no other change.
 */

import { qualifiedName } from "../../cluster/object.ts";
import { PeerAuthentication } from "../../mesh/istio/kinds.ts";
import { indexPeerModes, type PeerMode, readPeerSelector } from "../../mesh/istio/peer-authentication.ts";
import { type Policy, readPolicy, TRUE_IN_GO } from "../../mesh/istio/policy.ts";
import { listMatchers } from "../../mesh/istio/rule.ts";
import type { Scoped } from "../../mesh/istio/scope.ts";
import { exact } from "../../mesh/predicate/patterns.ts";
import { all, any, match, not, type Predicate, present, unknownCondition } from "../../mesh/predicate/predicate.ts";
import { cached, groupBy, unique } from "../../runtime/collections.ts";
import { listServicePorts } from "../backends.ts";
import { OLD_GATEWAY_LABEL } from "../gateway-proxies.ts";
import { type Layer, type Model, type Pod, perModel, type Transport } from "../model.ts";
import { RAW_TCP } from "../request-facts.ts";
import type { Workload } from "../workloads.ts";
import { assumptionLayer } from "./assumptions.ts";
import { authorinoByHost, authorinoByKey } from "./authorino.ts";
import { authorizationHops, type FindAuthorizer } from "./authorization.ts";
import { dryRunLayer } from "./dry-runs.ts";
import { gatewayLimitLayer } from "./gateway-limits.ts";
import { allow, always, type Case, changing, deny, firstMatch, type Hop } from "./hop.ts";
import { networkLayer } from "./network.ts";
import { rateLimitLayer } from "./rate-limits.ts";
import { findTokenHops, indexTokenPolicies, type TokenHops } from "./tokens.ts";

/** Workloads that a layer treats alike get the same hop objects, which is how they are known to be alike. */
const sharedHops = perModel(() => new Map<string, readonly Hop[]>());

export const onPort = (port: number | string) => match("port", exact(String(port)));

/** The requests that the pod's proxy gets. Its annotations can keep ports from a sidecar, and all but tunnels from ztunnel. */
function isCaptured({ workload: { mesh, capture, annotations }, transport }: Pod): Predicate {
  if (mesh.mode === "ambient")
    return transport === "tunnel" || !TRUE_IN_GO.test(annotations?.["ambient.istio.io/bypass-inbound-capture"] ?? "");
  if (mesh.mode !== "sidecar" || !capture) return true;
  const isListed = any(capture.ports.map(onPort));
  return capture.only ? isListed : not(isListed);
}

const CANNOT_TAKE_MUTUAL_TLS = deny(
  "a DestinationRule makes the caller use mutual TLS, which the workload does not take",
);

const TRANSPORT_HOPS: Partial<Record<Transport, readonly Hop[]>> = {
  plaintext: [
    firstMatch([
      {
        when: present("source"),
        steps: () => [{ stage: "caller", text: "uses plaintext, and so has no identity" }],
        changes: { source: null },
      },
      { when: true, changes: { source: null } },
    ]),
  ],
  "own TLS": [changing({ ...RAW_TCP, source: null })],
};
const REFUSES_MUTUAL_TLS = [always({ next: CANNOT_TAKE_MUTUAL_TLS })];

/** Only mutual TLS between the mesh's proxies tells a pod who is calling. */
const identity: Layer = {
  hopsAt(_, { workload, transport }) {
    if (workload.mesh.mode === "none") return transport === "forced mutual TLS" ? REFUSES_MUTUAL_TLS : [];
    return (transport && TRANSPORT_HOPS[transport]) ?? [];
  },
};

const peerModesAt = perModel((model) => indexPeerModes(model.ofKind(PeerAuthentication), model.mesh.rootNamespace));

/** A PeerAuthentication can refuse a caller with no identity, or take the identity from one who has it. */
const mutualTls: Layer = {
  selectors: (model) =>
    model.ofKind(PeerAuthentication).map((object) => ({ object, labels: readPeerSelector(object) })),

  hopsAt(model, pod) {
    const { workload, transport } = pod;
    // A gateway's listeners have their own TLS settings, and a tunnel is mutual TLS whatever the mode.
    const { mode } = workload.mesh;
    if (mode === "gateway" || mode === "none" || transport === "tunnel") return [];
    const { usual, byPort } = peerModesAt(model)(workload);
    const modes = [...byPort].map(([port, each]) => ({ ...each, on: onPort(port) as Predicate }));
    if (usual) modes.push({ ...usual, on: not(any([...byPort.keys()].map(onPort))) });
    const isForced = transport === "forced mutual TLS";
    const cases = modes.flatMap((each) => listPeerCases(each, all([each.on, isCaptured(pod)]), isForced));
    if (cases.length === 0) return [];
    const key = JSON.stringify([modes.map(({ object }) => qualifiedName(object.metadata)), isCaptured(pod), isForced]);
    return cached(sharedHops(model), `mutual TLS ${key}`, () => [firstMatch(cases)]);
  },
};

function listPeerCases({ mode, object }: PeerMode, ports: Predicate, isForced: boolean): Case[] {
  const steps = () => [{ stage: "mutual TLS", object, text: mode }];
  if (mode === "PERMISSIVE") return [];
  if (mode === "DISABLE")
    return [{ when: ports, steps, ...(isForced ? { next: CANNOT_TAKE_MUTUAL_TLS } : { changes: { source: null } }) }];
  const next = deny("the workload requires mutual TLS, and the caller has no identity");
  return [{ when: all([ports, not(present("source"))]), steps, next }];
}

/** A sidecar reads no HTTP on a port that a Service declares as TCP, whatever is sent there. */
const portProtocol: Layer = {
  hopsAt(model, { workload }) {
    const ports = workload.mesh.mode === "sidecar" ? listServicePorts(model, workload) : [];
    if (ports.every(({ protocol }) => protocol !== "tcp")) return [];
    const declared = [...groupBy(ports, ({ podPort }) => podPort)].flatMap(([port, uses]) => {
      const asTcp = uses.find(({ protocol }) => protocol === "tcp");
      const isAgreed = uses.every(({ protocol }) => protocol === "tcp");
      return asTcp && port !== undefined ? { port, service: asTcp.service, isAgreed } : [];
    });
    const key = declared.map(({ port, service, isAgreed }) => `${port} ${qualifiedName(service.metadata)} ${isAgreed}`);
    const toCase = ({ port, service, isAgreed }: (typeof declared)[number]): Case => ({
      when: all([onPort(port), isAgreed || unknownCondition(`Services disagree on whether port ${port} is TCP`)]),
      steps: (facts) =>
        facts("method") === null ? [] : [{ stage: "protocol", object: service, text: `declares port ${port} as TCP` }],
      changes: RAW_TCP,
    });
    return cached(sharedHops(model), `protocol ${key}`, () => [firstMatch(declared.map(toCase))]);
  },
};

interface PolicySet {
  policies: readonly Policy[];
  hopsWith(findAuthorizer?: FindAuthorizer): Hop[];
}

const policySets = perModel(() => ({
  byTokens: new Map<TokenHops, Map<string, PolicySet>>(),
  byWorkload: new Map<Workload, PolicySet>(),
  podHops: new Map<PolicySet, Map<string, readonly Hop[]>>(),
}));

function readPolicySet(model: Model, pod: Pod): PolicySet {
  const { workload, service } = pod;
  const { mode } = workload.mesh;
  const found = model.policies.at(workload, service);
  const tokens = findTokenHops(model, pod);
  const isDeployed = mode === "gateway" && !workload.object;
  const key = `${mode} ${isDeployed} ${found.map(({ object }) => qualifiedName(object.metadata))}`;

  return cached(
    cached(policySets(model).byTokens, tokens, () => new Map<string, PolicySet>()),
    key,
    () => {
      if (mode === "ambient") {
        const policies = unique(found.map(({ object }) => object)).flatMap((object) =>
          readPolicy(object, model.mesh, "ztunnel"),
        );
        return {
          policies: found,
          hopsWith: authorizationHops(policies, model.mesh, model.findSource, {
            enforcer: "ztunnel",
            selecting: found,
          }),
        };
      }
      const policies = isDeployed ? found.map(doubtOldLabel) : found;
      const readsToken = policies.flatMap(({ rules }) => rules.flatMap(listMatchers)).some((each) => each.readsToken);
      const hopsWith = authorizationHops(policies, model.mesh, model.findSource, {
        verifiesTokens: readsToken && Boolean(tokens.strip),
      });
      const before = readsToken || tokens.strip ? [tokens.verify] : [];
      const after = (mode === "gateway" && tokens.strip) || [];
      return { policies, hopsWith: (findAuthorizer) => [...before, ...hopsWith(findAuthorizer), ...after] };
    },
  );
}

function doubtOldLabel(policy: Policy): Policy {
  if (!("labels" in policy.scope && OLD_GATEWAY_LABEL in policy.scope.labels)) return policy;
  return {
    ...policy,
    unknownBecause: `it selects by ${OLD_GATEWAY_LABEL}, which a gateway's pods have only before Istio 1.24`,
  };
}

function notEnforced(policies: readonly Policy[], reason: string | undefined): Pick<Case, "steps" | "next"> {
  return {
    steps: () =>
      unique(policies.map(({ object }) => object)).map((object) => ({ stage: "not enforced", object, text: "" })),
    next: allow(`nothing enforces Istio's policies there: ${reason}`, { byDefault: true }),
  };
}

const listSelectors = (items: readonly Scoped[]) =>
  items.flatMap(({ object, scope }) => ("labels" in scope ? { object, labels: scope.labels } : []));

const authorization: Layer = {
  selectors: (model) => [...listSelectors(model.policies.all), ...listSelectors(indexTokenPolicies(model).all)],

  hopsAt(model, pod) {
    const { workload, gateway, service } = pod;
    const { byWorkload, podHops } = policySets(model);
    const set = service ? readPolicySet(model, pod) : cached(byWorkload, workload, () => readPolicySet(model, pod));
    const findAuthorizer: FindAuthorizer = (provider, asked) => {
      if (provider !== model.settings.provider) return undefined;
      if (gateway?.lookupKey !== undefined) return authorinoByKey(model, gateway.lookupKey);
      return authorinoByHost(model, [gateway?.hosts ?? true, asked]);
    };
    if (gateway) return set.hopsWith(findAuthorizer);

    const { mode, reason } = workload.mesh;
    const captured = isCaptured(pod);
    const known = cached(podHops, set, () => new Map<string, readonly Hop[]>());
    return cached(known, `${reason} ${JSON.stringify(captured)}`, () => {
      if (mode === "none") return [always(notEnforced(set.policies, reason))];
      if (captured === true) return set.hopsWith(findAuthorizer);
      const bypass = {
        when: true,
        ...notEnforced(set.policies, `the port bypasses ${mode === "ambient" ? "ztunnel" : "its sidecar"}`),
      };
      return [firstMatch([{ when: captured, next: set.hopsWith(findAuthorizer) }, bypass])];
    });
  },
};

const LAYERS: readonly Layer[] = [
  assumptionLayer,
  networkLayer,
  identity,
  mutualTls,
  portProtocol,
  rateLimitLayer("preauth"),
  gatewayLimitLayer({ isAfterAuth: false }),
  authorization,
  dryRunLayer,
  rateLimitLayer("postauth"),
  gatewayLimitLayer({ isAfterAuth: true }),
];

export function listLayers(model: Model): Layer[] {
  return [...model.extraLayers, ...LAYERS];
}

export function hopsAtPod(model: Model, pod: Pod): Hop[] {
  return listLayers(model).flatMap((layer) => layer.hopsAt(model, pod));
}
