/** The packed file, alone in a user's folder, under Node. */
import { beforeAll, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pingEvent, toHttp } from "../shared/index.ts";
import { recorded } from "./admission/support.ts";
import { Child, folderWith, ROOT } from "./support/cli.ts";
import { objectsIn } from "./support/harness.ts";
import { createAuthority } from "./support/tls.ts";

const example = (path) => readFileSync(join(ROOT, "docs/examples", path), "utf8");
const { ca, issue } = createAuthority();
const { cert, key } = issue();

const TYPED_USE = `
import { defineReconciler, Namespace, type Plan } from "meshwright";
import app, { route } from "meshwright/route";
export const names: string[] = [app.functions.length.toFixed(), route.name];
defineReconciler({
  name: "typed",
  scope: "cluster",
  watches: [],
  observe: (reader) => reader.list(Namespace),
  plan: (namespaces): Plan => ({ writes: [], keep: namespaces.nope }),
});
`;

const cwd = folderWith({
  "quota.mjs": example("reconciler/quota.mjs"),
  "quota.check.mjs": example("reconciler/quota.check.mjs"),
  "team.mjs": example("webhook/team.mjs"),
  "shop.yaml": example("traffic-target/shop.yaml"),
  "sized.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {example.com/size: large}}}",
  "typed.mts": TYPED_USE,
  "tls.crt": cert,
  "tls.key": key,
});
const installed = join(cwd, "node_modules/meshwright");
const bin = join(installed, JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).bin.meshwright);
const node = (...args) => execFileSync("node", args, { cwd, encoding: "utf8", env: { PATH: process.env.PATH } });
const kindsPrinted = (...args) => objectsIn(node(bin, ...args)).map(({ kind }) => kind);

beforeAll(() => {
  mkdirSync(installed, { recursive: true });
  const packed = execFileSync("npm", ["pack", "--silent", "--pack-destination", cwd], { cwd: ROOT, encoding: "utf8" });
  execFileSync("tar", ["-xzf", packed.trim().split("\n").at(-1), "-C", installed, "--strip-components=1"], { cwd });
}, 300_000);

test("the manual shows its examples as they are", () => {
  const page = readFileSync(join(ROOT, "docs/extending.md"), "utf8");
  for (const file of ["quota.mjs", "quota.check.mjs"]) expect(page).toContain(example(`reconciler/${file}`));
});

test("its command renders", () => {
  expect(kindsPrinted("render", "-f", "shop.yaml")).toContain("AuthorizationPolicy");
});

test.each(["traffic-target", "auth-policy", "route", "override-policy"])("it exports the app %s", (name) => {
  const script = `import app from "meshwright/${name}"; console.log(app.functions[0].name)`;
  expect(node("--input-type=module", "--eval", script)).toBe(`${name}\n`);
});

test("the manual's use of the analysis prints what its comments say", () => {
  const [, script] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/explain.md"), "utf8"));
  cpSync(join(ROOT, "docs/examples/diff"), cwd, { recursive: true });
  expect(node("--input-type=module", "--eval", script)).toBe("allow\ntrue\n");
});

test("the manual's reconciler passes its test, and renders", () => {
  expect(node("--test", "--test-reporter=tap", "quota.check.mjs")).toContain("# pass 1");
  expect(kindsPrinted("render", "--module", "quota.mjs", "-f", "sized.yaml")).toEqual(["ResourceQuota"]);
});

test("the manual's reconciler and webhook become manifests", () => {
  expect(kindsPrinted("manifests", "--module", "quota.mjs")).toEqual(
    expect.arrayContaining(["Service", "ApiServerSource", "PingSource", "ClusterRole"]),
  );
  expect(kindsPrinted("manifests", "--module", "team.mjs", "--webhooks")).toContain("ValidatingWebhookConfiguration");
});

test("they are served over TLS", async () => {
  const options = ["--host", "127.0.0.1", "--port", "0", "--tls-cert", "tls.crt", "--tls-key", "tls.key"];
  const command = ["node", bin, "serve", "--module", "quota.mjs", "--module", "team.mjs", ...options];
  const server = new Child(command, { cwd, env: { MESHWRIGHT_CLUSTER: "memory" } });
  try {
    const [url] = await server.says(/https:\/\/127\.0\.0\.1:\d+/);
    expect((await fetch(`${url}/quota`, { ...toHttp(pingEvent()), tls: { ca } })).status).toBe(204);
    const review = { method: "POST", body: recorded("pod-create-generatename-validating"), tls: { ca } };
    const answer = await fetch(`${url}/team/validate`, { ...review, headers: { "content-type": "application/json" } });
    expect((await answer.json()).response).toMatchObject({ allowed: false, status: { code: 403 } });
  } finally {
    expect(await server.stop()).toBe(0);
  }
});

test("its types follow what observe returns into plan", () => {
  symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"];
  const { stdout } = Bun.spawnSync([join(ROOT, "node_modules/.bin/tsc"), ...flags, "typed.mts"], { cwd });
  expect(`${stdout}`.trim()).toMatch(/^typed\.mts.*'nope' does not exist on type 'KubeObject\[\]'\.$/);
});
