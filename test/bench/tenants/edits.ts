/** What one edit costs as the cluster grows. */
import type { Bench, Row } from "../bench.ts";
import { authPolicies, trafficTargets, v1AuthPolicies, type Workload } from "../bursts/workloads.ts";
import { type Figure, quantile, rounded } from "../figures.ts";
import { type Side, Stage } from "../stage.ts";

const FEW = 50;
const WARM_UP_EDITS = 30;
const EDITS_PER_ROUND = 9;
/** Edits are this far apart, so that none waits for the last. */
const QUIET_MS = 60;

interface Times {
  warm: number[];
  cold: number[];
  requests: number;
}

async function measure(stage: Stage, side: Side, count: number, { rounds = 3 }: Bench): Promise<Times> {
  let edits = 0;
  const timeEdit = async (meanwhile?: () => Promise<void>) => {
    // A step that shares no factor with the count visits policies all over the list.
    const ms = await stage.timeEdit((++edits * 37) % count, meanwhile);
    await stage.untilQuiet(QUIET_MS);
    return ms;
  };
  const repeat = async (times: number, work: () => Promise<number>) => {
    const values = [];
    while (values.length < times) values.push(await work());
    return values;
  };

  if (side === "meshwright") await stage.sendEvents();
  await stage.start(side);
  await repeat(WARM_UP_EDITS, timeEdit);
  const warm = await repeat(rounds, async () => quantile(await repeat(EDITS_PER_ROUND, timeEdit), 0.5));
  const { requests } = await stage.count(timeEdit);
  const cold = await repeat(count === FEW ? 0 : rounds, async () => {
    await stage.stop();
    return timeEdit(() => stage.launch(side));
  });
  stage.stopEvents();
  await stage.stop();
  return { warm, cold, requests: requests - 1 };
}

async function edits(bench: Bench, title: string, workloadOf: (count: number) => Workload): Promise<Figure[]> {
  const { name, path } = bench.peers.operator;
  const figures: Figure[] = [];
  let amongFew: number[];
  for (const count of [FEW, bench.size, bench.size * 10]) {
    const workload = workloadOf(count);
    await using stage = await Stage.open(bench, workload);
    await stage.storeSettled();
    await stage.follow([workload.edit("", 0).output]);
    const ours = await measure(stage, "meshwright", count, bench);
    amongFew ??= ours.warm;
    if (count === FEW) continue;

    const theirs = path ? await measure(stage, "operator", count, bench) : undefined;
    const work = `One edit among ${rounded(count)} ${title}`;
    const warm = { work: `${work}, warm`, unit: "ms", ours: ours.warm };
    figures.push(
      { ...warm, versus: { name: `among ${FEW}`, values: amongFew }, atMost: 2 },
      { ...warm, versus: { name, values: theirs?.warm }, atMost: 5 },
      { work: `${work}, from cold`, unit: "ms", ours: ours.cold, versus: { name, values: theirs?.cold }, atMost: 1 },
      { work: `${work}: API requests`, unit: "", ours: [ours.requests] },
    );
  }
  return figures;
}

export const editTargets: Row = (bench) =>
  edits(bench, "TrafficTargets in one namespace", (count) => trafficTargets(count, 1));

export const editAuth: Row = (bench) =>
  edits(bench, "v1 AuthPolicies, ten to a namespace", (count) => v1AuthPolicies(count, count / 10));

export const editV1beta2: Row = (bench) =>
  edits(bench, "v1beta2 AuthPolicies, ten to a namespace", (count) => authPolicies(count, count / 10));
