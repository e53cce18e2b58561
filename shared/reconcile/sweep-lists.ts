/**
 * Lets a sweep list each kind once for the cluster, and not once for each of its scopes.
 *
 * A scope's reads are answered from those lists. Nothing is ever written from them, since they may be many seconds old:
 * they only show which scopes have nothing to write. Where one list for the cluster would cost more than one for each
 * namespace, in memory or in objects that no scope needs, it is given up and the scopes read for themselves.
 */
import type { Cluster, Page, Selection } from "../cluster/cluster.ts";
import { type Kind, resourceName } from "../cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../cluster/object.ts";
import { listPages } from "../cluster/reader.ts";
import { matchesSelector, parseSelector } from "../cluster/selector.ts";
import { boundedCache } from "../runtime/cache.ts";
import { append, cached } from "../runtime/collections.ts";
import type { Scan } from "./all-scopes.ts";
import { type List, listLive } from "./observation.ts";
import { findTrim, type Reconciler, type Scope } from "./reconciler.ts";

/** The characters of JSON that one sweep keeps, of all kinds together. */
export const MAX_KEPT_LENGTH = 64 * 1024 * 1024;

/** Up to this many namespaces are listed one by one. */
const FEW_NAMESPACES = 3;

/** A request costs about as much as this many objects in a list. */
const OBJECTS_PER_REQUEST = 20;

/** The objects of one selection of one kind. */
class KeptList {
  readonly #selection: Selection;
  readonly #byNamespace = new Map<string | undefined, KubeObject[]>();
  readonly #byName = new Map<string, KubeObject>();
  resourceVersion = "";
  length = 0;

  constructor(selection: Selection) {
    this.#selection = selection;
  }

  get size(): number {
    return this.#byName.size;
  }

  add(object: KubeObject): void {
    append(this.#byNamespace, object.metadata.namespace, object);
    this.#byName.set(qualifiedName(object.metadata), object);
    this.length += JSON.stringify(object).length;
  }

  /** Returns `undefined` if this list may lack some of what is asked for. */
  select({ namespace, name, labelSelector }: Selection, { namespaced }: Kind): Page | undefined {
    const asked = { namespace, name, labelSelector };
    const fields = ["namespace", "name", "labelSelector"] as const;
    if (fields.some((field) => (this.#selection[field] ?? asked[field]) !== asked[field])) return undefined;
    if (namespaced && namespace === undefined) return undefined;

    const home = namespaced ? namespace : undefined;
    const named = name === undefined ? undefined : [this.#byName.get(qualifiedName({ namespace: home, name })) ?? []];
    const candidates = named?.flat() ?? this.#byNamespace.get(home) ?? [];
    const selector = parseSelector(labelSelector ?? "");
    const items = candidates.filter(({ metadata }) => matchesSelector(selector, metadata.labels));
    return { items, resourceVersion: this.resourceVersion };
  }
}

export class SweepLists {
  readonly #reconciler: Reconciler;
  readonly #cluster: Cluster;
  readonly #signal: AbortSignal;
  readonly #live: List;
  /** The lists that chose the scopes, by kind. Each has every object of its selection. */
  readonly #scanned = new Map<string, KeptList>();
  /** The lists that scopes asked for, by kind. Each has the objects of the swept namespaces, unless it was given up. */
  readonly #gathered = new Map<string, Promise<KeptList | undefined>>();
  /** Many scopes may ask for one object by its name, as each with rate limits asks for the Limitador. */
  readonly #named = boundedCache<Promise<Page>>(16);
  #namespaces = new Set<string | undefined>();
  #keptLength = 0;

  constructor(reconciler: Reconciler, cluster: Cluster, signal: AbortSignal) {
    this.#reconciler = reconciler;
    this.#cluster = cluster;
    this.#signal = signal;
    this.#live = listLive(reconciler, cluster, signal);
  }

  /** `allScopes` reads through this. What it reads is kept for the scopes, if there is room. */
  readonly scan: Scan = async (kind, selection, visit) => {
    const trim = findTrim(this.#reconciler, kind);
    let kept: KeptList | undefined = new KeptList(selection);
    for await (const page of listPages(this.#cluster, kind, { ...selection, signal: this.#signal })) {
      page.items.forEach(visit);
      if (kept && !this.#keep(kept, page, page.items.map(trim))) kept = undefined;
    }
    if (kept) this.#scanned.set(resourceName(kind), kept);
    else this.#gathered.set(resourceName(kind), Promise.resolve(undefined));
  };

  /** Returns what the scopes read through. */
  forScopes(scopes: readonly Scope[]): List {
    this.#namespaces = new Set(scopes.map(({ namespace }) => namespace));
    return async (kind, selection) => {
      const { namespace, name } = selection;
      const scanned = this.#scanned.get(resourceName(kind))?.select(selection, kind);
      if (scanned) return scanned;
      if (name !== undefined) {
        return cached(this.#named, JSON.stringify([resourceName(kind), selection]), () => this.#live(kind, selection));
      }
      const isShared =
        namespace !== undefined && this.#namespaces.has(namespace) && this.#namespaces.size > FEW_NAMESPACES;
      const gathered = isShared
        ? await cached(this.#gathered, resourceName(kind), () => this.#gather(kind))
        : undefined;
      return gathered?.select(selection, kind) ?? this.#live(kind, selection);
    };
  }

  async #gather(kind: Kind): Promise<KeptList | undefined> {
    // A reconciler has no right to list a kind outside the place where it keeps its own objects of that kind.
    if (this.#reconciler.owns?.some((owned) => owned.kind === kind && owned.within)) return undefined;
    const trim = findTrim(this.#reconciler, kind);
    const kept = new KeptList({});
    let needless = 0;
    for await (const page of listPages(this.#cluster, kind, { signal: this.#signal })) {
      const needed = page.items.filter(({ metadata }) => !kind.namespaced || this.#namespaces.has(metadata.namespace));
      needless += page.items.length - needed.length;
      if (!this.#keep(kept, page, needed.map(trim))) return undefined;
      if (page.continue && needless > kept.size + this.#namespaces.size * OBJECTS_PER_REQUEST) {
        this.#keptLength -= kept.length;
        return undefined;
      }
    }
    return kept;
  }

  /** Adds a page's objects to the list. Returns false, and takes the list off the budget, if they do not fit. */
  #keep(kept: KeptList, { resourceVersion }: Page, objects: readonly KubeObject[]): boolean {
    this.#keptLength -= kept.length;
    for (const object of objects) kept.add(object);
    kept.resourceVersion = resourceVersion;
    if (this.#keptLength + kept.length > MAX_KEPT_LENGTH) return false;
    this.#keptLength += kept.length;
    return true;
  }
}
