/** The install on a real API server, with the tree's own containers as local processes. */
import { beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { CONFIGURATION_KINDS, webhookConfigurations } from "../../shared/admission/configuration.ts";
import { excludedNamespaces } from "../../shared/admission/matching.ts";
import { createApp } from "../../shared/app/app.ts";
import { Namespace, Pod, Service } from "../../shared/cluster/core-kinds.ts";
import { typeMeta } from "../../shared/cluster/kind.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { cop, cvp, OPT_IN, pod } from "../override-policy/support.ts";
import { freePorts } from "../support/api-server/daemon.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { eventually, servers } from "../support/cli.ts";
import { type Live, liveSuite } from "../support/live.ts";
import { DEFAULT_DENY, LABEL } from "../traffic-target/shop.ts";
import {
  asList,
  build,
  buildWith,
  containerOf,
  NAMESPACE,
  podEnv,
  runService,
  TREE,
  workload,
  workloadsOf,
} from "./support.ts";
import { WebhookRig } from "./webhook-rig.ts";

const ADD_ONS = [
  ["cert-manager.io", "Certificate", "certificates"],
  ["cert-manager.io", "Issuer", "issuers"],
  ["monitoring.coreos.com", "PodMonitor", "podmonitors"],
  ["monitoring.coreos.com", "PrometheusRule", "prometheusrules"],
].map(([group, kind, plural]) => standInCrd({ group, kind, plural, versions: ["v1"], status: true, namespaced: true }));

const apply = (live: Live, objects, ...flags: string[]) =>
  live.kubectl(["apply", "--validate=strict", "--warnings-as-errors", ...flags, "-f", "-"], asList(objects));

/** Each object of each component and overlay, once. */
async function everyVariant() {
  const overlays = readdirSync(join(TREE, "overlays"))
    .flatMap((name) => [`overlays/${name}`, `overlays/${name}/webhooks`])
    .filter((path) => existsSync(join(TREE, path)));
  const built = await Promise.all([
    ...["webhooks", ...overlays].map(build),
    ...readdirSync(join(TREE, "components")).map((name) => buildWith("", [name])),
  ]);
  return [...new Map(built.flat().map((object) => [JSON.stringify(object), object])).values()];
}

let variants;

const crds = ["knative", "istio", "smi", "gateway-api", "authorino", "openshift"];

liveSuite("the install", { crds }, (live) => {
  const start = servers();
  let installed;
  beforeAll(async () => {
    await live.installCrds(ADD_ONS);
    await apply(live, await build("crds"), "--server-side");
    installed = await build("");
    await apply(live, installed);
  });

  test("every component and overlay passes strict validation", async () => {
    variants ??= await everyVariant();
    expect((await apply(live, variants, "--dry-run=server")).trim().split("\n")).toHaveLength(variants.length);
  });

  test("the namespace admits each workload's Pod at the restricted level, and refuses a laxer one", async () => {
    const pods = workloadsOf(installed).map(({ metadata, spec }) => {
      const { timeoutSeconds: _, containers, ...rest } = spec.template.spec;
      // Knative fills in the port of a probe.
      const probed = containers.map((container) => ({ ...container, livenessProbe: undefined }));
      return { ...typeMeta(Pod), metadata, spec: { ...rest, containers: probed } };
    });
    await apply(live, pods, "--dry-run=server");
    for (const { spec } of pods) expect(spec.containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
    await expect(live.cluster.create(Pod, pod({}, { namespace: NAMESPACE }))).rejects.toThrow("restricted");
  });

  // Nothing below depends on whose CRDs these are.
  if (live.upstream) return;

  test("each function sweeps under its own account, and is refused nothing", async () => {
    for (const name of ["traffic-target", "auth-policy", "route", "override-policy"]) {
      const server = await runService(live, start, workload(installed, name));
      expect((await fetch(server.url, toHttp(pingEvent()))).status).toBe(204);
      const stamps = (await (await fetch(`${server.url}/metrics`)).text()).match(/^meshwright_last_sweep.*/gm);
      for (const line of stamps) expect(Number(line.split(" ")[1])).toBeGreaterThan(0);
      await server.stop();
      expect(server.stderr).not.toMatch(/forbidden|"level":"(warn|error)"/);
    }
  });

  const create = (namespace: string, name: string, labels = {}) =>
    live.cluster.create(Pod, pod({}, { namespace, name, labels }));

  test("with no backend, Pods can be created before the webhooks are registered, and after that all that restarts them", async () => {
    for (const name of ["shop", "knative-serving", "knative-eventing", "cert-manager"]) {
      await live.cluster.create(Namespace, {
        ...typeMeta(Namespace),
        metadata: { name, labels: { [DEFAULT_DENY]: "true" } },
      });
    }
    for (const name of [NAMESPACE, "kube-system"]) {
      await live.cluster.patch(Namespace, { name }, { metadata: { labels: { [DEFAULT_DENY]: "true" } } });
    }
    await create("shop", "before", OPT_IN);

    // The most that the registrars would ever write.
    const env = { MESHWRIGHT_OVERRIDE_OPT_IN: "false" };
    const clientConfig = { url: `https://127.0.0.1:${(await freePorts(1))[0]}` };
    const widest = createApp([trafficTarget, overridePolicy], { env, cluster: live.cluster }).functions.flatMap(
      ({ name, webhook }) =>
        webhookConfigurations(`${name}-widest`, webhook, { clientConfig, excludedNamespaces: excludedNamespaces(env) }),
    );
    await apply(live, widest);
    let tries = 0;
    await eventually(() => expect(create("shop", `after-${tries++}`)).rejects.toThrow("failed calling webhook"));

    for (const namespace of ["kube-system", "knative-serving", "knative-eventing", "cert-manager"])
      await create(namespace, "own");
    const { template } = workload(installed, "override-policy-webhook").spec;
    await live.cluster.create(Pod, { ...typeMeta(Pod), ...template, metadata: { namespace: NAMESPACE, name: "own" } });

    const node = { apiVersion: "v1", kind: "Node", metadata: { name: "new" } };
    const createAs = (object, user: string, ...groups: string[]) => {
      const identity = [`--as=${user}`, ...["system:masters", ...groups].map((group) => `--as-group=${group}`)];
      return live.kubectl(["create", "--dry-run=server", ...identity, "-f", "-"], JSON.stringify(object));
    };
    await createAs(node, "system:node:new", "system:nodes");
    await createAs(node, "system:serviceaccount:kube-system:network", "system:serviceaccounts:kube-system");
    // The API server itself records a Service's address, in a cluster-scoped object.
    const service = { metadata: { namespace: NAMESPACE, name: "revision" }, spec: { ports: [{ port: 80 }] } };
    await live.cluster.create(Service, { ...typeMeta(Service), ...service });
    await expect(createAs(node, "someone")).rejects.toThrow("failed calling webhook");
    const settings = { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "shop", name: "settings" } };
    await expect(createAs(settings, "system:node:new", "system:nodes")).rejects.toThrow("failed calling webhook");
    await live.kubectl(["delete", "-f", "-"], asList(widest));
  });

  const rigs = ["traffic-target", "override-policy"].map((name) => new WebhookRig(live, start, name));

  /** Runs the containers of the webhook and its registrar. Only the Service's port is added. */
  async function serveWebhook(rig: WebhookRig) {
    await rig.routeService();
    const registrar = workload(installed, `${rig.name}-registrar`);
    // Node runs the bundle, from which the library for certificates has to load too.
    const runtime = rig.name === "traffic-target" ? "node" : "bun";
    const args = [...containerOf(registrar).args, `--service-port=${rig.port}`, "--host=127.0.0.1"];
    return Promise.all([start(args, { runtime, env: await podEnv(live, registrar) }), rig.addReplica(installed)]);
  }

  test("the webhooks register themselves and answer, under their own accounts", async () => {
    const running = (await Promise.all(rigs.map(serveWebhook))).flat();
    const dryRun = async (object) =>
      JSON.parse(await live.kubectl(["create", "--dry-run=server", "-o=json", "-f", "-"], JSON.stringify(object)));

    await eventually(() => expect(dryRun(cop("bad", [{ cue: "patches: [" }]))).rejects.toThrow("overriders.cue"));
    const pods = [{ apiVersion: "v1", kind: "Pod" }];
    const valueRef = { from: "k8s", path: "metadata.name", k8s: { apiVersion: "v1", kind: "Namespace", name: "shop" } };
    const copied = cop("home", [{ template: { type: "annotations", operation: "add", path: "home", valueRef } }], pods);
    const cue = 'object: _\nvalidate: {valid: object.metadata.name != "banned", reason: "not that name"}';
    await apply(live, [copied, cvp("names", [{ cue }], pods)]);

    await eventually(async () => {
      const { metadata } = await dryRun(pod({ serviceAccountName: "api" }, { labels: OPT_IN }));
      expect(metadata.labels[LABEL]).toBe("api");
      expect(metadata.annotations).toEqual({ home: "shop" });
      await expect(dryRun(pod({}, { name: "banned", labels: OPT_IN }))).rejects.toThrow("not that name");
    });
    expect((await dryRun(pod({}, { name: "plain" }))).metadata.annotations).toBeUndefined();
    for (const { stderr } of running) expect(stderr).not.toMatch(/forbidden|"level":"(warn|error)"/);
    for (const kind of Object.values(CONFIGURATION_KINDS)) await live.kubectl(["delete", kind.plural, "--all"]);
  });

  test("with verified senders, only a token for this install from an account of its namespace is taken", async () => {
    const verified = await build("overlays/verified-senders");
    await apply(live, verified);
    const { url } = await runService(live, start, workload(verified, "route"));
    await live.kubeconfigFor("default", "stranger");
    const audience = `--audience=${verified.find(({ kind }) => kind === "PingSource").spec.sink.audience}`;
    async function statusWith(...request: string[]) {
      const ping = new Request(url, toHttp(pingEvent()));
      ping.headers.set("authorization", `Bearer ${(await live.kubectl(["create", "token", ...request])).trim()}`);
      return (await fetch(ping)).status;
    }
    await eventually(async () => expect(await statusWith("route-sources", "-n", NAMESPACE, audience)).toBe(204));
    expect(await statusWith("route-sources", "-n", NAMESPACE)).toBe(401);
    expect(await statusWith("stranger", "-n", "default", audience)).toBe(403);
    expect((await fetch(url, toHttp(pingEvent()))).status).toBe(401);
  });
});
