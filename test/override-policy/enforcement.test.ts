/** What only a real API server shows: subresources, immutable fields, defaults and reinvocation. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { DOTLESS_KINDS } from "../../functions/override-policy/policy/served-kinds.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { withDefaults } from "../../shared/admission/defaults.ts";
import { Deployment, Job, Pod } from "../../shared/cluster/core-kinds.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { eventually } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { serveWebhooks } from "../support/webhooks.ts";
import { LABEL } from "../traffic-target/shop.ts";
import { add, condition, cop, current, cvp, deployment, namespace, OPT_IN, op, pod } from "./support.ts";

const named = (name: string, kind = "Pod", apiVersion = "v1") => [{ apiVersion, kind, name }];
const forbid = (path: string) => condition({ cond: "Exist", dataRef: current(path), message: `no ${path}` });
const atMost = (path: string, value) => condition({ cond: "Gt", dataRef: current(path), value, message: "too much" });
const MIRROR = `object: _
patches: [for i, c in object.spec.containers {op: "replace", path: "/spec/containers/\\(i)/image", value: "mirror/\\(c.image)"}]`;

/** Its name sorts after ours, so the API server calls it later. */
const injector = () => ({
  name: "sidecars",
  webhook: webhookBuilder()
    .mutate({ kinds: [Pod], operations: ["CREATE"] }, ({ metadata, spec }) => {
      if (metadata.labels?.inject) spec.containers.push({ name: "proxy", image: "proxy:1" });
    })
    .build(),
});

liveSuite("enforcement", { crds: ["kinitiras"], only: "project" }, (live) => {
  let mesh: Harness;
  let served;
  const kubectl = (command: string, object?) =>
    live.kubectl([...command.split(" "), "-n", "shop"], JSON.stringify(object));
  const dryRun = async (object) => JSON.parse(await kubectl("create --dry-run=server -o json -f -", object));
  const patch = (target: string, body) => kubectl(`patch ${target} -p ${JSON.stringify(body)}`);

  /** Resolves once the webhook's watch has delivered them. */
  async function applyPolicies(...policies) {
    await mesh.apply(...policies);
    await Bun.sleep(300);
  }

  beforeAll(async () => {
    mesh = new Harness([overridePolicy, trafficTarget, injector], { cluster: live.cluster });
    await mesh.apply(namespace("shop"));
    served = await serveWebhooks(live, mesh.app);
  });
  afterAll(() => Promise.all([served.stop(), mesh.app.close()]));

  test("a validation with a selector needs no label, one without keeps the opt-in, and kube-system stays excluded", async () => {
    const strip = { origin: [{ type: "labels", operation: "replace", replace: true, labels: { team: "a" } }] };
    await applyPolicies(
      cvp("host-network", [forbid("spec.hostNetwork")], [{ apiVersion: "v1", kind: "Pod" }]),
      cvp("host-pid", [forbid("spec.hostPID")]),
      op("strip", [strip], named("stripped")),
    );
    await expect(dryRun(pod({ hostNetwork: true }))).rejects.toThrow("no spec.hostNetwork");
    await dryRun(pod({ hostPID: true }));
    await expect(dryRun(pod({ hostPID: true }, { name: "stripped", labels: OPT_IN }))).rejects.toThrow(
      "no spec.hostPID",
    );
    await live.cluster.create(Pod, pod({ hostNetwork: true }, { namespace: "kube-system" }));
  });

  test("a validation sees an ephemeral container and a resize", async () => {
    const rules = [
      forbid("spec.ephemeralContainers[0].securityContext"),
      atMost("spec.containers[0].resources.limits.memory", { string: "2Gi" }),
    ];
    await applyPolicies(cvp("running", rules, named("running")));
    const container = (memory: string) => ({
      name: "app",
      image: "web:1",
      resources: { requests: { memory: "1Mi" }, limits: { memory } },
    });
    await live.cluster.create(Pod, pod({ containers: [container("1Gi")] }, { name: "running" }));
    const resize = (memory: string) =>
      patch("pod running --subresource resize", { spec: { containers: [container(memory)] } });
    const debug = async (more) => {
      const ephemeralContainers = [{ name: "debug", image: "sh", ...more }];
      const stored = await mesh.get(pod({}, { name: "running" }));
      await live.kubectl(
        ["replace", "--raw", "/api/v1/namespaces/shop/pods/running/ephemeralcontainers", "-f", "-"],
        JSON.stringify({ ...stored, spec: { ...stored.spec, ephemeralContainers } }),
      );
    };
    await expect(debug({ securityContext: { runAsUser: 0 } })).rejects.toThrow("no spec.ephemeralContainers");
    await debug({});
    await expect(resize("16Gi")).rejects.toThrow("too much");
    await resize("1500Mi");
  });

  test("a scale is judged as its parent with the new count", async () => {
    const shrinks = condition({
      cond: "Lt",
      dataRef: current("spec.replicas"),
      valueRef: { from: "old", path: "spec.replicas" },
      message: "no shrinking",
    });
    const selector = { apiVersion: "apps/v1", kind: "Deployment", labelSelector: { matchLabels: { tier: "web" } } };
    await applyPolicies(cvp("replicas", [atMost("spec.replicas", { integer: 5 }), shrinks], [selector]));
    await mesh.apply(deployment({}, { labels: { tier: "web" } }), deployment({}, { name: "other" }));
    await kubectl("scale deployment web --replicas 5");
    await expect(kubectl("scale deployment web --replicas 6")).rejects.toThrow("too much");
    await expect(kubectl("scale deployment web --replicas 0")).rejects.toThrow("no shrinking");
    await kubectl("scale deployment other --replicas 6");
  });

  test("the scale of a selected kind that may not be read is refused, with the remedy", async () => {
    const crd = standInCrd({
      group: "example.com",
      kind: "Fleet",
      plural: "fleets",
      versions: ["v1"],
      status: false,
      namespaced: true,
    });
    crd.spec.versions[0].subresources = {
      scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" },
    };
    await live.installCrds([crd]);
    await applyPolicies(
      cvp("fleets", [atMost("spec.replicas", { integer: 5 })], named("capped", "Fleet", "example.com/v1")),
    );
    for (const name of ["capped", "free"]) {
      await mesh.apply({
        apiVersion: "example.com/v1",
        kind: "Fleet",
        metadata: { namespace: "shop", name },
        spec: { replicas: 1 },
      });
    }
    await eventually(() => kubectl("scale fleet free --replicas 9"));
    await expect(kubectl("scale fleet capped --replicas 9")).rejects.toThrow(
      "add example.com/v1/Fleet to MESHWRIGHT_REFERENCE_KINDS",
    );
  });

  test("a Pod and a Job that are older than an override can lose their finalizers, and be relabelled", async () => {
    const metadata = { namespace: "shop", name: "held", labels: OPT_IN, finalizers: ["example.com/hold"] };
    const job = {
      apiVersion: "batch/v1",
      kind: "Job",
      metadata,
      spec: { template: { spec: pod({ restartPolicy: "Never" }).spec } },
    };
    await mesh.apply(pod({}, metadata), job);
    const tolerate = {
      template: { type: "tolerations", operation: "add", tolerations: [{ key: "batch", operator: "Exists" }] },
    };
    const mark = add("/metadata/labels/seen", "yes");
    await applyPolicies(
      cop(
        "pods",
        [
          add("/spec/containers/0/env/-", { name: "A", value: "b" }),
          { cue: 'patches: [{op: "add", path: "/spec/hostname", value: "a"}]' },
          mark,
        ],
        named("held"),
      ),
      cop("jobs", [tolerate, mark], named("held", "Job", "batch/v1")),
    );
    for (const kind of [Pod, Job]) {
      const update = async (changes) => (await live.cluster.patch(kind, metadata, { metadata: changes })).metadata;
      expect((await update({ finalizers: null })).finalizers).toBeUndefined();
      expect((await update({ labels: { touched: "yes" } })).labels.seen).toBe("yes");
    }
  });

  test("appends and a rule that compounds change a Deployment once, whatever the API server adds to them", async () => {
    const at = "/spec/template/spec";
    const sidecar = {
      name: "log",
      image: "log:1",
      ports: [{ containerPort: 81 }],
      resources: { limits: { cpu: 0.5 } },
      stdin: false,
    };
    const appends = [
      [`${at}/containers/-`, sidecar],
      [`${at}/containers/0/ports/-`, { containerPort: 80 }],
      [`${at}/containers/0/args/-`, "--set"],
      [`${at}/containers/0/args/-`, "b=2"],
      [`${at}/volumes/0`, { name: "settings", configMap: { name: "settings" } }],
    ].map(([path, value]) => ({ op: "add", path, value }));
    const cue = `object: _\npatches: [{op: "replace", path: "${at}/containers/0/image", value: "mirror/" + object.spec.template.spec.containers[0].image}]`;
    await applyPolicies(cop("appends", [{ plaintext: appends }, { cue }], named("grown", "Deployment", "apps/v1")));
    const podSpec = {
      containers: [{ name: "app", image: "web:1", args: ["--set", "a=1"] }],
      volumes: [{ name: "tmp", emptyDir: {} }],
    };
    const created = await live.cluster.create(Deployment, deployment(podSpec, { name: "grown", labels: OPT_IN }));
    expect(created.spec.template.spec).toMatchObject({
      containers: [
        { image: "mirror/web:1", args: ["--set", "a=1", "--set", "b=2"], ports: [{ containerPort: 80 }] },
        { name: "log" },
      ],
      volumes: [{ name: "settings" }, { name: "tmp" }],
    });
    const touched = await live.cluster.patch(Deployment, created.metadata, {
      metadata: { labels: { touched: "yes" } },
    });
    expect(touched.spec).toEqual(created.spec);

    await kubectl("set image deployment/grown app=web:2");
    expect((await mesh.get(created)).spec.template.spec.containers[0].image).toBe("mirror/web:2");
  });

  test("overrides reach a container that a later webhook injects, and do nothing twice", async () => {
    const harden =
      'object: _\npatches: [for i, _ in object.spec.containers {op: "add", path: "/spec/containers/\\(i)/securityContext/runAsNonRoot", value: true}]';
    const oversell = {
      origin: [{ type: "resourceOversell", operation: "replace", resourcesOversell: { requests: { cpu: "0.5" } } }],
    };
    await applyPolicies(
      cop(
        "injected",
        [{ cue: harden }, { cue: MIRROR }, oversell, add("/spec/containers/0/args/-", "-v")],
        named("injected"),
      ),
    );
    const containers = [{ name: "app", image: "web:1", resources: { requests: { cpu: "1" } } }];
    const { spec } = await dryRun(pod({ containers }, { name: "injected", labels: { ...OPT_IN, inject: "yes" } }));
    const securityContext = { runAsNonRoot: true };
    expect(spec.containers).toMatchObject([
      { image: "mirror/web:1", args: ["-v"], resources: { requests: { cpu: "500m" } }, securityContext },
      { name: "proxy", securityContext },
    ]);
  });

  test("the account label cannot be changed through a Pod's status, whose other writes are not even sent", async () => {
    const { metadata } = await live.cluster.create(Pod, pod({ serviceAccountName: "web" }, { name: "status" }));
    const writeStatus = (body) => live.cluster.patch(Pod, metadata, body, { subresource: "status" });
    const forged = { metadata: { labels: { [LABEL]: "admin" } }, spec: { serviceAccountName: "admin" } };
    for (const body of [forged, { metadata: { labels: null } }])
      expect((await writeStatus(body)).metadata.labels).toEqual({ [LABEL]: "web" });

    const reviews = async () =>
      (await (await mesh.app.request("/metrics")).text()).match(/^.*_count.*traffic-target.*$/gm);
    const before = await reviews();
    await writeStatus({ status: { message: "running" } });
    expect(await reviews()).toEqual(before);
  });

  test("a selector for a kind that does not exist gets a warning, by the same kinds as offline", async () => {
    const create = (selector) =>
      kubectl("create --dry-run=server --warnings-as-errors -f -", cvp("typo", [forbid("spec.a")], [selector]));
    for (const [apiVersion, kind] of [
      ["v1", "Pods"],
      ["core/v1", "Pod"],
      ["example.org/v1", "Widget"],
    ]) {
      await expect(create({ apiVersion, kind })).rejects.toThrow(`there is no kind ${kind} in ${apiVersion}`);
    }
    await create({ apiVersion: "networking.k8s.io/v1", kind: "Ingress" });

    const { groups } = JSON.parse(await live.kubectl(["get", "--raw", "/apis"]));
    const dotless = groups
      .filter(({ name }) => !name.includes("."))
      .flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion));
    for (const apiVersion of ["v1", ...dotless]) {
      const kinds = (await live.cluster.resources(apiVersion))
        .filter(({ name }) => !name.includes("/"))
        .map(({ kind }) => kind);
      expect(kinds.sort()).toEqual(DOTLESS_KINDS.get(apiVersion).toSorted());
    }
  });

  test("render's defaults for Pods and pod templates are the API server's", async () => {
    const probe = { httpGet: { port: 80 } };
    const podSpec = {
      serviceAccountName: "web",
      initContainers: [{ name: "init", image: "registry.example:5000/init", resources: { limits: { cpu: 2 } } }],
      containers: [
        {
          name: "a",
          image: "web:1",
          ports: [{ containerPort: 80 }],
          livenessProbe: probe,
          readinessProbe: { ...probe, periodSeconds: 3 },
          resources: { limits: { cpu: 0.5, memory: "256Mi" }, requests: { cpu: "100m" } },
        },
        {
          name: "b",
          image: "web:latest",
          env: [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
        },
        { name: "c", image: `web@sha256:${"0".repeat(64)}`, startupProbe: { tcpSocket: { port: 80 } } },
      ],
      tolerations: [{ key: "node.kubernetes.io/unreachable", operator: "Exists" }],
      volumes: [
        { name: "a", configMap: { name: "a" } },
        { name: "b", secret: { secretName: "b" } },
        { name: "c", hostPath: { path: "/c" } },
      ],
    };
    const home = { namespace: "kube-system" };
    const withoutCount = deployment(podSpec, home);
    withoutCount.spec.replicas = undefined;
    const create = async (object) =>
      JSON.parse(await live.kubectl(["create", "--dry-run=server", "-o", "json", "-f", "-"], JSON.stringify(object)));
    for (const given of [
      pod(podSpec, { ...home, name: "a" }),
      pod({ ...podSpec, hostNetwork: true }, { ...home, name: "a" }),
    ]) {
      expect(withDefaults(given).spec).toEqual((await create(given)).spec);
    }
    const [{ spec: ours }, { spec: real }] = [withDefaults(withoutCount), await create(withoutCount)];
    expect([ours.replicas, ours.template.spec]).toEqual([real.replicas, real.template.spec]);
  });

  test("while the webhook is down, a Pod may come without the account label, but cannot take a wrong one", async () => {
    await live.kubectl([
      "delete",
      "mutatingwebhookconfiguration,validatingwebhookconfiguration",
      "meshwright-override-policy",
    ]);
    await live.kubectl(["delete", "mutatingwebhookconfiguration", "meshwright-sidecars"]);
    await served.stop();
    const asWeb = (labels) => dryRun(pod({ serviceAccountName: "web" }, { name: "late", labels }));
    await eventually(() => asWeb({}));
    await asWeb({ [LABEL]: "web" });
    const refusal = 'failed calling webhook "wrong-label';
    await expect(asWeb({ [LABEL]: "admin" })).rejects.toThrow(refusal);
    const stored = { namespace: "shop", name: "status" };
    for (const subresource of [undefined, "status"]) {
      const label = (labels) => live.cluster.patch(Pod, stored, { metadata: { labels } }, { subresource });
      for (const value of ["admin", null]) await expect(label({ [LABEL]: value })).rejects.toThrow(refusal);
      await label({ other: subresource ?? "main" });
    }
  });
});
