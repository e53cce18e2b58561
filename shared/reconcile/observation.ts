/** The reads of one pass. */
import type { Cluster, Page, Selection } from "../cluster/cluster.ts";
import { isKind, type Kind, resourceName } from "../cluster/kind.ts";
import { type KubeObject, type ObjectName, objectKey } from "../cluster/object.ts";
import { checkSchemas, createReader, ifServed, listAll, listFirst, type Reader } from "../cluster/reader.ts";
import { findTrim, listKinds, type NarrowPass, type Owned, type Reconciler, type Scope } from "./reconciler.ts";
import { ListVersions } from "./watermark.ts";

/** An object of a kind that the reconciler generates. */
export interface StoredObject {
  object: KubeObject;
  owned: Owned;
  /** The input that it was generated for, or `undefined` if the object is someone else's. */
  source: string | undefined;
}

export interface Observation {
  observed: unknown;
  /** The objects of the owned kinds that were read, by `objectKey`. */
  stored: ReadonlyMap<string, StoredObject>;
  /** Those of them that are ours. */
  existing: readonly KubeObject[];
}

export interface WideObservation extends Observation {
  versions: ListVersions;
  lists: readonly { kind: Kind; items: readonly KubeObject[] }[];
}

/** Gives a whole list, or with `limit` only its first object. */
export type List = (kind: Kind, selection: Selection & { limit?: 1 }) => Promise<Page>;

export function listLive(reconciler: Reconciler, cluster: Cluster, signal: AbortSignal): List {
  return (kind, selection) =>
    selection.limit
      ? listFirst(cluster, kind, { ...selection, signal })
      : listAll(cluster, kind, { ...selection, signal }, findTrim(reconciler, kind));
}

/** Reads a whole scope. Every read is made as a list, because only a list's version says what the read has seen. */
export async function observeScope(
  reconciler: Reconciler,
  scope: Scope,
  { list, offline, signal }: { list: List; offline: boolean; signal: AbortSignal },
): Promise<WideObservation> {
  const versions = new ListVersions();
  const lists: WideObservation["lists"][number][] = [];
  const read = async (...[kind, selection]: Parameters<List>) => {
    const { items, resourceVersion } = await list(kind, selection);
    versions.record(kind, resourceVersion);
    lists.push({ kind, items });
    return items;
  };
  const recording: Reader = {
    list: (kind, selection = {}) => read(kind, selection),
    exists: async (kind, selection) => (await read(kind, { ...selection, limit: 1 })).length > 0,
    async get(kind, { namespace, name }) {
      if (kind.namespaced && !namespace) throw new TypeError(`${kind.kind} ${name} needs a namespace`);
      return (await read(kind, { namespace, name })).find(({ metadata }) => metadata.name === name);
    },
  };

  return withDeclaredReads(reconciler, recording, offline, async (reader) => {
    // Outputs are read before inputs. A plan made from old inputs then holds old outputs too, and its writes conflict.
    const { owns = [] } = reconciler;
    const outputs = await Promise.all(owns.map((owned) => listOwned(reader, owned, scope)));
    const unserved = owns.filter((_, index) => !outputs[index]).map(({ kind }) => kind);
    const { stored, existing, foreign } = sortByOwnership(
      reconciler,
      outputs.flatMap((objects) => objects ?? []),
    );
    const observed = await reconciler.observe(checkSchemas(reader), {
      scope,
      existing,
      foreign,
      unserved,
      offline,
      signal,
    });
    return { observed, stored, existing, versions, lists };
  });
}

/** Reads one unit for a narrow pass. Returns `undefined` if the reconciler finds that it needs a wide one. */
export function observeUnit(
  reconciler: Reconciler,
  { pass, unit }: { pass: NarrowPass; unit: ObjectName },
  { cluster, offline, signal }: { cluster: Cluster; offline: boolean; signal: AbortSignal },
): Promise<Observation | undefined> {
  return withDeclaredReads(reconciler, createReader(cluster, signal), offline, async (reader) => {
    const found = await pass.observe(checkSchemas(reader), unit);
    return found && { observed: found.observed, ...sortByOwnership(reconciler, found.outputs) };
  });
}

/** Lists the objects of an owned kind, ours or not. Returns `undefined` for an optional kind that is not served. */
function listOwned(reader: Reader, owned: Owned, { namespace }: Scope): Promise<KubeObject[] | undefined> {
  const objects = reader.list(owned.kind, { namespace, ...owned.within });
  return owned.optional ? ifServed(objects) : objects;
}

function sortByOwnership({ name, owns = [] }: Reconciler, objects: readonly KubeObject[]) {
  const stored = new Map<string, StoredObject>();
  const existing: KubeObject[] = [];
  const foreign: KubeObject[] = [];
  for (const object of objects) {
    const owned = owns.find(({ kind }) => isKind(object, kind));
    if (!owned) throw new TypeError(`${name} takes a ${object.kind} for an output, but does not own that kind`);
    const source = owned.sourceOf(object);
    stored.set(objectKey(object), { object, owned, source });
    (source === undefined ? foreign : existing).push(object);
  }
  return { stored, existing, foreign };
}

/** Gives `work` a reader that refuses undeclared kinds, so that the generated role is always enough. */
async function withDeclaredReads<T>(
  reconciler: Reconciler,
  reader: Reader,
  offline: boolean,
  work: (reader: Reader) => Promise<T>,
): Promise<T> {
  const kinds = [...listKinds(reconciler), ...((offline && reconciler.readsOffline) || [])];
  const declared = new Set(kinds.map(resourceName));
  const reads: Promise<unknown>[] = [];
  async function check<Result>(kind: Kind, read: () => Promise<Result>): Promise<Result> {
    if (!declared.has(resourceName(kind))) {
      throw new TypeError(`${reconciler.name} reads ${resourceName(kind)}, which it neither watches, reads nor owns`);
    }
    const result = read();
    reads.push(result);
    return result;
  }
  try {
    return await work({
      get: (kind, name) => check(kind, () => reader.get(kind, name)),
      list: (kind, selection) => check(kind, () => reader.list(kind, selection)),
      exists: (kind, selection) => check(kind, () => reader.exists(kind, selection)),
    });
  } finally {
    // One failed read leaves the others in flight, and no work may outlast the response.
    await Promise.allSettled(reads);
  }
}
