/** Lists and watches over one table. */
import { selectedNamespace } from "../address.ts";
import type { ListOptions, Page, Selection, WatchEvent, WatchOptions } from "../cluster.ts";
import { ApiError } from "../errors.ts";
import type { Kind } from "../kind.ts";
import type { KubeObject } from "../object.ts";
import { matchesSelector, parseSelector, SelectorError } from "../selector.ts";
import { withMetadata } from "./store.ts";
import { findPosition, type Table } from "./table.ts";

export function listPage(table: Table, kind: Kind, latestVersion: number, options: ListOptions): Page {
  const selects = selecting(kind, options);
  const namespace = selectedNamespace(kind, options);
  const resumed = options.continue ? readToken(options.continue) : undefined;
  const version = resumed?.version ?? latestVersion;
  const rows = table.rowsAt(version);
  const page: Page = { items: [], resourceVersion: String(version) };

  // Rows are sorted, so a namespace is one run of them, and so is a name within it.
  const name = namespace !== undefined || !kind.namespaced ? options.name : undefined;
  const start = resumed?.position ?? findPosition(rows, { namespace, name: name ?? "" });
  for (let position = start; ; position++) {
    const row = rows[position];
    if (!row || !allows(namespace, row.metadata.namespace) || !allows(name, row.metadata.name)) return page;
    if (!selects(row)) continue;
    if (options.limit && page.items.length === options.limit) return { ...page, continue: `${version}:${position}` };
    page.items.push(row);
  }
}

export async function* watchTable(table: Table, kind: Kind, options: WatchOptions): AsyncGenerator<WatchEvent> {
  const selects = selecting(kind, options);
  let seen = Number(options.resourceVersion);
  while (true) {
    options.signal?.throwIfAborted();
    const changes = table.changesAfter(seen);
    if (changes.length === 0) await table.nextChange(options.signal);
    for (const { version, before, after } of changes) {
      options.signal?.throwIfAborted();
      seen = version;
      const wasSelected = before !== undefined && selects(before);
      if (after && selects(after)) yield { type: wasSelected ? "MODIFIED" : "ADDED", object: after };
      else if (wasSelected) yield { type: "DELETED", object: withMetadata(before, { resourceVersion: `${version}` }) };
    }
  }
}

function selecting(kind: Kind, selection: Selection): (object: KubeObject) => boolean {
  const namespace = selectedNamespace(kind, selection);
  try {
    const selector = parseSelector(selection.labelSelector ?? "");
    return ({ metadata }) =>
      allows(namespace, metadata.namespace) &&
      allows(selection.name, metadata.name) &&
      matchesSelector(selector, metadata.labels ?? {});
  } catch (error) {
    throw error instanceof SelectorError ? new ApiError(400, "BadRequest", error.message) : error;
  }
}

function allows(wanted: string | undefined, actual: string | undefined): boolean {
  return wanted === undefined || wanted === actual;
}

function readToken(token: string): { version: number; position: number } {
  const match = /^(\d+):(\d+)$/.exec(token);
  if (!match) throw new ApiError(400, "BadRequest", "the continue token is not valid");
  return { version: Number(match[1]), position: Number(match[2]) };
}
