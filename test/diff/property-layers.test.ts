/** `explain` is checked against real proxies in test/traffic/layers. This holds the search to `explain`, on every layer. */
import { expect, test } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { decide } from "../../shared/analysis/explain.ts";
import { findWorkloads } from "../../shared/analysis/hops/pods.ts";
import { parseQuery } from "../../shared/analysis/query.ts";
import { ask, modelAsItIs } from "../explain/support.ts";
import { Random } from "../simulation/random.ts";
import { drawChange, drawEdit, KINDS_OF_WORLD } from "./layer-worlds.ts";

const SEEDS = Number(process.env.MESHWRIGHT_TEST_SEEDS ?? 40);
const SAMPLES = 100;

/** Whether the line is about the request's destination or host, or about an object whose effect no request shows. */
function concerns({ affects, example }, query, model, { backends }) {
  if (!example) return true;
  if (query.url) {
    const { hostname } = new URL(query.url);
    return affects.some(
      (name) => name === "any host" || name.includes(hostname) || (name[0] === "*" && hostname.endsWith(name.slice(1))),
    );
  }
  const pods = [...findWorkloads(model, query), ...backends.flatMap(({ workloads }) => workloads)];
  const accounts = pods.map(({ namespace, account }) => `${namespace}/${account}`);
  const names =
    accounts.length > 0
      ? [...accounts, query.to.replace("Service/", "Service ")]
      : ["198.51.100.", "other addresses", "addresses"];
  return affects.some((name) => names.some((start) => name.startsWith(start)));
}

const rank = ({ possible }) => [...possible].map((outcome) => ["deny", "external", "allow"].indexOf(outcome));

test.each(Object.entries(KINDS_OF_WORLD))(
  "between two random %s configurations, diff reports each request that gains access",
  (_, { draw, drawQuery }) => {
    const seen = { gains: 0, provedGains: 0, examples: 0 };
    const missed = [];
    const trials = [drawChange, drawEdit].flatMap((drawPair) =>
      Array.from({ length: SEEDS }, (_, index) => ({ drawPair, seed: index + 1 })),
    );
    for (const { drawPair, seed } of trials) {
      const random = new Random(seed);
      const objects = drawPair(random, draw);
      const trial = `${drawPair.name}, seed ${seed}`;
      const [before, after] = [modelAsItIs(objects.before), modelAsItIs(objects.after)];
      const { access } = compareModels(before, after);
      for (const { summary, example } of access) {
        expect(summary, trial).not.toContain("given up");
        if (!example) continue;
        const verdicts = [before, after].map((model) => ask(model, example.request).verdict);
        expect(verdicts, `${trial}: ${summary}`).toEqual([example.before, example.after]);
        seen.examples++;
      }

      for (let sample = 0; sample < SAMPLES; sample++) {
        const query = parseQuery(drawQuery(random)).value;
        const [earlier, later] = [before, after].map((model) => decide(model, query));
        const [was, is] = [earlier.verdict, later.verdict];
        if (was === is || is === "deny" || Math.max(...rank(later)) <= Math.min(...rank(earlier))) continue;
        const told = access.filter((line) => line.direction !== "narrowed" && concerns(line, query, after, later));
        if (told.length === 0) missed.push(`${trial}: ${JSON.stringify(query)} goes from ${was} to ${is}`);
        if (was !== "deny" || is !== "allow") continue;
        seen.gains++;
        seen.provedGains += Number(told.some(({ direction }) => direction === "widened"));
      }
    }
    expect(missed).toEqual([]);
    expect(seen.gains).toBeGreaterThan(SEEDS);
    expect(seen.provedGains).toBeGreaterThan(seen.gains * 0.9);
    expect(seen.examples).toBeGreaterThan(SEEDS);
  },
  3_600_000,
);
