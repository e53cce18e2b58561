/**
 * The CPU time of `render` for N routes with a policy each, and for ten times as many. It fails if that costs more than
 * twelve times as much. Usage: bun test/bench/auth-policy.ts [N]
 */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { gateway, gatewayClass, policy, prefix, route, withoutStatus } from "../auth-policy/objects.ts";

const MAIN = join(import.meta.dir, "../../cli/main.ts");
const SMALL = Number(process.argv[2] ?? 100);
const MAX_RATIO = 12;
const REPEATS = 3;

const LAYOUTS = {
  "a hostname each": (index: number) => route(`r${index}`, [`h${index}.example.com`]),
  "a wildcard each": (index: number) => route(`r${index}`, [`*.h${index}.example.com`]),
  "one shared hostname": (index: number) => route(`r${index}`, ["example.com"], [prefix(`/p${index}`)]),
};

async function cpuSeconds(routeAt, count: number): Promise<number> {
  const routes = Array.from({ length: count }, (_, index) => withoutStatus(routeAt(index)));
  const fallback = [withoutStatus(route("free", ["free.example.org"])), policy("default", gateway())];
  const objects = [
    gatewayClass(),
    gateway(),
    ...fallback,
    ...routes,
    ...routes.map((each) => policy(each.metadata.name, each)),
  ];
  const folder = mkdtempSync(join(tmpdir(), "meshwright-bench-"));
  try {
    writeFileSync(join(folder, "in.yaml"), objects.map((object) => stringify(object)).join("---\n"));
    const times: number[] = [];
    for (let run = 0; run < REPEATS; run++) {
      const child = Bun.spawn([process.execPath, MAIN, "render", "-f", folder], { env: {}, stderr: "ignore" });
      const written = (await child.stdout.text()).match(/^ *action: CUSTOM$/gm)?.length;
      if ((await child.exited) !== 0 || written !== count + 1)
        throw new Error(`render wrote ${written} CUSTOM policies`);
      times.push(Number(child.resourceUsage().cpuTime.total) / 1e6);
    }
    return Math.min(...times);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

for (const [name, routeAt] of Object.entries(LAYOUTS)) {
  const [none, small, large] = [
    await cpuSeconds(routeAt, 0),
    await cpuSeconds(routeAt, SMALL),
    await cpuSeconds(routeAt, SMALL * 10),
  ];
  const ratio = large / small;
  const times = `none ${none.toFixed(2)} s, ${SMALL} routes ${small.toFixed(2)} s, ${SMALL * 10} routes ${large.toFixed(2)} s`;
  console.log(`${name}: ${times}; ratio ${ratio.toFixed(1)}`);
  if (ratio > MAX_RATIO) process.exitCode = 1;
}
