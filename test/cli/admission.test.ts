import { expect, setDefaultTimeout, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { CLI_TIMEOUT_MS, folderWith, RUNTIMES, render, servers } from "../support/cli.ts";
import { stream } from "./manifests.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);
const start = servers();

const OPT_IN = { "kinitiras.kcloudlabs.io/webhook": "enabled" };

const deployment = (name, { labels = OPT_IN, replicas = 4, namespace = "shop" } = {}) =>
  stringify({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace, labels },
    spec: { replicas, template: {} },
  });

function policy(kind, name, rules, selector = {}) {
  const spec = { resourceSelectors: [{ apiVersion: "apps/v1", kind: "Deployment", ...selector }], ...rules };
  return stringify({ apiVersion: "policy.kcloudlabs.io/v1alpha1", kind, metadata: { name }, spec });
}
const override = (name, overriders, selector = {}) =>
  policy("ClusterOverridePolicy", name, { overrideRules: [{ targetOperations: ["CREATE"], overriders }] }, selector);
const forbid = (name, operation, condition) =>
  policy("ClusterValidatePolicy", name, {
    validateRules: [{ targetOperations: [operation], template: { type: "condition", condition } }],
  });

const pausing = { plaintext: [{ op: "add", path: "/spec/paused", value: true }] };
const pause = override("pause", pausing);
const replicas = (from) => ({ from, path: "/spec/replicas" });
const deploymentsOf = ({ objects }) => objects.filter(({ kind }) => kind === "Deployment");
const namesOf = (outcome) => deploymentsOf(outcome).map(({ metadata }) => metadata.name);
const run = (documents, args = [], options = {}) =>
  render({ "in.yaml": stream(...documents) }, ["-f", "in.yaml", ...args], options);

test("a policy mutates an object that comes before it, and the gate names the one that it kept out", async () => {
  const documents = [deployment("outside", { labels: {} }), deployment("inside"), pause];
  const gated = await run(documents);
  expect(gated.code).toBe(0);
  expect(deploymentsOf(gated)).toMatchObject([{ metadata: { name: "inside" }, spec: { replicas: 4, paused: true } }]);
  expect(gated.stderr).toMatch(/^in\.yaml:1: warning: Deployment shop\/outside: .*--ungated.*\[Gated]\n$/);

  const system = deployment("dns", { namespace: "kube-system" });
  const ungated = await run([...documents, system], ["--ungated"]);
  expect([namesOf(ungated), ungated.stderr]).toEqual([["inside", "outside"], ""]);
});

test("a denied object is exit 1, with its line and the policy, and is left out even of --all", async () => {
  const small = forbid("small", "CREATE", {
    cond: "Gt",
    dataRef: replicas("current"),
    value: { integer: 5 },
    message: "five replicas at most",
  });
  const outcome = await run([deployment("big", { replicas: 9 }), deployment("fine"), small], ["--all"]);
  expect([outcome.code, namesOf(outcome)]).toEqual([1, ["fine"]]);
  expect(outcome.stderr).toMatch(/^in\.yaml:1: error: Deployment shop\/big: /);
  for (const part of ["small", "five replicas at most"]) expect(outcome.stderr).toContain(part);
});

test("a bad policy is refused with its field, and is not applied", async () => {
  const outcome = await run([override("bad", { ...pausing, template: { type: "nonsense" } }), deployment("web")]);
  expect(outcome).toMatchObject({ code: 1, objects: [] });
  expect(outcome.stderr).toMatch(
    /^in\.yaml:1: error: ClusterOverridePolicy bad: .*overrideRules\[0].overriders.template/,
  );
});

test("--old gives the rules for UPDATE their old objects", async () => {
  const condition = { cond: "Lt", dataRef: replicas("current"), valueRef: replicas("old"), message: "no scaling down" };
  const state = (down, up) => stream(deployment("down", { replicas: down }), deployment("up", { replicas: up }));
  const files = {
    "new.yaml": stream(state(2, 8), deployment("added"), forbid("grow", "UPDATE", condition), pause),
    "old.yaml": state(4, 4),
  };
  const outcome = await render(files, ["-f", "new.yaml", "--old", "old.yaml"]);
  expect(outcome.stderr).toMatch(/^new\.yaml:1: error: Deployment shop\/down: .*no scaling down.*\n$/);
  expect([outcome.code, namesOf(outcome)]).toEqual([1, ["added"]]);
});

test("--operation DELETE tests the rules for deletion", async () => {
  const condition = { cond: "Gt", dataRef: replicas("current"), value: { integer: 0 }, message: "scale down first" };
  const documents = [deployment("busy"), deployment("idle", { replicas: 0 }), forbid("keep", "DELETE", condition)];
  expect((await run(documents)).code).toBe(0);
  const { code, stderr } = await run(documents, ["--operation", "DELETE"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/error: Deployment shop\/busy: .*scale down first/);
  expect(stderr).toContain("Deployment shop/idle would be deleted");
});

test("--trace says what each rule changed, which selector missed, and what no policy saw", async () => {
  const policies = [pause, override("elsewhere", pausing, { name: "db" })];
  const { stderr } = await run([deployment("web"), deployment("plain", { labels: {} }), ...policies], ["--trace"]);
  expect(stderr).toContain("trace: Deployment shop/plain\n  no policy was shown this object; --ungated");
  const [, trace] = stderr.split("trace: Deployment shop/web\n");
  expect(trace).toMatch(/elsewhere.*name/);
  expect(trace).toMatch(/pause.*\/spec\/paused/s);
});

test("an HTTP reference is called only when its origin is allowed, and is otherwise reported", async () => {
  let calls = 0;
  using service = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => Response.json({ team: `team-${++calls}` }),
  });
  const valueRef = { from: "http", path: "/body/team", http: { url: `${service.url.origin}/owner` } };
  const template = { type: "labels", operation: "add", path: "team", valueRef };
  const documents = [deployment("web"), override("team", { template })];

  expect((await run(documents)).stderr).toContain("MESHWRIGHT_HTTP_ALLOW");
  expect(calls).toBe(0);
  const allowed = await run(documents, [], { env: { MESHWRIGHT_HTTP_ALLOW: service.url.origin } });
  expect(deploymentsOf(allowed)).toMatchObject([{ metadata: { labels: { team: "team-1" } } }]);
});

test.each([...RUNTIMES])("under %s, render evaluates CUE", async (runtime) => {
  const cue = 'object: _\npatches: [{op: "replace", path: "/spec/replicas", value: object.spec.replicas * 2}]';
  const outcome = await run([deployment("web"), override("double", { cue })], [], { runtime });
  expect(outcome).toMatchObject({ code: 0, stderr: "", objects: [{ spec: { replicas: 8 } }] });
});

test("dev admits what it loads, and a denial is no reason to keep the earlier state", async () => {
  const cwd = folderWith({ "in.yaml": stream(deployment("web", { labels: {} }), pause) });
  const dev = await start(["dev", "-f", ".", "--ungated"], { cwd });
  const [, suggested] = await dev.says(/Try:\n {2}curl '(.*)'/);
  expect(await (await fetch(suggested)).text()).toContain("paused: true");

  const none = forbid("none", "CREATE", { cond: "Exist", dataRef: replicas("current"), message: "not here" });
  writeFileSync(join(cwd, "in.yaml"), stream(deployment("web"), none));
  await dev.says(/Reloaded.*not here/s);
  expect(await (await fetch(suggested)).text()).toBe("");
});
