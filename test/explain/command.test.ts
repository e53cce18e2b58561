import { expect, test } from "bun:test";
import { parseQuery } from "../../shared/analysis/query.ts";
import { folderWith, meshwright } from "../support/cli.ts";
import { deployment, grant, stream } from "./support.ts";

const POLICIES = stream(
  grant("web", "api", ["web"], [{ pathRegex: "/orders/.*", methods: ["GET"], headers: [{ "x-a": "b:c" }] }]),
);
const ROW = "{source: shop/web, destination: shop/api, port: 80, method: GET, path: /orders/1, headers: {X-A: 'b:c'}";

const run = (args, files = {}, options = {}) =>
  meshwright(["explain", "-f", "in.yaml", ...args], { cwd: folderWith({ "in.yaml": POLICIES, ...files }), ...options });

test.concurrent("on Node too, JSON has the verdict, and a denial is no failure", async () => {
  const request = "--from shop/web --to shop/api --port 80 --method get --path /orders/1 -o json".split(" ");
  const allowed = await run([...request, "--header", "X-A: b:c", "--header", "x-b: 1"], {}, { runtime: "node" });
  expect([allowed.code, JSON.parse(allowed.stdout).verdict]).toEqual([0, "allow"]);
  const denied = await run(request);
  expect([denied.code, JSON.parse(denied.stdout).verdict]).toEqual([0, "deny"]);
});

test.concurrent("--requests passes a table that holds, and exits 1 with the line of a mismatch", async () => {
  const good = await run(["--requests", "t.yaml"], { "t.yaml": `\ufeff- ${ROW}, allowed: true}\r\n` });
  expect(good).toMatchObject({ code: 0, stdout: "1 request, all as expected\n" });
  const bad = await run(["--requests", "t.yaml"], { "t.yaml": `- ${ROW}, allowed: true}\n- ${ROW}, verdict: deny}\n` });
  expect(bad.code).toBe(1);
  expect(bad.stdout).toStartWith("t.yaml:2: expected deny, but the verdict is allow\n");
});

test.concurrent.each([
  ["", "t.yaml: it lists no request"],
  [`- ${ROW}, allowed: true, allowed: false}`, "t.yaml:1: not valid YAML: a key is repeated"],
  [`- ${ROW}}`, "t.yaml:1: needs allowed or verdict"],
  [`- ${ROW}, allowed: true}\n- ${ROW}, allowed: true, methd: GET}`, 't.yaml:2: Unrecognized key: "methd"'],
])("a table that cannot be read exits 2: %j", async (table, message) => {
  expect(await run(["--requests", "t.yaml"], { "t.yaml": table })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test.concurrent("a bad option exits 2 and is named", async () => {
  const { code, stderr } = await run([
    "--from",
    "web",
    "--to",
    "shop/api",
    "--port",
    "80",
    "--method",
    "GET",
    "--header",
    "x",
  ]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/--from: expected NAMESPACE\/ACCOUNT.*--header: expected 'NAME: VALUE'/);
});

test.each([
  [{ from: "a/b", to: "a/c" }, "port: expected a port"],
  [{ from: "a/b", to: "a/c", port: "70000" }, "port: expected a port"],
  [{ from: "Service/a/b", to: "a/c", port: 80 }, "from: expected NAMESPACE/ACCOUNT"],
  [{ from: "a/b", to: "Secret/a/c", port: 80 }, "to: expected NAMESPACE/ACCOUNT"],
  [{ from: "a/b", to: "Service/a/c", port: 80, direct: true }, "to: must name pods"],
  [{ from: "outside", to: "a/c", port: 80, fromLabels: ["a=b"] }, "from: must be an account"],
  [{ url: "http://a.example", sourceIp: "10.0.0.0/8" }, "sourceIp: expected an IP address"],
  [{ url: "http://a.example", claims: "{" }, "claims: expected a JSON object"],
  [{ url: "http://a.example", claims: '{"sub": "pat"}' }, "claims: expected a JSON object with an issuer"],
  [{ from: "a/b", to: "a/c", port: 80, method: "GET", path: "x" }, "path: expected a path"],
  [{ url: "a.example/x" }, "url: expected http://"],
  [{ url: "http://a.example", port: 80 }, "port: does not go with a URL"],
])("%j is refused", (fields, problem) => {
  expect(parseQuery(fields)).toEqual({ ok: false, problem: expect.stringContaining(problem) });
});

test.concurrent("a workload whose kind is in the wrong case is an error, since its labels would be missed", async () => {
  const cwd = folderWith({ "in.yaml": stream({ ...deployment("api"), kind: "deployment" }) });
  const request = ["--from", "shop/web", "--to", "shop/api", "--port", "80"];
  const { code, stderr } = await meshwright(["explain", "-f", "in.yaml", ...request], { cwd });
  expect(stderr).toContain("did you mean Deployment of apps?");
  expect(code).toBe(1);
});
