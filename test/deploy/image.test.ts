/** No container engine is needed: the last stage's files are copied into a folder, and its entry point is run there. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PING, pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { ask, reviewOf } from "../admission/support.ts";
import { cop, OPT_IN, pod } from "../override-policy/support.ts";
import { Child, CLI_TIMEOUT_MS, eventually, folderWith, ROOT } from "../support/cli.ts";
import { asList } from "./support.ts";

const stages = readFileSync(join(ROOT, "knative/Dockerfile"), "utf8").split(/^FROM /m);
const [buildStage, lastStage] = stages.slice(-2);
const instructions = (stage: string, name: string) =>
  [...stage.matchAll(new RegExp(`^${name} (.*)$`, "gm"))].map(([, rest]) => rest);

const copied = instructions(buildStage, "COPY")
  .filter((line) => !line.startsWith("--from"))
  .flatMap((line) => line.split(" ").slice(0, -1));

const app = mkdtempSync(join(tmpdir(), "meshwright-image-"));
const started: Child[] = [];

beforeAll(() => {
  const source = folderWith();
  for (const path of copied) cpSync(join(ROOT, path), join(source, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  cpSync(join(ROOT, "node_modules/bun/bin/bun.exe"), join(source, "bun"));
  // Through that link, `npm ci` would empty the checkout's own packages.
  for (const step of instructions(buildStage, "RUN").filter((line) => !line.includes("npm ci"))) {
    execFileSync("sh", ["-c", step], { cwd: source, stdio: "pipe" });
  }
  for (const [, from, to] of instructions(lastStage, "COPY").map((line) => line.split(" "))) {
    cpSync(from.replace("/src", source), join(app, to), { recursive: true });
  }
  cpSync(join(ROOT, "docs/examples/webhook/team.mts"), join(app, "team.mts"));
  chmodSync(app, 0o755);
}, CLI_TIMEOUT_MS);

afterAll(async () => {
  await Promise.all(started.map((child) => child.stop("SIGKILL")));
  rmSync(app, { recursive: true });
});

/** As the image's user when the tests run as root, who then can write nowhere in the folder. */
function run(...args: string[]) {
  const [entry] = instructions(lastStage, "ENTRYPOINT").map((line) => JSON.parse(line.replaceAll('"/app', `"${app}`)));
  const [uid, gid] = instructions(lastStage, "USER")[0].split(":");
  const asUser = process.getuid() === 0 ? ["setpriv", `--reuid=${uid}`, `--regid=${gid}`, "--clear-groups"] : [];
  const env = {
    ...Object.fromEntries(instructions(lastStage, "ENV").map((line) => line.split("="))),
    HOME: "/nonexistent",
    MESHWRIGHT_CLUSTER: "memory",
    PORT: "0",
  };
  const child = new Child([...asUser, ...entry, ...args], { cwd: app, env });
  started.push(child);
  return child;
}

async function serve(...args: string[]) {
  const child = run(...args, "--host", "127.0.0.1");
  const [, url] = await child.says(/"url":"([^"]+)"/);
  return Object.assign(child, { url, request: (path: string, init) => fetch(url + path, init) });
}

test("the build stage copies only what .dockerignore lets in", () => {
  const allowed = readFileSync(join(ROOT, ".dockerignore"), "utf8").match(/(?<=^!).*/gm);
  expect(copied.sort()).toEqual(allowed.sort());
});

test(
  "the image's files serve every function's events, check CUE, and finish a request after SIGTERM",
  async () => {
    const server = await serve(...JSON.parse(instructions(lastStage, "CMD")[0]));
    for (const name of ["traffic-target", "auth-policy", "route", "override-policy"]) {
      expect((await server.request(`/${name}`, toHttp(pingEvent()))).status).toBe(204);
    }
    const judge = (cue: string) => ask(server, "/override-policy/validate", reviewOf(cop("sums", [{ cue }])));
    await eventually(async () => expect(await judge("patches: []\nsum: 1 + 1 & 2")).toMatchObject({ allowed: true }));
    await eventually(async () =>
      expect((await judge("patches: []\nsum: nowhere")).status.message).toContain("nowhere"),
    );

    const body = JSON.stringify({ specversion: "1.0", id: "1", source: "/test", type: PING });
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1").setEncoding("utf8");
    const head = [
      "POST /route HTTP/1.1",
      "Host: x",
      "Content-Type: application/cloudevents+json",
      "Expect: 100-continue",
    ];
    socket.write(`${head.join("\r\n")}\r\nContent-Length: ${body.length}\r\n\r\n`);
    expect((await once(socket, "data"))[0]).toContain("100");
    server.signal("SIGTERM");
    await server.says(/stopping/);
    socket.write(body);
    expect((await once(socket, "data"))[0]).toContain("204");
    socket.destroy();
    expect(await server.exited).toBe(0);
  },
  CLI_TIMEOUT_MS,
);

test(
  "a module added to the image can import the package",
  async () => {
    const server = await serve("serve", "team", "--module", "team.mts");
    expect((await ask(server, "/team/validate", reviewOf(pod()))).status.message).toContain("label the Pod");
  },
  CLI_TIMEOUT_MS,
);

test(
  "such a module can import every path of the package, and packages that lie beside it",
  async () => {
    mkdirSync(join(app, "node_modules/greeting"), { recursive: true });
    writeFileSync(join(app, "node_modules/greeting/package.json"), '{"exports": "./words.mjs"}');
    writeFileSync(join(app, "node_modules/greeting/words.mjs"), 'export const name = "hello";');
    const source = `
      import { name } from "greeting";
      import * as analysis from "meshwright/analysis";
      import { route } from "meshwright/route";
      if (Object.keys(analysis).length === 0) throw new Error("empty");
      export default (...given) => ({ ...route(...given), name });`;
    writeFileSync(join(app, "hello.mjs"), source);
    const server = await serve("serve", "--module", "hello.mjs");
    expect((await server.request("/hello", toHttp(pingEvent()))).status).toBe(204);
  },
  CLI_TIMEOUT_MS,
);

test(
  "the image's files evaluate CUE",
  async () => {
    const cue =
      'object: _\npatches: [{op: "add", path: "/metadata/labels/sum", value: "\\(len(object.metadata.name) * 14)"}]';
    writeFileSync(join(app, "input.json"), asList([cop("sum", [{ cue }]), pod({}, { labels: OPT_IN })]));
    const child = run("render", "-f", "input.json");
    expect(await child.exited, child.stderr).toBe(0);
    expect(child.stdout).toContain('sum: "42"');
  },
  CLI_TIMEOUT_MS,
);
