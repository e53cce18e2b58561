import { expect, test } from "bun:test";
import { join } from "node:path";
import { EVERY_KIND } from "../../shared/admission/handler.ts";
import { ConfigMap, Secret } from "../../shared/cluster/core-kinds.ts";
import { defineKind } from "../../shared/cluster/kind.ts";
import { installObjects } from "../../shared/deploy/install.ts";
import { folderWith, meshwright, ROOT } from "../support/cli.ts";
import { objectsIn } from "../support/harness.ts";
import { createAuthority } from "../support/tls.ts";
import { installWith } from "./declarations.ts";
import { containerOf, ofKind, workload } from "./support.ts";

async function manifests(args: string[], options = {}) {
  const { code, stdout, stderr } = await meshwright(["manifests", ...args], options);
  expect(code, stderr).toBe(0);
  return objectsIn(stdout);
}

test("it prints the objects of the committed tree, and on request only the webhook configurations", async () => {
  const [objects, configurations] = await Promise.all([manifests([]), manifests(["--webhooks"])]);
  expect({ objects, configurations }).toEqual(installWith());
});

test("settings shape the objects and reach the containers as they are, and no other variable does", async () => {
  const env = { MESHWRIGHT_NAMESPACE: "mesh", MESHWRIGHT_CLUSTER: "memory", PASSWORD: "secret" };
  const flags = [
    "--set",
    "MESHWRIGHT_SMI_OUTPUT=service-role",
    "NOTE=$(HOME)=1",
    "--api-version",
    "access.smi-spec.io/v1alpha2",
  ];
  const objects = await manifests(["traffic-target", ...flags, "--image", "own/image:1"], { env });
  expect(new Set(objects.map(({ metadata }) => metadata.namespace))).toEqual(new Set([undefined, "mesh"]));
  expect(containerOf(workload(objects, "traffic-target"))).toMatchObject({
    image: "own/image:1",
    env: [
      { name: "MESHWRIGHT_NAMESPACE", value: "mesh" },
      { name: "MESHWRIGHT_SMI_OUTPUT", value: "service-role" },
      { name: "NOTE", value: "$$(HOME)=1" },
    ],
  });
  const [{ spec }] = ofKind(objects, "ApiServerSource");
  expect(spec.resources).toContainEqual({ apiVersion: "access.smi-spec.io/v1alpha2", kind: "TrafficTarget" });
  expect(spec.resources).toContainEqual({ apiVersion: "rbac.istio.io/v1alpha1", kind: "ServiceRole" });
});

test("a module's webhook gets a server that loads it, the rights that it declares, and no sources", async () => {
  const args = ["--module", "./webhook/team.mts"];
  const cwd = join(ROOT, "docs/examples");
  const [objects, configurations] = await Promise.all([
    manifests(args, { cwd }),
    manifests([...args, "--webhooks"], { cwd }),
  ]);
  expect(containerOf(workload(objects, "team-webhook")).args.slice(0, 4)).toEqual([
    "serve",
    "team",
    "--module",
    "webhook/team.mts",
  ]);
  const rulesOf = (name) => ofKind(objects, "ClusterRole").find(({ metadata }) => metadata.name === name).rules;
  const declared = { apiGroups: [""], resources: ["namespaces"], verbs: ["get", "list"] };
  expect(rulesOf("meshwright-team")).toEqual([declared]);
  expect(rulesOf("meshwright-team-webhook")).toEqual([
    declared,
    { apiGroups: [""], resources: ["pods"], verbs: ["list"] },
  ]);
  expect(containerOf(workload(objects, "team-registrar")).args.slice(0, 4)).toEqual([
    "register",
    "team",
    "--module",
    "webhook/team.mts",
  ]);
  expect(objects.filter(({ kind }) => kind.endsWith("Source"))).toEqual([]);
  expect(configurations.map(({ metadata }) => metadata.name)).toEqual([
    "meshwright-team-webhook",
    "meshwright-team-webhook",
  ]);
});

test("--ca-file puts the certificates of a file on every configuration, and not a key beside them", async () => {
  const authority = createAuthority();
  const cwd = folderWith({ "ca.pem": `\ufeff${authority.issue().key}${authority.ca}` });
  const configurations = await manifests(["--webhooks", "--ca-file", "ca.pem"], { cwd });
  const bundles = configurations.map(({ metadata }) => atob(metadata.annotations["meshwright.io/ca-bundle"]));
  expect(new Set(bundles)).toEqual(new Set([authority.ca]));
});

test.each([
  [["--ca-file", join(ROOT, "package.json")], "no certificate"],
  [["--set", "NOVALUE"], "NAME=VALUE"],
  [["--set", "PORT=1"], "Knative sets"],
  [["--set", "MESHWRIGHT_NAMESPACE=Not_One"], "MESHWRIGHT_NAMESPACE"],
  [["--set", "MESHWRIGHT_NAMESPACE=istio-system"], "a namespace of Meshwright's own"],
  [["--api-version", "access.smi-spec.io/v9"], "choose from access.smi-spec.io/v1alpha1"],
  [["--set", "MESHWRIGHT_ADMIT_EXISTING=v1/Secret"], "all Secrets"],
])("%j exits 2 and prints nothing", async (args, cause) => {
  expect(await meshwright(["manifests", ...args])).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});

const reconciling = (declaration, name = "own") => ({
  name,
  reconcilers: [{ name, scope: "namespace", watches: [{ kind: ConfigMap }], ...declaration }],
});

test.each([
  ["reads all Secrets", reconciling({ reads: [Secret] }), "all Secrets"],
  ["watches its Secrets", reconciling({ owns: [{ kind: Secret, within: { namespace: "own" } }] }), "all Secrets"],
  ["reads every kind", reconciling({ reads: [EVERY_KIND] }), "wildcard"],
  ["has a name that no Service can have", reconciling({}, "3scale"), "start with a letter"],
  ["has an overlong name", reconciling({}, "a".repeat(41)), "40 characters at most"],
])("a function that %s is refused", (_, meshFunction, cause) => {
  expect(() => installObjects(meshFunction)).toThrow(cause);
});

test("kinds of one plural in two APIs get sources of different names", () => {
  const widgets = (group: string) => ({
    optional: true,
    kind: defineKind({ group, versions: ["v1"], kind: "Widget", plural: "widgets" }),
  });
  const objects = installObjects(reconciling({ watches: [widgets("a.example"), widgets("b.example")] }), {
    optionalKinds: true,
  });
  expect(new Set(ofKind(objects, "ApiServerSource").map(({ metadata }) => metadata.name)).size).toBe(2);
});
