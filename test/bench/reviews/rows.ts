import { type Bench, inRounds, valuesOf } from "../bench.ts";
import type { Figure } from "../figures.ts";
import { bareHono, CUE_POLICY, meshwright, missedPolicies, ONE_POLICY, opa, pepr, type Start } from "./servers.ts";

/** Loads that are not counted, during which a JIT compiler does its work. */
const WARM_UPS = 8;
const REVIEWS = { rounds: 7, seconds: 40 };
const STARTS = { rounds: 7, seconds: 25 };

async function underLoad(bench: Bench, starts: (Start | undefined)[]) {
  await using held = new AsyncDisposableStack();
  const servers = [];
  for (const start of starts) servers.push(start && held.use(await start()));
  for (const server of servers) await server?.load(WARM_UPS * bench.loadMs);
  return await inRounds(bench, REVIEWS, servers, (server) => server.load(bench.loadMs));
}

const figure = (work: string, field: string, unit: string) => (ours, name: string, theirs, atMost?: number) => ({
  work,
  unit,
  ours: valuesOf(ours, field),
  versus: { name, values: valuesOf(theirs, field) },
  atMost,
});
const cpu = (detail = "") => figure(`CPU per review${detail}`, "microseconds", "µs");
const p99 = figure("p99 latency at saturation", "p99", "ms");
const memory = figure("Memory under load", "peakMiB", "MiB");

export async function reviews(bench: Bench): Promise<Figure[]> {
  const { peers } = bench;
  await using held = new AsyncDisposableStack();
  const [one, crowded, ofHono, ofOpa, ofPepr] = await underLoad(bench, [
    meshwright(bench, held, ONE_POLICY),
    meshwright(bench, held, [...ONE_POLICY, ...missedPolicies(1000)]),
    await bareHono(bench),
    opa(bench),
    await pepr(bench, held),
  ]);
  return [
    cpu()(one, peers.pepr.name, ofPepr, 1 / 10),
    cpu()(one, peers.opa.name, ofOpa, 0.3),
    cpu()(one, "bare Hono", ofHono, 2),
    cpu(", beside 1,000 other policies")(crowded, "one policy", one, 1.25),
    p99(one, peers.pepr.name, ofPepr),
    p99(one, peers.opa.name, ofOpa),
    p99(one, "bare Hono", ofHono),
    memory(one, peers.pepr.name, ofPepr, 0.33),
  ];
}

export async function cue(bench: Bench): Promise<Figure[]> {
  await using held = new AsyncDisposableStack();
  const starts = [CUE_POLICY, ONE_POLICY].map((policies) => meshwright(bench, held, policies));
  const [inCue, plain] = await underLoad(bench, starts);
  return [cpu(", by a CUE rule")(inCue, "a plain rule", plain)];
}

export async function start(bench: Bench): Promise<Figure[]> {
  await using held = new AsyncDisposableStack();
  const starts = [meshwright(bench, held, ONE_POLICY), await pepr(bench, held)];
  const [ours, values] = await inRounds(bench, STARTS, starts, async (begin: Start) => {
    await using server = await begin();
    return server.program.cpuMs();
  });
  const versus = { name: bench.peers.pepr.name, values };
  return [{ work: "CPU from start to first answer", unit: "ms", ours, versus, atMost: 1 / 10 }];
}
