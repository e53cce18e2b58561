/** Finds the routes and workloads that are open to anyone, or may be. What this does not name reads as protected. */
import { describeObject, type KubeObject } from "../cluster/object.ts";
import { formatPrincipal } from "../mesh/istio/mesh.ts";
import { encodeAddress } from "../mesh/predicate/addresses.ts";
import { changeFacts, type FactChanges, NOTHING_KNOWN } from "../mesh/predicate/fields.ts";
import { Gateway, ListenerSet, XListenerSet } from "../mesh/routing/kinds.ts";
import type { Socket } from "../mesh/routing/route-table.ts";
import { toUrlQuery } from "./diff/subject.ts";
import { CLOSED_TO_ANONYMOUS, EffectCompiler, GRANTED, RESTRICTED } from "./effects.ts";
import { decide } from "./explain.ts";
import { countMostTrustedProxies } from "./gateway-proxies.ts";
import { type Decision, followHops } from "./hops/follow.ts";
import { listGatewayHosts, type ServedHost } from "./hops/gateway.ts";
import { changing, firstMatch, type Hop } from "./hops/hop.ts";
import { listHostCases } from "./hops/ingress.ts";
import { listIstioHosts } from "./hops/istio-gateway.ts";
import { podsHop } from "./hops/pods.ts";
import { listRouterHosts } from "./hops/router.ts";
import { listIstioListeners } from "./istio-gateways.ts";
import { listGatewayRoutes, type Model, perModel } from "./model.ts";
import { describeQuery } from "./query.ts";
import { listHttpFacts } from "./request-facts.ts";
import { listSockets, uniqueSockets } from "./sockets.ts";
import { TooComplex } from "./solver/automaton.ts";
import { and, NOT_SEARCHED, not, or } from "./solver/formula.ts";
import { isExampleTypical } from "./solver/satisfiable.ts";
import { search } from "./solver/search.ts";
import type { Workload } from "./workloads.ts";

/** Why something cannot be shown as protected. */
export interface Exposure {
  status: "unprotected" | "unknown";
  note: string;
}

/** For each route, the solver looks for a request from outside that gets through with no credentials. */
export function findExposedRoutes(model: Model): Map<KubeObject, Exposure> {
  const atGateways = [...model.topology.gateways.values()].flatMap((gateway) =>
    listSockets([gateway]).flatMap((socket) =>
      searchRoutes(model, socket, listGatewayHosts(model, gateway, socket, { stopAtGateway: true })),
    ),
  );
  const atIstioGateways = uniqueSockets(listIstioListeners(model)).flatMap((socket) =>
    searchRoutes(model, socket, listIstioHosts(model, socket, { stopAtGateway: true })),
  );
  const atRouter = searchRoutes(model, { scheme: "http", port: 80 }, listRouterHosts(model));
  const exposed = new Map<KubeObject, Exposure>();
  for (const [route, exposure] of [...listUnsearchedRoutes(model), ...atGateways, ...atIstioGateways, ...atRouter]) {
    const earlier = exposed.get(route);
    if (!earlier || (earlier.status === "unknown" && exposure.status === "unprotected")) exposed.set(route, exposure);
  }
  return exposed;
}

type ExposedRoute = [KubeObject, Exposure];

function searchRoutes(model: Model, socket: Socket, hosts: readonly ServedHost[]): ExposedRoute[] {
  const hops = [changing({ source: null, claims: null }), firstMatch(listHostCases(hosts))];
  const routeByLabel = new Map<string, KubeObject>();
  const labelRoute = (route: KubeObject) => {
    routeByLabel.set(`forward ${describeObject(route)}`, route);
    return describeObject(route);
  };
  const effects = new EffectCompiler({ onlyHttp: true, labelRoute }).compile(hops);
  const needsNoCredentials = not(effects.get(CLOSED_TO_ANONYMOUS) ?? false);

  const exposed: ExposedRoute[] = [];
  for (const [label, route] of routeByLabel) {
    const open = new Map([["open", and([effects.get(label) ?? false, needsNoCredentials])]]);
    try {
      // One request that gets through settles it.
      let isSettled = false;
      search({ before: new Map(), after: open, onlyHttp: true, isDone: () => isSettled }, ({ values, remaining }) => {
        const query = toUrlQuery(values, socket, undefined, countMostTrustedProxies(model));
        const exposure = judgeRequest(decide(model, query, hops), describeQuery(query), isExampleTypical(remaining));
        if (exposure) exposed.push([route, exposure]);
        isSettled = exposure?.status === "unprotected";
        return undefined;
      });
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
      exposed.push([
        route,
        { status: "unknown", note: `The search for an open request was given up, since ${error.message}.` },
      ]);
    }
  }
  return exposed;
}

function judgeRequest(decision: Decision, request: string, isTypical: boolean): Exposure | undefined {
  const { verdict, credentials, steps, summary } = decision;
  if (verdict === "deny" || credentials === "required") {
    return isTypical ? undefined : { status: "unknown", note: `No open request was found, but ${NOT_SEARCHED}.` };
  }
  // An anonymous caller may still have to pass an authorization rule.
  const isUnchecked =
    verdict === "allow" || (verdict === "external" && !steps().some(({ stage }) => stage === "authorization"));
  return isUnchecked
    ? { status: "unprotected", note: `${request} gets through with no credentials asked.` }
    : { status: "unknown", note: `${request} may get through: ${summary()}.` };
}

/** The Gateway of this key may serve routes, although it is not in the topology. */
export function isUnseenGateway({ topology, offline, find }: Model, key: string): boolean {
  const [namespace, name = ""] = key.split("/");
  return !topology.gateways.has(key) && (offline || find(Gateway, namespace, name) !== undefined);
}

function listUnsearchedRoutes(model: Model): ExposedRoute[] {
  const notes: [KubeObject, string][] = [];
  for (const { object, parents, spec } of listGatewayRoutes(model)) {
    const unseen = parents.find((key) => isUnseenGateway(model, key));
    if (unseen) notes.push([object, `What its Gateway ${unseen} asks for is not known.`]);
    // A route whose parent is a Service takes no requests from outside.
    const isKnownListenerSet = (kind: string, name: string, namespace = object.metadata.namespace) =>
      [ListenerSet, XListenerSet].some((each) => each.kind === kind && model.find(each, namespace, name));
    const other = spec.parentRefs.find(
      ({ kind, name, namespace }) =>
        kind !== "Gateway" && kind !== "Service" && !isKnownListenerSet(kind, name, namespace),
    );
    if (other) notes.push([object, `What its parent, ${other.kind} ${other.name}, asks for is not known.`]);
  }
  for (const { object, spec } of model.routes) {
    if (spec.hosts.length === 0) notes.push([object, "It has no host until a router gives it one."]);
  }
  return notes.map(([route, note]) => [route, { status: "unknown", note }]);
}

/** No rule can reasonably name this caller, so only a rule for everyone, or the lack of one, admits it. */
const UNNAMED_CALLER: FactChanges = {
  source: formatPrincipal("-", "-"),
  label: null,
  "source proxy": null,
  "namespace labels": "{}",
  claims: null,
  "source ip": encodeAddress("240.0.0.1"),
  "remote ip": encodeAddress("240.0.0.1"),
};

const UNNAMED_REQUEST: FactChanges = {
  ...UNNAMED_CALLER,
  ...listHttpFacts({ method: "UNNAMED", path: "/.unnamed", host: "unnamed.invalid" }, "NONE"),
  port: "0",
};

const workloadCompiler = perModel(() => new EffectCompiler({ onlyHttp: false, labelGrants: true }));

/** Whether some request of the unnamed caller gets through only because no policy has a say on it. */
function isOpenByDefault(model: Model, hops: readonly Hop[]): boolean {
  const effects = workloadCompiler(model).compile(hops, UNNAMED_CALLER);
  const open = not(or([effects.get(RESTRICTED) ?? false, effects.get(GRANTED) ?? false]));
  let isOpen = false;
  search(
    { before: new Map(), after: new Map([["open", open]]), onlyHttp: false, isDone: () => isOpen },
    ({ remaining }) => {
      isOpen = remaining.some(({ after }) => after === true);
      return undefined;
    },
  );
  return isOpen;
}

/** Returns `undefined` if the workload admits only the callers or the requests that its ALLOW rules name. */
export function findWorkloadExposure(model: Model, workload: Workload): Exposure | undefined {
  const name = workload.object ? describeObject(workload.object) : "it";
  const hops = [podsHop(model, [workload])];
  try {
    if (isOpenByDefault(model, hops))
      return { status: "unprotected", note: explainOpenByDefault(model, workload, name) };
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    return { status: "unknown", note: `The search for an open request was given up, since ${error.message}.` };
  }

  const send = (changes: FactChanges) => followHops(hops, changeFacts(NOTHING_KNOWN, changes));
  const { verdict, summary } = send(UNNAMED_REQUEST);
  if (verdict === "allow")
    return { status: "unprotected", note: `A caller that no rule names can reach ${name}: ${summary()}.` };
  if (verdict === "unknown") return { status: "unknown", note: `It is not known who can reach ${name}: ${summary()}.` };
  return undefined;
}

function explainOpenByDefault({ policies }: Model, workload: Workload, name: string): string {
  if (workload.mesh.reason) return `Nothing enforces Istio's policies on ${name}: ${workload.mesh.reason}.`;
  const isSelected = policies.at(workload).some(({ action }) => action === "ALLOW");
  if (!isSelected || !workload.capture) return `No ALLOW policy selects ${name}.`;
  const { only, ports } = workload.capture;
  return `${only ? "All but the" : "The"} ports [${ports.join(", ")}] of ${name} bypass its sidecar.`;
}

/** Says why the workload refuses this caller whatever it sends, if it does. */
export function explainRefusal(model: Model, workload: Workload, principal: string): string | undefined {
  const decision = followHops(
    [podsHop(model, [workload])],
    changeFacts(NOTHING_KNOWN, { source: principal, "source proxy": null }),
  );
  return decision.verdict === "deny" ? decision.summary() : undefined;
}
