/** Random routes and policies on one gateway. The route that Envoy chose tells the application its name. */
import { expect, test } from "bun:test";
import fc from "fast-check";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { pick, SEED, words } from "../generate.ts";
import type { Rig } from "../rig/rig.ts";
import { apiKey, gateway, httpRoute, keyPolicy, prefix } from "./builders.ts";

const LAYOUTS = 30;
const ROUTES = ["r0", "r1", "r2"];
/** Each policy has the name of its target, and so has its one key. */
const KEYS = [...ROUTES, "edge"];

const HOSTNAMES = [
  ["a.shop.test"],
  ["a.shop.test"],
  ["b.shop.test"],
  ["a.shop.test", "b.shop.test"],
  ["*.shop.test"],
  ["*.test"],
  undefined,
];
const MATCHES = [
  ...words("/ / /a /a/ /a/b /ab /b").map(prefix),
  { path: { type: "Exact", value: "/a" } },
  { path: { type: "RegularExpression", value: "/[ab]/[^/]+" } },
  { ...prefix("/a"), method: "POST" },
  { ...prefix("/"), headers: [{ name: "x-team", value: "red" }] },
  { ...prefix("/a"), queryParams: [{ name: "q", value: "1" }] },
];

const layout = fc.record({
  routes: fc.tuple(
    ...ROUTES.map(() =>
      fc.record({
        hostnames: pick(HOSTNAMES),
        matches: fc.uniqueArray(pick(MATCHES), { minLength: 1, maxLength: 2 }),
        hasPolicy: pick([true, true, false]),
      }),
    ),
  ),
  hasGatewayPolicy: fc.boolean(),
});

const request = fc.record({
  method: pick(["GET", "POST"]),
  host: pick(
    words(
      "a.shop.test a.shop.test a.shop.test:80 a.shop.test:81 A.shop.test b.shop.test c.shop.test c.shop.test:81 x.test other",
    ),
  ),
  path: pick(words("/ /a /a/ /a/b /a/b/c /ab /abc /b /b/a /c //a /a?q=1 /a/x%2Fy /c/a")),
  team: pick(["red", "blue"]),
});

function namedRoute(name: string, { hostnames, matches }) {
  const route = httpRoute(name, hostnames, ...matches);
  const filters = [
    { type: "RequestHeaderModifier", requestHeaderModifier: { set: [{ name: "x-route", value: name }] } },
  ];
  return { ...route, spec: { ...route.spec, rules: route.spec.rules.map((rule) => ({ ...rule, filters })) } };
}

export function gatewayLayoutScenarios(rig: Rig): void {
  test("a protected route is reached with its own policy's key alone", async () => {
    const edge = gateway("shop", "edge");
    await rig.apply(edge, ...rig.backend("shop", "api"), ...KEYS.map((name) => apiKey(name, name)));
    await rig.gateway(edge);

    const breaches = [];
    let admitted = 0;
    for (const [index, drawn] of fc.sample(layout, { seed: SEED, numRuns: LAYOUTS, unbiased: true }).entries()) {
      const routes = drawn.routes.map((route, at) => namedRoute(ROUTES[at], route));
      const targets = [
        ...routes.filter((_, at) => drawn.routes[at].hasPolicy),
        ...(drawn.hasGatewayPolicy ? [edge] : []),
      ];
      const policies = targets.map((target) => keyPolicy(target.metadata.name, target));
      const names = policies.map(({ metadata }) => metadata.name);
      await rig.route(...routes);
      await rig.apply(...policies);
      await rig.reconcile(authPolicy);

      for (const { method, host, path, team } of fc.sample(request, {
        seed: SEED + index,
        numRuns: 40,
        unbiased: true,
      })) {
        for (const key of ["none", ...names]) {
          const headers = { "x-team": team, authorization: `KEY ${key}` };
          const { received } = await rig.callGateway(`${method} ${path}`, { host, headers });
          const route = /^x-route: (\w+)/m.exec(received)?.[1];
          const owner = route && [route, "edge"].find((name) => names.includes(name));
          if (owner === key) admitted++;
          else if (owner)
            breaches.push(`${method} ${host}${path} ${team} reached ${route} with ${key}: ${JSON.stringify(drawn)}`);
        }
      }
      await rig.user.delete(...policies);
      await rig.reconcile(authPolicy);
    }
    expect(breaches.slice(0, 3)).toEqual([]);
    expect(admitted).toBeGreaterThan(LAYOUTS * 5);
  });
}
