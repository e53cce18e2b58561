/** The ways in from outside, as signals: the routing of Gateways and Routes, and the policies along each way. */
import { MARK_CONDITION } from "../../mesh/authorino/route-keys.ts";
import { ANY_HOST, wildcardsOver } from "../../mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../mesh/routing/nodes.ts";
import { groupBy } from "../../runtime/collections.ts";
import { describePeerModes } from "../authentication.ts";
import { type Backend, backendsOfRoute, backendsOfRule, blindSpotOf, endpointsOf } from "../backends.ts";
import { principalOfProxy } from "../chain/gateway.ts";
import { isOpaque, routesByHost } from "../chain/router.ts";
import { addressCheck, type ClientCheck, certificateCheck } from "../client-checks.ts";
import { foreignController } from "../gateway-proxies.ts";
import type { Model } from "../model.ts";
import { patchOn } from "../route-patches.ts";
import { tablesOf } from "../route-tables.ts";
import type { Socket } from "../sockets.ts";
import { keyedSignals } from "./authorino-signals.ts";
import { and, type Formula, not, or, type Pattern, test } from "./formula.ts";
import { type Fixed, plaintextSignals, proxySignals } from "./istio-signals.ts";
import { hostname, routerHostname } from "./patterns.ts";
import { type MarkedRule, markedRules, underPath } from "./route-rules.ts";
import { oneOfPods, type Signal, TAKEN, within } from "./signal.ts";

const MARKS = [null, "keyed", "open"] as const;

export function gatewaySignals(model: Model, gateway: GatewayNode, socket: Socket): Signal[] {
  const proxies = model.gatewayProxies(gateway).filter(({ listenerPort }) => listenerPort === socket.port);
  const tables = tablesOf(gateway, socket);
  if (tables.length === 0) return [];

  const hosts = tables.flatMap(({ serverName, hosts }) => {
    const nearer = groupBy(hosts.keys(), (host) => wildcardsOver(host).find((wider) => hosts.has(wider)));
    return [...hosts].map(([host, entries]) => {
      const rules = markedRules(entries, (entry) => patchOn(model, gateway, host, entry));
      const isTakenFirst = or((nearer.get(host) ?? []).map((each) => onHost(each)));
      const where = and([onHost(serverName), onHost(host), not(isTakenFirst)]);
      return { scope: `${serverName} ${host}`, where, rules };
    });
  });
  const routing = hosts.flatMap(({ scope, where, rules }) => {
    const ways = rules.flatMap(({ entry: { route, rule, listener }, place, taken, marks, key }) => {
      const backends = backendsOfRule(model, route, rule);
      const behind = proxies.flatMap(({ workload }, index) =>
        within(
          `${index}`,
          true,
          backendSignals(model, backends, { principal: principalOfProxy(workload), isHttp: true }),
        ),
      );
      return within(place, taken, [
        waySignal(certificateCheck(gateway, listener), backends),
        ...[...marks].map(([mark, formula]) => ({ label: `mark ${mark}`, formula, routing: mark === null })),
        ...(key ? within("keyed", true, keyedSignals(model, key)) : []),
        ...behind,
      ]);
    });
    return within(scope, where, [TAKEN, ...ways]);
  });

  // The gateway's own policies matter only where a route takes the request, and then as they treat its mark.
  const own = MARKS.flatMap((mark) => {
    const isMarked = ({ taken, marks }: MarkedRule) => and([taken, marks.get(mark) ?? false]);
    const marked = or(hosts.map(({ where, rules }) => and([where, or(rules.map(isMarked))])));
    return (marked === false ? [] : proxies).flatMap(({ workload, port }, index) => {
      const fixed = { principal: null, port, isHttp: true, metadata: { [MARK_CONDITION]: mark } };
      return within(`proxy ${index} ${mark}`, marked, [TAKEN, ...proxySignals(model, workload, fixed)]);
    });
  });
  return [
    ...tables.flatMap(({ serverName }) => within(serverName, onHost(serverName), [TAKEN])),
    ...routing,
    ...own,
    { label: `foreign ${foreignController(model, gateway)}`, formula: true },
  ];
}

export function routerSignals(model: Model): Signal[] {
  return [...routesByHost(model)].flatMap(([host, routes]) => {
    const winners = new Map(routes.toReversed().map((route) => [route.spec.path, route]));
    const rules = [...winners.values()].flatMap((route) => {
      const { spec } = route;
      const backends = backendsOfRoute(model, route);
      const behind = backendSignals(model, backends, { principal: null, isHttp: !isOpaque(spec) });
      const manner = [
        isOpaque(spec),
        spec.rewritesHost,
        spec.rewritesPath,
        backends.some((b) => b.workloads.length === 0),
      ];
      return within(spec.path, underPath(spec.path), [
        waySignal(addressCheck(route), backends),
        { label: `${manner}`, formula: true },
        ...behind,
      ]);
    });
    return within(`router ${host}`, onHost(host, routerHostname), [TAKEN, ...rules]);
  });
}

function waySignal(check: ClientCheck | undefined, backends: readonly Backend[]): Signal {
  return {
    ...TAKEN,
    label: JSON.stringify([check?.terms, backends.map(({ service, port, rewrite }) => [service, port, rewrite])]),
  };
}

function backendSignals(model: Model, backends: readonly Backend[], fixed: Fixed): Signal[] {
  const pods = backends.flatMap((backend) => {
    const blind = blindSpotOf(model, backend);
    return endpointsOf(backend).map(({ workload, port }) => {
      const signals = proxySignals(model, workload, { ...fixed, port });
      const peers = describePeerModes(model.peerModes(workload));
      return [
        ...signals,
        ...(backend.rewrite && signals.length > 0 ? [{ label: `rewritten ${blind}`, formula: true }] : []),
        ...(peers ? [{ label: `peers ${peers} on ${port}`, formula: true }] : []),
        ...plaintextSignals(model, workload, { ...fixed, port }),
      ];
    });
  });
  return oneOfPods(pods);
}

function onHost(host: string, patternOf: (name: string) => Pattern = hostname): Formula {
  return host === ANY_HOST || test("host", patternOf(host));
}
