import { describe, expect, test } from "bun:test";
import { symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { formatDiagnostic } from "../../cli/report.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { listResults } from "../../shared/offline/changes.ts";
import { MAX_FILE_MIB } from "../../shared/offline/manifests/files.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { simulate } from "../../shared/offline/simulate.ts";
import { folderWith } from "../support/cli.ts";
import { closingSpec, configMap, group, pod, policySpec, stream, target } from "./manifests.ts";

async function load(files, { paths = ["."], namespace = "shop" } = {}) {
  const folder = typeof files === "string" ? files : folderWith(files);
  const relative = (text) => text.replaceAll(`${folder}/`, "");
  const input = await readManifests(paths.map((path) => join(folder, path))).catch((error) => {
    throw new Error(relative(error.message));
  });
  const { app, changes, diagnostics } = await simulate([trafficTarget], input, { namespace, env: {} });
  await app.close();
  const said = diagnostics.map(formatDiagnostic).map(relative);
  return { results: listResults(changes), said: said.filter((line) => !line.includes("default-deny")) };
}

const clean = stream(group(), target());
const objects = [parse(group()), parse(target())];
const list = (items) => ({ apiVersion: "v1", kind: "List", metadata: { resourceVersion: "" }, items });
const specsOf = ({ results }) => results.map(({ spec }) => spec);

const exported = objects.map((object, index) => ({
  ...object,
  metadata: {
    ...object.metadata,
    annotations: { "kubectl.kubernetes.io/last-applied-configuration": `${JSON.stringify(object)}\n` },
    creationTimestamp: "2026-01-02T03:04:05Z",
    generation: 3,
    managedFields: [{ manager: "kubectl", fieldsV1: { "f:spec": { ".": {} } } }],
    resourceVersion: "918273",
    uid: `6d1c1a5e-0000-4000-8000-00000000000${index}`,
  },
}));

const anchored = target()
  .replace("destination: {", "destination: &account {")
  .replace("{ kind: ServiceAccount, name: web, namespace: shop }", "{ <<: *account, name: web }");

describe("manifests as people save them yield the same policy", () => {
  test.each([
    ["as they are", clean],
    ["with CRLF", clean.replaceAll("\n", "\r\n")],
    ["with CR alone, after a comment", `# Shop\n${clean}`.replaceAll("\n", "\r")],
    ["with a byte-order mark", `\ufeff${clean}`],
    ["joined from files that each have a byte-order mark", `\ufeff${group()}---\n\ufeff${target()}`],
    ["without a last newline", clean.trimEnd()],
    ["with Helm's empty documents", `---\n# Source: a.yaml\n---\n\n---\n# Source: b.yaml\n${clean}---\n...\n`],
    ["with anchors and merge keys", stream(group(), anchored)],
    ["as a JSON List", JSON.stringify(list(objects))],
    ["as JSON indented with tabs", JSON.stringify(list(objects), null, "\t")],
    ["as a JSON array", JSON.stringify(objects)],
    ["as kubectl get -o yaml prints them", stringify(list(exported))],
    ["in the opposite order", stream(target(), group())],
    ["among unrelated kinds", stream(configMap(), clean, "apiVersion: x.io/v1\nkind: Widget\nmetadata: {name: w}\n")],
    ["with no namespace", clean.replaceAll("  namespace: shop\n", "")],
    ["with fields left empty", clean.replaceAll("metadata:\n", "metadata:\n  labels:\n  creationTimestamp: null\n")],
    ["given twice", stream(clean, clean)],
  ])("%s", async (_, text) => {
    const outcome = await load({ "in.yaml": text });
    expect(outcome.said).toEqual([]);
    expect(specsOf(outcome)).toEqual([policySpec(), closingSpec]);
  });
});

describe("a folder", () => {
  test("is searched at every depth, past hidden entries and other files", async () => {
    const files = { "a/b/group.YML": group(), "t.json": JSON.stringify(objects[1]), ".git/x.yaml": "[", "a.md": "[" };
    expect(specsOf(await load(files))).toEqual([policySpec(), closingSpec]);
  });

  test("may hold a link to itself", async () => {
    const folder = folderWith({ "in.yaml": clean });
    symlinkSync(folder, join(folder, "loop"));
    expect(specsOf(await load(folder))).toEqual([policySpec(), closingSpec]);
  });

  test("may hold other YAML, which is an error only in a file that was named", async () => {
    const files = { "values.yaml": "replicas: 2\n" };
    expect((await load(files)).said).toEqual(["values.yaml:1: note: not a Kubernetes object [Skipped]"]);
    await expect(load(files, { paths: ["values.yaml"] })).rejects.toThrow("values.yaml:1: not a Kubernetes object");
  });
});

describe("a file that cannot be read is named", () => {
  test("with the line of a syntax error", async () => {
    await expect(load({ "in.yaml": stream(group(), "kind: a\n\tb: 1\n") })).rejects.toThrow(
      /^in\.yaml:1[34]: not valid/,
    );
  });

  test("when it is missing", async () => {
    await expect(load({}, { paths: ["gone.yaml"] })).rejects.toThrow("gone.yaml: no such file or directory");
  });

  test("when it is not UTF-8", async () => {
    await expect(load({ "in.yaml": Buffer.from(`\ufeff${clean}`, "utf16le") })).rejects.toThrow("in.yaml: not UTF-8");
  });

  test("when it is past the size limit", async () => {
    const folder = folderWith({ "in.yaml": "" });
    truncateSync(join(folder, "in.yaml"), MAX_FILE_MIB * 2 ** 20 + 1);
    await expect(load(folder)).rejects.toThrow(`in.yaml: larger than ${MAX_FILE_MIB} MiB`);
  });
});

describe("an invalid object is reported with its file, line, name and field, and holds up no other", () => {
  const other = target({ name: "other" });
  test.each([
    ["spec.destination.name", other.replace("name: api, ", "")],
    ["spec.sources", other.replace("- { kind: ServiceAccount", "{ kind: ServiceAccount")],
    ["metadata.labels.version", other.replace("metadata:\n", "metadata:\n  labels: { version: 1.0 }\n")],
    ["apiVersion", other.replace("apiVersion", "apiversion")],
  ])("%s", async (field, text) => {
    const { said, results } = await load({ "bad.yaml": `# A comment.\n\n${text}`, "good.yaml": clean });
    expect(said).toEqual([expect.stringMatching(/^bad\.yaml:3: error: TrafficTarget shop\/other: /)]);
    expect(said[0]).toContain(field);
    expect(results.find(({ metadata }) => metadata.name === "smi-api").spec).toEqual(policySpec());
  });

  test("an item of a List has its own line", async () => {
    const text = `apiVersion: v1\nkind: List\nitems:\n- ${JSON.stringify(objects[0])}\n- {apiVersion: v1, kind: Pod}\n`;
    expect((await load({ "in.yaml": text })).said).toEqual([
      "in.yaml:5: error: Pod: metadata.name: required [Invalid]",
    ]);
  });
});

test.each([
  ["TrafficTarget", "Traffictarget", "error"],
  ["TrafficTarget", "TrafficTargets", "warning"],
  ["access.smi", "acess.smi", "warning"],
  ["smi-spec", "smi_spec", "warning"],
])("%s misspelt as %s is not taken for an unrelated kind", async (right, wrong, severity) => {
  const { said } = await load({ "in.yaml": target().replace(right, wrong) });
  expect(said).toEqual([expect.stringMatching(`^in.yaml:1: ${severity}: .* mean TrafficTarget of access.smi-spec.io`)]);
});

test("of two definitions in separate paths the later wins, with a warning that names the earlier", async () => {
  const outcome = await load({ "a.yaml": clean, "b.yaml": group({ methods: "GET" }) }, { paths: ["a.yaml", "b.yaml"] });
  expect(outcome.said).toEqual([expect.stringMatching(/^b\.yaml:1: warning: .* at a\.yaml:1 \[DefinedTwice]$/)]);
  expect(specsOf(outcome)).toEqual([policySpec({ methods: ["GET"] }), closingSpec]);
});

test("a lost separator is refused at the second kind, and other repeated keys take the last value", async () => {
  await expect(load({ "in.yaml": `${configMap()}\n# Next.\n${group()}` })).rejects.toThrow(
    /^in\.yaml:\d+: kind is repeated/,
  );
  const repeated = clean.replace("metadata:\n", "metadata:\n  name: first\n  labels: { kind: a, kind: b }\n");
  expect(specsOf(await load({ "in.yaml": repeated }))).toEqual([policySpec(), closingSpec]);
});

test.each([
  ["v1", "Service", "{ ports: { port: 8080 } }", "spec.ports"],
  ["v1", "Service", "{ selector: { version: 1 } }", "spec.selector.version"],
  ["v1", "Pod", "{ serviceAccountName: Lédger }", "spec.serviceAccountName"],
  ["apps/v1", "Deployment", "{ replicas: 1 }", "spec.template"],
  ["batch/v1", "CronJob", "{ jobTemplate: { spec: { template: { spec: { containers: {} } } } } }", "containers"],
])("a malformed %s %s is an error", async (apiVersion, kind, spec, field) => {
  const { said } = await load({
    "in.yaml": `{ apiVersion: ${apiVersion}, kind: ${kind}, metadata: { name: a }, spec: ${spec} }`,
  });
  expect(said).toEqual([expect.stringMatching(`^in.yaml:1: error: ${kind} shop/a: \\S*${field}: `)]);
});

test("Pods that share a generateName stay apart", async () => {
  const unnamed = pod().replace("name: api-1", "generateName: api-");
  const { results } = await load({ "in.yaml": stream(clean, unnamed, unnamed) });
  expect(results.map(({ kind }) => kind)).toEqual(["AuthorizationPolicy", "AuthorizationPolicy", "Pod", "Pod"]);
});
