import { describe, expect, test } from "bun:test";
import { compareModels, mayWiden } from "../../shared/analysis/diff/compare.ts";
import { decide } from "../../shared/analysis/explain.ts";
import { parseQuery } from "../../shared/analysis/query.ts";
import { listEndpoints } from "../../shared/analysis/workloads.ts";
import { ask, modelOfObjects } from "../explain/support.ts";
import { Random } from "../simulation/random.ts";
import { oracleVerdicts } from "./oracle.ts";
import { disguised, request, worlds } from "./worlds.ts";

const SEEDS = Number(process.env.MESHWRIGHT_TEST_SEEDS ?? 40);
const SAMPLES = 250;
const OPENNESS = { deny: 0, external: 1, allow: 2 };

/** Whether the change speaks of the request's destination or host. */
function concerns({ affects }, { to, url, workload }) {
  const start = workload ? "shop/" : to;
  if (to) return affects.some((name) => name.startsWith(start) || name.startsWith("any other workload"));
  const host = new URL(url).hostname.replace(/\.$/, "");
  return affects
    .map((name) =>
      name
        .replace(/^some like (.*):\d+$/, "$1")
        .replace(/:\*$/, "")
        .toLowerCase(),
    )
    .some((name) => name === "any host" || name === host || (name[0] === "*" && host.endsWith(name.slice(1))));
}

/** `..`, or a port that is not the router's own. Those are not searched, but the review must fail all the same. */
function isOddAtRouter({ url = "" }) {
  return /\/\/(?:r\.example|s\.test)(?:\.?:8080|.*\/\.\.\/)/.test(url);
}

/** The account's last workload has left it, or its first has come from another. Such a workload is compared by its name. */
function changesOwner(account, before, after) {
  const [was, is] = [before, after].map(({ workloads }) =>
    (account ? workloads.of(account) : []).flatMap(({ object }) => object?.metadata.name ?? []),
  );
  const existed = (name) => before.workloads.named("shop", name).length > 0;
  return was.length > 0 ? is.length === 0 : is.length > 0 && is.every(existed);
}

/** Each account and port that gets the request, with what its route does to it. */
function endsOf({ backends }) {
  return backends.flatMap((backend) =>
    listEndpoints(backend).map(({ workload, port }) => `${workload.account} ${port} ${backend.rewrite}`),
  );
}

describe.each(["mesh", "edge"])("between two random %s configurations", (kind) => {
  test("a request that gains access or reaches other pods is reported where it does, and every example holds", async () => {
    const seen = { gains: 0, moves: 0, examples: 0, decided: 0 };
    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = new Random(seed);
      const objects = worlds(random, kind);
      const [before, after] = [await modelOfObjects(objects.before), await modelOfObjects(objects.after)];
      const { access } = compareModels(before, after);

      for (const { direction, summary, example } of access) {
        expect(summary, `seed ${seed}`).not.toContain("given up");
        if (!example) continue;
        const verdicts = [before, after].map((model) => ask(model, example.request).verdict);
        expect(verdicts, `seed ${seed}: ${summary}`).toEqual([example.before, example.after]);
        // An edit can be proved to only close, although the verdict is not known on either side.
        const isProvedNarrower = direction === "narrowed" && example.after === "unknown";
        if (direction !== "unjudged" && !isProvedNarrower)
          expect(example.before, `seed ${seed}: ${summary}`).not.toBe(example.after);
        for (const [side, model] of [before, after].entries()) {
          if (verdicts[side] === "unknown") continue;
          expect([...oracleVerdicts(model.objects, example.request)], `seed ${seed}: ${summary}`).toEqual([
            verdicts[side],
          ]);
        }
        seen.examples++;
      }

      for (let sample = 0; sample < SAMPLES; sample++) {
        const query = parseQuery(request(random, kind)).value;
        const [earlier, later] = [before, after].map((model) => decide(model, query));
        const [was, is] = [earlier.verdict, later.verdict];
        const [truthBefore, truthAfter] = [before, after].map(({ objects }) => [...oracleVerdicts(objects, query)]);
        const about = `seed ${seed}: ${JSON.stringify(query)}`;
        expect(earlier.possible, about).toEqual(expect.arrayContaining(truthBefore));
        expect(later.possible, about).toEqual(expect.arrayContaining(truthAfter));
        seen.decided += Number(was !== "unknown");
        // A deleted workload gets no requests. A query that names one which never existed is about the account.
        const [existed, exists] = [before, after].map(
          ({ workloads }) => workloads.named("shop", query.workload).length > 0,
        );
        if (!exists && (existed || changesOwner(query.to, before, after))) continue;
        // This does not rest on the hops: whatever the oracle lets further than before must fail the review.
        const furthest = (verdicts) => Math.max(...verdicts.map((verdict) => OPENNESS[verdict]));
        if (furthest(truthAfter) > furthest(truthBefore) && !isOddAtRouter(query)) {
          const failing = access.filter(({ direction }) => direction !== "narrowed");
          // An account also gains what a workload that joins it allows, and that line names the workload.
          const isJoined = ({ summary }) => summary.includes(`now runs as ${query.to},`);
          expect(
            failing.some((change) => concerns(change, query) || isJoined(change)),
            `${about} gains access`,
          ).toBe(true);
        }
        if (was !== "deny" && is !== "deny" && endsOf(later).some((end) => !endsOf(earlier).includes(end))) {
          const names = later.backends.map(({ service }) => `Service ${service}`);
          const told = access.filter(({ direction }) => direction !== "narrowed");
          const found = told.some((each) => concerns(each, query) || names.some((name) => each.affects.includes(name)));
          expect(found, `seed ${seed}: ${JSON.stringify(query)} now ends at ${endsOf(later)}`).toBe(true);
          seen.moves++;
        }
        if (was === is || was === "allow" || is === "deny") continue;
        // However the unknown facts turn out, the request gets no further than it did.
        if (was === "external" && !later.possible.includes("allow")) continue;
        // Pods of one account that disagree are compared one by one, so ask about each of them instead.
        if (!query.workload && [earlier, later].some(({ summary }) => summary().includes("--workload"))) continue;
        // Another spelling of a path that was as open already.
        const plain = isOddAtRouter(query) && { ...query, url: query.url.replace("/x/..", "") };
        if (plain && OPENNESS[decide(before, plain).verdict] >= OPENNESS[is]) continue;
        const isGain = OPENNESS[is] > OPENNESS[was];
        const reported = access.filter(({ direction }) =>
          isGain ? direction === "widened" : direction !== "narrowed",
        );
        const found =
          reported.some((change) => concerns(change, query)) || (isOddAtRouter(query) && mayWiden({ access }));
        expect(found, `seed ${seed}: ${JSON.stringify(query)} goes from ${was} to ${is}`).toBe(true);
        seen.gains += Number(isGain);
      }
    }
    expect(seen.gains).toBeGreaterThan(SEEDS * 5);
    if (kind === "edge") expect(seen.moves).toBeGreaterThan(SEEDS);
    expect(seen.decided).toBeGreaterThan(SEEDS * SAMPLES * 0.8);
    expect(seen.examples).toBeGreaterThan(SEEDS);
  }, 3_600_000);

  test("reordering and renaming change no access", async () => {
    for (let seed = 1; seed <= SEEDS / 2; seed++) {
      const { before } = worlds(new Random(seed), kind);
      const { access } = compareModels(await modelOfObjects(before), await modelOfObjects(disguised(before)));
      expect(access, `seed ${seed}`).toEqual([]);
    }
  }, 3_600_000);
});
