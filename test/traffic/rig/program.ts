/** The mesh's programs, from the folder that `MESHWRIGHT_TEST_MESH_BIN` names. */
import { existsSync, mkdirSync, openSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const PROGRAMS = ["pilot-discovery", "pilot-agent", "envoy", "authorino", "limitador-server"];
const DEADLINE_MS = 90_000;

export const pathOf = (name: string) => resolve(process.env.MESHWRIGHT_TEST_MESH_BIN, name);

export const missingMeshPrograms = () => PROGRAMS.filter((name) => !existsSync(pathOf(name)));

export class Program {
  readonly #name: string;
  readonly #log: string;
  readonly #child;

  /** Runs in `folder`, where `files` are written first, and inherits no environment. */
  constructor(name: string, args: string[], { folder, env = {}, files = {} }) {
    mkdirSync(folder, { recursive: true });
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    this.#name = name;
    this.#log = join(folder, `${name}.log`);
    const log = openSync(this.#log, "a");
    this.#child = Bun.spawn([pathOf(name), ...args], { cwd: folder, env, detached: true, stdio: ["ignore", log, log] });
  }

  get log(): string {
    return readFileSync(this.#log, "utf8");
  }

  /** The CPU time that it and its living children have used, in seconds. */
  get cpuSeconds(): number {
    const { pid } = this.#child;
    const threads = readdirSync(`/proc/${pid}/task`);
    const children = threads.flatMap(
      (id) => readFileSync(`/proc/${pid}/task/${id}/children`, "utf8").match(/\d+/g) ?? [],
    );
    const ticks = (id) => {
      const [user, system] = readFileSync(`/proc/${id}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
      return Number(user) + Number(system);
    };
    return [pid, ...children].reduce((sum, id) => sum + ticks(id), 0) / 100;
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** Polls until `check` gives something. Fails with the end of the log if the program dies or takes too long. */
  async until(what: string, check: () => unknown) {
    const deadline = Date.now() + DEADLINE_MS;
    while (this.isRunning && Date.now() < deadline) {
      const result = await Promise.try(check).catch(() => false);
      if (result) return result;
      await Bun.sleep(50);
    }
    throw new Error(`${this.#name} never came to ${what}:\n${this.log.slice(-4000)}`);
  }

  /** With its children. */
  async stop(): Promise<void> {
    if (this.isRunning) process.kill(-this.#child.pid, "SIGKILL");
    await this.#child.exited;
  }
}
