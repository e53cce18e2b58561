/** One burst of new inputs, for one controller on a new API server. */

import { inspect } from "node:util";
import { SOURCES_ANNOTATION } from "../../../shared/mesh/kuadrant/sources.ts";
import type { Bench } from "../bench.ts";
import { type Side, Stage } from "../stage.ts";
import { ANY_KEY, type Workload } from "./workloads.ts";

/** With every write in place and no event on its way, this much silence ends the burst. It is not counted. */
const QUIET_MS = 500;

export async function trial(bench: Bench, workload: Workload, side: Side) {
  const { inputs, outputs, marked } = workload;
  await using stage = await Stage.open(bench, workload);
  const { mirror, api } = stage;
  await stage.storeSettled(workload.scenery);
  await stage.follow([...outputs, ...marked]);
  if (side === "meshwright") await stage.sendEvents();
  await stage.start(side);

  const firstWrong = () => [...outputs, ...marked].find((wanted) => !isAsWanted(mirror.find(wanted)?.object, wanted));
  let startedAt = 0;
  const { requests } = await stage.count(async () => {
    startedAt = performance.now();
    for (const input of inputs) await api.cluster.create(stage.kindOf(input), input);
    await stage
      .untilQuiet(QUIET_MS, () => !firstWrong())
      .catch((error) => {
        const [wanted, found] = [firstWrong(), firstWrong() && mirror.find(firstWrong())?.object];
        throw new Error(`${error.message}\n${inspect({ wanted, found }, { depth: null })}`);
      });
  });
  const generated = mirror.count(new Set(outputs.map(({ kind }) => kind)));
  if (generated !== outputs.length) throw new Error(`${side} generated ${generated} objects, not ${outputs.length}`);
  return {
    outputsSeconds: (Math.max(...outputs.map((output) => mirror.find(output).lastAt)) - startedAt) / 1000,
    drainedSeconds: (stage.activeAt - startedAt) / 1000,
    requestsPerObject: (requests - inputs.length) / (outputs.length + marked.length),
  };
}

/** A `spec` must be equal. Elsewhere, `found` may have more fields. The mirror has already matched its sources. */
function isAsWanted(found, { spec, metadata, ...rest }): boolean {
  const { [SOURCES_ANNOTATION]: _, ...annotations } = metadata.annotations ?? {};
  return (
    includes(found, { ...rest, metadata: { ...metadata, annotations } }) &&
    (spec === undefined || Bun.deepEquals(withoutKeys(found.spec), spec))
  );
}

function withoutKeys(spec: unknown): unknown {
  return JSON.parse(JSON.stringify(spec).replaceAll(/meshwright\/[0-9a-f]{32}(-[0-9a-f]{8})?/g, ANY_KEY));
}

function includes(found, wanted): boolean {
  if (typeof wanted !== "object") return found === wanted;
  return Object.entries(wanted).every(([key, value]) => includes(found?.[key], value));
}
