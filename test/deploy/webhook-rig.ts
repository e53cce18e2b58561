/**
 * An installed webhook on a real API server. Its containers run as local processes under their own accounts, and the
 * rig stands in for the kubelet, which marks Pods ready, and for the Service, which spreads connections over them.
 */
import { afterAll } from "bun:test";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { selectFunctions } from "../../cli/functions.ts";
import { CONFIGURATION_KINDS } from "../../shared/admission/configuration.ts";
import { excludedNamespaces } from "../../shared/admission/matching.ts";
import { createApp } from "../../shared/app/app.ts";
import { Pod, Secret, Service } from "../../shared/cluster/core-kinds.ts";
import { typeMeta } from "../../shared/cluster/kind.ts";
import { readState } from "../../shared/deploy/registration/credentials.ts";
import { Registrar } from "../../shared/deploy/registration/registrar.ts";
import { OVERLAP_MS } from "../../shared/deploy/registration/rotation.ts";
import { systemClock, timestamp } from "../../shared/runtime/clock.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { eventually, type servers } from "../support/cli.ts";
import type { Live } from "../support/live.ts";
import { containerOf, NAMESPACE, podEnv, workload } from "./support.ts";

/** Long enough for the one API server to take in a configuration. */
const SHORT_OVERLAP_MS = 2000;

export class WebhookRig {
  /** How far the registrar's clock is ahead. */
  clockOffset = 0;
  readonly logs = [];
  readonly replicas = [];
  readonly #service = createServer((client) => this.#forward(client));
  #stopRegistrar = async () => {};
  #connections = 0;
  #pods = 0;

  constructor(
    readonly live: Live,
    readonly start: ReturnType<typeof servers>,
    readonly name: string,
  ) {
    afterAll(async () => {
      this.#service.close();
      await this.#stopRegistrar();
    });
  }

  get port(): number {
    return this.#service.address().port;
  }

  /** Leads the installed Service here. Call it again after each apply. */
  async routeService(): Promise<void> {
    if (!this.#service.listening) await once(this.#service.listen(0, "127.0.0.1"), "listening");
    const spec = { type: "ExternalName", externalName: "localhost", clusterIP: null, clusterIPs: null };
    await this.live.cluster.patch(Service, { namespace: NAMESPACE, name: `${this.name}-webhook` }, { spec });
  }

  #forward(client): void {
    const ready = this.replicas.filter(({ isReady }) => isReady);
    if (ready.length === 0) return void client.destroy();
    const server = connect(Number(new URL(ready[this.#connections++ % ready.length].url).port), "127.0.0.1");
    for (const [from, to] of [
      [client, server],
      [server, client],
    ])
      from
        .setNoDelay()
        .on("error", () => to.destroy())
        .pipe(to);
  }

  /** In this process, so that its clock can be moved. */
  async startRegistrar(installed): Promise<void> {
    const env = await podEnv(this.live, workload(installed, `${this.name}-registrar`));
    const clock = { ...systemClock, now: () => Date.now() + this.clockOffset };
    const log = createLogger("info", (entry) => this.logs.push(entry));
    const { runtime, functions } = createApp(await selectFunctions([this.name]), { env, clock, log });
    const options = { server: "deployment", servicePort: this.port, excludedNamespaces: excludedNamespaces(env) };
    const stop = new AbortController();
    const running = new Registrar(runtime, { ...functions[0], ...options }).run(stop.signal);
    this.#stopRegistrar = () => {
      stop.abort();
      return running;
    };
  }

  stopRegistrar(): Promise<void> {
    return this.#stopRegistrar();
  }

  /** `run` starts the process, if that is not this version's. */
  async addReplica(installed, run = this.start) {
    const deployment = workload(installed, `${this.name}-webhook`);
    const { metadata, spec } = deployment.spec.template;
    const name = `${this.name}-webhook-${++this.#pods}`;
    const pod = await this.live.cluster.create(Pod, {
      ...typeMeta(Pod),
      metadata: { ...metadata, namespace: NAMESPACE, name },
      spec,
    });
    const server = await run(containerOf(deployment).args, {
      env: { ...(await podEnv(this.live, deployment)), HOSTNAME: name },
    });
    const replica = Object.assign(server, { pod, isReady: true });
    this.replicas.push(replica);
    const lastTransitionTime = timestamp(Date.now() + this.clockOffset - 10_000);
    const status = { conditions: [{ type: "Ready", status: "True", lastTransitionTime }] };
    await this.live.cluster.patch(Pod, pod.metadata, { status }, { subresource: "status" });
    return replica;
  }

  /** The Service sends it no further connection, and those that are open stay. */
  async removeReplica(replica, signal: NodeJS.Signals): Promise<void> {
    replica.signal(signal);
    replica.isReady = false;
    await this.live.cluster.delete(Pod, replica.pod.metadata);
  }

  async state() {
    return readState(
      await this.live.cluster.get(Secret, { namespace: NAMESPACE, name: `${this.name}-webhook-credentials` }),
    );
  }

  async entries(phase: "mutate" | "validate", name = `meshwright-${this.name}-webhook`) {
    return (await this.live.cluster.get(CONFIGURATION_KINDS[phase], { name })).webhooks ?? [];
  }

  /** Waits for a rotation to be published, cuts its overlap short, and gives the state after it. */
  async finishRotation() {
    const { next } = await eventually(async () => {
      const state = await this.state();
      if (state?.next?.publishedAt === undefined)
        throw new Error(`no rotation is published: ${JSON.stringify(this.logs)}`);
      return state;
    });
    await Bun.sleep(SHORT_OVERLAP_MS);
    this.clockOffset += OVERLAP_MS;
    return eventually(async () => {
      const state = await this.state();
      if (state.current.secret !== next.secret) throw new Error("the rotation has not ended");
      return state;
    });
  }

  /** Finishes rotations until none is due. */
  async settle() {
    for (await Bun.sleep(300); (await this.state()).next; await Bun.sleep(300)) await this.finishRotation();
    return this.state();
  }
}

/** Creates the object as a dry run. A refusal rejects with the API server's message. */
export async function dryRun(live: Live, path: string, object) {
  const response = await fetch(`${live.url}${path}?dryRun=All`, {
    method: "POST",
    headers: { authorization: `Bearer ${live.token}`, "content-type": "application/json" },
    body: JSON.stringify(object),
    tls: { ca: await Bun.file(live.caFile).text() },
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.message);
  return body;
}

/** Repeats `write` from three clients until `stop`, which gives the failures and the number of writes. */
export function underLoad(write: () => Promise<unknown>) {
  const failures: string[] = [];
  let [writes, running] = [0, true];
  const clients = [1, 2, 3].map(async () => {
    for (; running; await Bun.sleep(30)) {
      writes++;
      await write().catch((error) => failures.push(error.message));
    }
  });
  return async function stop() {
    running = false;
    await Promise.all(clients);
    return { failures, writes };
  };
}
