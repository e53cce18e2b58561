/** The manual's commands that need no cluster, each as it is written. */
import { expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { allowing, git, LEDGER, repository } from "../repository/support.ts";
import { ROOT } from "../support/cli.ts";
import { isServer, listCommands, PAGES, readPage, shell } from "./commands.ts";

const transcripts = PAGES.flatMap((page) =>
  [...readPage(page).matchAll(/^```console\n\$ ((?:.*\\\n)*.*)\n([\s\S]*?)^```$/gm)].map(([, command, output]) => ({
    command,
    output,
  })),
);

/** A user's repository, with the paths that the manual makes up. */
const policies = `${LEDGER}---\n${allowing("till")}`;
const cwd = repository({
  "meshwright.yaml": "environments: {prod: {paths: [deploy/overlays/prod]}}",
  "deploy/overlays/prod/ledger.yaml": policies,
  "path/to/your/manifests/ledger.yaml": policies,
  "policies/ledger.yaml": policies,
});
cpSync(join(ROOT, "docs/examples"), join(cwd, "docs/examples"), { recursive: true });
git(cwd, "add", "--all");
git(cwd, "commit", "--message=examples");
git(cwd, "update-ref", "refs/remotes/origin/main", "HEAD");

test("the commands are found", () => {
  const everything = [...transcripts.map(({ command }) => command), ...listCommands("offline")].join("\n");
  for (const name of ["render", "explain", "diff", "check", "who-can", "graph", "dev"]) {
    expect(everything).toContain(`meshwright ${name} `);
  }
});

test.concurrent.each(transcripts)("$command prints what the page shows", async ({ command, output }) => {
  const child = shell(command, ROOT);
  await child.exited;
  // Findings come first on a terminal. A page may leave them out, or show a part of a trace alone.
  if (command.includes("--trace")) expect(child.stderr).toContain(output);
  else expect([child.stdout, child.stderr + child.stdout]).toContain(output);
});

test.concurrent.each(listCommands("offline"))("%s succeeds", async (command) => {
  const child = shell(command, cwd);
  if (isServer(command)) {
    await child.says(/Listening on/);
    child.signal("SIGTERM");
  }
  expect(await child.exited, child.stderr).toBe(0);
});
