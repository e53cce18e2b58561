/** Follows docs/tutorial.md in an empty folder: saves each file, runs each command, and compares what it prints. */
import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { commandLine, folderWith, ROOT } from "./support/cli.ts";

const page = readFileSync(join(ROOT, "docs/tutorial.md"), "utf8");
const blocks = [...page.matchAll(/^```(\w*)\n(.*)\n([\s\S]*?)^```$/gm)];

const bin = folderWith({ meshwright: `#!/bin/sh\nexec "${commandLine().join('" "')}" "$@"\n` });
chmodSync(join(bin, "meshwright"), 0o755);
const cwd = folderWith({});

function run(script) {
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const { stdout, exitCode } = Bun.spawnSync(["sh", "-ec", `exec 2>&1\n${script}`], { cwd, env });
  return { printed: `${stdout}`, exitCode };
}

test("each step of the tutorial prints what the page shows", () => {
  const exitCodes = [];
  for (const [, language, first, rest] of blocks) {
    if (language === "yaml") {
      const path = join(cwd, first.slice("# ".length));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, `${first}\n${rest}`);
    } else if (language === "sh") {
      expect(run(`${first}\n${rest}`)).toEqual({ printed: "", exitCode: 0 });
    } else {
      const { printed, exitCode } = run(first.slice("$ ".length));
      expect(printed, first).toBe(rest);
      exitCodes.push(exitCode);
    }
  }
  // render, explain, the diff that widens, the proof, and the statement that is broken.
  expect(exitCodes).toEqual([0, 0, 1, 0, 1]);
});
