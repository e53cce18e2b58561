/** Each folder of test/fixtures/access has an input, and a `case.json` with a command, its answer and the reason for it. */
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const CASES = join(import.meta.dir, "../fixtures/access");
const MAIN = join(import.meta.dir, "../../cli/main.ts");

test.each(readdirSync(CASES))(
  "%s",
  (name) => {
    const cwd = join(CASES, name);
    const { why, args, exit, verdict, ...texts } = JSON.parse(readFileSync(join(cwd, "case.json"), "utf8"));
    const result = Bun.spawnSync([process.execPath, MAIN, ...args], { cwd });
    const [stdout, stderr] = [String(result.stdout), String(result.stderr)];
    expect([exit].flat(), why).toContain(result.exitCode);
    if (verdict) expect([verdict].flat(), why).toContain(JSON.parse(stdout).verdict);
    for (const text of texts.stdout_has ?? []) expect(stdout, why).toContain(text);
    for (const text of texts.stdout_lacks ?? []) expect(stdout, why).not.toContain(text);
    for (const text of texts.stderr_has ?? []) expect(stderr, why).toContain(text);
    for (const text of texts.output_has ?? []) expect(stdout + stderr, why).toContain(text);
  },
  60_000,
);
