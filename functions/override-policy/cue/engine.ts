/** CUE 0.4.3 as WebAssembly, with limits. It changes globals and ends the process, so only the worker imports it. */
import { MAX_HEAP_BYTES } from "./limits.ts";
import { OUT_OF_MEMORY_EXIT_CODE, OUT_OF_TIME_EXIT_CODE } from "./protocol.ts";
import type { Export } from "./run-job.ts";

/** The runtime compiles WebAssembly on other threads, which is not the program's doing. Node 20 cannot tell them apart. */
const cpuUsage = (process as { threadCpuUsage?: typeof process.cpuUsage }).threadCpuUsage ?? process.cpuUsage;

function cpuMs(): number {
  const { user, system } = cpuUsage.call(process);
  return (user + system) / 1000;
}

/** The CPU time since it was started, which is never more than the time that has passed. */
function startStopwatch() {
  const [startedAt, cpuAtStart] = [performance.now(), cpuMs()];
  const usedMs = () => Math.min(performance.now() - startedAt, cpuMs() - cpuAtStart);
  // Reading the CPU time is a system call, which the first test spares nearly every evaluation.
  return { usedMs, exceeds: (ms: number) => performance.now() - startedAt > ms && usedMs() > ms };
}

export interface Engine {
  exportJson: Export;
  heapBytes(): number;
  /** Ends the process if `work` takes more than `limitMs` of CPU time. */
  withCpuLimit<T>(limitMs: number, work: () => T): { result: T; cpuMs: number };
}

type GoImports = { go: Record<string, (stackPointer: number) => void> };

export async function startEngine(): Promise<Engine> {
  let heapBytes = () => 0;
  let isOutOfTime = () => false;

  // An evaluation never yields to the event loop, but Go calls out whenever it reads the time, and whenever it has
  // grown its memory, before it touches the new pages. Checking there needs no help from the operating system.
  const checks = {
    "runtime.resetMemoryDataView": () => heapBytes() > MAX_HEAP_BYTES && process.exit(OUT_OF_MEMORY_EXIT_CODE),
    "runtime.nanotime1": () => isOutOfTime() && process.exit(OUT_OF_TIME_EXIT_CODE),
  };
  const { instantiate } = WebAssembly;
  Object.assign(WebAssembly, {
    async instantiate(bytes: Uint8Array<ArrayBuffer>, imports: GoImports) {
      for (const [name, check] of Object.entries(checks)) {
        const original = imports.go[name];
        if (!original) throw new TypeError(`cue-wasm does not import ${name}`);
        imports.go[name] = (stackPointer) => {
          check();
          original(stackPointer);
        };
      }
      const loaded = await instantiate(bytes, imports);
      const memory = loaded.instance.exports.mem as WebAssembly.Memory;
      heapBytes = () => memory.buffer.byteLength;
      return loaded;
    },
  });

  const cue = await (await import("cue-wasm")).init();
  return {
    heapBytes: () => heapBytes(),
    withCpuLimit(limitMs, work) {
      const stopwatch = startStopwatch();
      isOutOfTime = () => stopwatch.exceeds(limitMs);
      const result = work();
      isOutOfTime = () => false;
      return { result, cpuMs: stopwatch.usedMs() };
    },
    exportJson(source) {
      try {
        return { ok: true, value: cue.toJSON(source) };
      } catch (error) {
        if (typeof error === "string") return { ok: false, problem: error };
        throw error;
      }
    },
  };
}
