/** What it costs when nothing that matters has changed. */
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { ACCOUNT_LABEL, accountLabel } from "../../../shared/desired/smi.ts";
import type { Bench, Row } from "../bench.ts";
import { authPolicies, trafficTargets, type Workload } from "../bursts/workloads.ts";
import { type Figure, rounded } from "../figures.ts";
import { Stage } from "../stage.ts";

const QUIET_MS = 200;
const EVENTS = 10;
/** The API server's counters for Leases include its own, so the sweep's one read and one write are added. */
const LEASE_REQUESTS = 2;

/** About 4 KB, as a Pod with a sidecar is at least. */
function podFor({ metadata: { namespace, name } }) {
  const env = Array.from({ length: 60 }, (_, index) => ({ name: `SETTING_${index}`, value: "x".repeat(24) }));
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace, name, labels: { [ACCOUNT_LABEL]: accountLabel(name) } },
    spec: { serviceAccountName: name, containers: [{ name: "app", image: "app", env }] },
  };
}

const othersPolicy = (namespace: string, index: number) => ({
  apiVersion: "security.istio.io/v1",
  kind: "AuthorizationPolicy",
  metadata: { namespace, name: `theirs-${index}` },
  spec: { selector: { matchLabels: { app: "theirs" } }, action: "DENY", rules: [{}] },
});

async function openRunning(bench: Bench, workload: Workload, others: object[] = []): Promise<Stage> {
  const stage = await Stage.open(bench, workload);
  await stage.storeSettled([...workload.scenery, ...workload.inputs, ...others]);
  await stage.sendEvents();
  await stage.start("meshwright");
  await stage.ping();
  await stage.untilQuiet(QUIET_MS);
  return stage;
}

/** Gives the kilobytes read for each of some changes, which are far enough apart not to share a pass. */
async function readPerEvent(stage: Stage, change: (index: number) => Promise<unknown>): Promise<number> {
  const { bytes } = await stage.count(async () => {
    for (let index = 0; index < EVENTS; index++) {
      const before = stage.activeAt;
      await change(index);
      await stage.untilQuiet(QUIET_MS, () => stage.activeAt > before);
    }
  });
  return bytes / EVENTS / 1000;
}

const readFigure = (work: string, kilobytes: number): Figure => ({
  work: `${work}: read`,
  unit: "KB",
  ours: [kilobytes],
  atMost: 20,
});

/** `changes` gives the events to measure, by their description. */
async function idleRow(bench: Bench, workload: Workload, others: object[], changes: (stage: Stage) => object) {
  await using stage = await openRunning(bench, workload, others);
  const figures = [];
  for (const [work, change] of Object.entries(changes(stage)))
    figures.push(readFigure(work, await readPerEvent(stage, change)));
  return figures;
}

export const irrelevantEvents: Row = async (bench) => {
  const size = rounded(bench.size);
  const createOthersPolicy =
    (stage: Stage, { inputs }: Workload) =>
    (index: number) =>
      stage.api.cluster.create(AuthorizationPolicy, othersPolicy(inputs[0].metadata.namespace, index));

  const targets = trafficTargets(bench.size, 1);
  const pods = targets.inputs.map(podFor);
  const auth = authPolicies(bench.size, bench.size / 10);
  return [
    ...(await idleRow(bench, targets, pods, (stage) => ({
      [`A change of status among ${size} Pods`]: (index) =>
        stage.api.cluster.patch(
          stage.kindOf(pods[index]),
          pods[index].metadata,
          { status: { phase: "Running" } },
          { subresource: "status" },
        ),
      [`Someone else's AuthorizationPolicy among ${size} TrafficTargets`]: createOthersPolicy(stage, targets),
    }))),
    ...(await idleRow(bench, auth, [], (stage) => ({
      [`Someone else's AuthorizationPolicy among ${size} AuthPolicies`]: createOthersPolicy(stage, auth),
    }))),
  ];
};

/** An idle minute is one ping. */
export const idleMinute: Row = async (bench) => {
  const namespaces = bench.size / 10;
  const workload = trafficTargets(bench.size, namespaces);
  await using stage = await openRunning(bench, workload, workload.inputs.map(podFor));
  const { requests, bytes } = await stage.count(() => stage.ping());
  const work = `An idle minute with ${rounded(bench.size)} TrafficTargets and Pods in ${namespaces} namespaces`;
  return [
    { work: `${work}: API requests`, unit: "", ours: [requests + LEASE_REQUESTS], atMost: 30 },
    { work: `${work}: read`, unit: "MB", ours: [bytes / 1e6] },
  ];
};
