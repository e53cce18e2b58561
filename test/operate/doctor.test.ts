import { beforeAll, describe, expect, test } from "bun:test";
import { certificateFaults } from "../../cli/operate/doctor/certificate.ts";
import { examine } from "../../cli/operate/doctor/doctor.ts";
import { hasPolicies, locateFunctions } from "../../cli/operate/installation.ts";
import { rateLimitPolicy } from "../../functions/rate-limit-policy/index.ts";
import { webhookConfigurations } from "../../shared/admission/configuration.ts";
import { CustomResourceDefinition, Lease } from "../../shared/cluster/core-kinds.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { createReader } from "../../shared/cluster/reader.ts";
import { writeState } from "../../shared/deploy/registration/credentials.ts";
import * as gateways from "../auth-policy/objects.ts";
import { build, buildWith, ofKind } from "../deploy/support.ts";
import { add, condition, cop, current, cvp, op } from "../override-policy/support.ts";
import { aLimitador, aRoute, aService } from "../route/objects.ts";
import { crdsOf } from "../support/api-server/crds.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { eventually, meshwright } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { createAuthority } from "../support/tls.ts";
import { heldPolicy } from "./legacy.ts";
import { applyAll, command, FUNCTIONS, idleRevision, operator } from "./support.ts";

const HOUR_MS = 3_600_000;
const [TRAFFIC, AUTH, ROUTE, OVERRIDE] = FUNCTIONS;
const base64 = (text: string) => Buffer.from(text).toString("base64");
const authority = createAuthority();

function secretFor(name: string, { cert, key } = authority.issue(`${name}-webhook.meshwright.svc`)) {
  const metadata = { namespace: "meshwright", name: `${name}-webhook-tls` };
  return { apiVersion: "v1", kind: "Secret", metadata, data: { "tls.crt": base64(cert), "tls.key": base64(key) } };
}

/** As the registrars would leave them. */
function credentials(rotatedAt = Date.now()) {
  return ["traffic-target", "override-policy"].map((name) => {
    const metadata = { namespace: "meshwright", name: `${name}-webhook-credentials` };
    const current = { secret: "abc", ...authority.issue(`${name}-webhook.meshwright.svc`) };
    return writeState({ apiVersion: "v1", kind: "Secret", metadata }, { version: 1, current, rotatedAt, replicas: "" });
  });
}

function meshConfig(mesh: string, name = "istio") {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "istio-system", name }, data: { mesh } };
}

const providers = (...names: string[]) =>
  JSON.stringify({ extensionProviders: names.map((name) => ({ name, envoyExtAuthzGrpc: { port: 50051 } })) });

describe("a webhook's certificate", () => {
  const host = "a-webhook.meshwright.svc";
  const pair = authority.issue(host);
  function reasons({ held = pair, ca = authority.ca, hours = 0, destination = { service: { name: "a" } } }) {
    const object = { kind: "MutatingWebhookConfiguration", metadata: { name: "a" } };
    const configurations = [{ object, entries: [{ clientConfig: { ...destination, caBundle: base64(ca) } }] }];
    const served = {
      title: "Secret a",
      pair: held,
      host,
      configurations,
      remedy: "",
      now: Date.now() + hours * HOUR_MS,
    };
    return certificateFaults(served).map(({ reason }) => reason);
  }

  test.each([
    ["a sound one", {}, []],
    ["one of several authorities", { ca: createAuthority().ca + authority.ca }, []],
    ["Windows line ends", { ca: authority.ca.replaceAll("\n", "\r\n") }, []],
    ["itself as the bundle", { ca: pair.cert }, []],
    ["no bundle", { ca: "" }, ["CertificateUntrusted"]],
    ["Knative's bundle, for a URL", { ca: createAuthority().ca, destination: { url: "https://a" } }, []],
    ["the last sixth of its life", { hours: 41 }, ["CertificateExpiring"]],
    ["a start in the future", { hours: -1, ca: pair.cert }, ["CertificateExpired"]],
    ["another key", { held: { ...pair, key: authority.issue().key } }, ["CertificateUnusable"]],
    ["no PEM", { held: { ...pair, cert: "text" } }, ["CertificateUnusable"]],
  ])("%s", (_, given, expected) => expect(reasons(given)).toEqual(expected));
});

// The tests build one cluster up, from bare to healthy, and then each gives it one fault and takes it away again.
liveSuite("doctor", { only: "project" }, (live) => {
  const admin = new Harness(FUNCTIONS, { cluster: live.cluster });
  const install = (...sets) => live.installCrds(sets.flatMap((set) => crdsOf(set, false)));
  const selecting = (kind: string, apiVersion = "apps/v1") => [{ apiVersion, kind }];
  let tree;
  let configurations;

  async function sectionsOf(factories = FUNCTIONS, { now = Date.now(), cluster = live.cluster, named = false } = {}) {
    const functions = await locateFunctions(factories, { cluster, env: {} });
    return examine(functions, { cluster, namespace: "meshwright", now, named });
  }
  const faultsOf = async (factory?, options?) =>
    (await sectionsOf(factory && [factory], options)).flatMap(({ faults }) => faults);
  const fault = (reason: string, problem = "", remedy = "", severity = "error") => ({
    reason,
    severity,
    problem: expect.stringContaining(problem),
    remedy: expect.stringContaining(remedy),
  });
  const part = (kind: string, name: string, apiVersion = "") =>
    ofKind([...tree, ...configurations], kind).find(
      (each) => each.metadata.name === name && each.apiVersion.includes(apiVersion),
    );

  /** As its controller would. */
  async function markReady(objects) {
    for (const object of objects) {
      if (object.kind === "Deployment") {
        const { replicas } = object.spec;
        await admin.patch(
          object,
          { status: { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas } },
          "status",
        );
      } else if (object.apiVersion.includes("knative")) {
        await admin.patch(object, { status: { conditions: [{ type: "Ready", status: "True" }] } }, "status");
      }
    }
  }

  async function restore(...objects) {
    await applyAll(live, objects);
    await markReady(objects);
  }

  async function dropCrds(...names: string[]) {
    await live.kubectl(["delete", "crd", ...names]);
    await eventually(async () => {
      for (const name of names) expect(await live.cluster.get(CustomResourceDefinition, { name })).toBeUndefined();
    });
  }

  beforeAll(async () => {
    tree = await buildWith("", ["rate-limits"]);
    // No server runs here, so the entries are for a label that nothing has.
    const clientConfig = { url: "https://127.0.0.1:1", caBundle: base64(authority.ca) };
    configurations = admin.app.functions
      .flatMap(({ name, webhook }) =>
        webhook ? webhookConfigurations(name, webhook, { clientConfig, excludedNamespaces: ["meshwright"] }) : [],
      )
      .map(({ metadata, webhooks, ...type }) => ({
        ...type,
        metadata: tree.find(
          (object) => object.kind === type.kind && object.metadata.name === `${metadata.name}-webhook`,
        ).metadata,
        webhooks: webhooks.map((entry) => ({ ...entry, objectSelector: { matchLabels: { nothing: "has-this" } } })),
      }));
  });

  test("a bare cluster lacks Knative, and the CRDs of a function only once that is asked for", async () => {
    expect(await faultsOf()).toMatchObject([
      fault("MissingCrd", "services.serving.knative.dev", "Knative Serving"),
      fault("MissingCrd", "apiserversources", "Knative Eventing"),
      fault("MissingCrd", "pingsources"),
      fault("NotInstalled"),
    ]);
    expect((await sectionsOf([AUTH]))[1]).toMatchObject({ lacks: ["authpolicies.kuadrant.io (v1beta2, v1)"] });
    expect(await faultsOf(AUTH, { named: true })).toContainEqual(
      expect.objectContaining(fault("MissingCrd", "authpolicies.kuadrant.io", "knative/crds")),
    );
  });

  test("before an install, it names the components that the CRDs call for, and a version that is too old", async () => {
    await install("knative", "istio", "smi/v1alpha1", "gateway-api", "kuadrant", "authorino/v0.15.0");
    await install("openshift", "kuadrant-apim", "limitador", "kinitiras");
    const sections = await sectionsOf();
    expect(sections.map(({ components }) => components)).toEqual([[], ["smi-v1alpha1"], [], ["rate-limits"], []]);
    expect(sections[2].faults[0]).toMatchObject(
      fault("MissingVersion", "serves v1beta2, but v1beta3", "Authorino 0.19"),
    );
    await dropCrds("authconfigs.authorino.kuadrant.io");
    await install("authorino");
  });

  test("a new install without those components has faults of every part", async () => {
    await applyAll(live, await build(""));
    const faults = await faultsOf();
    for (const expected of [
      fault("SourceCannotStart", "TrafficTarget in access.smi-spec.io/v1alpha3", "components/smi-v1alpha1"),
      fault("Unwatched", "RateLimitPolicy, Limitador", "components/rate-limits", "warning"),
      fault("NotReady", "Knative Service meshwright/route", "knative/image"),
      fault("NotReady", "auth-policy-adapter has 0 of 1", "kubectl describe"),
      fault("NoSweepYet", "route-limits", "sync route", "warning"),
      fault("WebhookNotRegistered", "meshwright-traffic-target-webhook is empty", "traffic-target-registrar"),
      fault("CertificateMissing", "override-policy-webhook-credentials", "override-policy-registrar"),
      fault("MeshConfigNotFound", "kuadrant-authorization", "", "warning"),
    ]) {
      expect(faults).toContainEqual(expect.objectContaining(expected));
    }
  });

  test("once those are mended it finds nothing, and the command exits 0", async () => {
    await dropCrds("traffictargets.access.smi-spec.io", "httproutegroups.specs.smi-spec.io");
    await install("smi");
    await restore(...tree);
    await admin.apply(
      meshConfig(providers("kuadrant-authorization", "authorino")),
      ...[aService(), aRoute("store"), gateways.policy("members", gateways.gateway())],
      cop("owners", [add("/metadata/labels/owner", "a")], selecting("Deployment")),
      cvp(
        "keep",
        [{ targetOperations: ["DELETE"], ...condition({ cond: "Exist", dataRef: current("/spec") }) }],
        selecting("Ingress", "networking.k8s.io/v1"),
      ),
    );
    await admin.ping();
    await restore(...configurations, ...credentials());
    await eventually(async () => expect(await faultsOf()).toEqual([]));

    const { code, stdout, stderr } = await meshwright(["doctor"], {
      runtime: "node",
      env: { KUBECONFIG: live.kubeconfig },
    });
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toContain("route\n  needs    knative/components/rate-limits\n  ok       crds, watches, rights,");
    expect(stdout).toMatch(/\n {2}swept +route-limits, \d+ (s|min) ago\n/);
  });

  test("an idle revision's Deployment is Knative's business, and no fault", async () => {
    await admin.apply(idleRevision(part("Service", "route", "knative")));
    expect(await faultsOf(ROUTE)).toEqual([]);
  });

  test("a right that a role has lost", async () => {
    const role = part("ClusterRole", "meshwright-auth-policy");
    await admin.patch(role, { rules: role.rules.filter(({ resources }) => resources[0] !== "authpolicies/status") });
    const problem = "ServiceAccount meshwright/auth-policy may not patch authpolicies/status (kuadrant.io).";
    await eventually(async () => expect(await faultsOf(AUTH)).toMatchObject([fault("MissingRights", problem)]));
    await restore(role);
    await eventually(async () => expect(await faultsOf(AUTH)).toEqual([]));
  });

  test("the rights that a setting of the install needs, and a setting that it would refuse", async () => {
    const service = part("Service", "override-policy", "knative");
    const withSetting = (value: string) => {
      const changed = structuredClone(service);
      changed.spec.template.spec.containers[0].env.push({ name: "MESHWRIGHT_MIRROR_TOKENS", value });
      return changed;
    };
    await restore(withSetting("true"));
    expect(await faultsOf(OVERRIDE)).toMatchObject([fault("MissingRights", "may not patch overridepolicies")]);
    await restore(withSetting("perhaps"));
    expect(await faultsOf(OVERRIDE)).toMatchObject([fault("InvalidSettings", "MESHWRIGHT_MIRROR_TOKENS")]);
    await restore(service);
  });

  test("a source that is not ready, a missing PingSource and a webhook with one replica", async () => {
    const [source, ping] = ["ApiServerSource", "PingSource"].map((kind) => part(kind, "traffic-target"));
    const server = part("Deployment", "traffic-target-webhook");
    const conditions = [{ type: "Ready", status: "False", reason: "NotFound", message: "no sink" }];
    await admin.patch(source, { status: { conditions } }, "status");
    await admin.patch(server, { status: { availableReplicas: 1 } }, "status");
    await admin.delete(ping);
    expect(await faultsOf(TRAFFIC)).toMatchObject([
      fault("MissingPart", "PingSource meshwright/traffic-target"),
      fault("NotReady", "(NotFound: no sink)", "kubectl describe apiserversources.sources.knative.dev traffic-target"),
      fault("NotReady", "1 of 2", "", "warning"),
    ]);
    await restore(source, ping, server);
  });

  test("a Broker and a Trigger that are not ready", async () => {
    const metadata = { ...part("PingSource", "route").metadata, name: "events" };
    const parts = await admin.apply(
      ...["Broker", "Trigger"].map((kind) => ({ apiVersion: "eventing.knative.dev/v1", kind, metadata, spec: {} })),
    );
    expect(await faultsOf(ROUTE)).toMatchObject([fault("NotReady", "Broker"), fault("NotReady", "Trigger")]);
    await admin.delete(...parts);
  });

  test("a sweep that is stale for its schedule, or that never came", async () => {
    const later = { now: Date.now() + HOUR_MS };
    expect(await faultsOf(AUTH, later)).toMatchObject([
      fault("StaleSweep", "auth-policy", "sync auth-policy --dry-run"),
    ]);
    const ping = part("PingSource", "auth-policy");
    await admin.patch(ping, { spec: { schedule: "0 * * * *" } });
    expect(await faultsOf(AUTH, later)).toEqual([]);
    await restore(ping);

    const lease = await live.cluster.get(Lease, { namespace: "meshwright", name: "meshwright-sweep-auth-policy" });
    await admin.delete(lease);
    expect(await faultsOf(AUTH, later)).toMatchObject([fault("StaleSweep")]);
    await admin.apply({ ...lease, metadata: { ...lease.metadata, uid: undefined, resourceVersion: undefined } });
  });

  test("pings that have stopped for three periods, but not a sweep that takes several", async () => {
    const name = { namespace: "meshwright", name: "meshwright-sweep-auth-policy" };
    const inMinutes = (minutes: number) => ({ now: Date.now() + minutes * 60_000 });
    const long = {
      "meshwright.io/completed-at": new Date(inMinutes(-10).now).toISOString(),
      "meshwright.io/resume-at": "x",
    };
    await live.cluster.patch(Lease, name, { metadata: { annotations: long } });
    expect(await faultsOf(AUTH, inMinutes(2.5))).toEqual([]);
    expect(await faultsOf(AUTH, inMinutes(3))).toMatchObject([fault("PingsStopped", "in 3 minutes", "ingress")]);
    const [{ ageSeconds }] = (await sectionsOf([AUTH]))[1].lastSweeps;
    expect(ageSeconds).toBeWithin(600, 700);
  });

  test("a rollout that is stuck behind old pods that still serve", async () => {
    const server = part("Deployment", "traffic-target-webhook");
    await admin.patch(server, { status: { replicas: 3, updatedReplicas: 1 } }, "status");
    const unfinished = fault("RolloutUnfinished", "2 of its earlier pods", "", "warning");
    expect(await faultsOf(TRAFFIC)).toMatchObject([unfinished]);

    const { metadata, spec } = server.spec.template;
    const [pod] = await admin.apply({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { ...metadata, namespace: "meshwright", name: "new" },
      spec,
    });
    const waitFor = (reason: string) => {
      const container = {
        name: "meshwright",
        image: "a",
        imageID: "",
        ready: false,
        restartCount: 0,
        state: { waiting: { reason } },
      };
      return admin.patch(pod, { status: { containerStatuses: [container] } }, "status");
    };
    await waitFor("ContainerCreating");
    expect(await faultsOf(TRAFFIC)).toMatchObject([unfinished]);
    await waitFor("CrashLoopBackOff");
    expect(await faultsOf(TRAFFIC)).toMatchObject([
      fault("StuckRollout", "CrashLoopBackOff", "describe pods new"),
      unfinished,
    ]);
    await admin.delete(pod);

    const conditions = [{ type: "Progressing", status: "False", reason: "ProgressDeadlineExceeded", message: "late" }];
    await admin.patch(server, { status: { conditions } }, "status");
    expect(await faultsOf(TRAFFIC)).toMatchObject([fault("StuckRollout", "ProgressDeadlineExceeded")]);
    await admin.patch(server, { status: { conditions: null } }, "status");
    await restore(server);
  });

  test("a sweep that gets nowhere is a warning at first, and then an error", async () => {
    const name = { namespace: "meshwright", name: "meshwright-sweep-auth-policy" };
    const annotate = (annotations) => live.cluster.patch(Lease, name, { metadata: { annotations } });
    await annotate({ "meshwright.io/stuck-scopes": "6", "meshwright.io/completed-at": new Date().toISOString() });
    expect(await faultsOf(AUTH)).toMatchObject([fault("StuckSweep", "6 scopes", "sync auth-policy", "warning")]);
    expect(await faultsOf(AUTH, { now: Date.now() + HOUR_MS / 10 })).toMatchObject([fault("StuckSweep", "6 scopes")]);
    await annotate({ "meshwright.io/stuck-scopes": null });
  });

  test("a certificate that has expired, has another name or another authority", async () => {
    const certificates = async (options?) =>
      (await faultsOf(TRAFFIC, options)).filter(({ check }) => check === "certificate");
    expect((await certificates({ now: Date.now() + 72 * HOUR_MS }))[0]).toMatchObject(fault("CertificateExpired"));
    await admin.apply(secretFor("traffic-target", createAuthority().issue("other.svc")));
    expect(await certificates()).toMatchObject([
      fault("CertificateMisnamed", "traffic-target-webhook.meshwright.svc", "issues its own", "warning"),
    ]);
    await admin.apply(secretFor("traffic-target"));

    const own = configurations.find(({ metadata }) => metadata.name === "meshwright-traffic-target-webhook");
    const [entry] = own.webhooks;
    const service = { namespace: "meshwright", name: "traffic-target-webhook" };
    await admin.patch(own, {
      webhooks: [{ ...entry, clientConfig: { service, caBundle: base64(createAuthority().ca) } }],
    });
    expect(await certificates()).toMatchObject([fault("CertificateUntrusted", "meshwright-traffic-target-webhook")]);
    await admin.patch(own, { webhooks: own.webhooks });
  });

  test("a webhook that is switched off, and a registrar that has stopped", async () => {
    const own = configurations.find(({ metadata }) => metadata.name === "meshwright-traffic-target-webhook");
    const annotate = (value) => admin.patch(own, { metadata: { annotations: { "meshwright.io/disabled": value } } });
    await annotate("true");
    await restore(...credentials(Date.now() - HOUR_MS));
    expect(await faultsOf(TRAFFIC)).toMatchObject([
      fault("WebhookDisabled", "", "meshwright.io/disabled-"),
      fault("RegistrarStalled", "60 minutes"),
    ]);
    await annotate(null);
    await restore(...credentials());
  });

  test("a policy whose kind, operation or namespace no rule covers", async () => {
    const own = configurations.filter(({ metadata }) => metadata.name === "meshwright-override-policy-webhook");
    const rule = {
      apiGroups: ["networking.k8s.io"],
      apiVersions: ["v1"],
      resources: ["ingresses"],
      operations: ["CREATE"],
    };
    for (const each of own) await admin.patch(each, { webhooks: [{ ...each.webhooks[0], rules: [rule] }] });
    const excluded = op("system", [add("/a", 1)], selecting("Ingress", "networking.k8s.io/v1"), "kube-system");
    await eventually(() => admin.apply(excluded));
    expect(await faultsOf(OVERRIDE)).toMatchObject([
      fault("NamespaceNotCovered", "OverridePolicy kube-system/system"),
      fault("KindNotCovered", "owners never runs on apps/v1 Deployment", "MutatingWebhookConfiguration"),
      fault("KindNotCovered", "keep never runs on DELETE of networking.k8s.io/v1 Ingress", "Validating"),
    ]);
    await admin.delete(excluded);
    await restore(...own);
  });

  test("an extension provider that one revision of Istio lacks, or that is no authorizer", async () => {
    const canary = meshConfig("extensionProviders:\n- {name: authorino, zipkin: {port: 9411}}\n", "istio-canary");
    await admin.apply(canary);
    expect(await faultsOf()).toMatchObject([
      fault("MissingProvider", 'istio-canary declares no external authorizer named "kuadrant-authorization"'),
      fault("MissingProvider", '"authorino", so Istio denies the requests of Route shop/store'),
    ]);
    await admin.apply(meshConfig("a: [", "istio-canary"));
    expect(await faultsOf(AUTH)).toMatchObject([fault("MeshConfigUnreadable")]);
    await admin.delete(canary);
  });

  test("a Route that asks for limits without a Limitador", async () => {
    await admin.apply(aRoute("store", { policy: "basic" }));
    expect(await faultsOf(ROUTE)).toMatchObject([fault("LimitadorNotFound", "Route shop/store")]);
    await admin.apply(aLimitador());
  });

  test("each Go operator that still runs, and what one has left behind", async () => {
    const running = [
      operator("smi", "deislabs/smi-adapter-istio:latest"),
      operator("kuadrant-operator-controller-manager", "example.com/renamed"),
      operator("routes", `example.com/kuadrant-controller@sha256:${"0".repeat(64)}`),
      operator("admission", "example.com/kinitiras-webhook:v0.2.2"),
    ];
    const service = { namespace: "kinitiras-system", name: "kinitiras-webhook" };
    const entry = {
      name: "webhook.kinitiras.io",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { service },
    };
    const registration = { ...configurations[0], metadata: { name: "kinitiras-webhook" }, webhooks: [entry] };
    const innocent = [operator("stopped", "kuadrant-operator", 0), operator("docs", "kuadrant-operator-docs")];
    await admin.apply(...running, ...innocent, registration, heldPolicy("basic"));
    expect(await faultsOf()).toMatchObject([
      fault("OperatorRunning", "smi-adapter-istio", "kubectl scale deployment smi"),
      fault("OperatorRunning", "kuadrant-operator"),
      fault("OperatorRunning", "kuadrant-controller"),
      fault("NotAdopted", "RateLimitPolicy shop/basic", "sync route --adopt", "warning"),
      fault("OperatorRunning", "still calls kinitiras", "kubectl delete mutatingwebhookconfiguration"),
      fault("OperatorRunning", "kinitiras still runs"),
    ]);
    expect((await admin.get(heldPolicy("basic"))).metadata.finalizers).toHaveLength(1);

    const { code, stdout } = await command(live, ["doctor", "traffic-target", "-o", "json"]);
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({ healthy: false, sections: [{}, { faults: [{ check: "operator" }] }] });
  });

  test("a missing CRD is a warning for a function that has no policy, and an error for one that has", async () => {
    await dropCrds("authconfigs.authorino.kuadrant.io", "traffictargets.access.smi-spec.io");
    const crdFaults = async (factory) => (await faultsOf(factory)).filter(({ check }) => check === "crds");
    await eventually(async () => {
      expect(await crdFaults(TRAFFIC)).toMatchObject([fault("MissingCrd", "traffictargets", "", "warning")]);
      expect(await crdFaults(AUTH)).toMatchObject([fault("MissingCrd", "authconfigs")]);
    });
    await admin.patch(part("Deployment", "traffic-target-webhook"), { status: { availableReplicas: 0 } }, "status");
    expect(await faultsOf(TRAFFIC)).toContainEqual(
      expect.objectContaining(fault("NotReady", "traffic-target-webhook")),
    );
  });

  test("a Route that asks for no protection is no policy", async () => {
    const mesh = new Harness([ROUTE]);
    const [deployed] = await locateFunctions([ROUTE], { cluster: mesh.cluster, env: {} });
    const console = aRoute("console");
    await mesh.apply({ ...console, metadata: { ...console.metadata, labels: {}, annotations: {} } });
    expect(await hasPolicies(createReader(mesh.cluster), deployed)).toBe(false);
    await mesh.apply(aRoute("shop"));
    expect(await hasPolicies(createReader(mesh.cluster), deployed)).toBe(true);
  });

  test("an optional CRD in a version that nothing reads is a warning", async () => {
    const old = { group: "kuadrant.io", kind: "RateLimitPolicy", plural: "ratelimitpolicies", versions: ["v1beta2"] };
    await live.installCrds([standInCrd(old)]);
    expect(await faultsOf(rateLimitPolicy, { named: true })).toContainEqual(
      expect.objectContaining(fault("MissingVersion", "ratelimitpolicies.kuadrant.io serves v1beta2", "", "warning")),
    );
  });

  test("a check that the user may not make is an error, and the wrong namespace is refused", async () => {
    const KUBECONFIG = await live.kubeconfigFor("default", "visitor");
    await live.kubectl(["create", "clusterrole", "visitor", "--verb=list", "--resource=services.serving.knative.dev"]);
    await live.kubectl([
      "create",
      "clusterrolebinding",
      "visitor",
      "--clusterrole=visitor",
      "--serviceaccount=default:visitor",
    ]);
    const [, section] = await eventually(() =>
      sectionsOf([TRAFFIC], { cluster: connectCluster({ env: { KUBECONFIG } }) }),
    );
    expect(section.passed).toEqual([]);
    expect(section.faults[0]).toMatchObject(fault("NotChecked", "forbidden", "has that right"));

    const elsewhere = locateFunctions([ROUTE], { cluster: live.cluster, env: { MESHWRIGHT_NAMESPACE: "other" } });
    await expect(elsewhere).rejects.toThrow("route runs in meshwright, not in other; set MESHWRIGHT_NAMESPACE");
  });
});
