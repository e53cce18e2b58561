import { expect, setDefaultTimeout, test } from "bun:test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { crdsOf, hasUpstream } from "../support/api-server/crds.ts";
import { findProgram } from "../support/api-server/programs.ts";
import { CRD_SETS, standInCrd } from "../support/api-server/stand-ins.ts";
import { until } from "./fixtures.ts";
import { useMocks } from "./mock-server.ts";

setDefaultTimeout(90_000);
const { folderWith } = useMocks();
const supportFile = (name) => JSON.stringify(join(import.meta.dir, "../support", name));

function folderWithProgram(name, script = "") {
  const folder = folderWith({ [name]: `#!/bin/sh\n${script}` });
  chmodSync(join(folder, name), 0o755);
  return folder;
}

function outline({ metadata, spec }) {
  const served = spec.versions.filter((version) => version.served);
  const versions = served.map(({ name, storage, subresources }) => `${name} ${storage} ${!!subresources?.status}`);
  return [metadata.name, spec.names.kind, spec.scope, ...versions.sort()].join(", ");
}

for (const [set, standIns] of Object.entries(CRD_SETS)) {
  if (!hasUpstream(set)) continue;
  test(`the stand-ins for ${set} have upstream's names, versions, scope and status`, () => {
    expect(standIns.map(standInCrd).map(outline).sort()).toEqual(crdsOf(set, true).map(outline).sort());
  });
}

test("KUBEBUILDER_ASSETS is searched before PATH", () => {
  const [KUBEBUILDER_ASSETS, PATH] = [folderWithProgram("etcd"), folderWithProgram("etcd")];
  expect(findProgram("etcd", { KUBEBUILDER_ASSETS, PATH })).toBe(join(KUBEBUILDER_ASSETS, "etcd"));
  expect(findProgram("etcd", { KUBEBUILDER_ASSETS: folderWith({}), PATH })).toBe(join(PATH, "etcd"));
});

test("a program and its folder go when the test process is killed", async () => {
  const data = folderWith({});
  const programs = folderWithProgram("idle", `echo $$ > ${data}/pid; exec /bin/sleep 300`);
  const scratch = join(folderWith({ "scratch/file": "" }), "scratch");
  const script = `
    import { Daemon, removeLater } from ${supportFile("api-server/daemon.ts")};
    removeLater("${scratch}");
    new Daemon("idle", {}, "${scratch}");`;
  const env = { PATH: process.env.PATH, KUBEBUILDER_ASSETS: programs };
  const runner = Bun.spawn([process.execPath, "--eval", script], { env });
  const readPid = () => (existsSync(`${data}/pid`) ? readFileSync(`${data}/pid`, "utf8").trim() : "");
  await until(readPid);
  const isRunning = async () => /^[^Z]/.test((await Bun.$`ps -o stat= -p ${readPid()}`.nothrow().text()).trim());
  expect(await isRunning()).toBe(true);
  runner.kill("SIGKILL");
  await until(async () => !(await isRunning()) && !existsSync(scratch));
});
