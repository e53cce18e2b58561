/**
 * Lists who can reach what. The solver splits the requests that
 * get through into the kinds that some rule tells apart, and `explain` judges one example of each. So a policy that
 * lets `shop/web` GET `/orders/*` gives one entry, with those callers, methods and paths.
 */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import type { Field } from "../../mesh/predicate/fields.ts";
import type { Predicate } from "../../mesh/predicate/predicate.ts";
import type { Origin } from "../../offline/input-error.ts";
import { unique } from "../../runtime/collections.ts";
import { listServicePorts } from "../backends.ts";
import { findOddSpelling } from "../diff/repeats.ts";
import { CLOSED_TO_ANONYMOUS, DENIED, GRANTED, isForwardLabel, RESTRICTED } from "../effects.ts";
import type { Decision } from "../hops/follow.ts";
import { findWorkloads } from "../hops/pods.ts";
import { type Model, perModel } from "../model.ts";
import { type Destination, OUTSIDE, type Query } from "../query.ts";
import { TooComplex } from "../solver/automaton.ts";
import { and, type Formula, NOT_SEARCHED, not, or } from "../solver/formula.ts";
import { isExampleTypical } from "../solver/satisfiable.ts";
import { type LabelledFormulas, type Region, search } from "../solver/search.ts";
import type { ValueSet, ValueSets } from "../solver/value-sets.ts";
import {
  type Caller,
  judgeExample,
  listAllDestinations,
  listCallers,
  listWaysIn,
  listWaysTo,
  readUrl,
  type Target,
  targetDestination,
  targetIngress,
} from "./targets.ts";

/** With none of these, everything is listed. */
export interface ReachQuery {
  /** An account, a workload or a Service, as `explain` takes it. */
  to?: string;
  /** Its path stands for all below it too. */
  url?: string;
  from?: string;
}

/** One kind of request that gets through, or may. */
export interface Access {
  /** A destination in the cluster, or a scheme and port at which requests from outside come in. */
  destination: string;
  verdict: "allow" | "external" | "unknown";
  /** Whether the caller must identify itself to an authorizer. */
  credentials: "none" | "required";
  /** The sender, if it is one that the query names, or `outside`. */
  from?: string;
  /** The values that each field of the request may have. A field that is not here may have any. */
  requests: Partial<Record<Field, ValueSet>>;
  /** The policies that let the requests through. It is empty if they pass because no policy has a say. */
  policies: ({ object: string } & Partial<Origin>)[];
  /** For requests from outside, the routes that take them and the Services that get them. */
  routes: string[];
  services: string[];
  /** Why the verdict is `unknown`, or why no policy has a say. */
  reason?: string;
  /** No container and no Service of the destination declares any of the entry's ports, so probably nothing listens there. */
  undeclaredPorts?: true;
  /** `explain` lets this request through. It is absent where the search was given up. */
  example?: Query;
}

export function whoCan(model: Model, { to, url, from }: ReachQuery = {}): Access[] {
  if (url !== undefined) {
    const { ingress, selection } = readUrl(url);
    return listAccess(model, targetIngress(model, ingress), OUTSIDE, selection);
  }
  const callers: (Caller | undefined)[] = from === undefined ? [undefined] : listCallers(model, from);
  const destinations = to === undefined ? listAllDestinations(model) : listWaysTo(model, to);
  const inCluster = destinations.flatMap((destination) => {
    const entries = callers.flatMap((caller) =>
      listAccess(model, targetDestination(model, destination, caller), caller?.from),
    );
    return markUndeclaredPorts(entries, listDeclaredPorts(model, destination));
  });
  if (from !== undefined && from !== OUTSIDE) return inCluster;

  const fromOutside = listAccessFromOutside(model);
  if (to === undefined) return [...fromOutside, ...inCluster];
  const pods = new Set(findWorkloads(model, { to }).flatMap(({ object }) => object ?? []));
  const leadsThere = (service: string) =>
    to === `Service/${service}` ||
    findWorkloads(model, { to: `Service/${service}` }).some(({ object }) => object && pods.has(object));
  return [...fromOutside.filter(({ services }) => services.some(leadsThere)), ...inCluster];
}

/** The result is empty where the pods' ports are not known, and for a Service, which refuses all ports but its own. */
function listDeclaredPorts(model: Model, destination: Destination): number[] {
  const { to, protocol = "TCP" } = destination;
  const byPod = (to.startsWith("Service/") ? [] : findWorkloads(model, destination)).map((pod) => [
    ...pod.ports.flatMap((port) => ((port.protocol ?? "TCP") === protocol ? port.containerPort : [])),
    ...(protocol === "TCP" ? listServicePorts(model, pod).flatMap(({ podPort }) => podPort ?? []) : []),
  ]);
  return byPod.every(({ length }) => length > 0) ? byPod.flat() : [];
}

/** A program can listen on a port that nothing declares, so such entries are kept. They come last. */
function markUndeclaredPorts(entries: readonly Access[], declared: readonly number[]): Access[] {
  const mayInclude = (name: string, port: number) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(name) ?? [];
    return first === undefined ? undefined : Number(first) <= port && port <= Number(last);
  };
  const coversDeclared = ({ requests: { port: ports } }: Access) =>
    declared.some(
      (port) =>
        (ports?.only?.some((name) => mayInclude(name, port) ?? true) ?? true) &&
        (ports?.only?.includes(String(port)) || !ports?.except.some((name) => mayInclude(name, port))),
    );
  const undeclared = declared.length > 0 ? entries.filter((entry) => !coversDeclared(entry)) : [];
  return [
    ...entries.filter((entry) => !undeclared.includes(entry)),
    ...undeclared.map((entry) => ({ ...entry, undeclaredPorts: true as const })),
  ];
}

/** Lists the requests that get in through a gateway or a router. */
export const listAccessFromOutside = perModel((model) =>
  listWaysIn(model, false).flatMap((ingress) => listAccess(model, targetIngress(model, ingress), OUTSIDE)),
);

/** Gives the formulas to search, each set of which holds only for requests that may get through. */
function listParts({ effects, ingress }: Target, selected: Formula): LabelledFormulas[] {
  const findEffects = (isWanted: (label: string) => boolean) =>
    [...effects].flatMap(([label, formula]) => (isWanted(label) ? formula : []));
  const isUnknown = or(findEffects((label) => label.startsWith("unknown ")));
  const passes = and([selected, not(effects.get(DENIED) ?? false)]);
  const distinctions = [
    true,
    isUnknown,
    ...[RESTRICTED, CLOSED_TO_ANONYMOUS, GRANTED].map((label) => effects.get(label) ?? false),
  ];
  // Each route is searched by itself, since its own hosts and paths then bound the search.
  const routes = ingress ? findEffects(isForwardLabel) : [true];
  const scopes = ingress ? [...routes, and([isUnknown, not(or(routes))])] : routes;
  return scopes.map((scope) => new Map(distinctions.map((each, index) => [String(index), and([scope, passes, each])])));
}

function listAccess(model: Model, target: Target, from?: string, selection: Predicate = true): Access[] {
  const { name: destination, ingress } = target;
  // Two policies can leave the same formula to two callers, and each caller's entry must name its own.
  const options = { before: new Map(), onlyHttp: Boolean(ingress), judgesEach: true, namesOverlaps: true };
  try {
    const found = listParts(target, target.translate(selection)).flatMap((after) =>
      search({ ...options, after }, (region) => {
        const { example, decision } = judgeExample(model, target, region.values);
        const outcome = describeOutcome(model, decision, region);
        return outcome && { outcome, example, kind: JSON.stringify(outcome) };
      }),
    );
    // A request that either of two gateways may get is found once for each.
    return [...new Map(found.map((each) => [each.key, each])).values()].map(
      ({ result: { outcome, example }, valueSets }) => ({
        destination,
        from,
        requests: listRequests(valueSets, example),
        ...outcome,
        example,
      }),
    );
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    const reason = `the search was given up, since ${error.message}`;
    return [{ destination, from, requests: {}, ...NOTHING_NAMED, verdict: "unknown", reason }];
  }
}

/** A hostname stands for its plain spelling, so an entry that is only about others, such as `A.example:81`, says so. */
function listRequests(valueSets: ValueSets, request: Query): Access["requests"] {
  const requests: Access["requests"] = Object.fromEntries([...valueSets].reverse());
  const { host } = requests;
  if (!host?.only || !findOddSpelling({ result: { request } })) return requests;
  const isSpelt = (name: string) => /^some |[A-Z:]|\.$/.test(name);
  return { ...requests, host: { ...host, only: host.only.map((name) => (isSpelt(name) ? name : `some of ${name}`)) } };
}

const NOTHING_NAMED = { credentials: "none" as const, policies: [], routes: [], services: [] };

/** The steps of these stages name the policies that decide. */
const POLICY_STAGES = ["rule", "network", "auth config"];

type Outcome = Omit<Access, "destination" | "from" | "requests" | "example">;

function describeOutcome(model: Model, decision: Decision, { remaining }: Region): Outcome | undefined {
  const { verdict, credentials, routes, backends } = decision;
  const isTypical = isExampleTypical(remaining);
  if (verdict === "deny" && isTypical) return undefined;

  const asWritten = (object: KubeObject) => model.findSource(object) ?? object;
  const deciding = decision
    .steps()
    .flatMap(({ stage, object }) => (object && POLICY_STAGES.includes(stage) ? asWritten(object) : []));
  const policies = unique(deciding).map((object) => ({ object: describeObject(object), ...model.originOf(object) }));
  const named = {
    credentials,
    policies,
    routes: routes.map(describeObject),
    services: unique(backends.map(({ service }) => service)),
  };
  if (verdict === "deny" || !isTypical) {
    return { verdict: "unknown", ...named, reason: NOT_SEARCHED };
  }
  return { verdict, ...named, reason: verdict === "unknown" || policies.length === 0 ? decision.summary() : undefined };
}
