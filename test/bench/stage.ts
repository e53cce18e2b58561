/** A real API server with one workload's CRDs, and the controller that is measured on it. */
import { randomUUID } from "node:crypto";
import { createApp } from "../../shared/app/app.ts";
import type { Kind } from "../../shared/cluster/kind.ts";
import { kindResolver } from "../../shared/cluster/kind-resolver.ts";
import { resourcePath } from "../../shared/cluster/live/paths.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { parseVersion } from "../../shared/cluster/object.ts";
import { createReader, ifServed } from "../../shared/cluster/reader.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { listKinds, listWatches } from "../../shared/reconcile/reconciler.ts";
import { settle } from "../../shared/reconcile/settle.ts";
import { timestamp } from "../../shared/runtime/clock.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { crdsOf } from "../support/api-server/crds.ts";
import { freePorts } from "../support/api-server/daemon.ts";
import { realApi } from "./api-servers.ts";
import type { Bench } from "./bench.ts";
import { Mirror, Source } from "./bursts/watchers.ts";
import type { Workload } from "./bursts/workloads.ts";
import { Program } from "./program.ts";

export type Side = "meshwright" | "operator";

/** The operator has filled its caches once it has used no CPU for this long. */
const IDLE_MS = 500;
/** The most operations that etcd takes in one transaction. */
const PUTS_PER_TRANSACTION = 128;
/** The longest wait for the API server's cache to take in what was put into etcd. */
const CACHING_MS = 120_000;

export class Stage {
  readonly api: Awaited<ReturnType<typeof realApi>>;
  readonly mirror = new Mirror();
  readonly kindOf: (object) => Kind;
  program: Program;
  #source: Source | undefined;
  #listening = Promise.withResolvers<string>();
  readonly #bench: Bench;
  readonly #workload: Workload;
  readonly #reconciler;

  /** It has upstream's CRDs where those lie beside the checkout. */
  static async open(bench: Bench, workload: Workload): Promise<Stage> {
    return new Stage(bench, workload, await realApi(workload.crds.flatMap((set) => crdsOf(set, true))));
  }

  private constructor(bench: Bench, workload: Workload, api) {
    this.#bench = bench;
    this.#workload = workload;
    this.api = api;
    [this.#reconciler] = createApp([workload.factory], { cluster: api.cluster, env: {} }).functions[0].reconcilers;
    this.kindOf = kindResolver(listKinds(this.#reconciler), []);
  }

  /**
   * Puts the objects into etcd, with all that Meshwright generates for them. Creating 10,000 policies and their
   * outputs through the API server would take minutes.
   */
  async storeSettled(objects = [...this.#workload.scenery, ...this.#workload.inputs]): Promise<void> {
    const { factory } = this.#workload;
    const cluster = new MemoryCluster();
    const creationTimestamp = timestamp(Date.now());
    const asCreated = (object) => ({
      ...object,
      metadata: { uid: randomUUID(), ...object.metadata, creationTimestamp },
    });
    cluster.load(objects.map(asCreated));
    const app = createApp([factory], { cluster, env: {}, dryRun: true, log: createLogger("silent") });
    const { failures } = await settle(app.functions, app.runtime);
    if (failures.length > 0) throw failures[0].error;

    const base64 = (text: string) => Buffer.from(text).toString("base64");
    const settled = cluster.objects();
    const puts = settled.map((object) => {
      const { group, plural } = this.kindOf(object);
      const { namespace, name } = object.metadata;
      const key = ["/registry", group, plural, namespace, name].filter(Boolean).join("/");
      const stored = { ...object, metadata: { ...object.metadata, resourceVersion: undefined } };
      return { requestPut: { key: base64(key), value: base64(JSON.stringify(stored)) } };
    });
    while (puts.length > 0) {
      const body = JSON.stringify({ success: puts.splice(0, PUTS_PER_TRANSACTION) });
      const response = await fetch(`${this.api.etcdUrl}/v3/kv/txn`, { method: "POST", body });
      if (!response.ok) throw new Error(`etcd refused the objects: ${await response.text()}`);
    }
    const lastOfEachKind = new Map(settled.map((object) => [object.kind, object]));
    for (const last of lastOfEachKind.values()) await this.#untilCached(last);
  }

  /**
   * The objects of one transaction share a resourceVersion, which never happens in Kubernetes. An informer that listed
   * while the API server's cache held only some of them would never be sent the rest.
   */
  async #untilCached(object): Promise<void> {
    const [kind, { namespace, name }] = [this.kindOf(object), object.metadata];
    const version = parseVersion(object.apiVersion);
    const path = resourcePath(kind, version, { namespace, name, query: { resourceVersion: "0" } });
    const deadline = performance.now() + CACHING_MS;
    while (!(await this.#get(path)).ok) {
      if (performance.now() > deadline) throw new Error(`the API server does not serve ${path}, which is in etcd`);
      await Bun.sleep(100);
    }
  }

  #get(path: string): Promise<Response> {
    const { url, ca, token } = this.api;
    return fetch(url + path, { headers: { authorization: `Bearer ${token}` }, tls: { ca } });
  }

  /** From now on, `mirror` notes when each object of these objects' kinds changes. */
  async follow(objects: object[]): Promise<void> {
    const kinds = new Map(objects.map((object) => [object.kind, this.kindOf(object)]));
    await this.mirror.watch(this.api.cluster, [...kinds.values()]);
  }

  /** From now on, changes are sent to Meshwright. They wait while it is not running. */
  async sendEvents(options?: { mayDrop: boolean }): Promise<void> {
    const reader = createReader(this.api.cluster);
    const kinds = [];
    for (const { kind } of listWatches(this.#reconciler)) {
      if ((await ifServed(reader.exists(kind))) !== undefined) kinds.push(kind);
    }
    this.#source = await new Source(() => this.#listening.promise, options).watch(this.api.cluster, kinds);
  }

  /** Spawns the controller, and does not wait for it. */
  async launch(side: Side): Promise<void> {
    const { peers, product } = this.#bench;
    if (side === "operator") {
      this.program = new Program([peers.operator.path, this.#workload.operatorMode ?? this.#workload.name], {
        env: { KUBECONFIG: this.api.kubeconfig, ...this.#workload.operatorEnv },
      });
      return;
    }
    const [port] = await freePorts(1);
    const url = `http://127.0.0.1:${port}/`;
    const { resolve, reject } = this.#listening;
    this.program = new Program(product.serve(this.#workload.name, port), product.pod(this.api));
    this.program.until(() => fetch(`${url}healthz`).catch(() => false)).then(() => resolve(url), reject);
  }

  async start(side: Side): Promise<void> {
    await this.launch(side);
    if (side === "meshwright") return void (await this.#listening.promise);
    await this.program.until(async () => {
      const before = this.program.cpuMs();
      await Bun.sleep(IDLE_MS);
      return this.program.cpuMs() - before < 2;
    });
  }

  async stop(): Promise<void> {
    await this.program?.[Symbol.asyncDispose]();
    this.#listening = Promise.withResolvers();
  }

  stopEvents(): void {
    this.#source?.[Symbol.dispose]();
    this.#source = undefined;
  }

  async ping(): Promise<void> {
    const response = await fetch(await this.#listening.promise, toHttp(pingEvent()));
    if (response.status !== 204) throw new Error(`a ping got ${response.status}`);
  }

  /** When the last change was seen, or the last event answered. */
  get activeAt(): number {
    return Math.max(this.mirror.activeAt, this.#source?.activeAt ?? 0);
  }

  /** Resolves once `isDone`, with no change and no event on its way for `quietMs`. */
  untilQuiet(quietMs: number, isDone: () => unknown = () => true): Promise<unknown> {
    const isQuiet = () => Math.min(this.mirror.quietMs(), this.#source?.quietMs() ?? Infinity) > quietMs;
    return this.program.until(() => isQuiet() && isDone(), 20);
  }

  /** Edits an input. Resolves to the milliseconds from the stored edit until its output shows it. */
  async timeEdit(index: number, meanwhile?: () => Promise<void>): Promise<number> {
    const mark = `edit-${randomUUID().slice(0, 8)}`;
    const { input, patch, output } = this.#workload.edit(mark, index);
    await this.api.cluster.patch(this.kindOf(input), input.metadata, patch);
    const editedAt = performance.now();
    await meanwhile?.();
    const shown = () => JSON.stringify(this.mirror.find(output)?.object.spec ?? {}).includes(mark);
    await this.program.until(shown, 20);
    return this.mirror.find(output).lastAt - editedAt;
  }

  /**
   * Gives what the API server has answered during `work`, whoever asked, for the kinds that the function uses. Watches are
   * left out.
   */
  async count(work: () => Promise<unknown>): Promise<{ requests: number; bytes: number }> {
    const before = await this.#readCounters();
    await work();
    const after = await this.#readCounters();
    return { requests: after.requests - before.requests, bytes: after.bytes - before.bytes };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.stopEvents();
    this.mirror[Symbol.dispose]();
    await this.stop();
    await this.api[Symbol.asyncDispose]();
  }

  async #readCounters() {
    const response = await this.#get("/metrics");
    const text = await response.text();
    const resources = [...listKinds(this.#reconciler).map(({ plural }) => plural), "events"];
    const sum = (metric: string, counts: (verb: string) => boolean) =>
      [...text.matchAll(new RegExp(`^${metric}\\{.*\\bresource="(\\w+)".*\\bverb="(\\w+)".* (\\S+)$`, "gm"))]
        .filter(([, resource, verb]) => resources.includes(resource) && counts(verb))
        .reduce((total, [, , , value]) => total + Number(value), 0);
    return {
      requests: sum("apiserver_request_total", (verb) => verb !== "WATCH"),
      bytes: sum("apiserver_response_sizes_sum", (verb) => verb === "GET" || verb === "LIST"),
    };
  }
}
