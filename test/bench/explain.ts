/** The CPU of `explain` and `diff`, against that of `render` on the same files. */
import * as make from "../explain/support.ts";
import { type Bench, inRounds } from "./bench.ts";
import { type Figure, rounded } from "./figures.ts";
import { runToEnd } from "./program.ts";

const AT_MOST = 3;
const EFFORT = { rounds: 3, seconds: 25 };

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

export async function explain(bench: Bench): Promise<Figure[]> {
  const { product, size } = bench;
  const figures: Figure[] = [];
  for (const [name, { question, verdict, shared, policy }] of Object.entries(LAYOUTS)) {
    const fileWith = (widened: number) => {
      const policies = Array.from({ length: size }, (_, index) => policy(index, index < widened));
      return product.writeManifests(`widened-${widened}.yaml`, [...shared, ...policies.flat()]);
    };
    const base = fileWith(0);
    const diff = (widened: number) => ({
      args: ["diff", "--base", base, "-f", fileWith(widened)],
      isRight: ({ access }) => access.length === widened && access.every(({ direction }) => direction === "widened"),
    });
    const render = { args: ["render", "-f", base], isRight: ({ items }) => items.length >= size };
    const compared = {
      "`explain`": { args: ["explain", "-f", base, ...question], isRight: (output) => output.verdict === verdict },
      "`diff` of one edit": diff(1),
      "`diff` of an edit to each": diff(size),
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
