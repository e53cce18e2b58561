/** The commands of the manual's `sh` blocks, and the suite that runs each. The tutorial has a test of its own. */
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { findProgram } from "../support/api-server/programs.ts";
import { PATH_WITH_TOOLS } from "../support/build-tools.ts";
import { Child, commandLine, folderWith, ROOT } from "../support/cli.ts";

export const PAGES = ["README.md", ...[...new Bun.Glob("docs/*.md").scanSync(ROOT)].sort()].filter(
  (page) => page !== "docs/tutorial.md",
);

export const readPage = (page: string) => readFileSync(join(ROOT, page), "utf8");

/** The first that matches decides. Whatever no other claims is run offline, so a new command cannot go untested. */
const SUITES: [suite: string, pattern: RegExp][] = [
  ["tests", /^npm test|npm run (bench|simulate|test:)|bun test /],
  // test/deploy/image.test.ts runs the Dockerfile's steps without a container engine.
  ["containers", /^(docker|kind) /],
  ["cluster", /kubectl|^helm|meshwright (doctor|sync|uninstall)| --cluster/],
  ["clone", /^npm (run dev|install)|^npx tsc|^npx meshwright/],
  ["offline", /^/],
];

export function listCommands(suite: string): string[] {
  const blocks = PAGES.flatMap((page) => [...readPage(page).matchAll(/^```sh\n(.*?)^```$/gms)]);
  const lines = blocks.flatMap(([, block]) => block.split(/(?<![\\|])\n/));
  const commands = lines.map((line) => line.replace(/(^|\s+)#\s.*/, "")).filter(Boolean);
  return [...new Set(commands)].filter((command) => SUITES.find(([, pattern]) => pattern.test(command))[0] === suite);
}

const bin = folderWith({ meshwright: `#!/bin/sh\nexec "${commandLine().join('" "')}" "$@"\n` });
chmodSync(join(bin, "meshwright"), 0o755);

/** Runs a line in a shell that has `meshwright`, kubectl and Helm. */
export function shell(script: string, cwd: string, env = {}): Child {
  const kubectl = findProgram("kubectl");
  const PATH = [bin, ...(kubectl ? [dirname(kubectl)] : []), PATH_WITH_TOOLS].join(delimiter);
  return new Child(["bash", "-eo", "pipefail", "-c", script], { cwd, env: { PATH, PORT: "0", ...env } });
}

export const isServer = (command: string) => /meshwright (dev|serve) |^npm run dev/.test(command);
