/**
 * What a review costs beside one policy and beside a thousand that do not select its Pod, through the real app.
 * Usage: bun test/bench/override-policy.ts [REVIEWS_PER_ROUND]
 */
import { readFileSync } from "node:fs";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { createApp } from "../../shared/app/app.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";

const REVIEWS = Number(process.argv[2] ?? 1000);
const ROUNDS = 9;
const MAX_RATIO = 1.25;

const body = readFileSync(new URL("../fixtures/admission/pod-create-generatename.json", import.meta.url), "utf8");
const { labels } = JSON.parse(body).request.object.metadata;
const PODS = { apiVersion: "v1", kind: "Pod" };

const MISSES = {
  kind: (id) => ({ ...PODS, kind: `Kind${id}` }),
  namespace: (id) => ({ ...PODS, namespace: `namespace-${id}` }),
  name: (id) => ({ ...PODS, name: `name-${id}` }),
  label: (id) => ({ ...PODS, labelSelector: { matchLabels: { ...labels, team: `team-${id}` } } }),
  field: (id) => ({ ...PODS, fieldSelector: { matchFields: { "spec.schedulerName": `scheduler-${id}` } } }),
};

function appWith(count: number, selectorOf) {
  const cluster = new MemoryCluster();
  const overriders = { plaintext: [{ op: "add", path: "/metadata/labels/a", value: "b" }] };
  cluster.load(
    Array.from({ length: count }, (_, id) => ({
      apiVersion: "policy.kcloudlabs.io/v1alpha1",
      kind: "ClusterOverridePolicy",
      metadata: { name: `policy-${id}` },
      spec: { resourceSelectors: [selectorOf(id)], overrideRules: [{ overriders }] },
    })),
  );
  return createApp([overridePolicy], { cluster, env: {} });
}

async function microsecondsPerReview(app): Promise<number> {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body };
  const startedAt = performance.now();
  for (let done = 0; done < REVIEWS; done++) {
    const { response } = await (await app.request("/override-policy/mutate", request)).json();
    if (!response.allowed || response.patch) throw new Error("a policy matched");
  }
  return ((performance.now() - startedAt) * 1000) / REVIEWS;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const rows = [];
for (const [missedBy, selectorOf] of Object.entries(MISSES)) {
  const apps = [appWith(1, selectorOf), appWith(1000, selectorOf)];
  const times = [[], []];
  // The rounds alternate, so that a slow moment costs both sides alike.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [side, app] of apps.entries()) times[side].push(await microsecondsPerReview(app));
  }
  await Promise.all(apps.map((app) => app.close()));
  const [one, thousand] = times.map(median);
  rows.push({
    missedBy,
    "1 (µs)": Math.round(one),
    "1,000 (µs)": Math.round(thousand),
    ratio: (thousand / one).toFixed(2),
  });
  if (thousand / one > MAX_RATIO) process.exitCode = 1;
}
console.table(rows);
