import { expect, test } from "bun:test";
import { explain } from "../../shared/analysis/index.ts";
import { buildModel } from "../../shared/analysis/model.ts";

const spec = { containers: [{ name: "main", image: "main" }] };
const objects = [
  {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace: "shop", name: "import" },
    spec,
    status: { phase: "Succeeded" },
  },
  {
    apiVersion: "apps/v1",
    kind: "ReplicaSet",
    metadata: {
      namespace: "shop",
      name: "api-1",
      ownerReferences: [{ apiVersion: "apps/v1", kind: "Deployment", name: "api", uid: "1" }],
    },
    spec: { template: { spec } },
  },
];
const OWNED = "ReplicaSet/shop/api-1 is left out, since it has an owner that stands for it or cannot be read";

test.each([
  ["Pod/shop/import", "files", "unknown", "Pod/shop/import has finished"],
  ["Pod/shop/import", "a cluster", "deny", "Pod/shop/import has finished"],
  ["ReplicaSet/shop/api-1", "files", "unknown", OWNED],
  ["ReplicaSet/shop/api-1", "a cluster", "unknown", OWNED],
  ["Pod/shop/export", "files", "unknown", "Pod/shop/export is not in these files"],
  ["Pod/shop/export", "a cluster", "deny", "there is no Pod/shop/export"],
])("a destination is called missing only if it is: %s in %s", (to, source, verdict, summary) => {
  const model = buildModel(objects, { offline: source === "files", functions: [], env: {} });
  expect(explain(model, { from: "shop/web", to, port: 8080 })).toMatchObject({ verdict, summary });
});
