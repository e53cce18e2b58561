import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../support/api-server/programs.ts";
import { Child, folderWith } from "../support/cli.ts";
import { Shop } from "../traffic-target/shop.ts";
import { TREE } from "./support.ts";

const RULES = join(TREE, "alerts.yaml");
const rules = Bun.YAML.parse(readFileSync(RULES, "utf8")).groups.flatMap((group) => group.rules);
const scrape = async ({ app }: Shop) => (await app.request("/metrics")).text();

test("every metric that a rule reads is served", async () => {
  const served = (await scrape(new Shop())).match(/(?<=^# TYPE )\S+/gm);
  const read = rules.flatMap(({ expr }) => expr.match(/meshwright_\w+/g));
  for (const name of read) expect(served).toContain(name.replace(/_(count|bucket)$/, ""));
});

test("a reconciler that has never swept says so from the start", async () => {
  const shop = new Shop();
  const stamp = 'meshwright_last_sweep_timestamp_seconds{reconciler="traffic-target"}';
  expect(await scrape(shop)).toContain(`${stamp} 0\n`);
  await shop.ping();
  expect(await scrape(shop)).toContain(`${stamp} ${shop.app.runtime.clock.now() / 1000}\n`);
});

test("more objects make no more series", async () => {
  async function seriesWith(count: number) {
    const shop = new Shop();
    const names = Array.from({ length: count }, (_, index) => `api-${index}`);
    await shop.given(...names.flatMap((name) => [shop.target(name), shop.pod(name)]));
    await shop.ping();
    return (await scrape(shop)).match(/^meshwright\S+/gm).sort();
  }
  expect(await seriesWith(20)).toEqual(await seriesWith(2));
});

const sweep = (reconciler: string, pod = "a") =>
  `last_sweep_timestamp_seconds{reconciler="${reconciler}",pod="${pod}"}`;
const reviews = (suffix: string, labels: string) => `review_duration_seconds_${suffix}{function="f",${labels}}`;
/** A sweep every ten minutes, by a pod that lives for two. */
const SCALED_TO_ZERO = [0, 1, 2, 3, 4, 5].map((round) => `${round * 600} ${round * 600} stale _x7`).join(" ");

/** Series in promtool's notation, one value a minute, and the label sets that fire after 55 minutes. */
const CASES = {
  MeshwrightStoppedReconciling: [
    {
      [sweep("healthy")]: "0+60x60",
      [sweep("healthy", "webhook")]: "0x60",
      [sweep("sleeping")]: SCALED_TO_ZERO,
      [sweep("stuck")]: "0+60x10 600x50",
      [sweep("never")]: "0x60",
      [sweep("vanished")]: "0+60x10 stale",
    },
    ["stuck", "never", "vanished"].map((reconciler) => ({ reconciler })),
  ],
  MeshwrightSweepsStuck: [
    {
      'sweep_stuck_scopes{reconciler="healthy"}': "0x60",
      'sweep_stuck_scopes{reconciler="briefly"}': "0x52 2x7",
      'sweep_stuck_scopes{reconciler="stuck"}': "0x40 6x19",
    },
    [{ reconciler: "stuck" }],
  ],
  MeshwrightNotScraped: [{ [sweep("vanished")]: "0+60x10 stale" }, [{}]],
  MeshwrightNotRegistering: [
    {
      'last_registration_timestamp_seconds{function="healthy"}': "0+60x60",
      'last_registration_timestamp_seconds{function="vanished"}': "0+60x10 stale",
    },
    [{ function: "vanished" }],
  ],
  MeshwrightEventsFailing: [
    {
      'events_total{function="always",outcome="failed"}': "0+1x60",
      'events_total{function="once",outcome="failed"}': "0x50 9x10",
    },
    [{ function: "always" }],
  ],
  MeshwrightWritesRefused: [
    {
      'writes_total{reconciler="a",kind="Pod",outcome="refused"}': "0+1x60",
      'writes_total{reconciler="b",kind="Pod",outcome="conflict"}': "0+1x60",
    },
    [{ reconciler: "a", kind: "Pod" }],
  ],
  MeshwrightNeverSettles: [
    {
      'writes_total{reconciler="a",kind="EnvoyFilter",outcome="written"}': "0+10x60",
      'writes_total{reconciler="b",kind="Pod",outcome="written"}': "0+10x60",
      'writes_total{reconciler="c",kind="EnvoyFilter",outcome="written"}': "0x40 9000x20",
    },
    [{ reconciler: "a", kind: "EnvoyFilter" }],
  ],
  MeshwrightReviewsFailing: [{ [reviews("count", 'outcome="failed"')]: "0+1x60" }, [{ function: "f" }]],
  MeshwrightReviewsSlow: [
    {
      [reviews("bucket", 'le="1"')]: "0+90x60",
      [reviews("bucket", 'le="2.5"')]: "0+100x60",
      [reviews("bucket", 'le="+Inf"')]: "0+100x60",
    },
    [{ function: "f" }],
  ],
  MeshwrightTokenExpired: [
    { 'token_expiry_timestamp_seconds{pod="a"}': "600x60", 'token_expiry_timestamp_seconds{pod="b"}': "0x60" },
    [{}],
  ],
  MeshwrightSendersRefused: [{ 'refused_senders_total{status="401"}': "0+1x60" }, [{ status: "401" }]],
};

const HEALTHY = {
  [sweep("sleeping")]: SCALED_TO_ZERO,
  'events_total{function="f",outcome="failed"}': "3x60",
  'writes_total{reconciler="a",kind="EnvoyFilter",outcome="written"}': "500x60",
  [reviews("count", 'outcome="denied"')]: "0+100x60",
  [reviews("bucket", 'le="1"')]: "0+100x60",
  [reviews("bucket", 'le="+Inf"')]: "0+100x60",
  'token_expiry_timestamp_seconds{pod="a"}': "300+60x60",
  'token_expiry_timestamp_seconds{pod="b"}': "0x60",
};

function unitTest(series, expr: string, firing: object[]) {
  const labelsOf = (labels) => `{${Object.entries(labels).map(([key, value]) => `${key}="${value}"`)}}`;
  return {
    interval: "1m",
    input_series: Object.entries(series).map(([name, values]) => ({ series: `meshwright_${name}`, values })),
    promql_expr_test: [
      { expr, eval_time: "55m", exp_samples: firing.map((labels) => ({ labels: labelsOf(labels), value: 1 })) },
    ],
  };
}

const promtool = findProgram("promtool");
if (!promtool) console.warn("Skipped the unit tests of the alert rules: promtool is not on PATH.");

test.skipIf(!promtool)(
  "promtool accepts the rules; each fires on its fault, and none on a healthy install",
  async () => {
    const tests = rules.map(({ alert }) => {
      const [series, firing] = CASES[alert];
      return unitTest(
        series,
        `sum without (alertname, alertstate, severity) (ALERTS{alertname="${alert}",alertstate="firing"})`,
        firing,
      );
    });
    tests.push(unitTest(HEALTHY, "max_over_time(ALERTS[1h])", []));
    const folder = folderWith({ "tests.yaml": JSON.stringify({ rule_files: [RULES], tests }) });
    for (const args of [
      ["check", "rules", RULES],
      ["test", "rules", join(folder, "tests.yaml")],
    ]) {
      const child = new Child([promtool, ...args]);
      expect(await child.exited, child.stdout + child.stderr).toBe(0);
    }
  },
);
