/** What etcd and the garbage collector do: versions, termination, and the removal of what lost its owners. */
import { equalJson, isJsonObject, type JsonObject, member } from "../../patch/json.ts";
import { type Clock, timestamp } from "../../runtime/clock.ts";
import { isTerminating, type KubeObject, type ObjectMeta, objectKey, parseGroup } from "../object.ts";
import { Table } from "./table.ts";

export class Store {
  readonly #clock: Clock;
  readonly #tables = new Map<string, Table>();
  /** Each owner's dependents, by the owner's uid and then by object key. */
  readonly #dependents = new Map<string, Map<string, KubeObject>>();
  /** Only these owners count as gone, because files may name owners that were never loaded. */
  readonly #removedUids = new Set<string>();
  #version = 1;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get version(): number {
    return this.#version;
  }

  table({ group, kind }: { group: string; kind: string }): Table {
    const key = `${group}/${kind}`;
    const table = this.#tables.get(key) ?? new Table();
    this.#tables.set(key, table);
    return table;
  }

  objects(): KubeObject[] {
    return [...this.#tables.values()].flatMap((table) => table.rows);
  }

  /** The stored object of the same kind and name. */
  current(object: KubeObject): KubeObject | undefined {
    return this.#tableFor(object).get(object.metadata);
  }

  /** Stores a frozen copy under a new version, unless nothing differs. */
  put(object: KubeObject): KubeObject {
    const before = this.current(object);
    const resourceVersion = before?.metadata.resourceVersion;
    if (before && equalJson(before, withMetadata(object, { resourceVersion }))) return before;
    const after = frozenCopy(withMetadata(object, { resourceVersion: String(this.#version + 1) }), before);
    this.#record(after, before, after);
    return after;
  }

  /** Stores the object as `put` does, and then finishes its deletion or collects it, as a cluster would. */
  write(object: KubeObject): KubeObject {
    const before = this.current(object);
    if (before && isTerminating(before) && hasFinalizers(before) && !hasFinalizers(object)) {
      // Losing its last finalizer, an object is deleted and never stored again.
      this.#record(before, before, undefined);
      return frozenCopy(withMetadata(object, { resourceVersion: before.metadata.resourceVersion }), before);
    }
    const stored = this.put(object);
    this.#collect(stored);
    return stored;
  }

  delete(object: KubeObject): void {
    if (!hasFinalizers(object)) {
      this.#record(object, object, undefined);
    } else if (!isTerminating(object)) {
      const generation = (object.metadata.generation ?? 0) + 1;
      this.put(withMetadata(object, { deletionTimestamp: timestamp(this.#clock.now()), generation }));
    }
  }

  #tableFor(object: KubeObject): Table {
    return this.table({ group: parseGroup(object.apiVersion), kind: object.kind });
  }

  #record(subject: KubeObject, before: KubeObject | undefined, after: KubeObject | undefined): void {
    this.#tableFor(subject).record({ version: ++this.#version, name: subject.metadata, before, after });
    const key = objectKey(subject);
    for (const { uid } of before?.metadata.ownerReferences ?? []) this.#dependents.get(uid)?.delete(key);
    if (after) {
      this.#removedUids.delete(after.metadata.uid ?? "");
      for (const { uid } of after.metadata.ownerReferences ?? []) {
        this.#dependents.set(uid, (this.#dependents.get(uid) ?? new Map()).set(key, after));
      }
    }
    const uid = before?.metadata.uid;
    if (uid === undefined || uid === after?.metadata.uid) return;
    this.#removedUids.add(uid);
    for (const dependent of this.#dependents.get(uid)?.values() ?? []) this.#collect(dependent);
  }

  #collect(object: KubeObject): void {
    const owners = object.metadata.ownerReferences ?? [];
    const remaining = owners.filter(({ uid }) => !this.#removedUids.has(uid));
    if (remaining.length === owners.length) return;
    if (remaining.length === 0) this.delete(object);
    else this.put(withMetadata(object, { ownerReferences: remaining }));
  }
}

export function withMetadata(object: KubeObject, metadata: Partial<ObjectMeta>): KubeObject {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}

function hasFinalizers(object: KubeObject | undefined): boolean {
  return Boolean(object?.metadata.finalizers?.length);
}

/** A deep copy without `undefined` members. What the value has taken over from the stored object is frozen already. */
function frozenCopy<T>(value: T, stored?: unknown): T {
  if (typeof value !== "object" || value === null || value === stored) return value;
  if (Array.isArray(value)) return Object.freeze(value.map((item) => frozenCopy(item))) as T;
  // Spread makes `__proto__` an own key, after which assigning to it is safe.
  const copy = { ...value } as JsonObject;
  for (const key in copy) {
    const child = copy[key];
    if (child === undefined) delete copy[key];
    else if (typeof child === "object") copy[key] = frozenCopy(child, isJsonObject(stored) && member(stored, key));
  }
  return Object.freeze(copy) as T;
}
