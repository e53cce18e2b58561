/** One kind's changes as the events that an ApiServerSource in Resource mode would send, one at a time. */
import { hasStatus, KindNotServedError } from "../../shared/cluster/errors.ts";
import { type Kind, resourceName } from "../../shared/cluster/kind.ts";
import type { Runtime } from "../../shared/cluster/runtime.ts";
import type { CloudEvent } from "../../shared/events/cloud-event.ts";
import { apiServerEvent, pingEvent } from "../../shared/events/knative.ts";
import { sleep, withDeadline } from "../../shared/runtime/clock.ts";
import { messageOf } from "../../shared/runtime/logger.ts";

const ACTIONS = { ADDED: "add", MODIFIED: "update", DELETED: "delete" } as const;
const LIST_DEADLINE_MS = 30_000;
const REWATCH_MS = 1000;
/** How often to ask again for a kind that is not installed, or that we may not read. */
const RECHECK_MS = 10_000;

export class KindSource {
  readonly kind: Kind;
  readonly #runtime: Runtime;
  readonly #send: (event: CloudEvent) => Promise<void>;
  readonly #signal: AbortSignal;
  /** Every change up to this version has been sent, or is covered by a sweep. */
  #version: string | undefined;
  #trouble: unknown;

  constructor(kind: Kind, runtime: Runtime, send: (event: CloudEvent) => Promise<void>, signal: AbortSignal) {
    this.kind = kind;
    this.#runtime = runtime;
    this.#send = send;
    this.#signal = signal;
  }

  get isWatching(): boolean {
    return this.#version !== undefined;
  }

  /** Fixes the point from which changes are sent. What came before it needs a sweep. */
  async start(): Promise<void> {
    const { cluster, clock } = this.#runtime;
    try {
      const list = (signal: AbortSignal) => cluster.list(this.kind, { limit: 1, signal });
      this.#version = (await withDeadline(clock, LIST_DEADLINE_MS, this.#signal, list)).resourceVersion;
      this.#trouble = undefined;
    } catch (error) {
      this.#interrupt(error);
    }
  }

  /** Rejects only when the signal aborts. */
  async run(): Promise<never> {
    while (true) {
      if (this.#version !== undefined) await this.#forward(this.#version).catch((error) => this.#interrupt(error));
      const isLasting = this.#trouble instanceof KindNotServedError || hasStatus(this.#trouble, 401, 403);
      await sleep(this.#runtime.clock, isLasting ? RECHECK_MS : REWATCH_MS, this.#signal);
      if (this.isWatching) continue;
      await this.start();
      if (this.isWatching) await this.#send(pingEvent());
    }
  }

  async #forward(resourceVersion: string): Promise<void> {
    for await (const event of this.#runtime.cluster.watch(this.kind, { resourceVersion, signal: this.#signal })) {
      if (event.type !== "BOOKMARK") await this.#send(apiServerEvent(ACTIONS[event.type], event.object));
      this.#version = event.type === "BOOKMARK" ? event.resourceVersion : event.object.metadata.resourceVersion;
    }
  }

  /** Events may have been dropped while the cluster was in trouble, so the watch starts afresh, with a sweep. */
  #interrupt(error: unknown): void {
    this.#signal.throwIfAborted();
    const isNews = this.#trouble === undefined && !(error instanceof KindNotServedError) && !hasStatus(error, 410);
    if (isNews)
      this.#runtime.log.warn("cannot watch", { resource: resourceName(this.kind), problem: messageOf(error) });
    this.#version = undefined;
    this.#trouble = error;
  }
}
