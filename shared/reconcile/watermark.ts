/**
 * What a run has read and dealt with, so that the backlog of a burst costs nothing.
 *
 * An event at or below the version of its own kind's list reports a change that the run has seen. A wrong skip is no worse
 * than a lost event, which the sweep repairs.
 */
import { type Kind, resourceName } from "../cluster/kind.ts";
import { objectKey } from "../cluster/object.ts";
import type { Hint } from "../events/knative.ts";

/** Versions go backwards when etcd is restored. Expiry bounds how long a watermark can then swallow real events. */
const LIFETIME_MS = 10_000;

/** For each kind, the version up to which a pass has seen every change. */
export class ListVersions {
  readonly #versions = new Map<string, bigint>();

  /** Of several lists of one kind, the oldest counts. */
  record(kind: Kind, resourceVersion: string): void {
    const version = parseComparable(resourceVersion) ?? 0n;
    const earlier = this.#versions.get(resourceName(kind));
    if (earlier === undefined || version < earlier) this.#versions.set(resourceName(kind), version);
  }

  has(kind: Kind): boolean {
    return this.#versions.has(resourceName(kind));
  }

  include(kind: Kind, resourceVersion: string | undefined): boolean {
    const version = parseComparable(resourceVersion ?? "");
    return version !== undefined && version <= (this.#versions.get(resourceName(kind)) ?? 0n);
  }
}

export interface Watermark {
  versions: ListVersions;
  setAt: number;
}

export function covers(
  watermark: Watermark | undefined,
  kind: Kind,
  version: string | undefined,
  now: number,
): boolean {
  return watermark !== undefined && now - watermark.setAt < LIFETIME_MS && watermark.versions.include(kind, version);
}

/** Identifies one version of one object, by which the event about a write of ours is recognized. */
export function formatVersionKey({ apiVersion, kind, namespace, name, resourceVersion }: Hint): string {
  return `${objectKey({ apiVersion, kind, metadata: { namespace, name } })} ${resourceVersion}`;
}

/**
 * Kubernetes orders only versions of this form, and only within one kind:
 * https://github.com/kubernetes/enhancements/tree/master/keps/sig-api-machinery/5504-comparable-resource-version
 */
function parseComparable(resourceVersion: string): bigint | undefined {
  return /^[1-9][0-9]{0,39}$/.test(resourceVersion) ? BigInt(resourceVersion) : undefined;
}
