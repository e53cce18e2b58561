/** The entry of an evaluator process. It takes one job at a time, and ends when the server does. */
import { startEngine } from "./engine.ts";
import { MAX_HEAP_BYTES } from "./limits.ts";
import type { Assignment, Report } from "./protocol.ts";
import { runJob } from "./run-job.ts";

const report = (message: Report) => process.send?.(message);

process.on("disconnect", () => process.exit());
const engine = await startEngine();

// The first evaluation compiles much of the evaluator, which no policy's time should pay for.
runJob(
  { source: 'object: _\nout: "\\(object.a)"', run: { inputs: { object: { a: 1 } }, output: "out" } },
  engine.exportJson,
);

process.on("message", ({ job, limitMs }: Assignment) => {
  try {
    const { result: outcome, cpuMs } = engine.withCpuLimit(limitMs, () => runJob(job, engine.exportJson));
    // WebAssembly never gives memory back, and one job's garbage must not count against the next.
    report({ outcome, cpuMs, spent: engine.heapBytes() > MAX_HEAP_BYTES / 2 });
  } catch {
    // A stack overflow or a panic leaves the evaluator in an unknown state.
    process.exit(1);
  }
});
report("ready");
