import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { Child, CLI_TIMEOUT_MS, folderWith, meshwright, ROOT, RUNTIMES, servers } from "../support/cli.ts";
import { closingSpec, configMap, group, policySpec, stampModule, target } from "./manifests.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);
const start = servers();

async function objectsOf({ url }, kind) {
  return (await (await fetch(`${url}/objects?kind=${kind}&output=json`)).json()).items;
}

describe.each([...RUNTIMES])("under %s", (runtime) => {
  test("dev follows its files, and keeps the last good state while one is half saved", async () => {
    const cwd = folderWith({ "group.yaml": group(), "target.yaml": target() });
    const dev = await start(["dev", "-f", "."], { cwd, runtime });
    const specs = async () => (await objectsOf(dev, "AuthorizationPolicy")).map(({ spec }) => spec);
    const after = (change, said) => {
      const from = dev.stderr.length;
      change();
      return dev.says(said, from);
    };
    const save = (name, text) => () => writeFileSync(join(cwd, name), text);
    expect(await specs()).toEqual([policySpec(), closingSpec]);

    await after(save("group.yaml", group().slice(0, -4)), /group\.yaml:\d+: not valid YAML.*\nKeeping the last good/);
    expect(await specs()).toEqual([policySpec(), closingSpec]);
    await after(save("group.yaml", group()), /nothing changed/);
    await after(save("target.yaml", target().split("  destination")[0]), /target\.yaml:1: error.*Keeping the last/s);
    expect(await specs()).toEqual([policySpec(), closingSpec]);
    await after(save("target.yaml", target()), /nothing changed/);

    save(".group.tmp", group({ methods: "GET" }))();
    await after(() => renameSync(join(cwd, ".group.tmp"), join(cwd, "group.yaml")), /AuthorizationPolicy \S+ changed/);
    expect(await specs()).toEqual([policySpec({ methods: ["GET"] }), closingSpec]);

    await after(() => rmSync(join(cwd, "target.yaml")), /AuthorizationPolicy shop\/smi-api deleted/);
    expect(await specs()).toEqual([]);
    expect(await dev.stop("SIGINT")).toBe(0);
    expect(dev.stdout).toContain("kind: AuthorizationPolicy");
  });
});

test("dev names the example's policies, and shows requests that work as they stand", async () => {
  const dev = await start(["dev", "-f", "docs/examples/traffic-target"], { cwd: ROOT });
  const [, commands] = await dev.says(/Try:\n((?: {2}curl .*\n)+)\n/);
  expect(dev.stdout).toBe("");
  expect(dev.stderr).toContain("AuthorizationPolicy shop/smi-catalog created");

  const answers = [];
  for (const command of commands.trim().split("\n")) {
    const curl = new Child(["sh", "-c", command]);
    expect(await curl.exited).toBe(0);
    answers.push(curl.stdout);
  }
  expect(answers).toEqual([expect.stringContaining("kind: AuthorizationPolicy"), expect.stringContaining("204")]);

  expect((await fetch(`${dev.url}/objects`, { headers: { host: "rebound.example" } })).status).toBe(403);
  const second = await meshwright(["dev", "--port", new URL(dev.url).port]);
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining("the port is in use") });
});

test("dev serves a module's function", async () => {
  const cwd = folderWith({ "in.yaml": configMap(), "stamp.mjs": stampModule });
  const dev = await start(["dev", "-f", "in.yaml", "--module", "stamp.mjs"], { cwd });
  expect(await objectsOf(dev, "configmap")).toMatchObject([{ metadata: { annotations: { stamped: "yes" } } }]);
  expect((await fetch(`${dev.url}/stamp`, toHttp(pingEvent()))).status).toBe(204);
});
