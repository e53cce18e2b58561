import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { execFile } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { mockServers } from "../outbound/mock-server.ts";

setDefaultTimeout(180_000);

const ROOT = join(import.meta.dir, "../../..");
const PROBE = "test/override-policy/cue/probe";
const serve = mockServers();
const run = promisify(execFile);
const installed = mkdtempSync(join(tmpdir(), "meshwright-cue-"));

beforeAll(async () => {
  const entries = [`${PROBE}.ts`, "functions/override-policy/cue/worker.ts"];
  const options = ["--target=node", "--splitting", "--root=.", `--outdir=${installed}/dist`];
  await run(process.execPath, ["build", ...entries, ...options], { cwd: ROOT });
  copyFileSync(join(ROOT, "package.json"), join(installed, "package.json"));
});
afterAll(() => rmSync(installed, { recursive: true }));

test.each([
  ["Bun", process.execPath],
  ["Node", Bun.which("node")],
])(
  "bundled, on %s, CUE keeps its limits and calls past any proxy, and the process ends by itself",
  async (_, runtime) => {
    const [service, proxy] = await Promise.all([serve(() => ({ zone: "eu" })), serve(() => ({ zone: "proxy" }))]);
    const env = { HTTP_PROXY: proxy.origin, http_proxy: proxy.origin };
    const { stdout } = await run(runtime, [join(installed, `dist/${PROBE}.js`), `http://localhost:${service.port}`], {
      cwd: tmpdir(),
      env,
    });
    expect(JSON.parse(stdout)).toEqual({
      echo: "web",
      loop: "the evaluation took longer than 1 s of CPU time",
      call: "eu",
      memory: "the evaluation needs more than 320 MiB of memory",
    });
  },
);
