/** The packed file, alone in a user's folder, under Node. */
import { beforeAll, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { pingEvent, toHttp } from "../shared/index.ts";
import { recorded } from "./admission/support.ts";
import { Child, folderWith, ROOT } from "./support/cli.ts";
import { objectsIn } from "./support/harness.ts";
import { createAuthority } from "./support/tls.ts";

const example = (path) => readFileSync(join(ROOT, "docs/examples", path), "utf8");
const { ca, issue } = createAuthority();
const { cert, key } = issue();

const MODULES = ["reconciler/quota.mts", "reconciler/quota.check.mts", "webhook/team.mts", "webhook/team.check.mts"];

const TYPED_USE = `
import { defineReconciler, Namespace, type Plan, Pod, webhookBuilder } from "meshwright";
import app, { route } from "meshwright/route";
export const names: string[] = [app.functions.length.toFixed(), route.name];
defineReconciler({
  name: "typed",
  scope: "cluster",
  watches: [],
  observe: (reader) => reader.list(Namespace),
  plan: (namespaces): Plan => ({ writes: [], keep: namespaces.nope }),
});
webhookBuilder().validate(Pod, (pod) => void pod.spec.containers[0].nope);
`;

const cwd = folderWith({
  ...Object.fromEntries(MODULES.map((path) => [basename(path), example(path)])),
  "shop.yaml": example("traffic-target/shop.yaml"),
  "sized.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {example.com/size: large}}}",
  "typed.mts": TYPED_USE,
  "tls.crt": cert,
  "tls.key": key,
});
const installed = join(cwd, "node_modules/meshwright");
const bin = join(installed, JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).bin.meshwright);
const node = (...args) => execFileSync("node", args, { cwd, encoding: "utf8", env: { PATH: process.env.PATH } });
const TSC_FLAGS = "--strict --skipLibCheck --module nodenext --types node";

/** The compiler alone is given the package's dependencies, for their types. Node must manage without them. */
function compile(...args) {
  const links = [
    [join(ROOT, "node_modules"), join(installed, "node_modules")],
    [join(ROOT, "node_modules/@types"), join(cwd, "node_modules/@types")],
  ];
  for (const [target, link] of links) symlinkSync(target, link);
  const { stdout } = Bun.spawnSync([join(ROOT, "node_modules/.bin/tsc"), ...TSC_FLAGS.split(" "), ...args], { cwd });
  for (const [, link] of links) unlinkSync(link);
  return `${stdout}`.trim();
}

const kindsPrinted = (...args) => objectsIn(node(bin, ...args)).map(({ kind }) => kind);

beforeAll(() => {
  mkdirSync(installed, { recursive: true });
  const packed = execFileSync("npm", ["pack", "--silent", "--pack-destination", cwd], { cwd: ROOT, encoding: "utf8" });
  execFileSync("tar", ["-xzf", packed.trim().split("\n").at(-1), "-C", installed, "--strip-components=1"], { cwd });
  expect(compile(...MODULES.map((path) => basename(path)))).toBe("");
}, 300_000);

test("the manual shows its examples as they are", () => {
  for (const path of MODULES) {
    const page = readFileSync(join(ROOT, "docs", path.startsWith("webhook") ? "webhooks.md" : "extending.md"), "utf8");
    expect(page).toContain(example(path));
    expect(page).toContain(`npx tsc ${TSC_FLAGS} *.mts`);
  }
});

test("it holds what its README links to", () => {
  const links = readFileSync(join(installed, "README.md"), "utf8").match(/(?<=\]\()(?!https?:)[^)#]+/g);
  expect(links.filter((path) => !existsSync(join(installed, path)))).toEqual([]);
});

test("its command renders", () => {
  expect(kindsPrinted("render", "-f", "shop.yaml")).toContain("AuthorizationPolicy");
});

test.each(["traffic-target", "auth-policy", "rate-limit-policy", "route", "override-policy"])(
  "it exports the app %s",
  (name) => {
    const script = `import app from "meshwright/${name}"; console.log(app.functions[0].name)`;
    expect(node("--input-type=module", "--eval", script)).toBe(`${name}\n`);
  },
);

test("the manual's use of the analysis prints what its comments say", () => {
  const [, script] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/explain.md"), "utf8"));
  cpSync(join(ROOT, "docs/examples/diff"), cwd, { recursive: true });
  expect(node("--input-type=module", "--eval", script)).toBe("allow\ntrue\n");
});

test("the manual's reconciler passes its test, and renders", () => {
  expect(node("--test", "--test-reporter=tap", "quota.check.mjs")).toContain("# pass 1");
  expect(kindsPrinted("render", "--module", "quota.mjs", "-f", "sized.yaml")).toEqual(["ResourceQuota"]);
});

test("the manual's webhook passes its test", () => {
  expect(node("--test", "--test-reporter=tap", "team.check.mjs")).toContain("# pass 2");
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

test("its types follow what observe returns into plan, and a kind into its handler", () => {
  expect(compile("--noEmit", "typed.mts").split("\n")).toEqual([
    expect.stringMatching(/^typed\.mts.*'nope' does not exist on type .*KubeObject\)\[\]'\.$/),
    expect.stringMatching(/^typed\.mts.*'nope' does not exist on type '\{ args\?: string\[\]/),
  ]);
});
