/** Records each finding as one Kubernetes Event, however many passes and replicas come across it. */

import pLimit from "p-limit";
import { Event } from "../cluster/core-kinds.ts";
import { hasStatus } from "../cluster/errors.ts";
import { sha256 } from "../cluster/generated-names.ts";
import { typeMeta } from "../cluster/kind.ts";
import { describeObject, type KubeObject, objectKey } from "../cluster/object.ts";
import { listAll } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { boundedCache } from "../runtime/cache.ts";
import { timestamp } from "../runtime/clock.ts";
import { messageOf } from "../runtime/logger.ts";
import type { Finding } from "./plan.ts";
import type { Scope } from "./reconciler.ts";

export const REPORTER_LABEL = "meshwright.io/reconciler";

/** The API server drops an Event after an hour. Looking again now and then keeps an unresolved finding visible. */
const RECHECK_MS = 10 * 60_000;
const MAX_MESSAGE = 1024;
const CONCURRENT_EVENTS = 8;

export class FindingRecorder {
  readonly #reconciler: string;
  readonly #runtime: Runtime;
  readonly #recordedAt = boundedCache<number>(20_000);

  constructor(reconciler: string, runtime: Runtime) {
    this.#reconciler = reconciler;
    this.#runtime = runtime;
  }

  /**
   * Rejects only when aborted. An Event that cannot be written is logged, and a later run tries it again. A narrow run gives
   * no `scope`, since it must not list that scope's Events.
   */
  async record(findings: readonly Finding[], { scope, signal }: { scope?: Scope; signal: AbortSignal }): Promise<void> {
    const { clock, offline, dryRun } = this.#runtime;
    // Commands that work on files or on a copy print their findings themselves.
    if (offline || dryRun) return;

    const due = new Map(findings.map((finding) => [eventName(finding), finding]));
    for (const name of due.keys()) {
      if (clock.now() - (this.#recordedAt.get(name) ?? Number.NEGATIVE_INFINITY) < RECHECK_MS) due.delete(name);
    }
    if (due.size === 0) return;

    const stored = scope ? await this.#storedNames(scope, signal) : new Set();
    const limit = pLimit(CONCURRENT_EVENTS);
    const creations = [...due].map(([name, finding]) =>
      limit(async () => {
        if (stored.has(name) || (await this.#create(name, finding, signal))) this.#recordedAt.set(name, clock.now());
      }),
    );
    await Promise.all(creations);
    signal.throwIfAborted();
  }

  /** One list spares a fresh process a refused create for each finding. If it fails, the names still prevent duplicates. */
  async #storedNames({ namespace }: Scope, signal: AbortSignal): Promise<Set<string>> {
    const labelSelector = `${REPORTER_LABEL}=${this.#reconciler}`;
    const page = await listAll(this.#runtime.cluster, Event, { namespace, labelSelector, signal }).catch(
      () => undefined,
    );
    return new Set(page?.items.map(({ metadata }) => metadata.name));
  }

  /** Returns true if there is no use in trying again soon. */
  async #create(name: string, finding: Finding, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    const { cluster, clock, metrics, log } = this.#runtime;
    const { object, severity, reason, message } = finding;
    const fields = { reconciler: this.#reconciler, object: describeObject(object), severity, reason, detail: message };
    try {
      await cluster.create(Event, buildEvent(name, finding, this.#reconciler, clock.now()), { signal });
      metrics.findings.inc({ reconciler: this.#reconciler, reason });
      log.warn("finding", fields);
      return true;
    } catch (error) {
      if (!hasStatus(error, 409)) log.warn("finding not recorded", { ...fields, problem: messageOf(error) });
      return hasStatus(error, 403, 404, 409, 422);
    }
  }
}

/** Every replica derives the same name, so the API server keeps one. */
function eventName({ object, reason, message }: Finding): string {
  const identity = sha256(JSON.stringify([objectKey(object), object.metadata.uid, reason, message]));
  return `${object.kind.toLowerCase()}.${identity.slice(0, 24)}`;
}

function buildEvent(
  name: string,
  { object, severity, reason, message }: Finding,
  reconciler: string,
  now: number,
): KubeObject {
  const { apiVersion, kind, metadata } = object;
  return {
    ...typeMeta(Event),
    // Events about cluster-scoped objects go to `default`, where kubectl looks for them.
    metadata: { name, namespace: metadata.namespace ?? "default", labels: { [REPORTER_LABEL]: reconciler } },
    involvedObject: { apiVersion, kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
    type: severity === "note" ? "Normal" : "Warning",
    reason,
    message: message.length > MAX_MESSAGE ? `${message.slice(0, MAX_MESSAGE - 3)}...` : message,
    source: { component: "meshwright" },
    reportingComponent: `meshwright.io/${reconciler}`,
    count: 1,
    firstTimestamp: timestamp(now),
    lastTimestamp: timestamp(now),
  };
}
