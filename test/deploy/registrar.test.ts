/** The registrar's rarer paths, on a cluster in memory. */
import { afterEach, expect, spyOn, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { CONFIGURATION_KINDS } from "../../shared/admission/configuration.ts";
import { createApp } from "../../shared/app/app.ts";
import { ConfigMap, Pod, Secret } from "../../shared/cluster/core-kinds.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { installObjects } from "../../shared/deploy/install.ts";
import { KnativeService } from "../../shared/deploy/kinds.ts";
import { parseClusterDomain } from "../../shared/deploy/registration/configurations.ts";
import { computeRevision, readState } from "../../shared/deploy/registration/credentials.ts";
import { Registrar } from "../../shared/deploy/registration/registrar.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { eventually } from "../support/cli.ts";
import { createAuthority } from "../support/tls.ts";
import { workload } from "./support.ts";

const named = (suffix: string) => ({ namespace: "meshwright", name: `traffic-target-webhook-${suffix}` });
const CONFIGURATION = { name: "meshwright-traffic-target-webhook" };

const REVIEWS = { namespace: "meshwright", name: "traffic-target-reviews" };
const KNATIVE_LABELS = { "serving.knative.dev/service": REVIEWS.name };
const READY = { conditions: [{ type: "Ready", status: "True" }] };
const reviewService = (status) => ({
  apiVersion: "serving.knative.dev/v1",
  kind: "Service",
  metadata: REVIEWS,
  status,
});

let stop: AbortController;
afterEach(() => stop.abort());

/** With one ready replica that reports the first credentials. */
async function register({
  server = "deployment",
  clusterDomain = "cluster.local",
  caBundle = undefined,
  more = [],
  log = createLogger("silent"),
} = {}) {
  const cluster = new MemoryCluster();
  const { runtime, functions } = createApp([trafficTarget], { cluster, env: {}, log });
  const objects = installObjects(functions[0], { caBundle });
  const { labels } = workload(objects, "traffic-target-webhook").spec.template.metadata;
  const replica = (suffix: string, server: string) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { ...named(suffix), labels: { ...labels, ...(server === "knative" && KNATIVE_LABELS) } },
    status: READY,
  });
  cluster.load([...objects, ...more, replica("1", server), ...(server === "knative" ? [reviewService(READY)] : [])]);
  function restart(server: string): void {
    stop?.abort();
    stop = new AbortController();
    const options = { ...functions[0], server, clusterDomain, servicePort: 443, excludedNamespaces: ["meshwright"] };
    void new Registrar(runtime, options).run(stop.signal);
  }
  restart(server);

  const readCurrentState = () =>
    eventually(
      async () => readState(await cluster.get(Secret, named("credentials"))) ?? Promise.reject(new Error("no state")),
    );
  const readClientConfig = () =>
    eventually(async () => (await cluster.get(CONFIGURATION_KINDS.mutate, CONFIGURATION)).webhooks[0].clientConfig);
  const state = await readCurrentState();
  const report = JSON.stringify({ revision: computeRevision(state), exposed: [] });
  await cluster.patch(ConfigMap, named("replicas"), { data: { [named("1").name]: report, gone: report } });
  return {
    cluster,
    runtime,
    state,
    clientConfig: await readClientConfig(),
    readClientConfig,
    readCurrentState,
    replica,
    restart,
  };
}

test("a Knative Service is registered by its URL, with the secret and the given authority alone", async () => {
  const clusterDomain = parseClusterDomain("search meshwright.svc.corp.example svc.corp.example corp.example\n");
  const { state, clientConfig } = await register({ server: "knative", clusterDomain, caBundle: btoa("authority") });
  const url = `https://traffic-target-reviews.meshwright.svc.corp.example/${state.current.secret}/traffic-target/mutate`;
  expect(clientConfig).toEqual({ url, caBundle: btoa("authority") });
});

/** Restarts the registrar for another server. `settle` has these replicas report, and gives the server that is then called. */
async function changeServer(from: string, to: string) {
  const { cluster, readClientConfig, readCurrentState, replica, restart } = await register({ server: from });
  restart(to);
  async function settle(...suffixes: string[]) {
    // A damaged Secret is filled anew, so the path has to change whichever server is called.
    await cluster.patch(Secret, named("credentials"), { data: { "credentials.json": btoa("{") } });
    const state = await readCurrentState();
    const report = JSON.stringify({ revision: computeRevision(state), exposed: [] });
    const data = Object.fromEntries([...suffixes, "gone"].map((suffix) => [named(suffix).name, report]));
    // Each pass begins by removing a report without a Pod, so the second removal shows that the first pass has ended.
    for (const _ of ["read", "published"]) {
      await cluster.patch(ConfigMap, named("replicas"), { data });
      await eventually(async () =>
        expect((await cluster.get(ConfigMap, named("replicas"))).data).not.toHaveProperty([named("gone").name]),
      );
    }
    const { url, service } = await readClientConfig();
    expect(url ?? service.path).toContain(state.current.secret);
    return url ? "knative" : "deployment";
  }
  return { cluster, settle, addReplica: () => cluster.load([replica("2", to)]) };
}

test("reviews move to a Knative Service only once it has a replica and a route", async () => {
  const { cluster, settle, addReplica } = await changeServer("deployment", "knative");
  expect(await settle("1")).toBe("deployment");
  cluster.load([reviewService({ conditions: [{ type: "Ready", status: "Unknown" }] })]);
  addReplica();
  expect(await settle("1", "2")).toBe("deployment");
  await cluster.patch(KnativeService, REVIEWS, { status: READY }, { subresource: "status" });
  expect(await settle("1", "2")).toBe("knative");
});

test("reviews move back to a Deployment only once it has a replica, and stay there without one", async () => {
  const { cluster, settle, addReplica } = await changeServer("knative", "deployment");
  expect(await settle("1")).toBe("knative");
  addReplica();
  expect(await settle("1", "2")).toBe("deployment");
  await cluster.delete(Pod, named("2"));
  expect(await settle("1")).toBe("deployment");
});

test("a supplied certificate for another name is not served", async () => {
  const { cert, key } = createAuthority().issue("other.svc");
  const supplied = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: named("tls"),
    data: { "tls.crt": btoa(cert), "tls.key": btoa(key) },
  };
  const { state } = await register({ more: [supplied] });
  expect(new X509Certificate(state.current.cert).subjectAltName).toBe("DNS:traffic-target-webhook.meshwright.svc");
});

test("an edit of the entries is undone, a damaged Secret is filled anew, and a report without a Pod goes", async () => {
  const { cluster, state, clientConfig, readClientConfig, readCurrentState } = await register();
  await cluster.patch(CONFIGURATION_KINDS.mutate, CONFIGURATION, { webhooks: null });
  expect(await readClientConfig()).toEqual(clientConfig);

  await cluster.patch(Secret, named("credentials"), { data: { "credentials.json": btoa("{") } });
  const { secret } = (await readCurrentState()).current;
  expect(secret).not.toBe(state.current.secret);
  await eventually(async () => expect((await readClientConfig()).service.path).toContain(secret));
  expect(Object.keys((await cluster.get(ConfigMap, named("replicas"))).data)).toEqual([named("1").name]);
});

test("a deleted configuration fails each pass, and the credentials are still kept up", async () => {
  const problems = [];
  const log = { ...createLogger("silent"), error: (_, { problem }) => problems.push(problem) };
  const { cluster, runtime, state, readCurrentState } = await register({ log });
  await cluster.delete(CONFIGURATION_KINDS.mutate, CONFIGURATION);
  const missing = `the MutatingWebhookConfiguration ${CONFIGURATION.name} is missing; apply the install again`;
  await eventually(async () => expect(problems).toEqual([missing]));

  const recordSuccess = spyOn(runtime.metrics.lastRegistration, "set");
  await cluster.patch(Secret, named("credentials"), { data: { "credentials.json": btoa("{") } });
  expect((await readCurrentState()).current.secret).not.toBe(state.current.secret);
  expect(recordSuccess).not.toHaveBeenCalled();
});
