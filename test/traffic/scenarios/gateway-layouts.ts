/** Random listeners, routes and policies on one gateway. The rule that Envoy chose tells the application its name. */
import { expect, test } from "bun:test";
import fc from "fast-check";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { buildRouteTables } from "../../../shared/mesh/routing/route-table.ts";
import { buildTopology } from "../../../shared/mesh/routing/topology.ts";
import { pick, SEED, words } from "../generate.ts";
import type { Rig } from "../rig/rig.ts";
import {
  apiKey,
  gateway,
  grpcRoute,
  httpRoute,
  httpsListener,
  keyPolicy,
  prefix,
  reporting,
  UNSUPPORTED_FILTER,
  withRules,
  withSpec,
} from "./builders.ts";

const LAYOUTS = Number(process.env.MESHWRIGHT_TEST_RUNS ?? 30);
const REQUESTS = 60;
const ROUTES = ["r0", "r1", "r2", "r3"];
/** Each policy has the name of its target, and so has its one key. */
const KEYS = [...ROUTES, "edge"];

const LISTENER_HOSTNAMES = [undefined, "*.test", "*.shop.test", "a.shop.test"];
const HOSTNAMES = [
  ["a.shop.test"],
  ["a.shop.test"],
  ["b.shop.test"],
  ["a.shop.test", "b.shop.test"],
  ["a.shop.test", "*.shop.test"],
  ["*.shop.test"],
  ["*.test"],
  undefined,
  undefined,
];
const MATCHES = [
  ...words("/ / /a /a/ /a/b /ab /b").map(prefix),
  { path: { type: "Exact", value: "/a" } },
  { path: { type: "RegularExpression", value: "/[ab]/[^/]+" } },
  { ...prefix("/a"), method: "POST" },
  { ...prefix("/"), headers: [{ name: "x-team", value: "red" }] },
  { ...prefix("/a"), queryParams: [{ name: "q", value: "1" }] },
  { ...prefix("/b"), queryParams: [{ type: "RegularExpression", name: "q", value: "[0-9]+" }] },
];

const hostnamesOfPort = fc.uniqueArray(pick(LISTENER_HOSTNAMES), { minLength: 1, maxLength: 3 });
const layout = fc.record({
  http: hostnamesOfPort,
  https: hostnamesOfPort,
  routes: fc.tuple(
    ...ROUTES.map(() =>
      fc.record({
        kind: pick(["plain", "plain", "plain", "plain", "named", "named", "broken", "grpc"]),
        hostnames: pick(HOSTNAMES),
        sectionName: pick([undefined, undefined, undefined, "https-0", "http-0"]),
        matches: fc.uniqueArray(pick(MATCHES), { minLength: 1, maxLength: 2 }),
        hasPolicy: pick([true, true, false]),
      }),
    ),
  ),
  hasGatewayPolicy: fc.boolean(),
});

const NAMES = "a.shop.test a.shop.test b.shop.test c.shop.test x.test other";
const request = fc.record({
  method: pick(["GET", "POST"]),
  serverName: pick([undefined, undefined, undefined, ...words(NAMES), "A.shop.test", ""]),
  host: pick(
    words(`${NAMES} ${NAMES} a.shop.test:80 a.shop.test:443 a.shop.test:81 A.shop.test C.SHOP.TEST:81 a.shop.test.
      a.shop.test: a.shop.test:c.shop.test x.test:a.shop.test:80`),
  ),
  path: pick(words("/ /a /a/ /a/b /a/b/c /ab /abc /b /b/a /c //a /a?q=1 /b?q=7 /b?q=x /a/x%2Fy /c/../a")),
  team: pick(["red", "blue"]),
});

function buildGateway({ http, https }) {
  const plain = (hostname, at) => ({ name: `http-${at}`, port: 80, protocol: "HTTP", hostname });
  const listeners = [...http.map(plain), ...https.map((hostname, at) => httpsListener(`https-${at}`, hostname))];
  return withSpec(gateway("shop", "edge"), { listeners });
}

function buildRoute(name: string, { kind, hostnames, sectionName, matches }) {
  const route = kind === "grpc" ? grpcRoute(name, hostnames, "a") : httpRoute(name, hostnames, ...matches);
  const extra = { named: { name: "main" }, broken: { filters: [UNSUPPORTED_FILTER] } }[kind];
  const edited = withRules(route, ([first, ...rest]) => [{ ...first, ...extra }, ...rest]);
  return reporting(withSpec(edited, { parentRefs: [{ name: "edge", sectionName }] }));
}

/** Each virtual host with the names of its routes in order, as our table has it. The routes' statuses are left out. */
function predictHosts(edge, routes): string[] {
  const objects = {
    classes: [],
    namespaces: [],
    gateways: [edge],
    routes: routes.map(({ status: _, ...route }) => route),
  };
  const [node] = buildTopology(objects, { offline: true }).gateways.values();
  const hosts = buildRouteTables(node).flatMap(({ virtualHosts }) => virtualHosts);
  return hosts
    .map(({ envoyName, entries }) => [envoyName, ...entries.map((entry) => entry.envoyName)].join(" "))
    .sort();
}

export function gatewayLayoutScenarios(rig: Rig): void {
  /** The rule that a request reaches, as `route/index`. A server name that no listener has ends the connection. */
  async function send({ method, path, team, ...options }, key: string): Promise<string | undefined> {
    const headers = { "x-team": team, authorization: `KEY ${key}` };
    const answer = await rig.callGateway(`${method} ${path}`, { ...options, headers }).catch((error) => {
      if (options.serverName === undefined) throw error;
    });
    return /^x-rule: (\S+)/m.exec(answer?.received)?.[1];
  }

  test("Envoy has the routes of our table, and each is reached with its own policy's key and no other", async () => {
    await rig.apply(
      ...rig.backend("shop", "api"),
      ...KEYS.map((name) => apiKey(name, name)),
      await rig.certificate("shop", "tls"),
    );
    const faults = [];
    const seen = { open: 0, protected: 0, "protected over TLS": 0, "denied for its name": 0 };

    for (const [index, drawn] of fc.sample(layout, { seed: SEED, numRuns: LAYOUTS, unbiased: true }).entries()) {
      const [edge] = await rig.apply(buildGateway(drawn));
      const routes = await rig.apply(...drawn.routes.map((route, at) => buildRoute(ROUTES[at], route)));
      const proxy = await rig.gateway(edge);
      const readHosts = async () =>
        (await proxy.virtualHosts())
          .filter(({ name }) => !name.startsWith("blackhole"))
          .map(({ name, routes }) => [name, ...routes.map((route) => route.name)].join(" "))
          .sort();
      const predicted = predictHosts(edge, routes);
      for (let wait = 0; wait < 40 && !Bun.deepEquals(await readHosts(), predicted); wait++) await Bun.sleep(50);
      if (!Bun.deepEquals(await readHosts(), predicted))
        faults.push({ predicted, actual: await readHosts(), drawn: JSON.stringify(drawn) });

      const requests = fc.sample(request, { seed: SEED * 1000 + index, numRuns: REQUESTS, unbiased: true });
      const unguarded = await Promise.all(requests.map((each) => send(each, "none")));

      const targets = [
        ...routes.filter(({ kind }, at) => kind === "HTTPRoute" && drawn.routes[at].hasPolicy),
        ...(drawn.hasGatewayPolicy ? [edge] : []),
      ];
      const policies = targets.map((target) => keyPolicy(target.metadata.name, target));
      const names = policies.map(({ metadata }) => metadata.name);
      await rig.apply(...policies);
      const findings = await (await rig.reconcile(authPolicy)).findings("shop");
      const hasNameConflict = (route: string) =>
        findings.some(({ object, reason }) => reason === "RuleNameConflict" && object === `HTTPRoute ${route}`);

      for (const [at, each] of requests.entries()) {
        const rule = unguarded[at];
        const route = rule?.split("/")[0];
        const owner = route && [route, "edge"].find((name) => names.includes(name));
        for (const key of ["none", ...names]) {
          const reached = await send(each, key);
          const expected = !owner || key === owner ? rule : undefined;
          if (reached !== expected && reached === undefined && rule.endsWith("/0") && hasNameConflict(route)) {
            seen["denied for its name"]++;
          } else if (reached !== expected) {
            faults.push(
              `${JSON.stringify(each)} with ${key} reached ${reached}, not ${expected}: ${JSON.stringify(drawn)}`,
            );
          } else if (reached) {
            seen[!owner ? "open" : each.serverName === undefined ? "protected" : "protected over TLS"]++;
          }
        }
      }
      await rig.user.delete(...policies, ...routes);
      await rig.reconcile(authPolicy);
    }
    console.log(`Requests that reached their rule, or were denied for its name: ${JSON.stringify(seen)}`);
    expect(faults.slice(0, 3)).toEqual([]);
    expect(Math.min(seen.open, seen.protected, seen["protected over TLS"])).toBeGreaterThan(LAYOUTS);
  });
}
