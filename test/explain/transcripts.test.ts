/** Every `console` block that begins with the command is run from the checkout's root, and must show what it prints. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Child, commandLine, ROOT } from "../support/cli.ts";

const TRANSCRIPT = /^```console\n\$ (?:npx )?meshwright ((?:.*\\\n)*.*)\n([\s\S]*?)^```$/gm;

const transcripts = ["README.md", "docs/explain.md", "docs/who-can.md"]
  .filter((page) => existsSync(join(ROOT, page)))
  .flatMap((page) =>
    [...readFileSync(join(ROOT, page), "utf8").matchAll(TRANSCRIPT)].map(([, command, output]) => ({
      page,
      command,
      output,
    })),
  );

test("the manual shows both commands", () => {
  expect(transcripts.map(({ command }) => command.split(" ")[0])).toContainValues(["explain", "diff"]);
});

test.concurrent.each(transcripts)("$page: $command", async ({ command, output }) => {
  const child = new Child(["sh", "-c", `"$@" ${command}`, "sh", ...commandLine()], { cwd: ROOT });
  await child.exited;
  // Findings come first on a terminal. A page may leave them out.
  expect(
    child.stderr && output.startsWith(child.stderr) ? child.stderr + child.stdout : child.stdout,
    child.stderr,
  ).toBe(output);
});
