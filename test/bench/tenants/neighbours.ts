/** What one tenant notices of others that never stop editing. */
import { Event } from "../../../shared/cluster/core-kinds.ts";
import { defineKind, typeMeta } from "../../../shared/cluster/kind.ts";
import { createReader } from "../../../shared/cluster/reader.ts";
import type { Bench, Row } from "../bench.ts";
import { trafficTargets, v1AuthPolicies, type Workload } from "../bursts/workloads.ts";
import { type Figure, quantile, rounded } from "../figures.ts";
import { Stage } from "../stage.ts";

const BUSY_TENANTS = 5;
const EDIT_EVERY_MS = 200;
const REVOCATIONS = 15;
/** A write that is still missing after this many sweeps is given up on. */
const MAX_SWEEPS = 4;

const WebhookConfiguration = defineKind({
  group: "admissionregistration.k8s.io",
  versions: ["v1"],
  kind: "ValidatingWebhookConfiguration",
  plural: "validatingwebhookconfigurations",
  namespaced: false,
});

/** Each of the first tenants edits one of its policies five times a second, until the result is disposed of. */
function keepEditing(stage: Stage, workload: Workload, perTenant: number) {
  let isEditing = true;
  let edits = 0;
  const startedAt = performance.now();
  const tenants = Array.from({ length: BUSY_TENANTS }, async (_, tenant) => {
    for (let turn = 0; isEditing; turn++) {
      await Bun.sleep(startedAt + (turn + tenant / BUSY_TENANTS) * EDIT_EVERY_MS - performance.now());
      const { input, patch } = workload.edit(`busy-${++edits}`, tenant * perTenant + (turn % perTenant));
      await stage.api.cluster.patch(stage.kindOf(input), input.metadata, patch);
    }
  });
  return {
    async [Symbol.asyncDispose]() {
      isEditing = false;
      await Promise.all(tenants);
    },
  };
}

async function timeRevocations(stage: Stage, index: number): Promise<number[]> {
  const waits = [];
  while (waits.length < REVOCATIONS) {
    await Bun.sleep(EDIT_EVERY_MS + 13 * waits.length);
    waits.push(await stage.timeEdit(index));
  }
  return waits;
}

/** Makes the API server answer writes of this object with 500, as it does while istiod's webhook restarts. */
async function breakWrites(stage: Stage, { tls }: Bench["product"], output) {
  let isDown = true;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: { cert: tls.cert, key: tls.key },
    async fetch(request) {
      const { apiVersion, kind, request: review } = await request.json();
      if (isDown) return new Response(null, { status: 503 });
      return Response.json({ apiVersion, kind, response: { uid: review.uid, allowed: true } });
    },
  });
  const { cluster } = stage.api;
  const kind = stage.kindOf(output);
  const webhook = {
    name: "outage.bench.example",
    clientConfig: { url: server.url.href, caBundle: Buffer.from(tls.ca).toString("base64") },
    rules: [{ apiGroups: [kind.group], apiVersions: ["*"], resources: [kind.plural], operations: ["UPDATE"] }],
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": output.metadata.namespace } },
    // The AuthConfigs of v1 policies share a namespace, and a label tells them apart.
    objectSelector: { matchLabels: output.metadata.labels },
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  const configuration = { ...typeMeta(WebhookConfiguration), metadata: { name: "outage" }, webhooks: [webhook] };
  await cluster.create(WebhookConfiguration, configuration);
  const isInForce = () =>
    cluster.patch(kind, output.metadata, {}).then(
      () => false,
      ({ status }) => status === 500,
    );
  await stage.program.until(isInForce, 50);
  return {
    end() {
      isDown = false;
    },
    [Symbol.asyncDispose]: () => server.stop(true),
  };
}

/** The edit is made in an outage that outlasts its event's retries, so that only a later run can write it. */
async function rideOutOutage(stage: Stage, bench: Bench, workload: Workload, index: number) {
  const { input, patch, output } = workload.edit("after-outage", index);
  await using outage = await breakWrites(stage, bench.product, output);
  const reader = createReader(stage.api.cluster);
  await stage.api.cluster.patch(stage.kindOf(input), input.metadata, patch);
  const editedAt = performance.now();
  const isReported = async () =>
    (await reader.list(Event, { namespace: input.metadata.namespace })).some(({ reason }) => reason === "WriteFailed");
  await stage.program.until(isReported, 50);
  const reportedSeconds = (performance.now() - editedAt) / 1000;
  // The busy tenants' edits are written again only once the source has stopped retrying that event.
  await stage.timeEdit(index - workload.inputs.length / (BUSY_TENANTS + 1));

  outage.end();
  const isWritten = async () =>
    JSON.stringify((await reader.get(stage.kindOf(output), output.metadata)).spec).includes("after-outage");
  let sweeps = 0;
  for (; sweeps < MAX_SWEEPS && !(await isWritten()); sweeps++) await stage.ping();
  return { reportedSeconds, sweeps };
}

async function neighbours(bench: Bench, title: string, workloadOf: (count, namespaces) => Workload): Promise<Figure[]> {
  const perTenant = bench.size / BUSY_TENANTS;
  const workload = workloadOf(perTenant * (BUSY_TENANTS + 1), BUSY_TENANTS + 1);
  const victim = workload.inputs.length - 1;
  await using stage = await Stage.open(bench, workload);
  await stage.storeSettled();
  await stage.follow([workload.edit("", 0).output]);
  await stage.sendEvents({ mayDrop: true });
  await stage.start("meshwright");
  await stage.ping();

  const idle = await timeRevocations(stage, victim);
  await using _busy = keepEditing(stage, workload, perTenant);
  await Bun.sleep(3000);
  const beside = await timeRevocations(stage, victim);
  const { reportedSeconds, sweeps } = await rideOutOutage(stage, bench, workload, victim);

  const others = `five tenants with ${rounded(perTenant)} ${title} each, who each edit five times a second`;
  const revocation = { work: `A revocation beside ${others}`, unit: "ms", ours: beside };
  return [
    { ...revocation, versus: { name: "idle", values: idle } },
    {
      work: `The slowest of those ${REVOCATIONS}`,
      unit: "ms",
      ours: [Math.max(...beside)],
      atMost: Math.max(3 * quantile(idle, 0.5), 2000),
    },
    {
      work: "A write that fails in an outage, beside them: reported after",
      unit: "s",
      ours: [reportedSeconds],
      atMost: 60,
    },
    { work: "The same: sweeps from the outage's end until it is made", unit: "", ours: [sweeps], atMost: 1 },
  ];
}

export const busyTargets: Row = (bench) => neighbours(bench, "TrafficTargets", trafficTargets);
export const busyAuth: Row = (bench) =>
  neighbours(bench, "v1 AuthPolicies (ten to a namespace)", (count) => v1AuthPolicies(count, count / 10));
