import { expect, setDefaultTimeout, test } from "bun:test";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { authPolicy, gateway, httpRoute, object, service, stream, target, tcpRoute } from "../graph/manifests.ts";
import { example } from "../graph/support.ts";
import { CLI_TIMEOUT_MS, folderWith, servers } from "../support/cli.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);
const start = servers();

let shared;
const shop = () => (shared ??= start(["dev", "-f", example("graph")]));
const serve = (objects) => start(["dev", "-f", folderWith({ "in.yaml": stream(objects) })]);
const textOf = async ({ url }, path = "/") => (await fetch(url + path)).text();

test("the page may load only what its own server has, and nothing inline", async () => {
  const { headers } = await fetch((await shop()).url);
  const directives = headers.get("content-security-policy").split("; ");
  expect(directives).toEqual(
    expect.arrayContaining(["default-src 'none'", "frame-ancestors 'none'", "base-uri 'none'"]),
  );
  expect(directives.filter((directive) => !/^[a-z-]+ '(?:self|none)'$/.test(directive))).toEqual([]);
  expect(headers.get("cache-control")).toBe("no-store");
});

test.each(["/", "/graph.svg", "/graph.mmd", "/_/revision", "/_/page.js"])(
  "%s is for loopback names alone",
  async (path) => {
    const { url } = await shop();
    const statusAt = async (host) => (await fetch(url + path, { headers: { host } })).status;
    const hosts = ["localhost:8080", "127.0.0.1", "rebound.example", "localhost.rebound.example"];
    expect(await Promise.all(hosts.map(statusAt))).toEqual([200, 200, 403, 403]);
  },
);

test("a question that cannot be read is answered with the field at fault", async () => {
  const dev = await shop();
  expect(await textOf(dev, "/?from=shop/api&to=shop/db&port=0")).toContain("port: expected a port from 1 to 65535");
  expect(await textOf(dev, "/?way=url&from=shop/api")).toContain("url: expected http://HOST/PATH");
});

test("what is unprotected is listed with its reason and its line, and is not allowed in green", async () => {
  const dev = await shop();
  const page = await textOf(dev, "/?from=shop/api&to=office/admin&port=80");
  const findings = page.slice(page.indexOf('id="findings"')).replace(/(?:\s|<[^>]*>)+/g, " ");
  expect(findings).toMatch(
    /GET http:\/\/admin\.shop\.example\/ gets through[^.]*\. HTTPRoute office\/admin \S*shop\.yaml:27/,
  );
  expect(findings).toMatch(/selects Deployment office\/admin\. ServiceAccount office\/admin \S*workloads\.yaml:\d+/);
  expect(page).toContain('"verdict unprotected"><strong>allow<');
  expect(await textOf(dev, "/?from=shop/api&to=shop/db&port=5432")).toContain('"verdict allow"');
});

test("a request to an open route on a shared hostname is not green, and lights up no guarded neighbour", async () => {
  const dev = await serve([
    gateway("infra/edge", "*.example.com"),
    httpRoute("shop/open", "infra/edge", "api.example.com", ["open", "docs"]),
    ...service("shop/open"),
    tcpRoute("shop/tcp", 8080),
    target("shop/open", ["infra/edge-istio"], { kind: "TCPRoute", name: "tcp" }),
    httpRoute("shop/rest", "infra/edge", "api.example.com", ["rest"]),
    authPolicy("shop/rest", "HTTPRoute", "rest"),
  ]);
  const page = await textOf(dev, "/?url=http://api.example.com/open");
  expect(page).toMatch(/"verdict unprotected"><strong>allow<.*granted by TrafficTarget.*<h3>route check</s);
  expect(page).not.toContain('<li data-id="EnvoyFilter');
});

test("narrowing applies to the inputs and the downloads, and says when nothing matches", async () => {
  const dev = await shop();
  const [page, chart] = [await textOf(dev, "/?namespace=office"), await textOf(dev, "/graph.mmd?namespace=office")];
  expect(page.match(/(?<=class="input" data-id=")[^"]+/g)).toEqual(["HTTPRoute office/admin"]);
  expect(page).toContain('href="/graph.mmd?namespace=office"');
  expect([chart.includes("<b>admin</b>"), chart.includes("<b>db</b>")]).toEqual([true, false]);
  expect(await textOf(dev, "/?focus=Pod/shop/gone")).toContain("Nothing in the graph matches Pod/shop/gone.");
});

test("an event that a function is sent shows among the recent ones", async () => {
  const dev = await shop();
  const before = await textOf(dev, "/_/revision");
  await fetch(`${dev.url}/traffic-target`, toHttp(pingEvent()));
  expect(await textOf(dev, "/_/revision")).not.toBe(before);
  expect(await textOf(dev)).toContain("POST /traffic-target dev.knative.sources.ping: 204");
});

test("no credential of a policy, and no value of a Secret, is on the page, in /objects or on the terminal", async () => {
  const http = {
    url: "https://teams.example.com/hunter5?key=hunter6",
    header: { "x-key": "hunter1" },
    auth: { staticToken: "hunter2" },
  };
  const template = { type: "labels", operation: "add", path: "team", valueRef: { from: "http", path: "team", http } };
  const spec = {
    resourceSelectors: [{ apiVersion: "v1", kind: "Pod" }],
    overrideRules: [{ overriders: { template } }],
  };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ spec }) };
  const secret = (password) => ({ ...object("v1", "Secret", "shop/key"), stringData: { password } });
  const cue =
    'processing: http: { method: "GET", url: "https://teams.example.com", request: header: Authorization: "Bearer hunter7" }';
  const policy = (name, kind, overriders) =>
    object("policy.kcloudlabs.io/v1alpha1", "OverridePolicy", name, {
      resourceSelectors: [{ apiVersion: "v1", kind }],
      overrideRules: [{ overriders }],
    });
  const objects = [
    object("policy.kcloudlabs.io/v1alpha1", "OverridePolicy", "shop/team", spec, { annotations }),
    policy("shop/call", "Pod", { cue }),
    { ...object("v1", "Secret", "shop/copied"), data: { password: "hunter88" } },
    secret("hunter3"),
    secret("hunter4"),
  ];
  const env = {
    MESHWRIGHT_HTTP_ALLOW: "https://teams.example.com",
    MESHWRIGHT_HTTP_ALLOW_NAMESPACES: "shop",
  };
  const dev = await start(["dev", "--ungated", "-f", folderWith({ "in.yaml": stream(objects) })], { env });
  const [page, listed] = [await textOf(dev), await textOf(dev, "/objects")];
  for (const shown of ["teams.example.com", "(hidden)", "Secret shop/key"]) expect(page).toContain(shown);
  expect(listed).toContain("password: (hidden)");
  expect(page + listed + dev.stdout + dev.stderr).not.toContain("hunter");
});

test("a mesh too large for one picture is shown by namespace", async () => {
  const dev = await serve(Array.from({ length: 301 }, (_, index) => service(`team-${index % 2}/app-${index}`)[0]));
  const cardsAt = async (path) => (await textOf(dev, path)).match(/(?<=data-card=")[^"]+/g);
  expect(await cardsAt("/")).toEqual(["Namespace team-0", "Namespace team-1"]);
  expect(await cardsAt("/?namespace=team-1")).toHaveLength(150);
});

test("the first 200 inputs are listed, and the rest are counted", async () => {
  const labels = { "access.smi-spec.io/default-deny": "true" };
  const closed = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels } };
  const targets = Array.from({ length: 200 }, (_, index) =>
    target(`shop/t${index}`, ["shop/web"], { kind: "TCPRoute", name: "none" }),
  );
  const page = await textOf(await serve([closed, ...targets]));
  expect(page.match(/<details class="input"/g)).toHaveLength(200);
  expect(page).toMatch(/\b1 more/);
});
