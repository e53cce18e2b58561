import { expect, test } from "bun:test";
import { allFunctions } from "../../cli/functions.ts";
import { loadObjects } from "../../shared/analysis/load.ts";
import { ask, deployment, object, policy } from "./support.ts";

const load = async (...objects) => loadObjects(await allFunctions(), objects);
const listUnsupported = ({ diagnostics }) => diagnostics.filter(({ reason }) => reason === "UnsupportedVersion");

test.each(["v1", "v1beta1"])("an AuthorizationPolicy in %s is enforced", async (version) => {
  const loaded = await load(deployment("api"), { ...policy("closed", {}), apiVersion: `security.istio.io/${version}` });
  expect(loaded.diagnostics).toEqual([]);
  expect(ask(loaded.model, { from: "shop/web", to: "shop/api", port: 8080, method: "GET" }).verdict).toBe("deny");
});

test.each([
  ["security.istio.io/v1beta1", "PeerAuthentication", 0],
  ["networking.istio.io/v1alpha3", "VirtualService", 0],
  ["authorino.kuadrant.io/v1beta2", "AuthConfig", 0],
  ["gateway.networking.k8s.io/v1alpha2", "GRPCRoute", 0],
  ["gateway.networking.k8s.io/v1alpha2", "ReferenceGrant", 0],
  ["security.istio.io/v2", "AuthorizationPolicy", 1],
])("%s %s is reported as unsupported %d times", async (apiVersion, kind, count) => {
  expect(listUnsupported(await load(object(apiVersion, kind, "one", {})))).toHaveLength(count);
});
