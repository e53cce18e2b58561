import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { FUNCTION_NAMES, selectFunctions } from "../../cli/functions.ts";
import { createApp } from "../../shared/app/app.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { COMPONENTS } from "../../shared/deploy/components.ts";
import { guessedPlural } from "../../shared/deploy/source-groups.ts";
import { listWatches } from "../../shared/reconcile/reconciler.ts";
import { missingPrograms } from "../support/api-server/programs.ts";
import { ALL_COMPONENTS, buildFunction, installWith } from "./declarations.ts";
import { build, buildWith, comparable, containerOf, ofKind, TREE, workload, workloadsOf } from "./support.ts";

const ADDITIONS = ["smi-v1alpha1", "service-role", "rate-limits", "mirror-tokens", "admit-existing", "cert-manager"];
const EVERYTHING = [...ADDITIONS, "no-opt-in", "verified-senders"];

const rolesOf = (objects) => [...ofKind(objects, "ClusterRole"), ...ofKind(objects, "Role")];

describe.skipIf(missingPrograms(["kubectl"]).length > 0 && !process.env.CI)("the kustomize tree", () => {
  test.each([[[]], [EVERYTHING], [["smi-v1alpha2", "service-role-only", "verified-senders"]], [["knative-webhooks"]]])(
    "with the components %j is what the declarations give for all of them at once",
    async (names) => {
      const { objects } = installWith(names.map((name) => COMPONENTS[name]));
      const third = names
        .map((name) => `${name}/webhooks`)
        .filter((path) => existsSync(join(TREE, "components", path)));
      expect(comparable(await buildWith("", names))).toEqual(comparable(objects));
      expect(comparable(await buildWith("webhooks", third))).toEqual(comparable(installWith().configurations));
    },
  );

  test("has each function alone, and these add up to the whole", async () => {
    const alone = await Promise.all(FUNCTION_NAMES.map((name) => build(`functions/${name}`)));
    for (const objects of alone) expect(ofKind(objects, "Namespace")).toHaveLength(1);
    expect(comparable(alone.flat())).toEqual(comparable(await build("")));
  });

  test("keeps Istio's injector out of its namespace, although Knative's adapters ask for a sidecar", async () => {
    expect(ofKind(await build(""), "Namespace")[0].metadata.labels["istio-injection"]).toBe("disabled");
  });

  test("takes a component on an install that lacks the functions which it patches", async () => {
    const names = ["smi-v1alpha1", "mirror-tokens", "service-role-only"];
    expect(await buildWith("functions/route", names)).toEqual(await build("functions/route"));
  });

  test("lists every CRD that the project ships", async () => {
    for (const folder of ["crds", "crds/v1"]) {
      const files = readdirSync(join(TREE, folder)).filter((name) => name.includes("_"));
      expect(ofKind(await build(folder), "CustomResourceDefinition")).toHaveLength(files.length);
    }
  });

  test("takes every image from one file", async () => {
    const { images } = Bun.YAML.parse(await Bun.file(join(TREE, "image/kustomization.yaml")).text());
    const named = images.map(({ newName, newTag }) => [newName, newTag].filter(Boolean).join(":"));
    const used = workloadsOf(await build("overlays/knative-webhooks")).map((object) => containerOf(object).image);
    expect(new Set(used)).toEqual(new Set(named));
  });

  test("has no wildcard, no right on all Secrets, and sources that can only read", async () => {
    const objects = await buildWith("", EVERYTHING);
    expect(JSON.stringify(rolesOf(objects))).not.toContain("*");
    expect(JSON.stringify(ofKind(objects, "ClusterRole"))).not.toContain("secrets");
    const verbsOf = (roles, suffix) =>
      new Set(
        roles
          .filter(({ metadata }) => metadata.name.endsWith(suffix))
          .flatMap(({ rules }) => rules.flatMap(({ verbs }) => verbs)),
      );
    expect(verbsOf(ofKind(objects, "ClusterRole"), "-sources")).toEqual(new Set(["get", "list", "watch"]));
    const writes = rolesOf(objects)
      .filter(({ metadata }) => metadata.name.endsWith("-webhook"))
      .flatMap(({ rules }) =>
        rules.filter(({ verbs }) => verbs.some((verb) => !["get", "list", "watch"].includes(verb))),
      );
    expect(writes.map(({ resourceNames }) => resourceNames).sort()).toEqual([
      ["override-policy-webhook-replicas"],
      ["traffic-target-webhook-replicas"],
    ]);
  });

  test("watches every declared kind, by a resource that exists, with one pod for each optional CRD at most", async () => {
    const derived = Object.keys(ALL_COMPONENTS).filter((name) => !(name in COMPONENTS));
    const objects = await buildWith("", [...derived, ...EVERYTHING]);
    // Beside those, service-role, admit-existing and the v1 RateLimitPolicy have one each, and rate-limits two.
    expect(ofKind(objects, "ApiServerSource").length).toBeLessThanOrEqual(FUNCTION_NAMES.length + derived.length + 5);
    const env = Object.assign({}, ...EVERYTHING.map((name) => COMPONENTS[name].settings));
    for (const { name, reconcilers } of createApp(await selectFunctions([]), { env, cluster: new MemoryCluster() })
      .functions) {
      const own = objects.filter(({ metadata }) => metadata.labels["meshwright.io/function"] === name);
      const configs = workloadsOf(own).flatMap((object) =>
        containerOf(object).env.filter((v) => v.name === "K_SOURCE_CONFIG"),
      );
      const watched = [
        ...ofKind(own, "ApiServerSource").flatMap(({ spec }) => spec.resources.map(({ kind }) => guessedPlural(kind))),
        ...configs.flatMap(({ value }) => JSON.parse(value).resources.map(({ gvr }) => gvr.Resource)),
      ];
      const declared = new Set(reconcilers.flatMap(listWatches).map(({ kind }) => kind.plural));
      expect(watched.sort()).toEqual([...declared].sort());
    }
  });

  test("routes each source's events through the Broker to its own function alone", async () => {
    const objects = await buildWith("", [...EVERYTHING, "broker"]);
    for (const { metadata, spec } of ofKind(objects, "ApiServerSource")) {
      // An audience here would replace the Broker's own.
      expect(spec.sink).toEqual({ ref: { apiVersion: "eventing.knative.dev/v1", kind: "Broker", name: "meshwright" } });
      const matching = ofKind(objects, "Trigger").filter((trigger) =>
        Bun.deepEquals(trigger.spec.filter.attributes, spec.ceOverrides.extensions),
      );
      const direct = ofKind(objects, "PingSource").find(
        (ping) => ping.metadata.name === metadata.labels["meshwright.io/function"],
      );
      expect(matching.map((trigger) => trigger.spec.subscriber)).toEqual([direct.spec.sink]);
    }
  });

  test("has no source review access, nor name a kind that the cluster may lack", async () => {
    for (const { metadata, spec } of ofKind(await build(""), "ApiServerSource")) {
      expect(metadata.annotations).toEqual({ "features.knative.dev/apiserversource-skip-permissions-check": "true" });
      const { reconcilers, crds } = buildFunction(metadata.labels["meshwright.io/function"]);
      const required = [
        ...reconcilers.flatMap(listWatches).flatMap(({ kind, optional }) => (optional ? [] : kind.kind)),
        ...((await crds?.()) ?? []).map(({ spec }) => spec.names.kind),
      ];
      expect(required).toEqual(expect.arrayContaining(spec.resources.map(({ kind }) => kind)));
    }
  });

  test("scales to zero only the functions that their own stopping would not wake", async () => {
    async function describeScaling(components: string[], name: string) {
      const objects = await buildWith("", components);
      const { schedule } = ofKind(objects, "PingSource").find(({ metadata }) => metadata.name === name).spec;
      return [
        schedule,
        workload(objects, name).spec.template.metadata.annotations["autoscaling.knative.dev/min-scale"],
      ];
    }
    expect(await describeScaling([], "auth-policy")).toEqual(["* * * * *", undefined]);
    expect(await describeScaling(["scale-to-zero"], "auth-policy")).toEqual(["*/10 * * * *", undefined]);
    expect(await describeScaling(["scale-to-zero"], "route")).toEqual(["* * * * *", "1"]);
    expect(await describeScaling(["admit-existing", "scale-to-zero"], "override-policy")).toEqual(["* * * * *", "1"]);
  });

  test("still builds each folder that the manual of version 0.1.0 applies by itself", async () => {
    const functions = ["traffic-target", "auth-policy", "route", "override-policy"].map((name) => `functions/${name}`);
    const overlays = ["no-opt-in", "verified-senders", "knative-webhooks", "scale-to-zero", "broker"].map(
      (name) => `overlays/${name}`,
    );
    const webhooks = [
      "webhooks/traffic-target",
      "webhooks/override-policy",
      "overlays/no-opt-in/webhooks",
      "overlays/knative-webhooks/webhooks",
    ];
    for (const folder of [
      "crds",
      "components/cert-manager",
      "components/monitoring",
      ...functions,
      ...overlays,
      ...webhooks,
    ]) {
      expect((await build(folder))[0].kind).toBeString();
    }
  });
});

test.each([
  ["Gateway", "gatewaies"],
  ["AuthPolicy", "authpolicies"],
  ["GatewayClass", "gatewayclasses"],
  ["Endpoints", "endpoints"],
])("Knative takes the resource of %s to be %s", (kind, plural) => expect(guessedPlural(kind)).toBe(plural));
