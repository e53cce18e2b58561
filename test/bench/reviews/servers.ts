/** The webhooks that are compared. Each adds the label `team: shop` to a Pod. */
import { join } from "node:path";
import { $ } from "bun";
import { Namespace } from "../../../shared/cluster/core-kinds.ts";
import { freePorts } from "../../support/api-server/daemon.ts";
import { standInCrd } from "../../support/api-server/stand-ins.ts";
import { fixedApi, realApi } from "../api-servers.ts";
import type { Bench } from "../bench.ts";
import { onOneCore, Program } from "../program.ts";
import { POD, Webhook } from "./load.ts";

const PEERS = join(import.meta.dir, "../peers");
const PODS = { apiVersion: "v1", kind: "Pod" };
const LABEL = { plaintext: [{ op: "add", path: "/metadata/labels/team", value: "shop" }] };
const LABEL_IN_CUE = {
  cue: `
object: _ @tag(object)
patches: [if object.metadata.labels.team == _|_ {op: "add", path: "/metadata/labels/team", value: "shop"}]`,
};

/** Each way in which a selector can miss the Pod. */
const MISSES = [
  (id) => ({ ...PODS, kind: `Kind${id}` }),
  (id) => ({ ...PODS, namespace: `namespace-${id}` }),
  (id) => ({ ...PODS, name: `name-${id}` }),
  (id) => ({ ...PODS, labelSelector: { matchLabels: { ...POD.metadata.labels, owner: `owner-${id}` } } }),
  (id) => ({ ...PODS, fieldSelector: { matchFields: { "spec.schedulerName": `scheduler-${id}` } } }),
];

function policy(name: string, selector, overriders) {
  const spec = { resourceSelectors: [selector], overrideRules: [{ overriders }] };
  return { apiVersion: "policy.kcloudlabs.io/v1alpha1", kind: "ClusterOverridePolicy", metadata: { name }, spec };
}

export const ONE_POLICY = [policy("team", PODS, LABEL)];
export const CUE_POLICY = [policy("team", PODS, LABEL_IN_CUE)];

/** One that matched by mistake would add a label of its own, and the answer would be wrong. */
export const missedPolicies = (count: number) =>
  Array.from({ length: count }, (_, id) =>
    policy(`other-${id}`, MISSES[id % MISSES.length](id), {
      plaintext: [{ op: "add", path: `/metadata/labels/other-${id}`, value: "yes" }],
    }),
  );

/** Starts a new process, and resolves once it has answered. */
export type Start = () => Promise<Webhook>;

function starter({ product }: Bench, path: string, launch: (port: number) => [string[], object], everyMs = 5): Start {
  return async () => {
    const [port] = await freePorts(1);
    const [command, options] = launch(port);
    const webhook = new Webhook(new Program(onOneCore(command), options), port, path, product.tls.ca);
    await webhook.firstAnswer(everyMs);
    return webhook;
  };
}

export function meshwright(bench: Bench, held: AsyncDisposableStack, policies): Start {
  const { product } = bench;
  const pod = product.pod(held.use(fixedApi(product, policies)));
  const tls = [`--tls-cert=${product.tls.certFile}`, `--tls-key=${product.tls.keyFile}`];
  return starter(bench, "/override-policy/mutate?timeout=10s", (port) => [
    product.serve("override-policy", port, ...tls),
    pod,
  ]);
}

export async function bareHono(bench: Bench): Promise<Start> {
  const { folder, env, tls } = bench.product;
  const bundle = join(folder, "bare-hono.js");
  await $`${process.execPath} build --minify --target bun --outfile ${bundle} ${join(PEERS, "bare-hono.ts")}`.quiet();
  return starter(bench, "/", (PORT) => [
    [process.execPath, "--no-install", "--no-env-file", bundle],
    { env: { ...env, PORT, CERT: tls.certFile, KEY: tls.keyFile } },
  ]);
}

export function opa(bench: Bench): Start | undefined {
  const { path } = bench.peers.opa;
  if (!path) return undefined;
  const { certFile, keyFile } = bench.product.tls;
  const flags = [
    "--skip-version-check",
    "--log-level=error",
    "--tls-cert-file",
    certFile,
    "--tls-private-key-file",
    keyFile,
  ];
  return starter(bench, "/", (port) => [
    [path, "run", "--server", `--addr=127.0.0.1:${port}`, ...flags, join(PEERS, "label.rego")],
    {},
  ]);
}

/** Pepr answers nothing until it has read its store from an API server. */
export async function pepr(bench: Bench, held: AsyncDisposableStack): Promise<Start | undefined> {
  const { path } = bench.peers.pepr;
  if (!path) return undefined;
  const store = { group: "pepr.dev", kind: "PeprStore", plural: "peprstores", versions: ["v1"], namespaced: true };
  const api = held.use(await realApi([standInCrd({ ...store, status: false })]));
  await api.cluster.create(Namespace, { apiVersion: "v1", kind: "Namespace", metadata: { name: "pepr-system" } });
  const env = {
    NODE_PATH: path,
    NODE_ENV: "production",
    LOG_LEVEL: "warn",
    KUBECONFIG: api.kubeconfig,
    PEPR_API_PATH: "bench",
    SSL_CERT_PATH: bench.product.tls.certFile,
    SSL_KEY_PATH: bench.product.tls.keyFile,
  };
  const command = [Bun.which("node"), join(PEERS, "pepr.cjs")];
  // It listens seconds before it has the route, and each 404 in between counts towards its CPU.
  return starter(bench, "/mutate/bench", (PORT) => [command, { env: { ...env, PORT } }], 1000);
}
