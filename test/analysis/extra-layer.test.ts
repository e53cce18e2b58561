/** A new kind of enforcement is one layer, which every command then takes into account. */
import { expect, test } from "bun:test";
import { buildGraph } from "../../cli/graph/build/build.ts";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { deny, firstMatch } from "../../shared/analysis/hops/hop.ts";
import { ConfigMap } from "../../shared/cluster/core-kinds.ts";
import { pathPrefix } from "../../shared/mesh/predicate/patterns.ts";
import { match } from "../../shared/mesh/predicate/predicate.ts";
import { ask, deployment, gateway, httpRoute, modelOfObjects, prefix, service } from "../explain/support.ts";
import { marksOf } from "../graph/support.ts";

/** It refuses every request under the path that the namespace's ConfigMap `firewall` names. */
const firewall = {
  hopsAt(model, { workload }) {
    const path = model.find(ConfigMap, workload.namespace, "firewall")?.data.path;
    return path ? [firstMatch([{ when: match("path", pathPrefix(path)), next: deny("the firewall refuses it") }])] : [];
  },
};

const SHOP = [
  gateway(),
  httpRoute("site", ["a.example"], [prefix("/admin")], { backend: "api" }),
  service("api"),
  deployment("api"),
];

async function shopWith(path, extraLayers = [firewall]) {
  const settings = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace: "shop", name: "firewall" },
    data: { path },
  };
  return { ...(await modelOfObjects(SHOP, settings)), extraLayers };
}

test("explain meets the layer, at a sidecar and at a gateway", async () => {
  const queries = [
    { from: "shop/web", to: "shop/api", port: 8080, method: "GET", path: "/admin" },
    { url: "http://a.example/admin" },
  ];
  for (const query of queries) {
    expect(ask(await shopWith("/admin"), query)).toMatchObject({ verdict: "deny", summary: "the firewall refuses it" });
    expect(ask(await shopWith("/admin", []), query).verdict).toBe("allow");
  }
});

test("diff finds what an edit to the layer opens", async () => {
  const linesWith = async (layers) =>
    compareModels(await shopWith("/admin", layers), await shopWith("/admin/keys", layers)).access.map(
      ({ summary }) => summary,
    );
  expect(await linesWith([firewall])).toEqual([
    "a.example/admin (except /admin/keys) is now reachable, with no authentication",
    "anyone may now send any request for /admin (except /admin/keys) to shop/api",
  ]);
  expect(await linesWith([])).toEqual([]);
});

test("graph no longer marks what the layer closes", async () => {
  const marksWith = async (path) => {
    const survey = { diagnostics: [], generated: new Map(), refused: [], written: new Map(), admissionPolicyKinds: [] };
    return marksOf(buildGraph({ ...survey, model: await shopWith(path) }));
  };
  expect(await marksWith("/other")).toEqual({
    "HTTPRoute shop/site": "unprotected",
    "ServiceAccount shop/api": "unprotected",
  });
  expect(await marksWith("/admin")).toEqual({ "ServiceAccount shop/api": "unprotected" });
  expect(await marksWith("/")).toEqual({});
});
