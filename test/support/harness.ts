/** The real app on a cluster, in memory or live, with a user's hands on one side and Knative's events on the other. */
import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { createApp, type MeshApp } from "../../shared/app/app.ts";
import type { FunctionFactory } from "../../shared/app/function.ts";
import type { Cluster } from "../../shared/cluster/cluster.ts";
import { Event, Namespace } from "../../shared/cluster/core-kinds.ts";
import { type Kind, typeMeta } from "../../shared/cluster/kind.ts";
import { kindResolver } from "../../shared/cluster/kind-resolver.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { listAll } from "../../shared/cluster/reader.ts";
import type { RuntimeOptions } from "../../shared/cluster/runtime.ts";
import type { CloudEvent } from "../../shared/events/cloud-event.ts";
import { apiServerEvent, pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import type { MergePatch } from "../../shared/patch/merge-patch.ts";
import { REPORTER_LABEL } from "../../shared/reconcile/finding-recorder.ts";
import { listKinds } from "../../shared/reconcile/reconciler.ts";
import { createLogger, type LogEntry } from "../../shared/runtime/logger.ts";
import { ManualClock } from "./clock.ts";
import { type Call, type Interceptor, intercept, isWrite } from "./intercept.ts";
import { NO_WAITS } from "./no-waits.ts";
import { underOwnRole } from "./own-role.ts";

const MAX_EVENT_ROUNDS = 20;

export function objectsIn(yaml: string): KubeObject[] {
  return parseAllDocuments(yaml, { merge: true }).flatMap((document) => document.toJS() ?? []);
}

export function readObjects(path: string): KubeObject[] {
  return objectsIn(readFileSync(path, "utf8"));
}

/**
 * Without a `cluster`, it has one in memory and a `ManualClock`. The environment is `env` alone. On
 * `live.cluster`, the app has only the rights that its manifests would give it.
 *
 * @example
 * const mesh = new Harness([trafficTarget]);
 * await mesh.apply(target, group);
 * await mesh.settle();
 * expect(await mesh.list(AuthorizationPolicy)).toHaveLength(1);
 */
export class Harness {
  readonly app: MeshApp;
  /** The user's own access, which is neither recorded nor intercepted. */
  readonly cluster: Cluster;
  /** Every call that the app has made. */
  readonly calls: Call[] = [];
  readonly logs: LogEntry[] = [];
  /** Set it to put faults between the app and the cluster. */
  interceptor: Interceptor = (_, proceed) => proceed();
  readonly kindOf: (object: { apiVersion: string; kind: string }) => Kind;
  /** Events about writes, the app's own too, that `settle` has yet to deliver. */
  pending: CloudEvent[] = [];

  constructor(factories: readonly FunctionFactory[], { cluster, env = {}, ...options }: RuntimeOptions = {}) {
    const clock = options.clock ?? (cluster ? undefined : new ManualClock());
    this.cluster = cluster ?? new MemoryCluster({ clock });
    const log = createLogger(env.MESHWRIGHT_LOG_LEVEL === "debug" ? "debug" : "info", (entry) => this.logs.push(entry));
    const granted = underOwnRole(this.cluster, () => this.app);
    const observed = intercept(granted, (call, proceed) => {
      this.calls.push(call);
      return this.interceptor(call, () => this.#announced(call, proceed));
    });
    this.app = createApp(factories, { log, ...options, env: { ...NO_WAITS, ...env }, clock, cluster: observed });
    const declared = this.app.functions.flatMap(({ reconcilers = [] }) => reconcilers.flatMap(listKinds));
    this.kindOf = kindResolver(declared, []);
  }

  /** The app's writes, apart from Events and the sweep's Lease. */
  get writes(): Call[] {
    return this.calls.filter((call) => isWrite(call) && !["Event", "Lease"].includes(call.kind.kind));
  }

  /** Creates each object or replaces its content, then writes its `status`. It creates missing namespaces too. */
  async apply(...objects: KubeObject[]): Promise<KubeObject[]> {
    const applied: KubeObject[] = [];
    for (const object of objects) applied.push(await this.#applyOne(object));
    return applied;
  }

  async patch(object: KubeObject, patch: MergePatch, subresource?: "status"): Promise<KubeObject> {
    const patched = await this.cluster.patch(this.kindOf(object), object.metadata, patch, { subresource });
    this.pending.push(apiServerEvent("update", patched));
    return patched;
  }

  async delete(...objects: KubeObject[]): Promise<void> {
    for (const object of objects) {
      await this.cluster.delete(this.kindOf(object), object.metadata);
      this.pending.push(apiServerEvent("delete", object, "Reference"));
    }
  }

  /** The object as it is now. */
  get(object: KubeObject): Promise<KubeObject | undefined> {
    return this.cluster.get(this.kindOf(object), object.metadata);
  }

  async list(kind: Kind, namespace?: string): Promise<KubeObject[]> {
    return (await listAll(this.cluster, kind, { namespace })).items;
  }

  /** The Kubernetes Events that findings became. */
  async findings(namespace?: string) {
    const { items } = await listAll(this.cluster, Event, { namespace, labelSelector: REPORTER_LABEL });
    return items.map(({ involvedObject: { kind, name }, type, reason, message }) => ({
      object: `${kind} ${name}`,
      type,
      reason,
      message,
    }));
  }

  /** Posts the event to every function, and gives the highest status. */
  async send(event: CloudEvent): Promise<number> {
    const answers = await Promise.all(
      this.app.functions.map(({ name }) => this.app.request(`/${name}`, toHttp(event))),
    );
    return Math.max(...answers.map(({ status }) => status));
  }

  /** One sweep, which must succeed. */
  async ping(): Promise<void> {
    await this.#deliver(pingEvent());
    expect(this.logs.filter(({ message }) => message === "scope failed")).toEqual([]);
  }

  /** Delivers the pending events one at a time, and those that they cause, with no ping. Each must succeed. */
  async settle(): Promise<void> {
    for (let round = 0; this.pending.length > 0; round++) {
      if (round === MAX_EVENT_ROUNDS) throw new Error("the functions keep writing");
      for (const event of this.pending.splice(0)) await this.#deliver(event);
    }
  }

  /** Asserts that a sweep has nothing to write. */
  async expectQuiet(): Promise<void> {
    const before = this.writes.length;
    await this.ping();
    expect(this.writes.slice(before).map(({ verb, kind, name }) => `${verb} ${kind.kind} ${name}`)).toEqual([]);
  }

  async #deliver(event: CloudEvent): Promise<void> {
    const status = await this.send(event);
    expect(status, JSON.stringify(this.logs.findLast(({ level }) => level === "error"))).toBe(204);
  }

  async #announced(call: Call, proceed: () => Promise<unknown>) {
    const result = await proceed();
    if (!isWrite(call) || ["Event", "Lease"].includes(call.kind.kind)) return result;
    const named = { ...typeMeta(call.kind), metadata: { namespace: call.namespace, name: call.name } };
    this.pending.push(result ? apiServerEvent("update", result) : apiServerEvent("delete", named, "Reference"));
    return result;
  }

  async #applyOne({ status, ...object }: KubeObject): Promise<KubeObject> {
    const kind = this.kindOf(object);
    const { namespace } = object.metadata;
    if (namespace && !(await this.cluster.get(Namespace, { name: namespace }))) {
      await this.cluster.create(Namespace, { ...typeMeta(Namespace), metadata: { name: namespace } });
    }
    const current = await this.cluster.get(kind, object.metadata);
    const stored = current
      ? await this.cluster.update(kind, { ...object, metadata: { ...current.metadata, ...object.metadata } })
      : await this.cluster.create(kind, object);
    if (status) return this.patch(stored, { status }, "status");
    this.pending.push(apiServerEvent(current ? "update" : "add", stored));
    return stored;
  }
}

/** For comparing sets of objects by identity alone. */
export const keysOf = (objects: readonly KubeObject[]) => objects.map(objectKey).sort();
