/** The reads of one pass. */
import type { Cluster, ListOptions, Page } from "../cluster/cluster.ts";
import { type Kind, resourceName } from "../cluster/kind.ts";
import { type KubeObject, objectKey } from "../cluster/object.ts";
import { ifServed, listAll, type Reader } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { listKinds, type Owned, type Reconciler, type Scope } from "./reconciler.ts";
import { ListVersions } from "./watermark.ts";

/** An object of a kind that the reconciler generates. */
export interface StoredObject {
  object: KubeObject;
  owned: Owned;
  /** `undefined` when it is someone else's. */
  source: string | undefined;
}

export interface Observation {
  observed: unknown;
  /** By `objectKey`. */
  stored: ReadonlyMap<string, StoredObject>;
  existing: readonly KubeObject[];
  versions: ListVersions;
}

export async function observeScope(
  reconciler: Reconciler,
  { cluster, offline }: Runtime,
  scope: Scope,
  signal: AbortSignal,
): Promise<Observation> {
  const versions = new ListVersions();
  const { reader, idle } = recordingReader(reconciler, cluster, versions, signal, offline);
  try {
    // Outputs before inputs: a plan made from old inputs then holds old output versions too, and its writes conflict.
    const unserved: Kind[] = [];
    const lists = await Promise.all(
      (reconciler.owns ?? []).map(async (owned) => {
        const objects = await listOwned(reader, owned, scope);
        if (!objects) unserved.push(owned.kind);
        return (objects ?? []).map((object): StoredObject => ({ object, owned, source: owned.sourceOf(object) }));
      }),
    );
    const stored = lists.flat();
    const existing = stored.filter(({ source }) => source !== undefined).map(({ object }) => object);
    const foreign = stored.filter(({ source }) => source === undefined).map(({ object }) => object);
    return {
      observed: await reconciler.observe(reader, { scope, existing, foreign, unserved, offline, signal }),
      stored: new Map(stored.map((storedObject) => [objectKey(storedObject.object), storedObject])),
      existing,
      versions,
    };
  } finally {
    // One failed read leaves its siblings in flight, and no work may outlast the response.
    await idle();
  }
}

/** The objects of an owned kind, ours or not. Nothing, for an optional kind that is not served. */
export function listOwned(reader: Reader, owned: Owned, { namespace }: Scope = {}): Promise<KubeObject[] | undefined> {
  const objects = reader.list(owned.kind, { namespace, ...owned.within });
  return owned.optional ? ifServed(objects) : objects;
}

/** Makes every read a list, because only a list's version says what the read has seen. */
function recordingReader(
  reconciler: Reconciler,
  cluster: Cluster,
  versions: ListVersions,
  signal: AbortSignal,
  offline: boolean,
) {
  const declared = new Set(
    [...listKinds(reconciler), ...(offline ? (reconciler.readsOffline ?? []) : [])].map(resourceName),
  );
  const reads: Promise<Page>[] = [];

  async function read(kind: Kind, options: ListOptions): Promise<KubeObject[]> {
    if (!declared.has(resourceName(kind))) {
      throw new TypeError(`${reconciler.name} reads ${resourceName(kind)}, which it neither watches, reads nor owns`);
    }
    const call = { ...options, signal };
    const pending = options.limit ? cluster.list(kind, call) : listAll(cluster, kind, call);
    reads.push(pending);
    const { items, resourceVersion } = await pending;
    versions.record(kind, resourceVersion);
    return items;
  }

  const reader: Reader = {
    list: (kind, selection = {}) => read(kind, selection),
    exists: async (kind, selection) => (await read(kind, { ...selection, limit: 1 })).length > 0,
    async get(kind, { namespace, name }) {
      if (kind.namespaced && !namespace) throw new TypeError(`${kind.kind} ${name} needs a namespace`);
      return (await read(kind, { namespace, name })).find(({ metadata }) => metadata.name === name);
    },
  };
  return { reader, idle: () => Promise.allSettled(reads) };
}
