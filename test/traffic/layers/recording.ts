/**
 * What the real proxies answered in suite.ts, kept so that it can be replayed without them. Each proxy has a file in
 * test/fixtures/traffic, with a line `{objects, allow, deny}` for each configuration: its objects, and the queries that
 * got each verdict. `MESHWRIGHT_TEST_MESH_RECORD=1` makes a run with real traffic write the files anew.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findPodWaypoint, findServiceWaypoint } from "../../../shared/analysis/waypoints.ts";
import { ask, modelAsItIs } from "../../explain/support.ts";

const findFile = (name: string) => join(import.meta.dir, `../../fixtures/traffic/${name}.jsonl`);

export function readRecording(name: string) {
  return readFileSync(findFile(name), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function record(name: string, scenarios): void {
  if (!process.env.MESHWRIGHT_TEST_MESH_RECORD) return;
  writeFileSync(findFile(name), scenarios.map((each) => `${JSON.stringify(each)}\n`).join(""));
}

/** Gives each query with the proxy's verdict and with that of `explain`. */
export function judge({ objects, ...byVerdict }) {
  const model = modelAsItIs(objects);
  return Object.entries(byVerdict).flatMap(([real, queries]) =>
    queries.map((query) => {
      const { verdict, summary } = ask(model, query);
      return { query, real, verdict, summary };
    }),
  );
}

export const isContradicted = ({ real, verdict }) => verdict !== "unknown" && verdict !== real;

/** The waypoints of the Service and of the pod `shop/api`, as ztunnel names them. */
export function predictWaypoints(objects) {
  const model = modelAsItIs(objects);
  const service = objects.find(({ kind, metadata }) => kind === "Service" && metadata.name === "api");
  const spell = (waypoint) => waypoint?.key.replace(/(.*)\/(.*)/, "$1/$2.$1.svc.cluster.local") ?? null;
  return {
    service: spell(findServiceWaypoint(model, service)),
    pod: spell(findPodWaypoint(model, model.workloads.of("shop/api")[0])),
  };
}
