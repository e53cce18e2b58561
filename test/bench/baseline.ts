/** The CPU of `render` and `explain`, against that of another checkout on the same files. */

import { cpSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { type Bench, inRounds } from "./bench.ts";
import { LAYOUTS, objectsOf } from "./explain-layouts.ts";
import { type Figure, rounded } from "./figures.ts";
import { bundleCommand } from "./product.ts";
import { runToEnd } from "./program.ts";

const AT_MOST = 0.5;
const EFFORT = { rounds: 3, seconds: 15 };

export async function baseline(bench: Bench): Promise<Figure[]> {
  const { product, size, peers } = bench;
  const { name: otherName, path } = peers.baseline;
  const theirs = path && join(product.folder, "baseline");
  if (theirs) {
    await $`npm run --silent bundle -- --target bun --outdir ${join(theirs, "dist")}`.cwd(path).quiet();
    cpSync(join(path, "package.json"), join(theirs, "package.json"));
  }

  const figures: Figure[] = [];
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    const file = product.writeManifests("baseline.yaml", objectsOf(layout, size, 0));
    const commands = [
      { args: ["render"], isRight: (output) => output.split("\n---\n").length >= size },
      {
        args: ["explain", ...layout.question, "-o", "json"],
        isRight: (output) => JSON.parse(output).verdict === layout.verdict,
      },
    ];
    for (const { args, isRight } of commands) {
      const [ours, values] = await inRounds(bench, EFFORT, [product.folder, theirs], async (folder) => {
        const { stdout, cpuMs } = await runToEnd([...bundleCommand(folder), ...args, "-f", file], product.env);
        if (!isRight(stdout)) throw new Error(`${args[0]} of ${folder} gave a wrong answer`);
        return cpuMs;
      });
      const work = `${rounded(size)} ${name}: CPU of \`${args[0]}\``;
      figures.push({ work, unit: "ms", ours, versus: { name: otherName, values }, atMost: AT_MOST });
    }
  }
  return figures;
}
