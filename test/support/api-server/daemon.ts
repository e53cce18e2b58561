/** Background programs that cannot outlive the test process. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { findProgram } from "./programs.ts";

const START_DEADLINE_MS = 180_000;

/** The program takes the shell's process id, and is killed when our end of its input closes, however we end. */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -9 $$) & exec "$@"';

export class Daemon {
  readonly #name: string;
  readonly #log: string;
  readonly #child;
  readonly #exited;

  constructor(name: string, flags: Record<string, string | number | boolean>, folder: string) {
    this.#name = name;
    this.#log = join(folder, `${name}.log`);
    const log = openSync(this.#log, "a");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    this.#child = spawn("/bin/sh", ["-c", TETHER, "sh", findProgram(name) ?? name, ...args], {
      stdio: ["pipe", log, log],
      // Nothing inherited, so that no proxy or cluster of this machine is picked up. Fewer collections start faster.
      env: { GOGC: "300", ...(process.arch === "arm64" && { ETCD_UNSUPPORTED_ARCH: "arm64" }) },
    });
    closeSync(log);
    this.#exited = once(this.#child, "exit");
  }

  /** Polls `check` until it holds. Fails with the end of the log when the program dies or takes too long. */
  async until(check: () => Promise<boolean>): Promise<void> {
    const deadline = Date.now() + START_DEADLINE_MS;
    while (!(await check().catch(() => false))) {
      const died = this.#child.exitCode !== null || this.#child.signalCode !== null;
      if (died || Date.now() > deadline) {
        const tail = readFileSync(this.#log, "utf8").slice(-3000);
        throw new Error(`${this.#name} ${died ? "exited" : "did not become ready"}:\n${tail}`);
      }
      await Bun.sleep(100);
    }
  }

  async stop(): Promise<void> {
    this.#child.stdin.end();
    await this.#exited;
  }
}

/** Removes the folder when the returned function is called, or when the test process ends. */
export function removeLater(folder: string): () => Promise<unknown> {
  const script = 'trap "" INT TERM; read -r _ || sleep 1; rm -rf "$1"';
  const child = spawn("/bin/sh", ["-c", script, "sh", folder], { stdio: ["pipe", "ignore", "ignore"] });
  const exited = once(child, "exit");
  // The shell waits for this process to end, so this process must not wait for the shell.
  child.unref();
  return () => {
    child.ref();
    child.stdin.end("\n");
    return exited;
  };
}

/** Distinct, because all are held until the last is known. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
