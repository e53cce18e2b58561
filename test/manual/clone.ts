/**
 * `npm run test:clone`: the manual's commands that install packages, each as it is written, from a clone of the last
 * commit. They need the registry and a few minutes, so `npm test` leaves them out.
 */
import { expect, test } from "bun:test";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { git } from "../repository/support.ts";
import { Child, eventually, folderWith, ROOT } from "../support/cli.ts";
import { createAuthority } from "../support/tls.ts";
import { isServer, listCommands } from "./commands.ts";

const clone = folderWith();
git(ROOT, "clone", "--quiet", ROOT, clone);
const prefix = folderWith();
const { cert, key } = createAuthority().issue();
const project = folderWith({
  "package.json": "{}",
  "namespaces.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {example.com/size: large}}}",
  "tls.crt": cert,
  "tls.key": key,
});
for (const example of ["reconciler", "webhook"])
  cpSync(join(ROOT, "docs/examples", example), project, { recursive: true });

/** `npm link` writes to a folder of the test's own, and no command reaches a cluster. */
const env = { ...process.env, npm_config_prefix: prefix, KUBECONFIG: join(prefix, "none"), PORT: "0" };

async function run(script: string, cwd: string): Promise<string> {
  const child = new Child(["sh", "-ec", script], { cwd, env });
  expect(await child.exited, child.stderr + child.stdout).toBe(0);
  return child.stdout;
}

async function serve(command: string, cwd: string): Promise<void> {
  // A process group of its own lets the test stop the server together with the npm that started it.
  const child = new Child(["setsid", "sh", "-c", `echo "group $$" >&2; ${command}`], {
    cwd,
    env: { ...env, MESHWRIGHT_CLUSTER: "memory" },
  });
  const [, group] = await child.says(/group (\d+)/);
  try {
    const [, scheme, port] = await child.says(/(https?):\/\/[^:\s]+:(\d+)/);
    const ask = () => fetch(`${scheme}://127.0.0.1:${port}/healthz`, { tls: { rejectUnauthorized: false } });
    expect((await eventually(ask)).status).toBe(200);
  } finally {
    process.kill(-Number(group), "SIGKILL");
  }
}

const RENDER = `meshwright render -f ${join(ROOT, "docs/examples/traffic-target")}`;

test.each(listCommands("clone"))("%s", async (command) => {
  if (command === "npm run dev") return serve(command, clone);
  if (isServer(command)) return serve(command, project);

  if (command.endsWith("npm link")) {
    await run(command, clone);
    expect(await run(`${prefix}/bin/${RENDER}`, project)).toContain("kind: AuthorizationPolicy");
  } else if (/^npm install \S*meshwright/.test(command)) {
    rmSync(join(project, "node_modules"), { recursive: true, force: true });
    await run("echo {} > package.json; rm -f package-lock.json", project);
    if (command.endsWith(".tgz")) await run(`npm pack --silent --pack-destination ${project}`, clone);
    await run(command.replace("/path/to/meshwright", clone), project);
    expect(await run(`npx --no ${RENDER}`, project)).toContain("kind: AuthorizationPolicy");
  } else {
    const printed = await run(command, project);
    if (command.startsWith("npx meshwright")) expect(printed).toContain("kind: ");
  }
});
