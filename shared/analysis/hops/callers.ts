/**
 * Who sends a request. A caller is nothing but facts: the account that it runs as, its pod's labels and its address. So
 * one list of hops serves every caller, and the solver can search over callers that are in no file.
 */
import { DestinationRule } from "../../mesh/istio/kinds.ts";
import { DATAPLANE_LABEL, INJECT_LABEL } from "../../mesh/istio/membership.ts";
import { formatPrincipal } from "../../mesh/istio/mesh.ts";
import { principalPattern } from "../../mesh/istio/values.ts";
import { encodeAddress } from "../../mesh/predicate/addresses.ts";
import { callerIsIn } from "../../mesh/predicate/callers.ts";
import type { FactChanges } from "../../mesh/predicate/fields.ts";
import { exact } from "../../mesh/predicate/patterns.ts";
import { all, any, match, not, type Predicate, present } from "../../mesh/predicate/predicate.ts";
import { unknown } from "../../mesh/predicate/truth.ts";
import { cached, groupBy, once, unique } from "../../runtime/collections.ts";
import { findTypo } from "../../runtime/spelling.ts";
import { indexGatewayPods } from "../gateway-proxies.ts";
import { type Model, perModel } from "../model.ts";
import { parseName } from "../query.ts";
import { formatAccount, type Workload } from "../workloads.ts";
import { firstMatch, type Hop } from "./hop.ts";

/** The proxy from which a request leaves. A gateway sends as a sidecar does, and a waypoint as ztunnel does. */
export type CallerMode = "sidecar" | "ambient" | "none";

/** The mode of the callers of which nothing is known. */
export type AssumedMode = Exclude<CallerMode, "none">;

/** Returns `undefined` for a workload whose place in the mesh is only assumed. */
function findMode({ mesh: { mode, assumed } }: Workload): CallerMode | undefined {
  return mode === "gateway" ? "sidecar" : assumed ? undefined : mode;
}

const factsByCaller = perModel(() => new WeakMap<Workload, FactChanges>());

/** The facts of a request that one of this workload's pods sends. */
export function callerFacts(model: Model, workload: Workload): FactChanges {
  return cached(factsByCaller(model), workload, () => readCallerFacts(model, workload));
}

function readCallerFacts({ mesh }: Model, workload: Workload): FactChanges {
  const { namespace, account, labels, addresses: [address] = [], hostNetwork } = workload;
  const labelFacts = Object.entries(labels).map(([key, value]) => [`label ${key}`, value]);
  return {
    source: account
      ? formatPrincipal(namespace, account, mesh.trustDomain)
      : unknown("the caller's account is not known"),
    // Most network plugins take a pod on the host's network for its node.
    ...(hostNetwork
      ? { label: unknown("the caller is on the host's network, where a network plugin may not see its label") }
      : { label: null, ...Object.fromEntries(labelFacts) }),
    "source proxy": findMode(workload) ?? null,
    "address family": address ? encodeAddress(address) : "4",
    ...(address && { "source ip": encodeAddress(address) }),
  };
}

/** Returns the known account that an unknown one may be a typo of. */
export function findMeantAccount(model: Model, written: string): string | undefined {
  const { workloads } = model;
  const accounts = [...workloads.accounts(), ...indexGatewayPods(model).keys()];
  if (accounts.includes(written)) return undefined;
  // Each part is compared alone, since two short names in one namespace are always a few typos apart.
  const { namespace, name } = parseName(written);
  const hasNamespace =
    workloads.knownNamespaces().includes(namespace) || workloads.selectedBy(namespace, {}).length > 0;
  return accounts.find((account) => {
    const known = parseName(account);
    return known.namespace === namespace
      ? findTypo(name, [known.name])
      : known.name === name && !hasNamespace && findTypo(namespace, [known.namespace]);
  });
}

const onwardChanges = perModel(() => new Map<Workload, FactChanges>());

/** What the next hop sees of a request that this proxy forwards. */
export function forwardedBy(model: Model, proxy: Workload): FactChanges {
  return cached(onwardChanges(model), proxy, () => ({
    "source ip": unknown("the address of the proxy that forwards the request is not known"),
    "namespace labels": unknown(`the Namespace ${proxy.namespace} is not known`),
    ...callerFacts(model, proxy),
  }));
}

const isLabelled = (key: string, value: string) => match(`label ${key}`, exact(value));

/** Says which callers are in each mode. The pods of one account can differ, and then Istio's own labels tell them apart. */
function classifyCallers(model: Model, assumed: AssumedMode): Map<CallerMode, Predicate> {
  const { workloads, mesh } = model;
  const chooseMode = (workload: Workload) => findMode(workload) ?? assumed;
  const namespaceModes = new Map(
    workloads.knownNamespaces().map((name) => [name, chooseMode(workloads.synthesize(name))]),
  );
  const callers = [...workloads.all, ...[...indexGatewayPods(model).values()].flat()];
  const unusualAccounts = [...groupBy(callers, formatAccount).values()].flatMap((pods) => {
    const { namespace = "", account = "" } = pods[0] ?? {};
    const modes = unique(pods.map(chooseMode));
    if (modes.every((mode) => mode === (namespaceModes.get(namespace) ?? assumed))) return [];
    return {
      modes,
      is: match("source", principalPattern(formatPrincipal(namespace, account, mesh.trustDomain), mesh)),
    };
  });
  const isUnusual = any(unusualAccounts.map(({ is }) => is));

  const isIn = (mode: CallerMode): Predicate => {
    const namespaces = [...namespaceModes]
      .filter(([, each]) => each === mode)
      .map(([name]) => callerIsIn(name, mesh.trustDomain));
    const accounts = unusualAccounts.map(({ is, modes }) => all([is, picksMode(mode, modes)]));
    const byAccount = any([all([any(namespaces), not(isUnusual)]), ...accounts]);
    if (byAccount === false) return false;
    // A known workload states its own mode. The solver leaves that out, since some set of labels picks each mode.
    const states = (id: string, passes: (stated: string) => boolean): Predicate => ({
      type: "check",
      field: "source proxy",
      id,
      passes,
      usually: false,
    });
    return any([states(mode, (stated) => stated === mode), all([not(states("any", () => true)), byAccount])]);
  };
  const others = (["none", "ambient", "sidecar"] as const).filter((mode) => mode !== assumed);
  return new Map(others.map((mode) => [mode, isIn(mode)] as const).filter(([, when]) => when !== false));
}

/** The pods of an account that are in `mode`, where the account has pods in each of `modes`. */
function picksMode(mode: CallerMode, modes: readonly CallerMode[]): Predicate {
  const hasSidecar = modes.includes("sidecar") && (modes.length === 1 || not(isLabelled(INJECT_LABEL, "false")));
  const staysAmbient =
    modes.includes("ambient") && (!modes.includes("none") || not(isLabelled(DATAPLANE_LABEL, "none")));
  if (mode === "sidecar") return hasSidecar;
  return all([not(hasSidecar), mode === "ambient" ? staysAmbient : not(staysAmbient)]);
}

const callerClasses = perModel((model) => ({
  sidecar: once(() => classifyCallers(model, "sidecar")),
  ambient: once(() => classifyCallers(model, "ambient")),
}));

export function hasCallersOutsideMesh(model: Model): boolean {
  return callerClasses(model).sidecar().has("none");
}

const FROM_OUTSIDE = not(present("source"));

/** Sends each caller through the hops for its mode. */
export function fromEachCaller(
  model: Model,
  assumed: AssumedMode,
  hopsFor: (mode: CallerMode) => readonly Hop[],
): readonly Hop[] {
  const classes = callerClasses(model)[assumed]();
  // Where every pod has a sidecar, a caller from outside differs from one inside only in having no identity.
  if (assumed === "sidecar" && classes.size === 0 && model.ofKind(DestinationRule).length === 0)
    return hopsFor("sidecar");
  return [
    firstMatch([
      { when: any([FROM_OUTSIDE, classes.get("none") ?? false]), next: hopsFor("none") },
      ...[...classes].flatMap(([mode, when]) => (mode === "none" ? [] : { when, next: hopsFor(mode) })),
      { when: true, next: hopsFor(assumed) },
    ]),
  ];
}
