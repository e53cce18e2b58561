/**
 * What a settled pass had read, so that the backlog of a burst costs nothing.
 *
 * An event at or below the version of its own kind's list reports a change that the pass saw and found nothing to do
 * about. A wrong skip is no worse than a lost event, which the sweep repairs.
 */
import { type Kind, resourceName } from "../cluster/kind.ts";

/** Versions go backwards when etcd is restored. Expiry bounds how long a watermark can then swallow real events. */
const LIFETIME_MS = 10_000;

/** For each kind, the version up to which a pass has seen every change. */
export class ListVersions {
  readonly #versions = new Map<string, bigint>();

  /** Of several lists of one kind, the oldest counts. */
  record(kind: Kind, resourceVersion: string): void {
    const version = comparable(resourceVersion) ?? 0n;
    const earlier = this.#versions.get(resourceName(kind));
    if (earlier === undefined || version < earlier) this.#versions.set(resourceName(kind), version);
  }

  include(kind: Kind, resourceVersion: string | undefined): boolean {
    const version = comparable(resourceVersion ?? "");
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

/** Kubernetes orders only versions of this form, and only within one kind. */
function comparable(resourceVersion: string): bigint | undefined {
  return /^[1-9][0-9]{0,39}$/.test(resourceVersion) ? BigInt(resourceVersion) : undefined;
}
