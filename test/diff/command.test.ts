import { expect, test } from "bun:test";
import { formatMarkdown } from "../../cli/print/markdown.ts";
import { deployment, from, grant, object, policy, stream, to } from "../explain/support.ts";
import { Child, commandLine, folderWith, meshwright } from "../support/cli.ts";

const orders = (...methods) => grant("api", "api", ["web"], [{ pathRegex: "/orders/.*", methods }]);
const folderOf = (earlier, later) => folderWith({ "old.yaml": stream(earlier), "new.yaml": stream(later) });
const diff = (cwd, args, options = {}) =>
  meshwright(["diff", "--base", "old.yaml", "-f", "new.yaml", ...args], { cwd, ...options });

test.concurrent.each([
  ["a widening", orders("GET"), orders("GET", "PUT"), 1],
  ["a narrowing", orders("GET", "PUT"), orders("GET"), 0],
  ["what cannot be judged", policy("p", {}), policy("p", { rules: [from({ ipBlocks: ["10.0.0.1"] })] }), 1],
  [
    "the repair of an invalid base",
    [{ ...orders("GET")[0], spec: { destination: orders()[0].spec.destination, rulez: [] } }],
    orders()[0],
    0,
  ],
])("--fail-on widen, given %s", async (_, earlier, later, code) => {
  expect((await diff(folderOf(earlier, later), ["--fail-on", "widen"])).code).toBe(code);
});

test.concurrent("on Node too, JSON lists the objects and the access, and no Secret's value", async () => {
  const secret = (value) => ({ ...object("v1", "Secret", "key"), stringData: { key: value } });
  const cwd = folderOf([...orders("GET"), secret("hunter1")], [...orders("GET", "PUT"), secret("hunter2")]);
  const { code, stdout, stderr } = await diff(cwd, ["-o", "json"], { runtime: "node" });
  expect(code).toBe(0);
  expect(stdout + stderr).not.toContain("hunter");
  expect(JSON.parse(stdout)).toMatchObject({
    objects: [
      { action: "changed", object: "HTTPRouteGroup shop/api", file: "new.yaml", fields: ["spec.matches[0].methods"] },
      { action: "changed", object: "Secret shop/key", fields: ["stringData.key"] },
      { action: "changed", object: "AuthorizationPolicy shop/smi-api", source: "TrafficTarget shop/api" },
    ],
    access: [{ direction: "widened", example: { request: { method: "PUT" }, before: "deny", after: "allow" } }],
  });
});

test.concurrent("a printed example can be pasted into a shell, whatever it holds", async () => {
  const odd = { ...to({ paths: ["/it's/$(x)"] }), when: [{ key: "request.headers[x-a]", values: ['a "b" `c`'] }] };
  const cwd = folderOf([deployment("api"), policy("p", {})], [deployment("api"), policy("p", { rules: [odd] })]);
  const [, command] = /deny → allow: (.*)/.exec((await diff(cwd, [])).stdout);
  const pasted = new Child(["sh", "-c", `"$@" ${command} -o json`, "sh", ...commandLine()], { cwd });
  await pasted.exited;
  expect(JSON.parse(pasted.stdout).verdict).toBe("allow");
});

test.concurrent("with neither files nor a cluster, the error names both ways", async () => {
  const { code, stderr } = await meshwright(["check"]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/set KUBECONFIG.*-f or --env/);
});

const hostile = "`` </details> <img src=x> @team [a](b)\n```\n# \u001b[31m";
const report = (count) => ({
  objects: Array(count).fill({ action: "created", object: hostile, fields: [] }),
  access: Array(count).fill({
    direction: "widened",
    code: "access-granted",
    fingerprint: "0",
    summary: hostile,
    affects: [],
  }),
});

test("users' text stays text in Markdown", () => {
  const html = Bun.markdown.html(
    formatMarkdown(report(1), [{ severity: "error", reason: "Invalid", message: hostile }]),
  );
  expect(html.match(/&lt;img src=x&gt;/g)).toHaveLength(3);
  expect(html.replace(/<code.*?<\/code>/gs, "")).not.toMatch(/img|@team|<a |<h1/);
  expect(html).not.toContain("\u001b");
});

test("Markdown has no tick for a change with errors", () => {
  const error = { severity: "error", reason: "Invalid", message: "no such route" };
  expect(formatMarkdown({ objects: [], access: [] }, [error])).toStartWith("### ❌ This change has errors");
});

test("a large report fits into a comment, and says what it leaves out", () => {
  const markdown = formatMarkdown(report(5000), []);
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/and \d+ more/);
});
