/** istiod in ambient mode, with a gateway, a sidecar, ztunnel or a waypoint. It runs none of our functions. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { ConfigMap } from "../../../shared/cluster/core-kinds.ts";
import { connectCluster } from "../../../shared/cluster/live/connect.ts";
import { ControlPlane } from "../../support/api-server/control-plane.ts";
import { crdsOf, installCrds } from "../../support/api-server/crds.ts";
import { CRD_SETS, standInCrd } from "../../support/api-server/stand-ins.ts";
import { Harness } from "../../support/harness.ts";
import { meshConfig, ROOT_NAMESPACE, review, startIstiod } from "../rig/istiod.ts";
import { ISTIOD, PORT, setUpNetwork } from "../rig/network.ts";
import { markers } from "../rig/objects.ts";
import { Program } from "../rig/program.ts";
import { enrol, startProxy } from "../rig/proxy.ts";
import { startApplication } from "../rig/wire.ts";
import { AMBIENT_ADDRESS, AT_WAYPOINT, TUNNEL_PORT, WAYPOINT_POD } from "./worlds.ts";

const MORE_KINDS = {
  "security.istio.io": ["PeerAuthentication", "RequestAuthentication"],
  "networking.istio.io": ["Gateway", "VirtualService", "DestinationRule"],
};

/** Callers' plaintext goes to ztunnel, as Istio's node agent would arrange, and ztunnel's own connections to the application. */
const CAPTURE = `table ip ambient {
  chain output {
    type nat hook output priority -100
    ip saddr 198.51.100.0/24 ip daddr ${AMBIENT_ADDRESS} tcp dport != ${TUNNEL_PORT} redirect to :15006
    ip daddr ${AMBIENT_ADDRESS} tcp dport != ${TUNNEL_PORT} redirect to :${PORT.application}
  }
}`;

export class Mesh {
  user: Harness;
  istiod: Program;
  readonly #plane = new ControlPlane();
  readonly #credentials = new Map();
  #proxies = [];
  #ztunnel: Program | undefined;
  #application;
  #rootCertificate = "";
  #serial = 0;

  async start(): Promise<void> {
    const { folder, kubeconfig } = this.#plane;
    setUpNetwork();
    execFileSync("nft", ["--file", "-"], { input: CAPTURE });
    await this.#plane.start();
    const cluster = connectCluster({ env: { KUBECONFIG: kubeconfig } });
    const more = Object.entries(MORE_KINDS).flatMap(([group, kinds]) =>
      kinds.map((kind) =>
        standInCrd({ ...CRD_SETS.istio[0], group, versions: ["v1"], kind, plural: `${kind.toLowerCase()}s` }),
      ),
    );
    await installCrds(cluster, [...["istio", "gateway-api"].flatMap((set) => crdsOf(set, true)), ...more]);
    this.user = new Harness([], { cluster });
    await this.user.apply(meshConfig());
    this.#application = await startApplication();
    this.istiod = await startIstiod(folder, kubeconfig, {
      PILOT_ENABLE_AMBIENT: "true",
      PILOT_ENABLE_SENDING_HBONE: "false",
      AMBIENT_ENABLE_MULTI_NETWORK_WAYPOINT: "false",
    });
    this.#rootCertificate = await this.istiod.until("publish its root certificate", async () => {
      const published = await cluster.get(ConfigMap, { namespace: ROOT_NAMESPACE, name: "istio-ca-root-cert" });
      return published.data["root-cert.pem"];
    });
  }

  async stop(): Promise<void> {
    await this.stopProxies();
    await this.istiod?.stop();
    this.#application?.close();
    await this.#plane.stop();
  }

  async stopProxies(): Promise<void> {
    await Promise.all([...this.#proxies, this.#ztunnel].map((each) => each?.stop()));
    [this.#proxies, this.#ztunnel] = [[], undefined];
  }

  /** Leaves out what istiod's webhook would refuse. */
  async keepValid(objects) {
    const isValid = async (object) =>
      !object.apiVersion.includes("istio.io") || (await review(object, this.#rootCertificate)).allowed;
    const answers = await Promise.all(objects.map(isValid));
    return objects.filter((_, index) => answers[index]);
  }

  async startEnvoy(role, pod) {
    const proxy = await startProxy(role, pod, await this.#identify(pod));
    this.#proxies.push(proxy);
    return proxy;
  }

  /** It serves this one pod, and has no DNS proxy. */
  async startZtunnel(pod): Promise<void> {
    const { folder, namespace, name, account, token } = await this.#identify(pod);
    const istiod = `https://${ISTIOD}:15012`;
    const env = {
      XDS_ADDRESS: istiod,
      CA_ADDRESS: istiod,
      PROXY_MODE: "dedicated",
      PROXY_WORKLOAD_INFO: `${namespace}/${name}/${account}`,
      POD_NAMESPACE: namespace,
      POD_NAME: name,
      INSTANCE_IP: pod.status.podIP,
      ISTIO_META_DNS_CAPTURE: "false",
      IPV6_ENABLED: "false",
      ENABLE_ORIG_SRC: "false",
    };
    const files = {
      "var/run/secrets/tokens/istio-token": token,
      "var/run/secrets/istio/root-cert.pem": this.#rootCertificate,
    };
    this.#ztunnel = new Program("ztunnel", ["proxy"], { folder, env, files });
  }

  /** What istiod has told ztunnel: its workloads, Services and policies. */
  async askZtunnel() {
    return (await fetch("http://127.0.0.1:15000/config_dump")).json();
  }

  /** istiod hears of each kind by a watch of its own, so a second mark gives the other kinds time to arrive too. */
  async synced(): Promise<void> {
    for (const _ of [1, 2]) {
      const mark = `mark-${++this.#serial}`;
      const [policy, filter] = markers(mark);
      // ztunnel gets no AUDIT policy, so its mark is a DENY that no caller meets.
      const unmet = { action: "DENY", rules: [{ from: [{ source: { namespaces: [`${mark}.policy`] } }] }] };
      const marks = [this.#ztunnel ? { ...policy, spec: unmet } : policy, filter];
      // A waypoint takes only what names it.
      const aim = ({ metadata, spec, ...rest }) => ({
        ...rest,
        metadata: { ...metadata, namespace: "shop" },
        spec: { ...spec, ...AT_WAYPOINT },
      });
      await this.user.apply(...(this.#proxies.some(({ pod }) => pod === WAYPOINT_POD) ? marks.map(aim) : marks));
      await Promise.all(this.#proxies.map((proxy) => proxy.untilMarked(mark)));
      await this.#ztunnel?.until(`receive ${mark}`, async () =>
        JSON.stringify(await this.askZtunnel()).includes(`${mark}.policy`),
      );
    }
    for (const proxy of this.#proxies) {
      const rejections = await proxy.rejections();
      if (rejections.length > 0) throw new Error(`Envoy rejected an update:\n${rejections.join("\n")}`);
    }
  }

  /** The certificate and key of the account `namespace/name`. */
  credentialsOf(caller: string) {
    const [namespace, name] = caller.split("/");
    const pod = { metadata: { namespace, name }, spec: { serviceAccountName: name } };
    if (!this.#credentials.has(caller)) this.#credentials.set(caller, this.#identify(pod).then(enrol));
    return this.#credentials.get(caller);
  }

  async #identify({ metadata: { namespace, name }, spec: { serviceAccountName: account } }) {
    await this.user.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name: account } });
    const token = await this.#plane.kubectl(["create", "token", account, "-n", namespace, "--audience=istio-ca"]);
    const folder = join(this.#plane.folder, `pod-${++this.#serial}`);
    return { folder, namespace, name, account, token, rootCertificate: this.#rootCertificate };
  }
}
