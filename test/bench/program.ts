/** A process under measurement. Linux only. */
import { dlopen } from "bun:ffi";
import { readFileSync } from "node:fs";

const PATIENCE_MS = 300_000;
const LOG_TAIL = 2000;

const { clock_gettime } = dlopen("libc.so.6", { clock_gettime: { args: ["i32", "ptr"], returns: "i32" } }).symbols;

const running = new Set<Program>();
process.on("exit", () => {
  for (const program of running) program.kill();
});

export class Program {
  readonly #command: string[];
  readonly #child;
  #log = "";

  /** It inherits no variable, so that no proxy or cluster of this machine is picked up. */
  constructor(command: string[], { env = {}, cwd = "/" } = {}) {
    this.#command = command;
    this.#child = Bun.spawn(command, { env, cwd, stdout: "pipe", stderr: "pipe" });
    running.add(this);
    for (const stream of [this.#child.stdout, this.#child.stderr]) void this.#keepTail(stream);
  }

  /** User and system time so far, of every thread and of the children that still run. */
  cpuMs(): number {
    return sum(familyOf(this.#child.pid).map(cpuMsOf));
  }

  /** The most that was resident so far, with its children's. */
  peakMiB(): number {
    return sum(familyOf(this.#child.pid).map(peakMiBOf));
  }

  /** Polls `check` until it gives something. Fails with the end of the log when the program dies or takes too long. */
  async until<T>(check: () => T | Promise<T>, everyMs = 2): Promise<T> {
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
      const result = await check();
      if (result) return result;
      const died = this.#child.exitCode !== null || this.#child.signalCode !== null;
      if (died || performance.now() > deadline) {
        throw new Error(`${this.#command.join(" ")} ${died ? "exited" : "took too long"}:\n${this.#log}`);
      }
      await Bun.sleep(everyMs);
    }
  }

  kill(): void {
    this.#child.kill("SIGKILL");
    running.delete(this);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.kill();
    await this.#child.exited;
  }

  async #keepTail(stream: ReadableStream): Promise<void> {
    for await (const chunk of stream) this.#log = (this.#log + Buffer.from(chunk)).slice(-LOG_TAIL);
  }
}

/** What a command printed and cost. It must succeed. */
export async function runToEnd(command: string[], env = {}) {
  const child = Bun.spawn(command, { env, stderr: "pipe" });
  const output = Promise.all([child.stdout.text(), child.stderr.text()]);
  // The peak that the kernel reports after the exit includes this process's, from before the exec.
  let peakMiB = 0;
  const sampling = setInterval(() => {
    peakMiB = Math.max(peakMiB, peakMiBOf(child.pid));
  }, 5);
  const code = await child.exited.finally(() => clearInterval(sampling));
  const [stdout, stderr] = await output;
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}:\n${stderr.slice(-LOG_TAIL)}`);
  return { stdout, peakMiB, cpuMs: Number(child.resourceUsage().cpuTime.total) / 1000 };
}

/** A pod has a share of a core, and a runtime that sees idle cores spends CPU on them. */
export function onOneCore(command: string[]): string[] {
  return [
    Bun.which("taskset") ?? "taskset",
    "--cpu-list",
    statusOf("self", /Cpus_allowed_list:.*?(\d+)$/m),
    ...command,
  ];
}

/** Zero for a process that has ended. */
function peakMiBOf(pid: number): number {
  try {
    return Number(statusOf(pid, /VmHWM:\s+(\d+)/)) / 1024;
  } catch {
    return 0;
  }
}

function statusOf(pid: number | "self", field: RegExp): string {
  return field.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1];
}

function familyOf(pid: number): number[] {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  return [pid, ...children.map(Number).flatMap(familyOf)];
}

/** From the clock that `clock_getcpuclockid` names, since /proc counts only in hundredths of a second. */
function cpuMsOf(pid: number): number {
  const time = new BigInt64Array(2);
  if (clock_gettime((~pid << 3) | 2, time) !== 0) throw new Error(`cannot read the CPU time of process ${pid}`);
  return Number(time[0]) * 1e3 + Number(time[1]) / 1e6;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
