/** etcd, kube-apiserver and, on request, kube-controller-manager, on loopback and in a folder of their own. */
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { Daemon, freePorts, removeLater } from "./daemon.ts";
import { findProgram } from "./programs.ts";

export class ControlPlane {
  readonly folder = join(tmpdir(), `meshwright-${randomUUID()}`);
  readonly kubeconfig = join(this.folder, "admin.kubeconfig");
  readonly caFile = join(this.folder, "apiserver.crt");
  readonly token = randomUUID();
  #port = 0;
  #etcdUrl = "";
  #etcd: Daemon | undefined;
  #apiServer: Daemon | undefined;
  #controllerManager: Daemon | undefined;
  #removeFolder: (() => Promise<unknown>) | undefined;

  get url(): string {
    if (!this.#port) throw new Error("the API server has no address yet: ask for it inside a test or a hook");
    return `https://127.0.0.1:${this.#port}`;
  }

  get etcdUrl(): string {
    return this.#etcdUrl;
  }

  async start(): Promise<void> {
    mkdirSync(this.folder, { mode: 0o700 });
    this.#removeFolder = removeLater(this.folder);
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    writeFileSync(join(this.folder, "signing.key"), privateKey.export({ type: "sec1", format: "pem" }));
    writeFileSync(join(this.folder, "tokens.csv"), `${this.token},admin,admin,system:masters\n`);

    const [clientPort, peerPort, port] = await freePorts(3);
    this.#port = port;
    this.#etcdUrl = `http://127.0.0.1:${clientPort}`;
    this.writeKubeconfig("admin", this.token);
    const etcdFlags = {
      "data-dir": join(this.folder, "etcd"),
      "listen-client-urls": this.#etcdUrl,
      "advertise-client-urls": this.#etcdUrl,
      "listen-peer-urls": `http://127.0.0.1:${peerPort}`,
      "unsafe-no-fsync": true,
    };
    this.#etcd = new Daemon("etcd", etcdFlags, this.folder);
    await this.#etcd.until(async () => (await fetch(`${this.#etcdUrl}/health`)).ok);
    await this.startApiServer();
  }

  async startApiServer(): Promise<void> {
    const signingKey = join(this.folder, "signing.key");
    const flags = {
      "etcd-servers": this.#etcdUrl,
      "cert-dir": this.folder,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": this.#port,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "127.77.0.0/24",
      "token-auth-file": join(this.folder, "tokens.csv"),
      "authorization-mode": "RBAC",
      "service-account-key-file": signingKey,
      "service-account-signing-key-file": signingKey,
      "service-account-issuer": "https://localhost",
      "feature-gates": "WatchList=false",
      "disable-admission-plugins": "ServiceAccount",
      "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
      "enable-priority-and-fairness": false,
      profiling: false,
    };
    this.#apiServer ??= new Daemon("kube-apiserver", flags, this.folder);
    await this.#apiServer.until(
      async () => (await this.#answers("/readyz")) && this.#answers("/api/v1/namespaces/default"),
    );
  }

  async stopApiServer(): Promise<void> {
    await this.#apiServer?.stop();
    this.#apiServer = undefined;
  }

  /** Start it after the CRDs are in: the garbage collector looks for new kinds only every 30 seconds. */
  async startControllerManager(): Promise<void> {
    const flags = {
      kubeconfig: this.kubeconfig,
      controllers: "garbagecollector,namespace,clusterrole-aggregation",
      "leader-elect": false,
      "secure-port": 0,
      "kube-api-qps": 500,
      "kube-api-burst": 500,
    };
    this.#controllerManager = new Daemon("kube-controller-manager", flags, this.folder);
    const aggregatedRole = ["get", "clusterrole", "view", "--output=jsonpath={.rules[0]}"];
    await this.#controllerManager.until(async () => (await this.kubectl(aggregatedRole)) !== "");
  }

  async stop(): Promise<void> {
    await Promise.all([this.#controllerManager?.stop(), this.stopApiServer(), this.#etcd?.stop()]);
    await this.#removeFolder?.();
  }

  writeKubeconfig(name: string, token: string): string {
    const path = join(this.folder, `${name}.kubeconfig`);
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "test",
      contexts: [{ name: "test", context: { cluster: "test", user: name } }],
      clusters: [{ name: "test", cluster: { server: this.url, "certificate-authority": this.caFile } }],
      users: [{ name, user: { token } }],
    };
    writeFileSync(path, JSON.stringify(config));
    return path;
  }

  async kubectl(args: string[], stdin = ""): Promise<string> {
    const child = Bun.spawn([findProgram("kubectl"), ...args], {
      env: { KUBECONFIG: this.kubeconfig, HOME: this.folder, PATH: process.env.PATH },
      // Given several documents that open with a brace, kubectl does not reliably notice that they are YAML.
      stdin: Buffer.from(stdin.includes("\n---\n") ? `---\n${stdin}` : stdin),
      stderr: "pipe",
    });
    const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    if (code !== 0) throw new Error(`kubectl ${args.join(" ")} exited with ${code}: ${stderr}${stdout}`);
    return stdout;
  }

  /** kubectl finds kinds in the aggregated discovery document, which lists a new one some time after it is served. */
  async untilDiscovered(resources: string[]): Promise<void> {
    if (resources.length === 0) return;
    await this.#apiServer.until(async () => {
      const listed = (await this.kubectl(["api-resources", "--output=name"])).split("\n");
      return resources.every((resource) => listed.includes(resource));
    });
  }

  shell(script: string): Promise<string> {
    const PATH = [dirname(findProgram("kubectl")), process.env.PATH].join(delimiter);
    return Bun.$`sh -ec ${script}`.env({ KUBECONFIG: this.kubeconfig, HOME: this.folder, PATH }).text();
  }

  async #answers(path: string): Promise<boolean> {
    const response = await fetch(this.url + path, {
      headers: { Authorization: `Bearer ${this.token}` },
      tls: { ca: readFileSync(this.caFile, "utf8") },
      signal: AbortSignal.timeout(10_000),
    });
    return response.ok;
  }
}
