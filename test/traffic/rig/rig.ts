/**
 * A mesh of real programs: kube-apiserver, istiod, Istio's agent, Envoy, Authorino and Limitador.
 *
 * One sidecar and one gateway run at a time. The rig plays the parts that need a node: it marks pods as running, gives
 * Services their endpoints, and deploys a Gateway's proxy. istiod validates every Istio object as it is written.
 *
 * To add a scenario, write a file in ../scenarios and list it in ../suite.ts. To run only some, set
 * `MESHWRIGHT_TEST_MESH_ONLY` to a pattern of test names. When in doubt, ask a proxy: `proxy.admin("/config_dump")`.
 *
 * @example
 * await rig.apply(gateway, policy, ...rig.backend("shop", "api"));
 * await rig.route(route);
 * const proxy = await rig.gateway(gateway);
 * await rig.reconcile(authPolicy); // the real function, then the wait for istiod and Authorino
 * const { status, reached } = await rig.callGateway("GET /orders", { host: "api.example.com" });
 */
import { join } from "node:path";
import { ConfigMap, Namespace } from "../../../shared/cluster/core-kinds.ts";
import { connectCluster } from "../../../shared/cluster/live/connect.ts";
import { ControlPlane } from "../../support/api-server/control-plane.ts";
import { crdsOf, installCrds } from "../../support/api-server/crds.ts";
import { CRD_SETS, standInCrd } from "../../support/api-server/stand-ins.ts";
import { Harness } from "../../support/harness.ts";
import { meshConfig, ROOT_NAMESPACE, review, startIstiod, validatingWebhook } from "./istiod.ts";
import { startAuthorino, startLimitador, untilAuthorinoSynced } from "./kuadrant.ts";
import { ADDRESS, PORT, setUpNetwork } from "./network.ts";
import { gatewayDeployment, markers, runningPod, serviceAt } from "./objects.ts";
import type { Program } from "./program.ts";
import { enrol, type MeshProxy, type Role, startProxy } from "./proxy.ts";
import { type Answer, send, startApplication } from "./wire.ts";

const CRDS = ["istio", "smi", "gateway-api", "kuadrant", "authorino", "openshift", "kuadrant-apim", "limitador"];
const standIn = (apiVersion: string, kind: string) => {
  const [group, version] = apiVersion.split("/");
  return standInCrd({ ...CRD_SETS.istio[0], group, versions: [version], kind, plural: `${kind.toLowerCase()}s` });
};
const MORE_CRDS = [
  standIn("security.istio.io/v1", "RequestAuthentication"),
  standIn("networking.istio.io/v1", "Gateway"),
  standIn("networking.istio.io/v1", "VirtualService"),
  standIn("gateway.networking.k8s.io/v1alpha2", "TCPRoute"),
  standIn("gateway.networking.x-k8s.io/v1alpha1", "XListenerSet"),
];

/** What a test or a function may leave behind. Namespaces stay, since nothing here finishes deleting one. */
const BUILT_IN = [
  { apiVersion: "v1", kind: "Pod" },
  { apiVersion: "v1", kind: "Service" },
  { apiVersion: "v1", kind: "Secret" },
  { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice" },
];

const INSTALLED = ["authorino", "witness", "istio-ca-secret"];

export class Rig {
  /** The administrator's hands: `apply`, `patch`, `delete`, `get` and `list`. */
  user: Harness;
  istiod: Program;
  authorino: Program;
  limitador: Program | undefined;
  readonly #plane = new ControlPlane();
  readonly #proxies = new Map<Role, MeshProxy>();
  readonly #credentials = new Map();
  #kinds = [];
  #kuadrant = "kuadrant";
  #application;
  #rootCertificate = "";
  #serial = 0;

  async start(): Promise<void> {
    const { folder, kubeconfig } = this.#plane;
    setUpNetwork();
    await this.#plane.start();
    const cluster = connectCluster({ env: { KUBECONFIG: kubeconfig } });
    const crds = [...CRDS.flatMap((set) => crdsOf(set, true)), ...MORE_CRDS];
    await installCrds(cluster, crds);
    this.user = new Harness([], { cluster });
    const custom = crds.map(({ spec }) => ({
      apiVersion: `${spec.group}/${spec.versions.find(({ storage }) => storage).name}`,
      kind: spec.names.kind,
    }));
    this.#kinds = [...custom, ...BUILT_IN].map(this.user.kindOf).filter(({ namespaced }) => namespaced);

    const namespace = ROOT_NAMESPACE;
    await this.apply(
      meshConfig(),
      ...serviceAt(ADDRESS.services, { namespace, name: "authorino" }, [{ name: "grpc", port: PORT.authorino }]),
      ...this.backend(namespace, "witness"),
    );
    this.#application = await startApplication();
    [this.istiod, this.authorino] = await Promise.all([
      startIstiod(folder, kubeconfig),
      startAuthorino(folder, kubeconfig),
    ]);
    this.#rootCertificate = await this.istiod.until("publish its root certificate", async () => {
      const published = await cluster.get(ConfigMap, { namespace, name: "istio-ca-root-cert" });
      return published.data["root-cert.pem"];
    });
    await this.apply(validatingWebhook(this.#rootCertificate));
  }

  async stop(): Promise<void> {
    const programs = [...this.#proxies.values(), this.istiod, this.authorino, this.limitador];
    await Promise.all(programs.map((program) => program?.stop()));
    this.#application?.close();
    await this.#plane.stop();
  }

  /** Stops the proxies, and deletes what a test made. Fails if a proxy refused an update or Authorino died. */
  async reset(): Promise<void> {
    await Promise.all([this.#retire("sidecar"), this.#retire("router")]).finally(() => this.#clear());
    // Envoy denies while its authorizer is down, which a test of denials would take for success.
    if (this.authorino.isRunning) return;
    const { log } = this.authorino;
    this.authorino = await startAuthorino(this.#plane.folder, this.#plane.kubeconfig);
    throw new Error(`Authorino exited:\n${log.slice(-3000)}`);
  }

  apply(...objects) {
    return this.user.apply(...objects);
  }

  /** Gives the cluster the CRDs of one version of Kuadrant's policies. No garbage collector runs, so their AuthConfigs stay. */
  async serveKuadrant(set: "kuadrant" | "kuadrant-v1"): Promise<void> {
    if (set === this.#kuadrant) return;
    const [old, crds] = [crdsOf(this.#kuadrant, true), crdsOf(set, true)];
    await this.#plane.kubectl(["delete", "crd", ...old.map(({ metadata }) => metadata.name)]);
    await installCrds(this.user.cluster, crds);
    const kinds = crds.map(({ spec }) => ({
      ...spec.names,
      group: spec.group,
      versions: [spec.versions[0].name],
      namespaced: true,
    }));
    this.#kinds = [...this.#kinds.filter(({ group }) => group !== "kuadrant.io"), ...kinds];
    this.#kuadrant = set;
  }

  /** A Service whose endpoint is the application, with no sidecar. */
  backend(namespace: string, name: string, port = 80) {
    return serviceAt(ADDRESS.backend, { namespace, name }, [{ name: "http", port }]);
  }

  /** istiod's answer about an object, with its warnings. */
  review(object) {
    return review(object, this.#rootCertificate);
  }

  /** Overrides fields of Istio's MeshConfig until the next `reset`. */
  configureMesh(overrides) {
    return this.apply(meshConfig(overrides));
  }

  /** Starts the pod `{namespace, name, account, labels}` with a sidecar, in place of the last one. */
  sidecar(pod): Promise<MeshProxy> {
    return this.#startProxy("sidecar", ADDRESS.sidecar, pod);
  }

  /** Deploys the proxy of a Gateway that is already applied, in place of the last one. */
  async gateway(gateway): Promise<MeshProxy> {
    const { pod, service } = gatewayDeployment(gateway, ADDRESS.gateway);
    await this.apply(...service);
    return this.#startProxy("router", ADDRESS.gateway, pod);
  }

  /** A Secret for HTTPS listeners. Callers check no certificate, so any will do. */
  async certificate(namespace: string, name: string) {
    const { cert, key } = await this.#credentialsOf(`${namespace}/listener`);
    const stringData = { "tls.crt": cert, "tls.key": key };
    return { apiVersion: "v1", kind: "Secret", type: "kubernetes.io/tls", metadata: { namespace, name }, stringData };
  }

  /** Applies routes, and waits for istiod to accept them. */
  async route(...routes): Promise<void> {
    for (const route of await this.apply(...routes)) {
      const isAccepted = ({ type, status, observedGeneration }) =>
        type === "Accepted" && status === "True" && observedGeneration === route.metadata.generation;
      await this.istiod.until(`accept ${route.metadata.name}`, async () =>
        (await this.user.get(route)).status.parents.some(({ conditions }) => conditions.some(isAccepted)),
      );
    }
  }

  /** Starts Limitador anew, with these limits and no counts. */
  async limit(limits): Promise<void> {
    await this.limitador?.stop();
    this.limitador = await startLimitador(this.#plane.folder, limits);
  }

  /** Sweeps with the real function, and waits until its work is in force. */
  async reconcile(factory, env = {}): Promise<Harness> {
    const mesh = new Harness([factory], { cluster: this.user.cluster, env });
    await mesh.ping();
    await this.inForce();
    return mesh;
  }

  /** The same, with `meshwright sync` of another checkout, such as an earlier release. */
  async reconcileWith(checkout: string, functionName: string): Promise<void> {
    const command = [process.execPath, join(checkout, "cli/main.ts"), "sync", functionName];
    const child = Bun.spawn(command, { env: { KUBECONFIG: this.#plane.kubeconfig }, stdout: "ignore", stderr: "pipe" });
    // It exits 1 for an invalid policy.
    if ((await child.exited) > 1) throw new Error(await child.stderr.text());
    await this.inForce();
  }

  /** Resolves once the proxies and Authorino have what has been written so far. */
  async inForce(): Promise<void> {
    await Promise.all([this.synced(), untilAuthorinoSynced(this.authorino, this.user, `mark-${++this.#serial}`)]);
  }

  /** Resolves once the proxies have the AuthorizationPolicies and EnvoyFilters written so far. */
  async synced(): Promise<void> {
    const mark = `mark-${++this.#serial}`;
    await this.apply(...markers(mark));
    await Promise.all([...this.#proxies.values()].map((proxy) => proxy.untilMarked(mark)));
  }

  /** To the sidecar's pod: over mTLS as the account `from` (`namespace/name`), or in plain text with none. */
  async callPod({ from = undefined, ...call }): Promise<Answer> {
    return send({ ...call, address: ADDRESS.sidecar, credentials: from && (await this.#credentialsOf(from)) });
  }

  /** `line` is a method and a path, sent as they are. With a `serverName`, even an empty one, the call uses TLS. */
  callGateway(line: string, options = {}): Promise<Answer> {
    const { serverName, port = serverName === undefined ? 80 : 443, sourceIp, ...http } = options;
    const [method, path] = line.split(" ");
    return send({ address: ADDRESS.gateway, port, sourceIp, serverName, http: { method, path, ...http } });
  }

  async #startProxy(role: Role, address: string, pod): Promise<MeshProxy> {
    await this.#retire(role);
    const [stored] = await this.apply(runningPod(pod, address));
    const proxy = await startProxy(role, stored, await this.#identityOf(pod));
    this.#proxies.set(role, proxy);
    await this.synced();
    return proxy;
  }

  async #retire(role: Role): Promise<void> {
    const proxy = this.#proxies.get(role);
    if (!proxy) return;
    this.#proxies.delete(role);
    const rejections = await proxy.rejections().finally(() => proxy.stop());
    await this.user.delete(proxy.pod);
    if (rejections.length > 0) throw new Error(`Envoy rejected an update:\n${rejections.join("\n")}`);
  }

  async #clear(): Promise<void> {
    await this.limitador?.stop();
    await this.configureMesh({});
    for (const kind of this.#kinds) {
      for (const object of await this.user.list(kind)) {
        const { namespace, name, finalizers } = object.metadata;
        const isInstalled = namespace === ROOT_NAMESPACE ? INSTALLED.includes(name) : name === "kubernetes";
        if (isInstalled) continue;
        if (finalizers) await this.user.patch(object, { metadata: { finalizers: null } });
        await this.user.delete(object);
      }
    }
    for (const namespace of await this.user.list(Namespace)) {
      if (Object.keys(namespace.metadata.labels).length > 1) {
        await this.user.patch(namespace, { metadata: { labels: null } });
      }
    }
  }

  async #identityOf({ namespace, name, account }) {
    await this.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name: account } });
    const token = await this.#plane.kubectl(["create", "token", account, "-n", namespace, "--audience=istio-ca"]);
    const folder = join(this.#plane.folder, `pod-${++this.#serial}`);
    return { folder, namespace, name, account, token, rootCertificate: this.#rootCertificate };
  }

  #credentialsOf(caller: string) {
    const [namespace, name] = caller.split("/");
    if (!this.#credentials.has(caller)) {
      this.#credentials.set(caller, this.#identityOf({ namespace, name, account: name }).then(enrol));
    }
    return this.#credentials.get(caller);
  }
}
