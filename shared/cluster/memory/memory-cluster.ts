/** An API server in memory, for `render`, `dev` and tests. One contract suite holds it to the real one's behaviour. */
import { cloneJson, equalJson } from "../../patch/json.ts";
import { applyMergePatch, type MergePatch } from "../../patch/merge-patch.ts";
import { type Clock, systemClock, timestamp } from "../../runtime/clock.ts";
import { requireAddress, requireNamespace } from "../address.ts";
import type {
  CallOptions,
  Cluster,
  DeleteOptions,
  ListOptions,
  Page,
  PatchOptions,
  WatchEvent,
  WatchOptions,
} from "../cluster.ts";
import { ApiError, KindNotServedError } from "../errors.ts";
import { type Kind, resourceName } from "../kind.ts";
import { describeObject, type KubeObject, type ObjectMeta, type ObjectName, qualifiedName } from "../object.ts";
import { listPage, watchTable } from "./query.ts";
import { Store, withMetadata } from "./store.ts";
import type { Table } from "./table.ts";
import { validate } from "./validate.ts";

export interface MemoryClusterOptions {
  clock?: Clock;
  /** Kinds whose CRD is not installed. Every other kind is served. */
  unserved?: readonly Kind[];
}

/**
 * Objects come back frozen, in the version that they were stored in. Every kind has a status subresource, no schema
 * prunes or defaults anything, and namespaces need not exist.
 */
export class MemoryCluster implements Cluster {
  readonly #clock: Clock;
  readonly #store: Store;
  readonly #unserved: Set<string>;
  #uidsIssued = 0;

  constructor({ clock = systemClock, unserved = [] }: MemoryClusterOptions = {}) {
    this.#clock = clock;
    this.#store = new Store(clock);
    this.#unserved = new Set(unserved.map(resourceName));
  }

  /** Stores objects of any kind as files hold them, unchecked, each in place of the one of its name. */
  load(objects: Iterable<KubeObject>): void {
    for (const object of objects) {
      const before = this.#store.current(object);
      const uid = object.metadata.uid ?? before?.metadata.uid ?? this.#newUid();
      const generation = object.metadata.generation ?? nextGeneration(object, before);
      this.#store.put(withMetadata(object, { uid, generation }));
    }
  }

  /** Everything, kind by kind. */
  objects(): KubeObject[] {
    return this.#store.objects();
  }

  async get(kind: Kind, name: ObjectName, options?: CallOptions): Promise<KubeObject | undefined> {
    return this.#table(kind, options).get(requireAddress(kind, name));
  }

  async list(kind: Kind, options: ListOptions = {}): Promise<Page> {
    return listPage(this.#table(kind, options), kind, this.#store.version, options);
  }

  async create(kind: Kind, object: KubeObject, options?: CallOptions): Promise<KubeObject> {
    const table = this.#table(kind, options);
    const named = withMetadata(object, { ...nonEmpty(object), namespace: requireNamespace(kind, object.metadata) });
    validate(kind, named);
    if (table.get(named.metadata)) throw new ApiError(409, "AlreadyExists", `${describeObject(named)} already exists`);
    const assigned = {
      uid: this.#newUid(),
      generation: 1,
      creationTimestamp: timestamp(this.#clock.now()),
      deletionTimestamp: undefined,
    };
    return this.#store.write(withMetadata({ ...named, status: undefined }, assigned));
  }

  async update(kind: Kind, object: KubeObject, options?: CallOptions): Promise<KubeObject> {
    const before = this.#existing(kind, object.metadata, options);
    requireCurrent(before, object.metadata);
    return this.#replace(kind, before, object);
  }

  async patch(kind: Kind, name: ObjectName, patch: MergePatch, options?: PatchOptions): Promise<KubeObject> {
    const before = this.#existing(kind, name, options);
    const patched = applyMergePatch(before, patch);
    if (patched.metadata?.name !== name.name) throw new ApiError(400, "BadRequest", "a patch cannot rename an object");
    requireCurrent(before, { resourceVersion: patched.metadata.resourceVersion });
    if (options?.subresource === "status") return this.#store.put({ ...before, status: patched.status });
    return this.#replace(kind, before, patched);
  }

  async delete(kind: Kind, name: ObjectName, options?: DeleteOptions): Promise<void> {
    const object = this.#existing(kind, name, options);
    requireCurrent(object, options?.preconditions ?? {});
    this.#store.delete(object);
  }

  async *watch(kind: Kind, options: WatchOptions): AsyncGenerator<WatchEvent> {
    yield* watchTable(this.#table(kind, options), kind, options);
  }

  #table(kind: Kind, options: CallOptions | undefined): Table {
    options?.signal?.throwIfAborted();
    if (this.#unserved.has(resourceName(kind))) throw new KindNotServedError(kind);
    return this.#store.table(kind);
  }

  #existing(kind: Kind, name: ObjectName, options: CallOptions | undefined): KubeObject {
    const object = this.#table(kind, options).get(requireAddress(kind, name));
    if (!object) throw new ApiError(404, "NotFound", `${kind.kind} ${qualifiedName(name)} not found`);
    return object;
  }

  #replace(kind: Kind, before: KubeObject, wanted: KubeObject): KubeObject {
    const { name, namespace, uid, creationTimestamp, deletionTimestamp } = before.metadata;
    const after = withMetadata(
      { ...wanted, status: before.status },
      {
        ...nonEmpty(wanted),
        name,
        namespace,
        creationTimestamp,
        deletionTimestamp,
        uid: wanted.metadata.uid ?? uid,
        generation: nextGeneration(wanted, before),
      },
    );
    validate(kind, after, before);
    return this.#store.write(after);
  }

  #newUid(): string {
    return `00000000-0000-4000-8000-${String(++this.#uidsIssued).padStart(12, "0")}`;
  }
}

function requireCurrent(object: KubeObject, expected: Pick<ObjectMeta, "uid" | "resourceVersion">): void {
  for (const field of ["uid", "resourceVersion"] as const) {
    if (expected[field] && expected[field] !== object.metadata[field]) {
      throw new ApiError(409, "Conflict", `${describeObject(object)} has been modified: its ${field} differs`);
    }
  }
}

/** The generation counts changes to everything but metadata and status. */
function nextGeneration(object: KubeObject, before: KubeObject | undefined): number {
  const ignored = { apiVersion: undefined, metadata: undefined, status: undefined };
  const unchanged = before && equalJson({ ...object, ...ignored }, { ...before, ...ignored });
  return (before?.metadata.generation ?? 0) + (unchanged ? 0 : 1);
}

/** The API server stores no empty map or list in metadata. */
function nonEmpty({ metadata }: KubeObject): Partial<ObjectMeta> {
  const kept = <T extends object>(given: T | undefined) => {
    const value = cloneJson(given);
    return Object.keys(value ?? {}).length > 0 ? value : undefined;
  };
  return {
    labels: kept(metadata.labels),
    annotations: kept(metadata.annotations),
    finalizers: kept(metadata.finalizers),
    ownerReferences: kept(metadata.ownerReferences),
  };
}
