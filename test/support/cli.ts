/** The real command as a child process, with an environment of the test's own. */
import { afterAll } from "bun:test";
import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { removeLater } from "./api-server/daemon.ts";

export const ROOT = join(import.meta.dir, "../..");
export const CLI_TIMEOUT_MS = 120_000;
const WAIT_MS = 90_000;

/** Bun runs the source, and Node the bundle. */
export const RUNTIMES = ["bun", "node"] as const;

export interface RunOptions {
  runtime?: (typeof RUNTIMES)[number];
  env?: Record<string, string>;
  cwd?: string;
  stdin?: string;
}

const scratch = mkdtempSync(join(tmpdir(), "meshwright-cli-"));
removeLater(scratch);

/** A new folder that holds these files. */
export function folderWith(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(scratch, "files-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function commandLine(runtime: RunOptions["runtime"] = "bun"): string[] {
  return runtime === "bun"
    ? [process.execPath, join(ROOT, "cli/main.ts")]
    : ["node", join(bundlePackage(), "dist/cli/main.js")];
}

let bundled: string | undefined;

/** The package's files that Node runs. Test files run in parallel, and packing deletes `dist`, so each has its own. */
export function bundlePackage(): string {
  if (!bundled) {
    bundled = folderWith({ "package.json": readFileSync(join(ROOT, "package.json")) });
    execFileSync("npm", ["run", "--silent", "bundle", "--", "--outdir", join(bundled, "dist")], { cwd: ROOT });
  }
  return bundled;
}

export class Child {
  stdout = "";
  stderr = "";
  /** The exit code, once the output has ended. `null` when a signal ended the process. */
  readonly exited: Promise<number | null>;
  readonly #process: ChildProcessWithoutNullStreams;
  #running = true;

  constructor([program = "", ...args]: string[], { env, cwd = scratch, stdin }: RunOptions = {}) {
    this.#process = spawn(program, args, { cwd, env: { PATH: process.env.PATH, HOME: scratch, ...env } });
    for (const stream of ["stdout", "stderr"] as const) {
      this.#process[stream].setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
    }
    // A command that refuses its arguments exits without reading.
    this.#process.stdin.on("error", () => {}).end(stdin);
    this.exited = once(this.#process, "close").then(([code]) => {
      this.#running = false;
      return code;
    });
  }

  /** The first match in the stream after the first `from` characters, as soon as there is one. */
  async says(pattern: RegExp, from = 0, stream: "stderr" | "stdout" = "stderr"): Promise<RegExpExecArray> {
    const deadline = Date.now() + WAIT_MS;
    while (true) {
      const match = pattern.exec(this[stream].slice(from));
      if (match) return match;
      if (!this.#running || Date.now() > deadline) throw new Error(`no ${pattern} in:\n${this.stderr}`);
      await Bun.sleep(20);
    }
  }

  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal);
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    this.signal(signal);
    return this.exited;
  }
}

/** Runs the command to its end. */
export async function meshwright(args: string[], options: RunOptions = {}) {
  const child = new Child([...commandLine(options.runtime), ...args], options);
  const code = await child.exited;
  return { code, stdout: child.stdout, stderr: child.stderr };
}

/** `render` on a folder that holds these files. `objects` is what it printed. */
export async function render(files: Record<string, string>, args: string[] = [], options: RunOptions = {}) {
  const result = await meshwright(["render", "-o", "json", ...args], { cwd: folderWith(files), ...options });
  return { ...result, objects: result.stdout ? JSON.parse(result.stdout).items : undefined };
}

/** Call it at the top of a file or a suite. Its `start` runs `serve` or `dev` on a free port, until the suite ends. */
export function servers() {
  const started: Child[] = [];
  afterAll(() => Promise.all(started.map((child) => child.stop("SIGKILL"))));
  return async function start(args: string[], options: RunOptions = {}) {
    const loopback = args[0] === "serve" ? ["--host", "127.0.0.1"] : [];
    const child = new Child([...commandLine(options.runtime), ...args, ...loopback, "--port", "0"], options);
    started.push(child);
    const [, url = ""] = await child.says(/(?:Listening on |"url":")(https?:\/\/127\.0\.0\.1:\d+)/);
    return Object.assign(child, { url });
  };
}

/** Repeats `check` until it no longer throws. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + WAIT_MS;
  while (true) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await Bun.sleep(100);
    }
  }
}
