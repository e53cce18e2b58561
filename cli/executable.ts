/** The entry of the image's single executable, whose bytecode starts in half the time that the bundle does. */
import { FUNCTION_MODULES } from "./functions.ts";

/** Start-up has ended by then. It runs its code once, so the build makes the JIT compiler slow to take that on. */
const START_UP_MS = 250;

const PACKAGE = new Map<string, () => Promise<object>>([
  ["meshwright", () => import("../shared/index.ts")],
  ["meshwright/analysis", () => import("../shared/analysis/index.ts")],
  ...[...FUNCTION_MODULES].map(([name, load]) => [`meshwright/${name}`, load] as const),
]);

// A `--module` must get the executable's own classes. A `Denial` of another copy would be taken for a crash.
Bun.plugin({
  name: "meshwright",
  setup(builder) {
    for (const [name, load] of PACKAGE) {
      builder.module(name, async () => ({ loader: "object", exports: { ...(await load()) } }));
    }
  },
});

setTimeout(() => Bun.unsafe.setJITPolicy(1), START_UP_MS).unref();
await import("./main.ts");
