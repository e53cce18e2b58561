/** The ways in from outside, as signals: the routing of Gateways and Routes, and the policies along each way. */
import type { RoutePatch } from "../../../shared/authorino/route-keys.ts";
import { escapeRegex } from "../../../shared/desired/regex.ts";
import { isWildcard } from "../../../shared/gateway-api/hostnames.ts";
import { trimPrefix } from "../../../shared/gateway-api/matches.ts";
import type { NamedValue, RouteMatch } from "../../../shared/gateway-api/schema.ts";
import type { GatewayNode } from "../../../shared/gateway-api/topology.ts";
import { type Backend, backendsOfRoute, backendsOfRule, endpointsOf } from "../backends.ts";
import { canonicalJson } from "../canonical-json.ts";
import { principalOfProxy } from "../chain/gateway.ts";
import { isOpaque, routesByHost } from "../chain/router.ts";
import { addressCheck, type ClientCheck, certificateCheck } from "../client-checks.ts";
import { foreignController } from "../gateway-proxies.ts";
import type { Model } from "../model.ts";
import { patchOn } from "../route-patches.ts";
import { type Socket, tablesOf } from "../route-tables.ts";
import { keyedSignals } from "./authorino-signals.ts";
import { and, type Field, type Formula, opaque, test } from "./formula.ts";
import { type Fixed, proxySignals } from "./istio-signals.ts";
import { exactly, fieldOfHeader, wholly } from "./patterns.ts";
import { oneOfPods, type Signal, TAKEN, within } from "./signal.ts";

export function gatewaySignals(model: Model, gateway: GatewayNode, socket: Socket): Signal[] {
  const proxies = model.gatewayProxies(gateway).filter(({ listenerPort }) => listenerPort === socket.port);
  const tables = tablesOf(gateway, socket);
  if (tables.length === 0) return [];

  const routing = tables.flatMap(({ serverName, hosts }) => {
    const served = [...hosts].flatMap(([host, entries]) => {
      const rules = entries.flatMap((entry, rank) => {
        const { match, route, rule, listener } = entry;
        const backends = backendsOfRule(model, route, rule);
        const behind = proxies.flatMap(({ workload }, index) =>
          within(
            `${index}`,
            true,
            backendSignals(model, backends, { principal: principalOfProxy(workload), isHttp: true }),
          ),
        );
        const way = waySignal(certificateCheck(gateway, listener), backends);
        return within(`rule ${rank}`, matching(match), [
          way,
          ...patchSignals(model, patchOn(model, gateway, host, entry)),
          ...behind,
        ]);
      });
      return within(host, onHost(host, ".+", ""), [TAKEN, ...rules]);
    });
    return within(serverName, onHost(serverName, ".+", ""), [TAKEN, ...served]);
  });
  const own = proxies.flatMap(({ workload, port }, index) =>
    within(`proxy ${index}`, true, [TAKEN, ...proxySignals(model, workload, { principal: null, port, isHttp: true })]),
  );
  return [...routing, ...own, { label: `foreign ${foreignController(model, gateway)}`, formula: true }];
}

function patchSignals(model: Model, patch: RoutePatch | undefined): Signal[] {
  if (!patch) return [];
  const { check, key, scope } = patch;
  const mark = { label: `marked ${key ? "keyed" : "open"}`, formula: opaque(canonicalJson([check, scope])) };
  return [mark, ...(key ? within("keyed", true, keyedSignals(model, key)) : [])];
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
    return within(`router ${host}`, onHost(host, "[^.]*", "\\.?"), [TAKEN, ...rules]);
  });
}

function waySignal(check: ClientCheck | undefined, backends: readonly Backend[]): Signal {
  return {
    ...TAKEN,
    label: JSON.stringify([check?.terms, backends.map(({ service, port, rewrite }) => [service, port, rewrite])]),
  };
}

function backendSignals(model: Model, backends: readonly Backend[], fixed: Fixed): Signal[] {
  const pods = backends.flatMap((backend) =>
    endpointsOf(backend).map(({ workload, port }) => {
      const signals = proxySignals(model, workload, { ...fixed, port });
      return backend.rewrite && signals.length > 0 ? [...signals, { label: "rewritten", formula: true }] : signals;
    }),
  );
  return oneOfPods(pods);
}

/** In any case and on any port. `labels` is what a wildcard spans, and `end` what may follow the name. */
function onHost(host: string, labels: string, end: string): Formula {
  if (host === "*") return true;
  const name = isWildcard(host) ? labels + escapeRegex(host.slice(1)) : escapeRegex(host);
  const [sample, stem] = isWildcard(host) ? [`any${host.slice(1)}`, ""] : [host, host];
  return test("host", { regex: `(?i)^${name}${end}(?::|$)`, name: host, sample, stem });
}

/** The path and what is below it. */
function underPath(path: string): Formula {
  if (path === "" || path === "/") return true;
  const regex = `^${escapeRegex(path)}${path.endsWith("/") ? "" : "(?:/|$)"}`;
  return test("path", { regex, name: path, sample: path, stem: path.toLowerCase() });
}

function matching({ path, method, headers, queryParams }: RouteMatch): Formula {
  const comparing = (field: Field, { type, value }: Omit<NamedValue, "name">, name = value) =>
    test(field, type === "RegularExpression" ? wholly(value) : exactly(value, name));
  return and([
    path.type === "PathPrefix" ? underPath(trimPrefix(path.value)) : comparing("path", path, `${path.value} (exactly)`),
    method === undefined || test("method", exactly(method, method)),
    ...headers.map((header) => comparing(fieldOfHeader(header.name), header)),
    ...queryParams.map((parameter) => comparing(`query ${parameter.name}`, parameter)),
  ]);
}
