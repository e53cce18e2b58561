/** CUE 0.4.3 as WebAssembly, with limits. It changes globals and ends the process, so only the worker imports it. */
import { MAX_HEAP_BYTES } from "./limits.ts";
import { OUT_OF_MEMORY_EXIT_CODE } from "./protocol.ts";
import type { Export } from "./run-job.ts";

/** The server kills us long before this. It matters once the server has itself been killed. */
const ORPHAN_MS = 60_000;

export interface Engine {
  exportJson: Export;
  heapBytes(): number;
}

type GoImports = { go: Record<string, (stackPointer: number) => void> };

export async function startEngine(): Promise<Engine> {
  let heapBytes = () => 0;
  let startedAt: number | undefined;

  // An evaluation never yields to the event loop, but Go calls out whenever it reads the time, and whenever it has
  // grown its memory, before it touches the new pages. Checking there needs no help from the operating system.
  const checks = {
    "runtime.resetMemoryDataView": () => heapBytes() > MAX_HEAP_BYTES && process.exit(OUT_OF_MEMORY_EXIT_CODE),
    "runtime.nanotime1": () => startedAt !== undefined && performance.now() - startedAt > ORPHAN_MS && process.exit(1),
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
    exportJson(source) {
      startedAt = performance.now();
      try {
        return { ok: true, value: cue.toJSON(source) };
      } catch (error) {
        if (typeof error === "string") return { ok: false, problem: error };
        throw error;
      } finally {
        startedAt = undefined;
      }
    },
  };
}
