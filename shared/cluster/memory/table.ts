/** The objects of one kind in list order, and their recent changes, from which pages and watches are served. */
import { firstIndex } from "../../runtime/collections.ts";
import { ApiError } from "../errors.ts";
import { compareText, type KubeObject, type ObjectName } from "../object.ts";

/** At least this many changes to a kind are remembered. Resuming from before them is a 410. */
const HISTORY_LENGTH = 20_000;

export interface Change {
  version: number;
  name: ObjectName;
  before: KubeObject | undefined;
  after: KubeObject | undefined;
}

export class Table {
  readonly #rows: KubeObject[] = [];
  readonly #history: Change[] = [];
  #forgottenUpTo = 0;
  readonly #waiting = new Set<() => void>();

  get rows(): readonly KubeObject[] {
    return this.#rows;
  }

  get(name: ObjectName): KubeObject | undefined {
    const row = this.#rows[findPosition(this.#rows, name)];
    return row && compareNames(row.metadata, name) === 0 ? row : undefined;
  }

  record(change: Change): void {
    place(this.#rows, change.name, change.after);
    this.#history.push(change);
    if (this.#history.length >= 2 * HISTORY_LENGTH) {
      this.#forgottenUpTo = this.#history.splice(0, HISTORY_LENGTH).at(-1)?.version ?? 0;
    }
    for (const wake of this.#waiting) wake();
  }

  changesAfter(version: number): Change[] {
    if (version < this.#forgottenUpTo) throw new ApiError(410, "Expired", `too old resource version: ${version}`);
    return this.#history.slice(firstIndex(this.#history, (change) => change.version > version));
  }

  /** The rows as they were, so that the pages of one list agree. It copies only when the kind has changed since. */
  rowsAt(version: number): readonly KubeObject[] {
    const later = this.changesAfter(version);
    if (later.length === 0) return this.#rows;
    const rows = [...this.#rows];
    for (const { name, before } of later.reverse()) place(rows, name, before);
    return rows;
  }

  /** Resolves on the next change, or when the signal aborts. */
  nextChange(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        this.#waiting.delete(wake);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      this.#waiting.add(wake);
      signal?.addEventListener("abort", wake);
    });
  }
}

/** Where the object of this name is, or would go. */
export function findPosition(rows: readonly KubeObject[], name: ObjectName): number {
  return firstIndex(rows, (row) => compareNames(row.metadata, name) >= 0);
}

function place(rows: KubeObject[], name: ObjectName, object: KubeObject | undefined): void {
  const position = findPosition(rows, name);
  const row = rows[position];
  const replaced = row && compareNames(row.metadata, name) === 0 ? 1 : 0;
  rows.splice(position, replaced, ...(object ? [object] : []));
}

function compareNames(a: ObjectName, b: ObjectName): number {
  return compareText(a.namespace ?? "", b.namespace ?? "") || compareText(a.name, b.name);
}
