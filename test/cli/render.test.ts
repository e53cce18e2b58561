import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { version } from "../../package.json";
import {
  bundlePackage,
  Child,
  CLI_TIMEOUT_MS,
  commandLine,
  folderWith,
  meshwright,
  ROOT,
  RUNTIMES,
  render,
} from "../support/cli.ts";
import { closingSpec, configMap, group, pod, policySpec, stampModule, stream, target } from "./manifests.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const shop = stream(group(), target(), pod());
const kindsOf = (objects) => objects.map(({ kind }) => kind);

describe.each([...RUNTIMES])("under %s", (runtime) => {
  test("--version and --help go to standard output", async () => {
    expect(await meshwright(["--version"], { runtime })).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
    const { code, stdout } = await meshwright(["--help"], { runtime });
    expect(code).toBe(0);
    for (const command of ["serve", "dev", "render", "sync"]) expect(stdout).toContain(`\n  ${command} `);
  });

  test("render prints what is created or changed as YAML, and its findings apart", async () => {
    const { code, stdout, stderr } = await meshwright(["render", "-f", "-"], { runtime, stdin: shop });
    expect(code).toBe(0);
    expect(stderr).toMatch(/^<stdin>:12: warning: TrafficTarget shop\/api: .*default-deny.*\n$/);
    expect(parseAllDocuments(stdout).map((document) => document.toJS())).toMatchObject([
      { kind: "AuthorizationPolicy", metadata: { name: "smi-api", namespace: "shop" }, spec: policySpec() },
      { kind: "AuthorizationPolicy", metadata: { name: "smi.closed-api" }, spec: closingSpec },
      { kind: "Pod", metadata: { labels: { "access.smi-spec.io/service-account": "api" } } },
    ]);
    expect(stdout).not.toMatch(/uid|resourceVersion|creationTimestamp/);
  });

  test("a module's webhook, built with the library, denies offline", async () => {
    const library = runtime === "bun" ? join(ROOT, "shared/index.ts") : join(bundlePackage(), "dist/shared/index.js");
    const guard = `import { ConfigMap, Denial, webhookBuilder } from ${JSON.stringify(library)};
      const refuse = () => { throw Denial.forbidden("not today"); };
      export default () => ({ name: "guard", webhook: webhookBuilder().validate(ConfigMap, refuse).build() });`;
    const files = { "in.yaml": configMap(), "guard.mjs": guard };
    expect(await render(files, ["-f", "in.yaml", "--module", "guard.mjs"], { runtime })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^in.yaml:1: error: ConfigMap shop\/settings: denied by guard: not today/),
    });
  });

  test("render runs a module's function beside the built-in ones", async () => {
    const files = { "in.yaml": stream(shop, configMap()), "stamp.mjs": stampModule };
    const { objects } = await render(files, ["--module", "stamp.mjs", "-f", "in.yaml"], { runtime });
    expect(kindsOf(objects)).toEqual(["AuthorizationPolicy", "AuthorizationPolicy", "ConfigMap", "Pod"]);
    expect(objects[2].metadata.annotations).toEqual({ stamped: "yes" });
  });
});

test("the output of --all, rendered again, changes nothing", async () => {
  const first = await render({ "a.yaml": shop, "b.yaml": configMap() }, ["-f", "a.yaml", "-f", "b.yaml", "--all"]);
  expect(JSON.parse(first.stdout)).toMatchObject({ apiVersion: "v1", kind: "List" });
  expect(kindsOf(first.objects)).toEqual([
    "AuthorizationPolicy",
    "AuthorizationPolicy",
    "ConfigMap",
    "HTTPRouteGroup",
    "Pod",
    "TrafficTarget",
  ]);
  const second = await render({ "all.json": first.stdout }, ["-f", "all.json"]);
  expect(second).toMatchObject({
    code: 0,
    objects: [],
    stderr: expect.stringContaining("6 objects read; nothing is created or changed"),
  });
});

test("an invalid policy is exit 1, and the rest is still printed", async () => {
  const files = { "bad.yaml": target({ name: "bad" }).replace("name: api, ", ""), "good.yaml": shop };
  const { code, stderr, objects } = await render(files, ["-f", "."]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^bad\.yaml:1: error: TrafficTarget shop\/bad: .*spec\.destination\.name/);
  expect(objects.map(({ spec }) => spec)).toContainEqual(policySpec());
});

test("an integer that would be rounded is never printed", async () => {
  const widget = "apiVersion: x.io/v1\nkind: Widget\nmetadata: {name: w}\nspec: {id: 9007199254740993}\n";
  const outcome = await render({ "in.yaml": widget }, ["-f", "in.yaml", "--all"]);
  expect(outcome).toMatchObject({
    code: 1,
    objects: [],
    stderr: expect.stringContaining("Widget default/w: left out"),
  });
});

test("control characters in a file do not reach the terminal", async () => {
  const { stderr } = await render({ "in.yaml": 'kind: Pod\nmetadata: {name: "\\e[2J\\x9b"}\n' }, ["-f", "in.yaml"]);
  expect(stderr).toContain("Pod \\x1b[2J\\x9b: ");
});

test("a module may export an app, as the built-in functions' own do, and then takes the built-in one's place", async () => {
  const module = join(ROOT, "functions/traffic-target/index.ts");
  const { code, objects } = await render({ "in.yaml": shop }, ["-f", "in.yaml", "--module", module]);
  expect([code, kindsOf(objects)]).toEqual([0, ["AuthorizationPolicy", "AuthorizationPolicy", "Pod"]]);
});

describe("exit 2, with the cause and no output", () => {
  const files = { "ok.yaml": shop, "bad.yaml": "a: 1\nb: c: d\n", "empty.mjs": "export default 1;" };

  test.each([
    [["-f", "ok.yaml", "-f", "bad.yaml"], "bad.yaml:2: not valid YAML"],
    [[], "name the files with -f"],
    [["-f", "ok.yaml", "--old", "ok.yaml", "--operation", "DELETE"], "--old goes with --operation UPDATE"],
    [["-f", "ok.yaml", "--module", "empty.mjs"], "empty.mjs: its default export must be"],
    [["-f", "ok.yaml", "--module", "gone.mjs"], "gone.mjs: no such file"],
  ])("render %j: %s", async (args, cause) => {
    expect(await render(files, args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  });

  test("sync --force without --adopt", async () => {
    const stderr = expect.stringContaining("--force goes with --adopt");
    expect(await meshwright(["sync", "--force"])).toMatchObject({ code: 2, stdout: "", stderr });
  });

  test("a bad setting", async () => {
    const outcome = await render(files, ["-f", "ok.yaml"], { env: { MESHWRIGHT_SMI_NARROW: "maybe" } });
    expect(outcome).toMatchObject({
      code: 2,
      stdout: "",
      stderr: "error: MESHWRIGHT_SMI_NARROW: expected true or false\n",
    });
  });

  test.each([
    [["rendr"], "Did you mean render?"],
    [["serve", "trafic"], 'no function is named "trafic"; choose from traffic-target'],
    [["serve", "--tls-cert", "tls.crt"], "TLS needs both --tls-cert and --tls-key"],
    [["dev", "--cluster", "-f", "."], "cannot be used with"],
    [["dev", "--port", "http"], "Expected a port"],
    [["serve", "--host", "127.0.0.1", "--port", "0"], "KUBECONFIG"],
    [["sync"], "KUBECONFIG"],
  ])("%j: %s", async (args, cause) => {
    expect(await meshwright(args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  });
});

test.each(RUNTIMES)("under %s, a slow reader of a long result gets all of it", async (runtime) => {
  const padding = "x".repeat(300_000);
  const cwd = folderWith({ "big.yaml": `${configMap()}data: { padding: ${padding} }\n` });
  // `read` takes one byte at a time, so the pipe is full long before the command has nothing left to do.
  const pipeline = '"$@" render --all -f big.yaml | while read -r line; do echo "$line"; done';
  const child = new Child(["sh", "-c", pipeline, "sh", ...commandLine(runtime)], { cwd });
  await child.exited;
  expect(child.stdout.includes(padding)).toBeTrue();
});
