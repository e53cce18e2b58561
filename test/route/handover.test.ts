/** A replica may die after any write. So after each, a request that is protected before and after must be so still. */
import { expect, test } from "bun:test";
import fc from "fast-check";
import { RE2JS } from "re2js";
import { ApiError } from "../../shared/cluster/errors.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { idle } from "../support/clock.ts";
import { isWrite } from "../support/intercept.ts";
import {
  aPolicy,
  aRoute,
  aService,
  change,
  fixed,
  operationOf,
  outputNamesOf,
  preauth,
  regexesOf,
  SHARED,
  shopWith,
} from "./objects.ts";

const APPS = ["web", "b"];
const HOSTS = ["www.one.com", "api.one.com", "www.two.com"];
const PATHS = ["/", "/api", "/api/v1"];
const REQUESTS = APPS.flatMap((app) => HOSTS.flatMap((host) => PATHS.map((path) => ({ app, host, path }))));

const compiled = new Map();
function matches(regex, text) {
  if (!compiled.has(regex)) compiled.set(regex, RE2JS.compile(regex));
  return compiled.get(regex).matches(text);
}

function guards(policy, { app, host, path }) {
  const { hosts, paths } = operationOf(policy);
  const covers = (value) => (value.endsWith("*") ? path.startsWith(value.slice(0, -1)) : value === path);
  return (
    policy.spec.selector.matchLabels.app === app && (hosts?.includes(host) ?? true) && (paths?.some(covers) ?? true)
  );
}

function describes(filter, { app, host, path }) {
  if (filter.spec.workloadSelector?.labels.app !== app) return false;
  return regexesOf(filter).every((regex, index) => matches(regex, [host, path][index]));
}

function protectionIn(mesh) {
  const ofKind = (name) => mesh.cluster.objects().filter(({ kind }) => kind === name);
  const [policies, filters] = [ofKind("AuthorizationPolicy"), ofKind("EnvoyFilter")];
  const connected = filters.some(({ metadata }) => metadata.name === SHARED);
  return REQUESTS.flatMap((request) => [
    ...(policies.some((policy) => guards(policy, request)) ? [`guarded ${Object.values(request)}`] : []),
    ...(connected && filters.some((filter) => describes(filter, request)) ? [`limited ${Object.values(request)}`] : []),
  ]);
}

/** `fateOf` gives each write's name a delay in turns of the event loop, or the status that it fails with. */
async function expectNoGap(before, after, fateOf) {
  const mesh = await shopWith(aService("b"), ...before);
  const undisturbed = await shopWith(aService("b"), ...after);
  const final = protectionIn(undisturbed);
  const lasting = protectionIn(mesh).filter((entry) => final.includes(entry));

  const gaps = [];
  mesh.interceptor = async (call, proceed) => {
    if (!isWrite(call) || call.kind.kind === "Event") return proceed();
    const fate = fateOf(call.name);
    if (fate >= 400) throw new ApiError(fate, "Test", "the test says no");
    for (let turn = 0; turn < fate; turn++) await idle();
    const result = await proceed();
    const now = protectionIn(mesh);
    gaps.push(...lasting.filter((entry) => !now.includes(entry)).map((entry) => `${call.verb} ${call.name}: ${entry}`));
    return result;
  };
  await mesh.apply(...after);
  await mesh.delete(...before.filter((old) => !after.some(({ metadata }) => metadata.name === old.metadata.name)));
  await mesh.send(pingEvent());
  fateOf = () => 0;
  await mesh.send(pingEvent());

  expect(gaps).toEqual([]);
  expect(protectionIn(mesh)).toEqual(final);
  expect(await outputNamesOf(mesh)).toHaveLength((await outputNamesOf(undisturbed)).length);
}

const at = (name, host, options = {}) => aRoute(name, { host, policy: "basic", ...options });
const [WWW, API, OTHER] = HOSTS;
const wildcard = { wildcardPolicy: "Subdomain" };

test.each([
  ["a Route is renamed", [at("a", WWW)], [at("c", WWW)]],
  ["two Routes trade hosts", [at("a", WWW), at("c", API)], [at("a", API), at("c", WWW)]],
  [
    "the canary becomes the main backend",
    [at("a", WWW, { alternates: ["b"] })],
    [at("a", WWW, { to: "b", alternates: ["web"] })],
  ],
  [
    "a Route narrows to its path for a new neighbour",
    [at("a", WWW, { path: "/api" })],
    [at("a", WWW, { path: "/api" }), at("c", WWW)],
  ],
  [
    "a Route goes and its neighbour widens to the host",
    [at("a", WWW), at("c", WWW, { path: "/api" })],
    [at("c", WWW, { path: "/api" })],
  ],
  [
    "a Route moves to a wildcard and leaves its host to another",
    [at("a", OTHER)],
    [at("a", WWW, wildcard), at("c", OTHER)],
  ],
  [
    "an object's name passes to another Route",
    [at("a", WWW, { alternates: ["b"] })],
    [at("a", WWW, { to: "b" }), at("a--b", OTHER)],
  ],
])(
  "nothing opens while %s, whichever write is late or fails",
  async (_, before, after) => {
    for (const unlucky of ["a", "c", "a--b"]) {
      for (const fate of [3, 422, 500]) {
        await expectNoGap(before, after, (name) => ([unlucky, `route-${unlucky}`].includes(name) ? fate : 0));
      }
    }
  },
  60_000,
);

test("an edit that moves no request is written in place, with no stand-in", async () => {
  const mesh = await shopWith(at("a", WWW, wildcard), at("c", OTHER, wildcard), at("d", API));
  const written = mesh.writes.length;
  await change(mesh, aPolicy("basic", { rateLimits: preauth(fixed("plan", "gold")) }));
  const writes = mesh.writes.slice(written).map(({ verb, name }) => `${verb} ${name}`);
  expect(writes.sort()).toEqual(["update route-a", "update route-c", "update route-d"]);
});

test("nothing opens between any two sets of Routes", async () => {
  const options = fc.record({
    host: fc.constantFrom(...HOSTS, WWW, null),
    path: fc.constantFrom(...PATHS),
    to: fc.constantFrom(...APPS),
    alternates: fc.subarray(APPS),
    wildcardPolicy: fc.constantFrom("None", "None", "Subdomain"),
    provider: fc.constantFrom("authorino", "authorino", "proxy", null),
    policy: fc.constantFrom("basic", "basic", null),
  });
  const routes = fc
    .dictionary(fc.constantFrom("a", "c", "d", "a--b"), options, { minKeys: 1 })
    .map((byName) => Object.entries(byName).map(([name, chosen]) => aRoute(name, chosen)));
  const fates = fc.func(fc.constantFrom(0, 0, 1, 2, 4, 422, 500));
  await fc.assert(fc.asyncProperty(routes, routes, fates, expectNoGap), { seed: 20260101, numRuns: 120 });
}, 180_000);
