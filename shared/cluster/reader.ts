/** Read-only access for decisions: whole lists, bound to one request's abort signal. */
import { parse } from "../runtime/parse.ts";
import type { Cluster, ListOptions, Page, Selection } from "./cluster.ts";
import { CustomResourceDefinition } from "./core-kinds.ts";
import { AnswerTooLongError, KindNotServedError } from "./errors.ts";
import { type Kind, resourceName } from "./kind.ts";
import { describeObject, type KubeObject, type ObjectName } from "./object.ts";

const PAGE_SIZE = 1000;
/** The characters of JSON in one page. */
export const MAX_PAGE_LENGTH = 32 * 1024 * 1024;
const PAGE_STEP = 8;

/** A failed read rejects: it never looks like an absent object or an empty list. */
export interface Reader {
  get(kind: Kind, name: ObjectName): Promise<KubeObject | undefined>;
  list(kind: Kind, selection?: Selection): Promise<KubeObject[]>;
  /** Whether the selection holds anything, at the cost of one object at most. */
  exists(kind: Kind, selection?: Selection): Promise<boolean>;
}

/** A reader whose objects have the types of their kinds. */
export interface TypedReader extends Reader {
  get<Fields>(kind: Kind<Fields>, name: ObjectName): Promise<(Fields & KubeObject) | undefined>;
  list<Fields>(kind: Kind<Fields>, selection?: Selection): Promise<(Fields & KubeObject)[]>;
}

/** An object that fails its kind's schema makes the read reject, so that it is never taken for an absent one. */
export function checkSchemas(reader: Reader): TypedReader {
  function check<Fields>({ schema }: Kind<Fields>, object: KubeObject) {
    const checked = schema && parse(schema, object);
    if (checked && !checked.ok)
      throw new TypeError(`${describeObject(object)} does not fit its schema: ${checked.problem}`);
    return object as Fields & KubeObject;
  }
  return {
    get: (kind, name) => reader.get(kind, name).then((object) => object && check(kind, object)),
    list: async (kind, selection) => (await reader.list(kind, selection)).map((object) => check(kind, object)),
    exists: reader.exists,
  };
}

export function createReader(cluster: Cluster, signal?: AbortSignal): Reader {
  return {
    get: (kind, name) => cluster.get(kind, name, { signal }),
    list: async (kind, selection) => (await listAll(cluster, kind, { ...selection, signal })).items,
    exists: async (kind, selection) => (await listFirst(cluster, kind, { ...selection, signal })).items.length > 0,
  };
}

/** Reads the first object of a list. The API server may answer with an empty page although there are more objects. */
export async function listFirst(cluster: Cluster, kind: Kind, options: ListOptions): Promise<Page> {
  let page = await cluster.list(kind, { ...options, limit: 1 });
  while (page.items.length === 0 && page.continue) {
    page = await cluster.list(kind, { ...options, limit: 1, continue: page.continue });
  }
  return page;
}

/** Reads every page of a list, as one consistent snapshot. `trim` is applied to each page before the next is read. */
export async function listAll(
  cluster: Cluster,
  kind: Kind,
  options: ListOptions = {},
  trim = (object: KubeObject) => object,
): Promise<Page> {
  const whole: Page = { items: [], resourceVersion: "" };
  for await (const { items, resourceVersion } of listPages(cluster, kind, options)) {
    for (const item of items) whole.items.push(trim(item));
    whole.resourceVersion = resourceVersion;
  }
  return whole;
}

/**
 * The API server can limit a page only by its number of objects, and a thousand of the largest would be gigabytes:
 * https://kubernetes.io/docs/reference/using-api/api-concepts/#retrieving-large-results-sets-in-chunks
 * So a page that grows too long is dropped, and asked for again with fewer objects. After some pages the size goes back up.
 */
export async function* listPages(cluster: Cluster, kind: Kind, options: ListOptions = {}): AsyncGenerator<Page> {
  let limit = PAGE_SIZE;
  let pagesAtLimit = 0;
  let token: string | undefined;
  for (;;) {
    let page: Page;
    try {
      const maxLength = limit > 1 ? MAX_PAGE_LENGTH : undefined;
      page = await cluster.list(kind, { ...options, limit, maxLength, continue: token });
    } catch (error) {
      if (!(error instanceof AnswerTooLongError) || limit === 1) throw error;
      [limit, pagesAtLimit] = [Math.max(Math.floor(limit / PAGE_STEP), 1), 0];
      continue;
    }
    yield page;
    token = page.continue;
    if (!token) return;
    if (++pagesAtLimit === PAGE_STEP) [limit, pagesAtLimit] = [Math.min(limit * PAGE_STEP, PAGE_SIZE), 0];
  }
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

/**
 * Rejects unless the CRD of a kind that is not served is gone. The API server also stops serving a kind whose CRD has
 * only other versions, and its objects then still exist, so what was generated from them must stay.
 */
export async function confirmUninstalled(reader: Reader, kind: Kind): Promise<void> {
  if (await reader.get(CustomResourceDefinition, { name: resourceName(kind) })) throw new KindNotServedError(kind);
}
