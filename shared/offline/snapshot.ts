/** A live cluster that is only ever read: each part is copied into memory when first used, and writes go to the copy. */
import type {
  CallOptions,
  Cluster,
  DeleteOptions,
  ListOptions,
  Page,
  PatchOptions,
  Selection,
  WatchEvent,
  WatchOptions,
} from "../cluster/cluster.ts";
import { type Kind, resourceName } from "../cluster/kind.ts";
import { MemoryCluster } from "../cluster/memory/memory-cluster.ts";
import { type KubeObject, type ObjectName, objectKey } from "../cluster/object.ts";
import { createReader, type Reader } from "../cluster/reader.ts";
import type { MergePatch } from "../patch/merge-patch.ts";

/** Copying on demand needs no more rights than the real run has, and reads no Secret that it would not. */
export class Snapshot implements Cluster {
  readonly #live: Reader;
  readonly #copy = new MemoryCluster();
  readonly #copied = new Map<string, Promise<void>>();
  /** Objects that a later, wider read must not overwrite or bring back. */
  readonly #known = new Set<string>();

  constructor(live: Cluster) {
    this.#live = createReader(live);
  }

  async get(kind: Kind, name: ObjectName, options?: CallOptions): Promise<KubeObject | undefined> {
    await this.#copyOne(kind, name);
    return this.#copy.get(kind, name, options);
  }

  async list(kind: Kind, options: ListOptions = {}): Promise<Page> {
    await this.#copyMany(kind, options);
    return this.#copy.list(kind, options);
  }

  async create(kind: Kind, object: KubeObject, options?: CallOptions): Promise<KubeObject> {
    await this.#copyOne(kind, object.metadata);
    this.#known.add(objectKey(object));
    return this.#copy.create(kind, object, options);
  }

  async update(kind: Kind, object: KubeObject, options?: CallOptions): Promise<KubeObject> {
    await this.#copyOne(kind, object.metadata);
    return this.#copy.update(kind, object, options);
  }

  async patch(kind: Kind, name: ObjectName, patch: MergePatch, options?: PatchOptions): Promise<KubeObject> {
    await this.#copyOne(kind, name);
    return this.#copy.patch(kind, name, patch, options);
  }

  async delete(kind: Kind, name: ObjectName, options?: DeleteOptions): Promise<void> {
    await this.#copyOne(kind, name);
    return this.#copy.delete(kind, name, options);
  }

  watch(kind: Kind, options: WatchOptions): AsyncIterable<WatchEvent> {
    return this.#copy.watch(kind, options);
  }

  #copyOne(kind: Kind, { namespace, name }: ObjectName): Promise<void> {
    return this.#copyOnce(kind, { namespace, name }, async () => {
      const object = await this.#live.get(kind, { namespace, name });
      return object ? [object] : [];
    });
  }

  #copyMany(kind: Kind, { namespace, name, labelSelector }: Selection): Promise<void> {
    const selection = { namespace, name, labelSelector };
    return this.#copyOnce(kind, selection, () => this.#live.list(kind, selection));
  }

  /** A failed read is remembered too, so that it fails each caller rather than looking empty to the next. */
  #copyOnce(kind: Kind, selection: Selection, read: () => Promise<KubeObject[]>): Promise<void> {
    const identifySelection = ({ namespace, name, labelSelector }: Selection) =>
      JSON.stringify([resourceName(kind), namespace, name, labelSelector]);
    for (const covering of [selection, { namespace: selection.namespace }, {}]) {
      const copied = this.#copied.get(identifySelection(covering));
      if (copied) return copied;
    }
    const copying = read().then((objects) => this.#store(objects));
    this.#copied.set(identifySelection(selection), copying);
    return copying;
  }

  #store(objects: readonly KubeObject[]): void {
    for (const object of objects) {
      const key = objectKey(object);
      if (this.#known.has(key)) continue;
      this.#known.add(key);
      this.#copy.load([object]);
    }
  }
}
