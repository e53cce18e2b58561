/**
 * The CPU time of `explain` and `diff` against that of `render`, on N policies. It fails if one costs more than three
 * times as much. Usage: bun test/bench/explain.ts [N] [ROUNDS]
 */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import * as make from "../explain/support.ts";

const MAIN = join(import.meta.dir, "../../cli/main.ts");
const [SIZE = 1000, ROUNDS = 3] = process.argv.slice(2).map(Number);
const MAX_RATIO = 3;

const home = (index: number) => `team${Math.floor(index / 20)}`;

/** `widened` says whether the nth policy lets more through. */
const LAYOUTS = {
  TrafficTargets: {
    question: ["--from", "team0/web", "--to", "team0/s0", "--port", "8080", "--method", "GET", "--path", "/s0/1"],
    verdict: "allow",
    shared: [],
    policy: (index: number, widened: boolean) => [
      make.deployment(`${home(index)}/s${index}`, `s${index}`, { app: `s${index}` }),
      ...make.grant(
        `${home(index)}/s${index}`,
        `s${index}`,
        ["web", `s${index + 1}`],
        [
          { pathRegex: `/s${index}/.*`, methods: widened ? ["GET", "DELETE"] : ["GET"] },
          { pathRegex: "/health$", methods: ["GET"] },
        ],
      ),
    ],
  },
  "AuthPolicies on one gateway": {
    question: ["--url", "http://h0.example.com/admin"],
    verdict: "external",
    shared: [make.gateway()],
    policy: (index: number, widened: boolean) => [
      make.httpRoute(`r${index}`, [`h${index}.example.com`], [make.prefix("/admin"), make.prefix(`/p${index}`)]),
      make.authPolicy(
        `r${index}`,
        `r${index}`,
        widened ? { routeSelectors: [{ matches: [make.prefix("/admin")] }] } : {},
      ),
    ],
  },
};

async function cpuSeconds(args: string[], isRight: (output) => boolean): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const child = Bun.spawn([process.execPath, MAIN, ...args, "-o", "json"], { env: {}, stderr: "ignore" });
    const output = JSON.parse(await child.stdout.text());
    if ((await child.exited) !== 0 || !isRight(output)) throw new Error(`${args[0]} gave a wrong answer`);
    times.push(Number(child.resourceUsage().cpuTime.total) / 1e6);
  }
  return Math.min(...times);
}

const folder = mkdtempSync(join(tmpdir(), "meshwright-bench-"));
process.once("exit", () => rmSync(folder, { recursive: true }));

for (const [name, { question, verdict, shared, policy }] of Object.entries(LAYOUTS)) {
  const fileWith = (widened: number) => {
    const objects = [...shared, ...Array.from({ length: SIZE }, (_, index) => policy(index, index < widened)).flat()];
    const file = join(folder, `${widened}.yaml`);
    writeFileSync(file, objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join("---\n"));
    return file;
  };
  const base = fileWith(0);
  const diff = (widened: number) =>
    cpuSeconds(["diff", "--base", base, "-f", fileWith(widened)], ({ access }) => {
      return access.length === widened && access.every(({ direction }) => direction === "widened");
    });

  const render = await cpuSeconds(["render", "-f", base], ({ items }) => items.length >= SIZE);
  const rows = {
    explain: await cpuSeconds(["explain", "-f", base, ...question], (output) => output.verdict === verdict),
    "diff, 1 policy edited": await diff(1),
    "diff, 1 in 10 edited": await diff(Math.ceil(SIZE / 10)),
    "diff, all edited": await diff(SIZE),
  };
  console.log(`${SIZE} ${name}: render takes ${render.toFixed(2)} s of CPU`);
  for (const [row, seconds] of Object.entries(rows)) {
    const isMissed = seconds > render * MAX_RATIO;
    console.log(
      `  ${row.padEnd(24)}${seconds.toFixed(2)} s  ${(seconds / render).toFixed(2)}×${isMissed ? "  MISSED" : ""}`,
    );
    if (isMissed) process.exitCode = 1;
  }
}
