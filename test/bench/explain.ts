/** The CPU of `explain`, `diff`, `who-can` and `check`, against that of `render` on the same files. */
import { type Bench, inRounds } from "./bench.ts";
import { LAYOUTS, objectsOf } from "./explain-layouts.ts";
import { type Figure, rounded } from "./figures.ts";
import { runToEnd } from "./program.ts";

const AT_MOST = 3;
const EFFORT = { rounds: 3, seconds: 25 };

export async function explain(bench: Bench): Promise<Figure[]> {
  const { product, size } = bench;
  const figures: Figure[] = [];
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    const { question, verdict } = layout;
    const fileWith = (widened: number) =>
      product.writeManifests(`widened-${widened}.yaml`, objectsOf(layout, size, widened));
    const base = fileWith(0);
    const diff = (widened: number) => ({
      args: ["diff", "--base", base, "-f", fileWith(widened)],
      isRight: ({ access }) =>
        access.every(({ direction }) => direction === "widened") && layout.editsIn(access) === widened,
    });
    const render = { args: ["render", "-f", base], isRight: ({ items }) => items.length >= size };
    const compared = {
      "`explain`": { args: ["explain", "-f", base, ...question], isRight: (output) => output.verdict === verdict },
      "`diff` of one edit": diff(1),
      "`diff` of an edit to each": diff(size),
      "`who-can` of everything": { args: ["who-can", "-f", base], isRight: ({ access }) => access.length >= size },
      "`check`": {
        args: ["check", "-f", base],
        isRight: ({ findings }) => findings.every(({ code }) => code === "unknown-caller"),
      },
    };
    const [values, ...others] = await inRounds(bench, EFFORT, [render, ...Object.values(compared)], async (command) => {
      const { stdout, cpuMs } = await runToEnd(product.command(...command.args, "-o", "json"), product.env);
      if (!command.isRight(JSON.parse(stdout))) throw new Error(`${command.args[0]} gave a wrong answer`);
      return cpuMs;
    });
    for (const [index, title] of Object.keys(compared).entries()) {
      const work = `${rounded(size)} ${name}: CPU of ${title}`;
      figures.push({ work, unit: "ms", ours: others[index], versus: { name: "`render`", values }, atMost: AT_MOST });
    }
  }
  return figures;
}
