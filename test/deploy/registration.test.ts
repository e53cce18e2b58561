/** One install of the webhooks, taken through its life on a real API server. Each test goes on from the one before. */
import { beforeAll, expect, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { connect } from "node:tls";
import { ClusterOverridePolicy, ClusterValidatePolicy } from "../../functions/override-policy/policy/kinds.ts";
import { ConfigMap, Namespace, Pod, Secret } from "../../shared/cluster/core-kinds.ts";
import { ROTATE_AFTER_MS } from "../../shared/deploy/registration/rotation.ts";
import { configMap, reviewOf } from "../admission/support.ts";
import { LOOP } from "../override-policy/cue/programs.ts";
import { annotate, condition, cop, copy, current, cvp, namespace, OPT_IN, pod } from "../override-policy/support.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { eventually, ROOT, servers } from "../support/cli.ts";
import { liveSuite } from "../support/live.ts";
import { createAuthority } from "../support/tls.ts";
import { asList, build, NAMESPACE, TREE } from "./support.ts";
import { dryRun, underLoad, WebhookRig } from "./webhook-rig.ts";

const DAY_MS = 86_400_000;
const HOST = `override-policy-webhook.${NAMESPACE}.svc`;
const PODS = [{ apiVersion: "v1", kind: "Pod" }];
const selecting = (apiVersion: string, kind: string) => [{ apiVersion, kind }];
const forbid = (path: string) => condition({ cond: "Exist", dataRef: current(path), message: `no ${path}` });

liveSuite("a webhook that registers itself", { crds: ["knative", "kinitiras"], only: "project" }, (live) => {
  const rig = new WebhookRig(live, servers(), "override-policy");
  const createPod = (spec = {}, metadata = {}) => dryRun(live, "/api/v1/namespaces/shop/pods", pod(spec, metadata));
  const expectMutated = async () =>
    expect((await createPod({}, { labels: OPT_IN })).metadata.annotations).toEqual({ copied: "hunter2" });
  const rulesIn = async (phase) =>
    (await rig.entries(phase))
      .filter(({ name }) => !name.startsWith("policies."))
      .flatMap(({ name, rules }) =>
        rules.map((rule) => `${name.split(".")[0]} ${rule.apiVersions}/${rule.resources} ${rule.operations}`),
      );
  let installed;

  /** As a pod could post it, straight to a replica. */
  function postReview(path: string, localAddress = "127.0.0.1"): Promise<{ status: number; body: string }> {
    const options = {
      method: "POST",
      headers: { "content-type": "application/json" },
      rejectUnauthorized: false,
      agent: false,
      localAddress,
    };
    const { url } = rig.replicas.find(({ isReady }) => isReady);
    return new Promise((resolve, reject) => {
      request(url + path, options, async (response) =>
        resolve({ status: response.statusCode, body: (await response.toArray()).join("") }),
      )
        .on("error", reject)
        .end(JSON.stringify(reviewOf(pod({}, { labels: OPT_IN }))));
    });
  }
  const pathWith = (secret: string) => `/${secret}/override-policy/mutate/overrides`;

  const servedCertificate = (): Promise<string> =>
    new Promise((resolve, reject) => {
      const socket = connect({ host: "127.0.0.1", port: rig.port, rejectUnauthorized: false }, () => {
        resolve(socket.getPeerCertificate().fingerprint256);
        socket.end();
      }).on("error", reject);
    });
  const fingerprint = ({ cert }) => new X509Certificate(cert).fingerprint256;

  beforeAll(async () => {
    installed = await build("functions/override-policy");
    await live.kubectl(["apply", "-f", "-"], asList(installed));
    await rig.routeService();
    await live.cluster.create(Namespace, namespace("shop"));
    await live.cluster.create(ConfigMap, configMap({}, { password: "hunter2" }));
    // The first certificate is issued nine months ago, so that its renewal can fall due within the test.
    rig.clockOffset = -270 * DAY_MS;
    await rig.startRegistrar(installed);
  });

  test("nothing is registered before a replica is ready, and with no policy only the policies are", async () => {
    await eventually(async () => expect(await rig.state()).toBeDefined());
    await Bun.sleep(500);
    expect([await rig.entries("mutate"), await rig.entries("validate")]).toEqual([[], []]);

    await Promise.all([rig.addReplica(installed), rig.addReplica(installed)]);
    const badPolicy = ["/apis/policy.kcloudlabs.io/v1alpha1/clusteroverridepolicies", cop("bad", [{ template: {} }])];
    await eventually(() => expect(dryRun(live, ...badPolicy)).rejects.toThrow("overriders.template"));
    expect([await rulesIn("mutate"), await rulesIn("validate")]).toEqual([[], []]);
  });

  test("the API server is sent the kinds and operations that policies select", async () => {
    const password = {
      from: "k8s",
      path: "data.password",
      k8s: { apiVersion: "v1", kind: "ConfigMap", name: "settings" },
    };
    await live.cluster.create(
      ClusterOverridePolicy,
      cop("copy", [{ targetOperations: ["CREATE"], overriders: copy(password) }], PODS),
    );
    await live.cluster.create(
      ClusterValidatePolicy,
      cvp("host", [{ targetOperations: ["CREATE"], ...forbid("spec.hostNetwork") }], PODS),
    );
    await eventually(expectMutated);
    await eventually(() => expect(createPod({ hostNetwork: true })).rejects.toThrow("no spec.hostNetwork"));
    expect(await rulesIn("mutate")).toEqual(["overrides v1/pods CREATE", "overrides-again v1/pods CREATE"]);
    expect(await rulesIn("validate")).toEqual(["validations v1/pods CREATE"]);
  });

  test("a validation is not skipped by writing another version of the kind", async () => {
    const policies = [
      ["v1", "spec.absent"],
      ["v2", "spec.metrics"],
    ].map(([version, path]) =>
      cvp(`hpa-${version}`, [forbid(path)], selecting(`autoscaling/${version}`, "HorizontalPodAutoscaler")),
    );
    for (const policy of policies) await live.cluster.create(ClusterValidatePolicy, policy);
    const spec = { maxReplicas: 2, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" } };
    const inV1 = ["/apis/autoscaling/v1/namespaces/shop/horizontalpodautoscalers", { metadata: { name: "web" }, spec }];
    await eventually(() => expect(dryRun(live, ...inV1)).rejects.toThrow("no spec.metrics"));
    for (const { metadata } of policies) await live.cluster.delete(ClusterValidatePolicy, metadata);
    await eventually(async () => expect(await rulesIn("validate")).toEqual(["validations v1/pods CREATE"]));
  });

  test("the first object of a CRD that comes after its policy is validated, whatever its plural", async () => {
    await live.cluster.create(
      ClusterValidatePolicy,
      cvp("mice", [forbid("spec")], selecting("example.com/v1", "Mouse")),
    );
    await eventually(async () => expect(await rulesIn("validate")).toContain("validations v1/* CREATE,UPDATE,DELETE"));
    await live.installCrds([
      standInCrd({
        group: "example.com",
        kind: "Mouse",
        plural: "mice",
        versions: ["v1"],
        status: false,
        namespaced: true,
      }),
    ]);
    const mouse = { apiVersion: "example.com/v1", kind: "Mouse", metadata: { name: "a" }, spec: {} };
    await expect(dryRun(live, "/apis/example.com/v1/namespaces/shop/mice", mouse)).rejects.toThrow("no spec");
    rig.clockOffset += 10_000;
    await eventually(async () =>
      expect(await rulesIn("validate")).toContain("validations v1/mice CREATE,UPDATE,DELETE"),
    );
  });

  test("a review without the secret gets no answer, and neither does a Pod that has it", async () => {
    const { secret } = (await rig.settle()).current;
    for (const path of [
      "/override-policy/mutate",
      "/override-policy/mutate/overrides",
      pathWith("0".repeat(48)),
      "/",
    ]) {
      expect(await postReview(path)).toEqual({ status: 404, body: "404 Not Found" });
    }
    expect(atob(JSON.parse((await postReview(pathWith(secret))).body).response.patch)).toContain("hunter2");

    const { metadata } = await live.cluster.create(Pod, pod({}, { name: "curious" }));
    await live.cluster.patch(
      Pod,
      metadata,
      { status: { podIP: "127.0.0.9", podIPs: [{ ip: "127.0.0.9" }] } },
      { subresource: "status" },
    );
    await Bun.sleep(200);
    expect((await postReview(pathWith(secret), "127.0.0.9")).status).toBe(403);
    await rig.finishRotation();
    await eventually(async () => expect((await postReview(pathWith(secret))).status).toBe(404));
    expect(rig.replicas.map(({ stderr }) => stderr).join() + JSON.stringify(rig.logs)).not.toContain(secret);
  });

  test("a call that the API server gives up on has the path replaced", async () => {
    const { secret } = (await rig.settle()).current;
    const slow = cop("slow", [{ cue: `${LOOP}\npatches: []` }], selecting("v1", "Secret"));
    // Checking this program takes a second of CPU time, which is longer than this writer waits.
    const impatient = fetch(
      `${live.url}/apis/policy.kcloudlabs.io/v1alpha1/clusteroverridepolicies?dryRun=All&timeout=300ms`,
      {
        method: "POST",
        headers: { authorization: `Bearer ${live.token}`, "content-type": "application/json" },
        body: JSON.stringify(slow),
        tls: { ca: readFileSync(live.caFile, "utf8") },
      },
    );
    expect((await impatient).ok).toBe(false);
    expect((await rig.finishRotation()).current.secret).not.toBe(secret);
    expect(rig.logs.findLast(({ reason }) => reason).reason).toBe("the path may have been seen");
  });

  test("under load, the path and the authority are renewed and a supplied certificate is taken up, with no refused write", async () => {
    const first = (await rig.settle()).current;
    const stop = underLoad(expectMutated);
    rig.clockOffset += ROTATE_AFTER_MS;
    const second = (await rig.finishRotation()).current;
    expect([second.secret === first.secret, second.cert]).toEqual([false, first.cert]);

    rig.clockOffset = 0;
    const renewed = (await rig.finishRotation()).current;
    expect(renewed.cert).not.toBe(first.cert);
    for (const _ of rig.replicas)
      await eventually(async () => expect(await servedCertificate()).toBe(fingerprint(renewed)));

    const own = createAuthority().issue(HOST);
    const metadata = { namespace: NAMESPACE, name: "override-policy-webhook-tls" };
    await live.cluster.create(Secret, {
      apiVersion: "v1",
      kind: "Secret",
      metadata,
      stringData: { "tls.crt": own.cert, "tls.key": own.key },
    });
    await rig.finishRotation();
    for (const _ of rig.replicas)
      await eventually(async () => expect(await servedCertificate()).toBe(fingerprint(own)));
    expect(atob((await rig.entries("mutate"))[0].clientConfig.caBundle)).toContain(renewed.cert.trim());
    expect(atob((await rig.entries("mutate"))[0].clientConfig.caBundle)).not.toContain(first.cert.trim());

    const { failures, writes } = await stop();
    expect(failures).toEqual([]);
    expect(writes).toBeGreaterThan(30);
  });

  test("a path stays until a replica that has fallen behind has its successor", async () => {
    const [{ clientConfig }] = await rig.entries("mutate");
    const [behind] = rig.replicas;
    behind.signal("SIGSTOP");
    rig.clockOffset += ROTATE_AFTER_MS;
    await eventually(async () => expect((await rig.state()).next).toBeDefined());
    await Bun.sleep(1000);
    expect((await rig.entries("mutate"))[0].clientConfig.service).toEqual(clientConfig.service);
    behind.signal("SIGCONT");
    await rig.finishRotation();
  });

  test("a rollout refuses no write", async () => {
    const stop = underLoad(expectMutated);
    const old = [...rig.replicas];
    for (const replica of old) {
      await rig.addReplica(installed);
      await rig.removeReplica(replica, "SIGTERM");
      await replica.says(/stopping/);
      const late = await fetch(`${replica.url}/healthz`, { tls: { rejectUnauthorized: false } });
      expect([late.status, late.headers.get("connection")]).toEqual([200, "close"]);
    }
    await rig.settle();
    const { failures } = await stop();
    expect(failures).toEqual([]);
  });

  test("applying the install again changes nothing, with or without knative/webhooks", async () => {
    const before = [await rig.entries("mutate"), await rig.state()];
    await rig.stopRegistrar();
    // The rig has changed the Service, which an apply would change back.
    const manifests = asList(installed.filter(({ apiVersion, kind }) => `${apiVersion} ${kind}` !== "v1 Service"));
    expect(await live.kubectl(["diff", "-f", "-"], manifests)).toBe("");
    await live.kubectl(["apply", "-f", "-"], manifests);
    await live.kubectl(["apply", "-k", join(TREE, "webhooks/override-policy")]);
    await live.kubectl(["apply", "--server-side", "-f", "-"], manifests);
    expect([await rig.entries("mutate"), await rig.state()]).toEqual(before);
    await rig.startRegistrar(installed);
  });

  test("only the registrar may write a configuration, and only its own", async () => {
    const may = (account: string, verb: string, name = "") =>
      live
        .kubectl([
          "auth",
          "can-i",
          verb,
          `mutatingwebhookconfigurations${name}`,
          `--as=system:serviceaccount:${NAMESPACE}:${account}`,
        ])
        .then(
          () => true,
          (error) => (error.message.endsWith("no\n") ? false : Promise.reject(error)),
        );
    const own = "/meshwright-override-policy-webhook";
    const answers = await Promise.all([
      may("override-policy-registrar", "update", own),
      may("override-policy-registrar", "update", "/istio-sidecar-injector"),
      may("override-policy-registrar", "create"),
      may("override-policy-webhook", "update", own),
      may("override-policy", "update", own),
    ]);
    expect(answers).toEqual([true, false, false, false, false]);
  });

  test("the manual's command switches the webhooks off for good, and its other command on again", async () => {
    const manual = readFileSync(join(ROOT, "docs/operations.md"), "utf8");
    const [off, on] = [.../## Switching the webhooks off.*?```sh\n(.*?)```.*?```sh\n(.*?)```/s.exec(manual)].slice(1);
    await live.shell(off);
    await live.kubectl(["apply", "-k", join(TREE, "webhooks/override-policy")]);
    await live.cluster.create(ClusterOverridePolicy, cop("more", [annotate("a", "b")], selecting("v1", "Service")));
    await eventually(() => createPod({ hostNetwork: true }));
    await Bun.sleep(500);
    expect([await rig.entries("mutate"), await rig.entries("validate")]).toEqual([[], []]);

    await live.shell(on);
    await eventually(() => expect(createPod({ hostNetwork: true })).rejects.toThrow("no spec.hostNetwork"));
  });

  test("with every replica down, only what a policy selects is refused", async () => {
    for (const replica of rig.replicas.filter(({ isReady }) => isReady)) await rig.removeReplica(replica, "SIGKILL");
    await eventually(() => expect(createPod()).rejects.toThrow("failed calling webhook"));
    await live.cluster.create(ConfigMap, configMap({ name: "free", labels: OPT_IN }));
    await live.cluster.create(Pod, pod({}, { namespace: "kube-system" }));
    await live.cluster.delete(ClusterValidatePolicy, { name: "host" });
    await eventually(() => createPod());
    expect(rig.logs.filter(({ level }) => level !== "info")).toEqual([]);
  });
});
