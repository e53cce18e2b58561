import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CLI_TIMEOUT_MS, meshwright, ROOT, RUNTIMES, render } from "../support/cli.ts";
import { add, annotate, condition, cop, copy, current, cvp, mockService, OPT_IN, op, pod } from "./support.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);
const manual = readFileSync(join(ROOT, "docs/override-policy.md"), "utf8");
const [, command, transcript] = /```console\n\$ meshwright (.*)\n([^`]*)```/.exec(manual);
const filesOf = (...objects) => ({ "in.json": JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }) });

test.each([...RUNTIMES])("the manual's example gives the trace that it shows, on %s", async (runtime) => {
  const { code, stdout, stderr } = await meshwright(command.split(" "), { cwd: ROOT, runtime });
  expect(stderr).toContain(transcript);
  expect(stdout).toContain("mirror.example.com/web:1.4");
  expect(code).toBe(0);
});

test("the manual's example denies the delete in the words that it quotes", async () => {
  const [, denial] = /is denied: `(.*)`/.exec(manual);
  const { code, stderr } = await meshwright([...command.split(" "), "--operation", "DELETE"], { cwd: ROOT });
  expect(stderr).toContain(denial);
  expect(code).toBe(1);
});

test("offline, a service is called only when its origin is allowed, and the other rules are shown regardless", async () => {
  await using service = mockService(() => Response.json({ zone: "a" }));
  const asking = copy({ from: "http", path: "body.zone", http: { url: service.origin } });
  const files = filesOf(cop("p", [asking, annotate("b", "c")]), pod({}, { labels: OPT_IN }));
  const annotationsIn = ({ objects }) => objects.find(({ kind }) => kind === "Pod").metadata.annotations;

  const refused = await render(files, ["-f", "."]);
  expect(refused.stderr).toContain(`rule 0: skipped, and its service not called: ${service.origin} is not listed`);
  expect([annotationsIn(refused), service.requests]).toEqual([{ b: "c" }, []]);
  expect(annotationsIn(await render(files, ["-f", "."], service))).toEqual({ copied: "a", b: "c" });
});

test("a reference finds an earlier object as it was admitted, and not one that was denied", async () => {
  const type = { apiVersion: "v1", kind: "ConfigMap" };
  const names = ["kept", "denied"];
  const files = filesOf(
    cop("zones", [add("/data/zone", "eu")], [type]),
    cvp("no", [condition({ cond: "Exist", dataRef: current("data") })], [{ ...type, name: "denied" }]),
    cop(
      "pods",
      [copy({ from: "k8s", path: "data.zone", k8s: { ...type, name: "{{metadata.name}}" } })],
      [{ apiVersion: "v1", kind: "Pod" }],
    ),
    ...names.map((name) => ({ ...type, metadata: pod({}, { name, labels: OPT_IN }).metadata, data: { zone: "us" } })),
    ...names.map((name) => pod({}, { name, labels: OPT_IN })),
  );
  const pods = (await render(files, ["-f", "."])).objects.filter(({ kind }) => kind === "Pod");
  expect(pods.map(({ metadata }) => [metadata.name, metadata.annotations?.copied])).toEqual([
    ["denied", undefined],
    ["kept", "eu"],
  ]);
});

test("a trace says why each policy did nothing, and shows no value of a Secret", async () => {
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: pod({}, { labels: OPT_IN }).metadata,
    data: { a: "bWFya2Vy" },
  };
  const selectors = [{ apiVersion: "v1", kind: "Secret", labelSelector: { matchLabels: { tier: "front" } } }];
  const rules = [{ targetOperations: ["UPDATE"], overriders: {} }, {}, copy({ from: "current", path: "data.a" })];
  const files = filesOf(cop("a", rules), cop("b", [], selectors), op("c", [], undefined, "bank"), secret);
  const { stderr } = await render(files, ["-f", ".", "--trace"]);
  expect(stderr).toContain(`trace: Secret shop/web
  ClusterOverridePolicy a, rule 0: not for CREATE
  ClusterOverridePolicy a, rule 1: no change
  ClusterOverridePolicy a, rule 2: add /metadata/annotations
  ClusterOverridePolicy b: selector 0 wants label tier In (front)
  OverridePolicy bank/c: applies only in bank
`);
});
