/** Read-only access for decisions: whole lists, bound to one request's abort signal. */
import type { Cluster, ListOptions, Page, Selection } from "./cluster.ts";
import { KindNotServedError } from "./errors.ts";
import type { Kind } from "./kind.ts";
import type { KubeObject, ObjectName } from "./object.ts";

const PAGE_SIZE = 1000;

/** A failed read rejects: it never looks like an absent object or an empty list. */
export interface Reader {
  get(kind: Kind, name: ObjectName): Promise<KubeObject | undefined>;
  list(kind: Kind, selection?: Selection): Promise<KubeObject[]>;
  /** Whether the selection holds anything, at the cost of one object at most. */
  exists(kind: Kind, selection?: Selection): Promise<boolean>;
}

export function createReader(cluster: Cluster, signal?: AbortSignal): Reader {
  return {
    get: (kind, name) => cluster.get(kind, name, { signal }),
    list: async (kind, selection) => (await listAll(cluster, kind, { ...selection, signal })).items,
    exists: async (kind, selection) => (await cluster.list(kind, { ...selection, limit: 1, signal })).items.length > 0,
  };
}

/** Every page of a list, as one consistent snapshot. */
export async function listAll(cluster: Cluster, kind: Kind, options: ListOptions = {}): Promise<Page> {
  const pages: Page[] = [];
  let page: Page | undefined;
  do {
    page = await cluster.list(kind, { ...options, limit: PAGE_SIZE, continue: page?.continue });
    pages.push(page);
  } while (page.continue);
  return { items: pages.flatMap(({ items }) => items), resourceVersion: page.resourceVersion };
}

/**
 * For kinds whose CRD is optional: `undefined` when it is not installed. Any other failure still rejects.
 *
 * @example
 * const routes = (await ifServed(reader.list(TCPRoute, { namespace }))) ?? [];
 */
export async function ifServed<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof KindNotServedError) return undefined;
    throw error;
  }
}
