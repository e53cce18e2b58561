import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { object } from "../explain/support.ts";
import { describeWithTools, PATH_WITH_TOOLS } from "../support/build-tools.ts";
import { bundlePackage, Child, CLI_TIMEOUT_MS, folderWith, ROOT } from "../support/cli.ts";
import { allowing, CHART, edit, git, LEDGER, OVERLAYS, repository, review, run, yaml } from "./support.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const PLAIN = { "deploy/app.yaml": LEDGER, "deploy/policy.yaml": allowing("web") };
const WIDER = { "deploy/policy.yaml": allowing("web", "till") };
const TILL = "access-granted: shop/till may now reach shop/ledger";

describe("a Git revision as the base", () => {
  test("is read whole, from any folder, and the repository is left as it was", async () => {
    const cwd = repository({ ...PLAIN, ".gitattributes": "deploy export-ignore\n" }, WIDER);
    const describeState = () => [
      readFileSync(join(cwd, ".git/index")),
      git(cwd, "worktree", "list"),
      readFileSync(join(cwd, "deploy/policy.yaml")),
    ];
    const state = describeState();
    expect(await review(cwd, "-f", "deploy")).toMatchObject({ code: 1, lines: [TILL] });
    expect((await review(join(cwd, "deploy"), "-f", ".")).access).toMatchObject([{ file: "policy.yaml", line: 1 }]);
    expect(describeState()).toEqual(state);
  });

  test("has its submodules", async () => {
    const policies = repository({ "policy.yaml": allowing("web") });
    const cwd = repository({ "deploy/app.yaml": LEDGER });
    git(cwd, "-c", "protocol.file.allow=always", "submodule", "add", policies, "deploy/policies");
    git(cwd, "commit", "--message=policies");
    edit(cwd, { "deploy/policies/policy.yaml": allowing("web", "till") });
    expect((await review(cwd, "-f", "deploy")).lines).toEqual([TILL]);
  });

  test("may lack the folder, and must exist", async () => {
    const cwd = repository({ "README.md": "" }, PLAIN);
    expect((await review(cwd, "-f", "deploy")).objects).toHaveLength(2);
    const missing = await run(cwd, ["diff", "--base", "origin/gone", "-f", "deploy"]);
    expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining("no such Git revision") });
  });
});

test("a policy that is taken out of a kustomization opens its workload", async () => {
  const cwd = repository(OVERLAYS, { "base/kustomization.yaml": "resources: [app.yaml]\n" });
  expect(await review(cwd, "-f", "base")).toMatchObject({
    code: 1,
    lines: [expect.stringMatching(/^workload-opened: shop\/ledger/)],
  });
});

describe("with environments", () => {
  const environments =
    "environments:\n  prod: { paths: [app.yaml, prod] }\n  staging: { paths: [app.yaml, staging] }\n";
  const files = {
    "meshwright.yaml": environments,
    "app.yaml": LEDGER,
    "prod/p.yaml": allowing("web"),
    "staging/p.yaml": allowing("web"),
  };
  const bothWider = { "prod/p.yaml": allowing("web", "till"), "staging/p.yaml": allowing("web", "till") };

  test("each is judged by itself, and a fingerprint accepts one change in one of them", async () => {
    const cwd = repository(files, bothWider);
    const { access } = await review(cwd);
    expect(access.map(({ environment }) => environment)).toEqual(["prod", "staging"]);
    const entries = access.map(
      ({ fingerprint }) => `  - { fingerprint: "${fingerprint}", reason: The till books sales. }\n`,
    );

    edit(cwd, { "meshwright.yaml": `${environments}accept:\n${entries[1]}` });
    expect([(await review(cwd)).code, (await review(cwd, "--env", "staging")).code]).toEqual([1, 0]);
    edit(cwd, {
      "meshwright.yaml": `${environments}accept:\n${entries.join("")}`,
      "prod/p.yaml": null,
      "prod/moved.yaml": `\n\n${allowing("till", "web")}`,
    });
    expect(await review(cwd)).toMatchObject({ code: 0, access: Array(2).fill({ accepted: "The till books sales." }) });
    edit(cwd, { "prod/moved.yaml": allowing("till", "web", "more") });
    expect((await review(cwd)).code).toBe(1);
  });

  test("the base is read by its own configuration, and a change cannot take itself out of the review", async () => {
    const repointed = { "meshwright.yaml": environments.replace("app.yaml, prod", "app.yaml") };
    expect((await review(repository(files, repointed))).lines).toEqual([expect.stringMatching(/^workload-opened/)]);
    const hidden = {
      "meshwright.yaml": "environments: { prod: { paths: [app.yaml, prod] } }\nexclude: [new.yaml]",
      "prod/new.yaml": allowing("till"),
    };
    expect((await review(repository(files, hidden))).lines).toEqual([
      "not-read: meshwright.yaml: it now excludes new.yaml",
      "not-read: meshwright.yaml: it no longer names staging",
    ]);
  });

  test("a policy that belongs to none of them is not passed", async () => {
    const { code, lines } = await review(
      repository(files, { "eu/p.yaml": allowing("till"), "README.md": "kind: NetworkPolicy" }),
    );
    expect([code, lines]).toEqual([1, ["not-read: eu/p.yaml: changed, but nothing that was rendered uses it"]]);
  });

  test("a base that mixes them is not taken for one", async () => {
    const cwd = repository({
      "app.yaml": LEDGER,
      "prod/p.yaml": allowing("web"),
      "staging/p.yaml": allowing("web", "till"),
    });
    edit(cwd, { "staging/p.yaml": null, "prod/p.yaml": allowing("web", "till") });
    expect(await review(cwd, "-f", ".")).toMatchObject({
      code: 1,
      lines: [expect.stringContaining("the base defines objects twice")],
    });
  });

  test("deleting a policy whose apiVersion is not supported is not passed", async () => {
    const policy = yaml(object("kuadrant.io/v1beta3", "AuthPolicy", "ledger", {}));
    const cwd = repository({ "app.yaml": LEDGER, "p.yaml": policy });
    edit(cwd, { "p.yaml": null });
    expect(await review(cwd, "-f", ".")).toMatchObject({
      code: 1,
      lines: [expect.stringContaining("whose apiVersion is not supported")],
    });
  });
});

describeWithTools("what is not read", () => {
  const values = (text) => ({ "deploy/redis/values.yaml": text });
  const release = (spec) => ({
    "deploy/release.yaml": yaml(object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "redis", spec)),
  });
  const broken = { "chart/templates/bad.yaml": "{{ .Values.a.b }}" };
  const switchedOff = (text) => ({ "chart/templates/extra.yaml": `{{- if .Values.extra }}\n${text}{{- end }}` });

  test.each([
    ["a remote chart's values", values("auth: true"), values("auth: false"), ["not-read"]],
    [
      "only an image's tag in them",
      values("image: { tag: v1 }\nreplicas: 1"),
      values("# New.\nimage: { tag: v2 }\nreplicas: 3"),
      [],
    ],
    [
      "a HelmRelease's values",
      release({ values: { auth: true } }),
      release({ values: { auth: false } }),
      ["missing-object"],
    ],
    ["only its interval", release({ interval: "1m" }), release({ interval: "5m" }), []],
    ["Jsonnet", {}, { "policy.jsonnet": "{ kind: 'NetworkPolicy' }" }, ["not-read"]],
    ["another tool's settings", {}, { "mkdocs.yml": "site_name: docs" }, []],
    ["a chart's own values", CHART, { "chart/values.yaml": "callers: [web, till]" }, ["access-granted"]],
    ["its values for another environment", CHART, { "chart/prod.yaml": "ingress: true" }, ["not-read"]],
    [
      "a template that is switched off",
      { ...CHART, ...switchedOff(allowing("a")) },
      switchedOff(allowing("b")),
      ["not-read"],
    ],
    [
      "a chart that cannot be rendered",
      { ...CHART, ...broken },
      { "chart/values.yaml": "callers: [till]" },
      ["not-read"],
    ],
    ["something beside that chart", { ...CHART, ...broken }, { "notes.yaml": "a: 1" }, []],
    ["a policy that no kustomization lists", OVERLAYS, { "base/deny.yaml": allowing("till") }, ["not-read"]],
  ])("a change to %s", async (_, base, edits, codes) => {
    const { code, access } = await review(repository({ "README.md": "", ...base }, edits), "-f", ".");
    expect([code, access.map((line) => line.code)]).toEqual([Math.min(codes.length, 1), codes]);
  });

  test("a template that an environment's own values switch off is known not to be deployed, unless it asks the cluster", async () => {
    const config = { "meshwright.yaml": "environments: { prod: { paths: [{ path: chart, values: [] }] } }" };
    const cwd = repository({ ...CHART, ...config }, switchedOff(allowing("b")));
    expect((await review(cwd)).lines).toEqual([]);
    edit(cwd, {
      "chart/templates/extra.yaml": `{{- if .Capabilities.APIVersions.Has "security.istio.io/v1" }}\n${allowing("b")}{{- end }}`,
    });
    expect((await review(cwd)).lines).toEqual([expect.stringMatching(/^not-read/)]);
  });

  test("fails a review of two folders too, and one that fails on proven widenings only", async () => {
    const cwd = folderWith({ "old/values.yaml": "auth: true", "new/values.yaml": "auth: false" });
    const result = await run(cwd, ["diff", "--base", "old", "-f", "new", "--fail-on", "proven"]);
    expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining("new/values.yaml: changed, but") });
  });

  test("whereas what is read and cannot be judged passes that one, and can be accepted by its code", async () => {
    const cwd = repository(release({ values: { auth: true } }), release({ values: { auth: false } }));
    expect((await review(cwd, "-f", ".", "--fail-on", "proven")).code).toBe(0);
    const accepting = (name) => ({
      "meshwright.yaml": `accept: [{ code: missing-object, affects: [HelmRelease shop/${name}], reason: No policies. }]`,
    });
    edit(cwd, accepting("other"));
    const unused = expect.stringContaining("no line of this report is accepted by missing-object (No policies.)");
    const diff = () => run(cwd, ["diff", "--base", "HEAD", "-f", ".", "--fail-on", "widen"]);
    expect(await diff()).toMatchObject({ code: 1, stderr: unused });
    edit(cwd, accepting("redis"));
    expect(await diff()).toMatchObject({ code: 0, stderr: "" });
  });
});

describeWithTools("the GitHub Action", () => {
  const action = readFileSync(join(ROOT, "action.yml"), "utf8");

  test("and the manual's workflow pass actionlint", async () => {
    const [, workflow] = /```yaml\n(name: Review access\n.*?)```/s.exec(
      readFileSync(join(ROOT, "docs/review.md"), "utf8"),
    );
    const cwd = repository({
      "action.yml": action,
      ".github/workflows/review.yaml": workflow.replace(/\S+\/meshwright@\S+/, "./"),
    });
    const lint = new Child(["actionlint"], { cwd, env: { PATH: PATH_WITH_TOOLS } });
    expect([await lint.exited, lint.stdout]).toEqual([0, ""]);
  });

  test("fetches the base of a shallow clone, fails on a widening, and leaves a summary and SARIF", async () => {
    const folder = "de ploy; $(x)";
    const origin = repository({ [`${folder}/app.yaml`]: LEDGER, [`${folder}/policy.yaml`]: allowing("web") });
    const base = git(origin, "rev-parse", "HEAD").trim();
    edit(origin, { [`${folder}/policy.yaml`]: `# Wider.\n${allowing("web", "till")}` });
    git(origin, "commit", "--all", "--message=wider");
    const [cwd, temp] = [folderWith(), folderWith()];
    git(cwd, "clone", "--quiet", "--depth=1", `file://${origin}`, ".");

    const runner = {
      // The Action's first step builds this.
      GITHUB_ACTION_PATH: bundlePackage(),
      RUNNER_TEMP: temp,
      GITHUB_STEP_SUMMARY: join(temp, "summary"),
      GITHUB_OUTPUT: join(temp, "output"),
    };
    const inputs = { INPUT_PATHS: `${folder}\n`, INPUT_ENVIRONMENT: "", INPUT_BASE: base };
    const step = (failOn) =>
      new Child(["bash", "-eo", "pipefail", "-c", parse(action).runs.steps[1].run], {
        cwd,
        env: { ...runner, ...inputs, INPUT_FAIL_ON: failOn },
      }).exited;
    expect([await step("widen"), await step("never")]).toEqual([1, 0]);

    expect(readFileSync(runner.GITHUB_STEP_SUMMARY, "utf8")).toStartWith("### ⚠️ This change widens access");
    const [, sarif] = /^sarif=(.*)/m.exec(readFileSync(runner.GITHUB_OUTPUT, "utf8"));
    const location = { artifactLocation: { uri: "de%20ploy%3B%20%24(x)/policy.yaml" }, region: { startLine: 2 } };
    expect(JSON.parse(readFileSync(sarif, "utf8"))).toMatchObject({
      version: "2.1.0",
      runs: [
        {
          tool: { driver: { rules: [{ id: "access-granted" }] } },
          results: [{ ruleId: "access-granted", level: "error", locations: [{ physicalLocation: location }] }],
        },
      ],
    });
  });
});
