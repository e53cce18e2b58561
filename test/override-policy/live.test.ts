import { afterAll, beforeAll, expect, test } from "bun:test";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { ConfigMap, Deployment, Namespace, Pod } from "../../shared/cluster/core-kinds.ts";
import { configMap } from "../admission/support.ts";
import { eventually } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { serveWebhooks } from "../support/webhooks.ts";
import {
  annotate,
  condition,
  cop,
  copy,
  current,
  cvp,
  deployment,
  namespace,
  OPT_IN,
  op,
  pod,
  withResources,
} from "./support.ts";

const selecting = (kind: string, apiVersion = "v1") => [{ apiVersion, kind }];

liveSuite("override policies behind the API server", { crds: ["kinitiras"] }, (live) => {
  let mesh: Harness;
  let served;
  const kubectl = (args: string[], object) => live.kubectl([...args, "-f", "-", "-o", "json"], JSON.stringify(object));
  const apply = async (object) => JSON.parse(await kubectl(["apply"], object));
  const dryRun = async (object) => JSON.parse(await kubectl(["create", "--dry-run=server"], object));

  beforeAll(async () => {
    mesh = new Harness([overridePolicy], {
      cluster: live.cluster,
      env: { MESHWRIGHT_ADMIT_EXISTING: "apps/v1/Deployment" },
    });
    await live.cluster.create(Namespace, namespace("shop"));
    served = await serveWebhooks(live, mesh.app);
  });
  afterAll(() => Promise.all([served.stop(), mesh.app.close()]));

  test("a Pod with the opt-in label is mutated, can still be updated, and one without is not", async () => {
    const tolerations = [{ key: "spot", operator: "Exists" }];
    const cue =
      'object: _\npatches: [{op: "add", path: "/metadata/labels/app", value: object.spec.containers[0].name}]';
    const zone = {
      from: "k8s",
      path: "data.zone",
      k8s: { apiVersion: "v1", kind: "ConfigMap", labelSelector: { matchLabels: { for: "{{metadata.name}}" } } },
    };
    await live.cluster.create(ConfigMap, configMap({ labels: { for: "web" } }, { zone: "café" }));
    await apply(
      op(
        "pods",
        [{ template: { type: "tolerations", operation: "replace", tolerations }, cue }, copy(zone)],
        selecting("Pod"),
      ),
    );
    const opted = pod({}, { labels: OPT_IN });
    await eventually(async () => expect((await dryRun(opted)).metadata.labels.app).toBe("app"));

    const { metadata, spec } = await live.cluster.create(Pod, opted);
    expect([metadata.annotations, spec.tolerations[0], spec.tolerations.length]).toEqual([
      { copied: "café" },
      tolerations[0],
      3,
    ]);
    expect((await live.cluster.patch(Pod, metadata, { metadata: { labels: { app: null } } })).metadata.labels.app).toBe(
      "app",
    );
    expect((await dryRun(pod({}, { name: "plain" }))).metadata.labels).toBeUndefined();
  });

  test("a delete is denied with the policy's message", async () => {
    const rule = condition({ cond: "Exist", dataRef: current("metadata.annotations.keep"), message: "it is kept" });
    await apply(cvp("keep", [{ targetOperations: ["DELETE"], ...rule }], selecting("Namespace")));
    await live.cluster.create(Namespace, namespace("kept", { labels: OPT_IN, annotations: { keep: "" } }));
    const denial = "it is kept (ClusterValidatePolicy keep, rule 0)";
    await eventually(() =>
      expect(live.kubectl(["delete", "namespace", "kept", "--dry-run=server"])).rejects.toThrow(denial),
    );
    await expect(live.cluster.delete(Namespace, { name: "kept" })).rejects.toThrow(denial);
  });

  test("an unlabelled policy gains renderedCue, and applying it again changes nothing", async () => {
    const policy = cvp("rendered", [condition({ cond: "Exist", dataRef: current("spec.a") })], selecting("Widget"));
    const { spec, metadata } = await apply(policy);
    expect(spec.validateRules[0]).toMatchObject({
      renderedCue: expect.stringContaining("validate:"),
      template: { condition: { affectMode: "reject" } },
    });
    expect((await apply(policy)).metadata.generation).toBe(metadata.generation);
  });

  test("a bad policy is refused with its field path", async () => {
    await expect(apply(cop("bad", [{ cue: "patches: [" }]))).rejects.toThrow("spec.overrideRules[0].overriders.cue");
  });

  test("a policy's change arrives by the watch, and dry runs write nothing", async () => {
    const probe = configMap({ name: "probe", labels: OPT_IN });
    for (const version of ["1", "2"]) {
      await apply(cop("maps", [annotate("version", version)], selecting("ConfigMap")));
      mesh.calls.length = 0;
      await eventually(async () => expect((await dryRun(probe)).metadata.annotations).toEqual({ version }));
      await dryRun(cop("unstored", [annotate("a", "b")]));
      expect(mesh.writes).toEqual([]);
    }
    expect(await mesh.get(probe)).toBeUndefined();
    expect(await mesh.findings()).toEqual([]);
  });

  test("a policy reaches a Deployment that was there first, whatever the API server respells, and then rests", async () => {
    const web = await live.cluster.create(
      Deployment,
      deployment(withResources({ limits: { cpu: "1", memory: "1G" } }), { labels: OPT_IN }),
    );
    const template = (type, payload) => ({ template: { type, operation: "add", [type]: payload } });
    const term = { matchExpressions: [{ key: "zone", operator: "Exists", values: [] }] };
    const rules = [
      template("resourcesOversell", { memoryFactor: "0.5" }),
      template("resources", { requests: { cpu: "0.25" } }),
      template("tolerations", [{ key: "spot", operator: "Exists", value: "" }]),
      template("affinity", {
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } },
      }),
      { origin: ["hostNetwork", "topologySpreadConstraints"].map((type) => ({ type, operation: "replace" })) },
    ];
    await mesh.apply(cop("deployments", rules, selecting("Deployment", "apps/v1")));
    await eventually(async () => {
      await mesh.ping();
      expect((await mesh.get(web)).spec.template.spec.containers[0].resources.requests).toEqual({
        cpu: "250m",
        memory: "500M",
      });
    });
    await mesh.settle();
    await mesh.expectQuiet();
    expect(await mesh.findings()).toEqual([]);
  });

  test("our own failure is left to failurePolicy, but a rule's error is not", async () => {
    const k8s = { apiVersion: "v1", kind: "ConfigMap", name: "absent" };
    await apply(
      cvp("reading", [condition({ cond: "Exist", dataRef: { from: "k8s", path: "a", k8s } })], selecting("ConfigMap")),
    );
    const probe = configMap({ name: "failing", labels: OPT_IN });
    const ruleError = () => expect(dryRun(probe)).rejects.toThrow("ClusterValidatePolicy reading, rule 0");
    await eventually(ruleError);

    const { interceptor } = mesh;
    mesh.interceptor = ({ verb }, proceed) => (verb === "get" ? Promise.reject(new Error("broken")) : proceed());
    await expect(dryRun(probe)).rejects.toThrow("failed calling webhook");
    const ignore = JSON.stringify([{ op: "replace", path: "/webhooks/0/failurePolicy", value: "Ignore" }]);
    await live.kubectl([
      "patch",
      "validatingwebhookconfiguration/meshwright-override-policy",
      "--type=json",
      "-p",
      ignore,
    ]);
    await eventually(() => dryRun(probe));
    mesh.interceptor = interceptor;
    await ruleError();
  });
});
