import { type Bench, inRounds, type Row, valuesOf } from "../bench.ts";
import { rounded } from "../figures.ts";
import { trial } from "./trial.ts";
import { authPolicies, trafficTargets, v1AuthPolicies, type Workload } from "./workloads.ts";

async function burst(bench: Bench, title: string, workload: Workload, { requestsAtMost, seconds }) {
  const { name, path } = bench.peers.operator;
  const sides = ["meshwright", path && "operator"];
  const [ours, theirs] = await inRounds(bench, { rounds: 3, seconds }, sides, (side) => trial(bench, workload, side));
  const alone = (work: string, field: string, unit: string, atMost?: number) => ({
    work: `${rounded(bench.size)} ${title}: ${work}`,
    unit,
    ours: valuesOf(ours, field),
    atMost,
  });
  const compared = (work: string, field: string, unit: string, atMost?: number) => ({
    ...alone(work, field, unit, atMost),
    versus: { name, values: valuesOf(theirs, field) },
  });
  return [
    compared("all outputs exist", "outputsSeconds", "s", 1.3),
    compared("drained", "drainedSeconds", "s", 2),
    alone("API requests per object written", "requestsPerObject", "", requestsAtMost),
  ];
}

export const oneNamespace: Row = (bench) =>
  burst(bench, "TrafficTargets in one namespace", trafficTargets(bench.size, 1), { requestsAtMost: 1.5, seconds: 100 });

export const manyNamespaces: Row = (bench) =>
  burst(bench, `TrafficTargets in ${bench.size / 10} namespaces`, trafficTargets(bench.size, bench.size / 10), {
    requestsAtMost: 3,
    seconds: 100,
  });

export const authBurst: Row = (bench) =>
  burst(bench, "v1 AuthPolicies", v1AuthPolicies(bench.size), { requestsAtMost: 1.5, seconds: 170 });

export const v1beta2Burst: Row = (bench) =>
  burst(bench, "v1beta2 AuthPolicies", authPolicies(bench.size), { requestsAtMost: 1.5, seconds: 170 });
