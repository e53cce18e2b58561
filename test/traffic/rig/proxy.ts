/** A pod's Istio agent, which gets its certificate from istiod, and the Envoy that it runs and connects to istiod. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { freePorts } from "../../support/api-server/daemon.ts";
import { ISTIOD } from "./network.ts";
import { Program, pathOf } from "./program.ts";

export interface PodIdentity {
  folder: string;
  namespace: string;
  name: string;
  account: string;
  /** The account's own, from the API server. */
  token: string;
  rootCertificate: string;
}

async function startAgent(role: Role, identity: PodIdentity, { env = {}, files = {}, config = {} }) {
  const { folder, namespace, name, account, token, rootCertificate } = identity;
  const [statusPort] = await freePorts(1);
  return new Program("pilot-agent", ["proxy", role, "--profiling=false"], {
    folder,
    env: {
      CLOUD_PLATFORM: "none",
      POD_NAMESPACE: namespace,
      POD_NAME: name,
      SERVICE_ACCOUNT: account,
      ISTIO_META_CLUSTER_ID: "Kubernetes",
      ECC_SIGNATURE_ALGORITHM: "ECDSA",
      PROXY_CONFIG: JSON.stringify({ discoveryAddress: `${ISTIOD}:15012`, statusPort, concurrency: 1, ...config }),
      ...env,
    },
    files: {
      "var/run/secrets/tokens/istio-token": token,
      "var/run/secrets/istio/root-cert.pem": rootCertificate,
      ...files,
    },
  });
}

/** The account's certificate and key, signed by istiod. */
export async function enrol(identity: PodIdentity) {
  const agent = await startAgent("sidecar", identity, { env: { DISABLE_ENVOY: "true", OUTPUT_CERTS: "." } });
  const read = (file: string) => readFileSync(join(identity.folder, file), "utf8");
  const credentials = () => ({ cert: read("cert-chain.pem"), key: read("key.pem") });
  return agent.until("have a certificate", credentials).finally(() => agent.stop());
}

export async function startProxy(role: Role, pod, identity: PodIdentity): Promise<MeshProxy> {
  const config = { binaryPath: pathOf("envoy"), customConfigFile: "bootstrap.json", proxyAdminPort: ADMIN_PORT[role] };
  const files = { "bootstrap.json": JSON.stringify(bootstrap(role, pod.status.podIP, identity)) };
  return new MeshProxy(role, pod, await startAgent(role, identity, { config, files }));
}

export type Role = "sidecar" | "router" | "waypoint";

const ADMIN_PORT = { sidecar: 19001, router: 19002, waypoint: 19003 };

export class MeshProxy {
  /** Its Pod object. */
  readonly pod;
  /** The agent, with Envoy as its child. They share one log. */
  readonly program: Program;
  readonly #admin: string;

  constructor(role: Role, pod, program: Program) {
    this.pod = pod;
    this.program = program;
    this.#admin = `http://127.0.0.1:${ADMIN_PORT[role]}`;
  }

  /** @example JSON.parse(await proxy.admin("/config_dump?resource=dynamic_route_configs")) */
  async admin(path: string): Promise<string> {
    return (await fetch(this.#admin + path)).text();
  }

  /** Each virtual host that Envoy holds, with the name of the route configuration that it is in. */
  async virtualHosts() {
    const { configs = [] } = JSON.parse(await this.admin("/config_dump?resource=dynamic_route_configs"));
    return configs.flatMap(({ route_config: { name, virtual_hosts = [] } }) =>
      virtual_hosts.map((host) => ({ ...host, table: name })),
    );
  }

  /** Envoy's complaints about each update that it has refused. */
  async rejections(): Promise<string[]> {
    const counters = (await this.admin("/stats?filter=update_rejected|listener_create_failure")).match(
      /^.*: [1-9]\d*$/gm,
    );
    return counters ? [...counters, ...(this.program.log.match(/^.*(?:rejected|validation failed).*$/gm) ?? [])] : [];
  }

  /** Resolves once all its listeners and routes hold `mark`, or it has refused an update. */
  async untilMarked(mark: string): Promise<void> {
    const dump = async (resource: string) =>
      JSON.parse(await this.admin(`/config_dump?resource=${resource}`)).configs ?? [];
    await this.program.until(`receive ${mark}`, async () => {
      if ((await this.rejections()).length > 0) return true;
      const [listeners, routes] = await Promise.all(["dynamic_listeners", "dynamic_route_configs"].map(dump));
      const active = JSON.stringify(listeners.map(({ active_state }) => active_state));
      const isWarm = listeners.every(({ warming_state }) => !warming_state);
      const hasRoutes = routes.every((route) => JSON.stringify(route).includes(`${mark}.route`));
      const isLive = (await this.admin("/ready")).startsWith("LIVE");
      return isLive && isWarm && hasRoutes && active.includes(`${mark}.policy`) && active.includes(`${mark}.listener`);
    });
  }

  stop(): Promise<void> {
    return this.program.stop();
  }
}

/** The settings of Istio's own bootstrap that change what Envoy accepts. */
const ISTIO_RUNTIME = {
  "re2.max_program_size.error_level": 32768,
  "envoy.reloadable_features.http_reject_path_with_fragment": false,
};

/** Only where to find the agent. Every listener, filter and route comes from istiod. */
function bootstrap(role: Role, address: string, { namespace, name, account }: PodIdentity) {
  const overSocket = (cluster: string, path: string) => ({
    name: cluster,
    load_assignment: {
      cluster_name: cluster,
      endpoints: [{ lb_endpoints: [{ endpoint: { address: { pipe: { path } } } }] }],
    },
    typed_extension_protocol_options: {
      "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": {
        "@type": "type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions",
        explicit_http_config: { http2_protocol_options: {} },
      },
    },
  });
  const fromIstiod = { ads: {}, resource_api_version: "V3", initial_fetch_timeout: "0s" };
  return {
    node: {
      id: `${role}~${address}~${name}.${namespace}~${namespace}.svc.cluster.local`,
      cluster: `${name}.${namespace}`,
      metadata: { NAMESPACE: namespace, SERVICE_ACCOUNT: account, CLUSTER_ID: "Kubernetes", INSTANCE_IPS: address },
    },
    admin: { address: { socket_address: { address: "127.0.0.1", port_value: ADMIN_PORT[role] } } },
    // A waypoint hands each tunnel's contents to a listener of its own.
    bootstrap_extensions: [
      {
        name: "envoy.bootstrap.internal_listener",
        typed_config: {
          "@type": "type.googleapis.com/envoy.extensions.bootstrap.internal_listener.v3.InternalListener",
        },
      },
    ],
    layered_runtime: { layers: [{ name: "istio", static_layer: ISTIO_RUNTIME }] },
    dynamic_resources: {
      lds_config: fromIstiod,
      cds_config: fromIstiod,
      ads_config: {
        api_type: "DELTA_GRPC",
        transport_api_version: "V3",
        grpc_services: [{ envoy_grpc: { cluster_name: "xds-grpc" } }],
      },
    },
    static_resources: {
      clusters: [
        overSocket("xds-grpc", "./etc/istio/proxy/XDS"),
        overSocket("sds-grpc", "./var/run/secrets/workload-spiffe-uds/socket"),
      ],
    },
  };
}
