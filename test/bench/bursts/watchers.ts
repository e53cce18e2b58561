/** The two clients that watch a burst: one to time it, and one to turn it into events. */
import type { Cluster } from "../../../shared/cluster/cluster.ts";
import type { Kind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, objectKey, qualifiedName } from "../../../shared/cluster/object.ts";
import { apiServerEvent } from "../../../shared/events/knative.ts";
import { toHttp } from "../../../shared/events/write.ts";
import { readSources } from "../../../shared/mesh/kuadrant/sources.ts";

const ACTIONS = { ADDED: "add", MODIFIED: "update", DELETED: "delete" };
const RETRIES = 5;
const FIRST_RETRY_MS = 100;

/** Hands over each kind's changes from now on, one at a time. */
abstract class Watcher {
  /** When a change was last dealt with. */
  activeAt = 0;
  #busy = 0;
  #failure: unknown;
  readonly #stop = new AbortController();

  async watch(cluster: Cluster, kinds: Kind[]): Promise<this> {
    for (const kind of kinds) {
      const { resourceVersion } = await cluster.list(kind, { limit: 1 });
      this.#follow(cluster, kind, resourceVersion).catch((error) => {
        this.#failure = error;
      });
    }
    return this;
  }

  /** For how long nothing has happened. */
  quietMs(): number {
    if (this.#failure) throw this.#failure;
    return this.#busy > 0 ? 0 : performance.now() - this.activeAt;
  }

  [Symbol.dispose](): void {
    this.#stop.abort();
  }

  protected abstract take(object: KubeObject, type: string): Promise<void> | void;

  async #follow(cluster: Cluster, kind: Kind, since: string): Promise<void> {
    // The API server ends the watch of a client that falls behind.
    for (let resourceVersion = since; ; ) {
      for await (const event of cluster.watch(kind, { resourceVersion, signal: this.#stop.signal })) {
        resourceVersion = event.resourceVersion ?? event.object.metadata.resourceVersion;
        if (event.type === "BOOKMARK") continue;
        this.#busy++;
        await this.take(event.object, event.type);
        this.#busy--;
        this.activeAt = performance.now();
      }
    }
  }
}

/** The name of a v1 policy's AuthConfig depends on the UID that the API server gives the policy, so the policy stands for it. */
function identify(object: KubeObject): string {
  const isMerged = object.kind === "AuthConfig" && !object.metadata.ownerReferences;
  return isMerged ? readSources(object).map(qualifiedName).join() : objectKey(object);
}

/** Every object that was written, and when. */
export class Mirror extends Watcher {
  readonly #seen = new Map<string, { object: KubeObject; lastAt: number }>();

  find(object) {
    return this.#seen.get(identify(object));
  }

  /** The default-deny policy is left out. It is no input's output, and is only updated to list a new account. */
  count(kinds: Set<string>): number {
    const isOutput = ({ kind, metadata }: KubeObject) => kinds.has(kind) && metadata.name !== "smi.default-deny";
    return [...this.#seen.values()].filter(({ object }) => isOutput(object)).length;
  }

  protected take(object: KubeObject, type: string): void {
    const now = performance.now();
    if (type === "DELETED") this.#seen.delete(identify(object));
    else this.#seen.set(identify(object), { object, lastAt: now });
  }
}

/** Sends as Knative's ApiServerSource does: whole objects, and a kind's next event only once the last is answered. */
export class Source extends Watcher {
  readonly #sink: () => Promise<string>;
  readonly #mayDrop: boolean;

  /**
   * `sink` resolves once there is a process to send to, as Knative holds a request while it starts one. An event that uses
   * up its retries fails the row, unless it may be dropped.
   */
  constructor(sink: () => Promise<string>, { mayDrop = false } = {}) {
    super();
    this.#mayDrop = mayDrop;
    this.#sink = sink;
  }

  protected async take(object: KubeObject, type: string): Promise<void> {
    const request = toHttp(apiServerEvent(ACTIONS[type], object));
    for (let retries = 0; ; retries++) {
      const response = await fetch(await this.#sink(), request);
      const text = await response.text();
      if (response.status === 204 || (response.status === 503 && retries === RETRIES && this.#mayDrop)) return;
      if (response.status !== 503 || retries === RETRIES) throw new Error(`an event got ${response.status}: ${text}`);
      await Bun.sleep(FIRST_RETRY_MS * 2 ** retries);
    }
  }
}
