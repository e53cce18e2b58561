import { expect, setDefaultTimeout, test } from "bun:test";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { matchPaths } from "../../shared/offline/repository/exclude.ts";
import { findProgram } from "../support/api-server/programs.ts";
import { describeWithTools, PATH_WITH_TOOLS } from "../support/build-tools.ts";
import { Child, CLI_TIMEOUT_MS, folderWith } from "../support/cli.ts";
import { ASK, allowing, CHART, LEDGER, OVERLAYS, run } from "./support.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const explain = (files, args, options) => run(folderWith(files), ["explain", ...ASK, ...args], options);
const NO_TOOLS = { env: { PATH: "/nowhere" } };

describeWithTools("a kustomization", () => {
  test("is built, its base is not read a second time, and a finding points at the source's line", async () => {
    const { code, stdout, stderr } = await explain(OVERLAYS, ["-f", "."], { runtime: "node" });
    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout).toContain("AuthorizationPolicy shop/prod-ledger, ALLOW rules[0]  base/policy.yaml:3");
    const rendered = await run(folderWith(OVERLAYS), ["render", "--all", "-f", "prod"]);
    expect(rendered.stdout).toContain("prod-ledger");
    expect(rendered.stdout).not.toContain("annotations");
  });

  test.skipIf(!findProgram("kubectl"))("is built by kubectl where there is no kustomize", async () => {
    const PATH = folderWith();
    symlinkSync(findProgram("kubectl"), join(PATH, "kubectl"));
    expect((await explain(OVERLAYS, ["-f", "prod"], { env: { PATH } })).stdout).toContain("base/policy.yaml:3");
  });

  test("needs no program if it only lists files, and otherwise says which it needs", async () => {
    expect((await explain(OVERLAYS, ["-f", "base"], NO_TOOLS)).stdout).toContain("base/policy.yaml:3");
    expect(await explain(OVERLAYS, ["-f", "prod"], NO_TOOLS)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("prod: its kustomization.yaml needs kustomize or kubectl"),
    });
  });

  test("runs no plugin", async () => {
    const annotation = "config.kubernetes.io/function: 'exec: { path: /bin/touch, args: [ran] }'";
    const cwd = folderWith({
      "kustomization.yaml": "generators: [plugin.yaml]\n",
      "plugin.yaml": `apiVersion: example.com/v1\nkind: Plugin\nmetadata:\n  name: p\n  annotations:\n    ${annotation}\n`,
    });
    expect(await run(cwd, ["render", "-f", "."])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("plugins are off"),
    });
    expect(readdirSync(cwd)).not.toContain("ran");
  });

  test("that fails names the cause, and quotes no file", async () => {
    const missing = await explain({ "kustomization.yaml": "resources: [gone.yaml]\n" }, ["-f", "."]);
    expect(missing.stderr).toContain("`kustomize build .` fails: gone.yaml does not exist");
    const secret = "apiVersion: v1\nkind: Secret\nstringData: { password: hunter2 }\n";
    const broken = await explain({ "kustomization.yaml": "namePrefix: a\nresources: [s.yaml]\n", "s.yaml": secret }, [
      "-f",
      ".",
    ]);
    expect(broken.code).toBe(2);
    expect(broken.stderr).not.toContain("hunter2");
  });

  test("may name a file outside its folder only if the environment says so", async () => {
    const files = { "app/kustomization.yaml": "resources: [../policy.yaml]\n", "policy.yaml": allowing("web") };
    expect((await explain(files, ["-f", "app"])).stderr).toContain("`outsideFiles: true`");
    const config = "environments: { prod: { paths: [{ path: app, outsideFiles: true }] } }";
    expect((await explain({ ...files, "meshwright.yaml": config }, ["--env", "prod"])).code).toBe(0);
  });
});

describeWithTools("a chart", () => {
  test("is rendered with an environment's values and release, and a finding points at the template", async () => {
    expect((await explain(CHART, ["-f", "."])).stdout).toContain(
      "shop/chart, ALLOW rules[0]  chart/templates/policy.yaml:3",
    );
    const config = "environments: { prod: { paths: [{ path: chart, values: [prod.yaml], release: books }] } }";
    const { stdout } = await explain({ ...CHART, "meshwright.yaml": config, "prod.yaml": "callers: [till]" }, [
      "--env",
      "prod",
    ]);
    expect(stdout).toMatch(/shop\/books.*DENY/s);
  });

  test("that cannot be rendered stops the command if it is named or alone, and is a warning beside other objects", async () => {
    const files = { ...CHART, "chart/templates/bad.yaml": "\n{{ .Values.a.b }}" };
    const [named, alone] = [await explain(files, ["-f", "chart"]), await explain(files, ["-f", "."])];
    const found = await explain({ ...files, "app.yaml": LEDGER }, ["-f", "."]);
    for (const result of [named, alone])
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("ledger/templates/bad.yaml:2") });
    expect(found).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^warning: chart: its objects are left out.*\[NotRead]\n$/),
    });
  });

  const umbrella = (repository) => ({
    "all/Chart.yaml": `apiVersion: v2\nname: all\nversion: 1.0.0\ndependencies: [{ name: ledger, version: 1.0.0, repository: "${repository}" }]`,
  });

  test("gets its local dependencies, which are not rendered a second time, and nothing is written", async () => {
    const cwd = folderWith({ ...CHART, ...umbrella("file://../chart") });
    const { stdout } = await run(cwd, ["explain", ...ASK, "-f", "."]);
    expect(stdout.match(/AuthorizationPolicy \S+ ALLOW.*/g)).toEqual([
      expect.stringMatching(/shop\/all,.*chart\/templates\/policy\.yaml:3/),
    ]);
    expect(readdirSync(join(cwd, "all"))).toEqual(["Chart.yaml"]);
  });

  test("gets its remote dependencies from their repository", async () => {
    const served = folderWith(CHART);
    const script = "helm package chart && helm repo index .";
    expect(await new Child(["sh", "-c", script], { cwd: served, env: { PATH: PATH_WITH_TOOLS } }).exited).toBe(0);
    const fetch = ({ url }) => new Response(readFileSync(join(served, new URL(url).pathname)));
    await using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
    expect((await explain(umbrella(server.url.origin), ["-f", "all"])).stdout).toContain(
      "shop/all, ALLOW rules[0]  all/Chart.yaml:1",
    );
  });
});

test("other tools' files are passed over in one line, and a template with a policy is named", async () => {
  const { code, stderr } = await explain(
    {
      "app.yaml": LEDGER,
      "skaffold.yaml": "apiVersion: skaffold/v4beta6\nkind: Config\nmetadata: { name: a }\n",
      "kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []\n",
      "playbook.yaml": "- name: {{ item }}\n  when: a: b\n",
      "tsconfig.json": '{ // A comment.\n "a": 1 /* b */ "c": [ }',
      "policy.yaml": "kind: NetworkPolicy\n{% if a %}\nspec: {}\n",
    },
    ["-f", "."],
  );
  expect(code).toBe(0);
  expect(stderr.trim().split("\n")).toEqual([
    "note: 4 files hold something else than Kubernetes objects: kind.yaml, playbook.yaml, skaffold.yaml and tsconfig.json [Skipped]",
    "warning: policy.yaml: its objects are left out: it is not YAML, and may be a template [NotRead]",
  ]);
});

test("two environments in one folder are an error that names both, until one is excluded", async () => {
  const files = { "prod/app.yaml": LEDGER, "prod/all.yaml": allowing("web"), "staging/all.yaml": allowing("till") };
  const mixed = await explain(files, ["-f", "."]);
  expect(mixed).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^staging\/all\.yaml:1: error: .* prod\/all\.yaml:1 defines/),
  });
  expect(await explain(files, ["-f", ".", "--exclude", "staging"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("ALLOW  "),
  });
  expect(await explain(files, ["-f", "prod", "-f", "staging"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("DENY  "),
  });
});

test("an environment has its own settings and namespace", async () => {
  const config = `environments:
  prod: { paths: [app.yaml, closed.yaml], namespace: mesh, settings: { MESHWRIGHT_ISTIO_ROOT_NAMESPACE: mesh } }`;
  const closed = "apiVersion: security.istio.io/v1\nkind: AuthorizationPolicy\nmetadata: { name: closed }\nspec: {}\n";
  const { stdout } = await explain({ "meshwright.yaml": config, "app.yaml": LEDGER, "closed.yaml": closed }, [
    "-e",
    "prod",
  ]);
  expect(stdout).toMatch(/mesh\/closed.*DENY/s);
});

test.each([
  ["environments: { test: { paths: [a] } }", 'no environment "prod"; choose from test'],
  ["enviroments: {}", "enviroments"],
  ["environments: { prod: { paths: [../a] } }", "paths[0].path: expected a path within the repository"],
  [
    "environments: { prod: { paths: [a], settings: { MESHWRIGHT_HTTP_ALLOW: x } } }",
    "not a setting that this file may set",
  ],
  [
    "environments: { prod: { paths: [a], settings: { MESHWRIGHT_SMI_NAROW: true } } }",
    "did you mean MESHWRIGHT_SMI_NARROW?",
  ],
  ["environments: { prod: { paths: [{ path: ., values: [v.yaml] }] } }", "it is given values, but has no Chart.yaml"],
  ["accept: [{ code: not-read }]", "accept[0].reason: required"],
  ["statements: [a]\nexclude: []\nstatements: [b]", "meshwright.yaml:3: not valid YAML: a key is repeated"],
])("the configuration %s is refused", async (config, problem) => {
  const result = await explain({ "meshwright.yaml": config }, ["--env", "prod"]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(problem) });
});

test.each(["check", "who-can"])("%s does not pass input that holds no object", async (command) => {
  const result = await run(folderWith({ "values.yaml": "replicas: 2", "empty.yaml": "" }), [command, "-f", "."]);
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("no Kubernetes object") });
});

test("diff refuses an empty pipe, and judges a folder that a change has emptied", async () => {
  const cwd = folderWith({ "old/app.yaml": LEDGER, "new/README.md": "" });
  const diffTo = (path) => run(cwd, ["diff", "--base", "old", "-f", path], { stdin: "" });
  expect(await diffTo("-")).toMatchObject({ code: 2, stderr: expect.stringContaining("no Kubernetes object") });
  expect(await diffTo("new")).toMatchObject({ code: 0, stdout: expect.stringContaining("- Deployment shop/ledger") });
});

test("a manifest may be named meshwright.yml", async () => {
  const result = await run(folderWith({ "meshwright.yml": LEDGER }), ["render", "-f", "meshwright.yml"]);
  expect(result.code).toBe(0);
});

test("a configuration named meshwright.yml is refused, and not passed over", async () => {
  const result = await run(folderWith({ "meshwright.yml": "statements: []", "app.yaml": LEDGER }), [
    "check",
    "-f",
    ".",
  ]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("name it meshwright.yaml") });
});

test.each([
  ["docs", ["docs/a.yaml", "a/docs/b.yaml"], ["docs2/a.yaml"]],
  ["./docs/", ["docs/a.yaml"], ["a/docs/b.yaml"]],
  ["apps/*/dev", ["apps/a/dev/x.yaml"], ["apps/a/b/dev/x.yaml"]],
  ["apps/**/dev", ["apps/dev", "apps/a/b/dev/x.yaml"], ["dev"]],
  ["*.test.y?ml", ["a/b.test.yaml"], ["a/b-test.yaml"]],
  ["a+(b)", ["a+(b)"], ["aab"]],
])("the pattern %s", (pattern, matching, others) => {
  expect([...matching, ...others].filter(matchPaths([pattern], "."))).toEqual(matching);
});
