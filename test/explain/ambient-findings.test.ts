import { expect, test } from "bun:test";
import { route as routeFunction } from "../../functions/route/function.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { loadObjects } from "../../shared/analysis/load.ts";
import { ask, deployment, grant, modelOfObjects, namespace, object, route, service } from "./support.ts";

const AMBIENT = { "istio.io/dataplane-mode": "ambient" };
const [target] = grant("db", "db", ["web"], []);
const OBJECTS = [
  ...grant("orders", "api", ["web"], [{ pathRegex: "/orders/.*" }]),
  { ...target, spec: { ...target.spec, rules: [{ kind: "TCPRoute", name: "db" }] } },
  object("specs.smi-spec.io/v1alpha4", "TCPRoute", "db", { matches: { ports: [5432] } }),
  service("api"),
  route("guarded", { host: "a.example" }, "authz"),
  route("open", { host: "b.example" }),
];

test.each([
  [AMBIENT, ["error Route shop/guarded", "warning TrafficTarget shop/orders"]],
  [{ ...AMBIENT, "istio-injection": "enabled" }, []],
  [{}, []],
])("in a Namespace with %j, these are reported as not enforced: %j", async (labels, expected) => {
  const { diagnostics } = await loadObjects([trafficTarget, routeFunction], [namespace("shop", labels), ...OBJECTS]);
  const found = diagnostics.filter(({ reason }) => reason === "NotEnforcedInAmbient");
  expect(found.map(({ severity, subject }) => `${severity} ${subject}`).sort()).toEqual(expected);
});

test.each([
  [AMBIENT, "deny"],
  [{ ...AMBIENT, "istio-injection": "enabled" }, "external"],
])("in a Namespace with %j, a Route with a provider gets %s", async (labels, verdict) => {
  const guarded = route("guarded", { host: "a.example" }, "authz");
  const model = await modelOfObjects([namespace("shop", labels), deployment("api"), service("api"), guarded]);
  expect(ask(model, { url: "http://a.example/", method: "GET" }).verdict).toBe(verdict);
});
