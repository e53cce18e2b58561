/** The URLs of the API server. */
import type { Selection } from "../cluster.ts";
import { formatApiVersion, type Kind } from "../kind.ts";

export type Query = Record<string, string | number | boolean | undefined>;

/** Names must have passed `address.ts`: escaping alone leaves `..` and the empty name as they are. */
export interface Target {
  namespace?: string;
  name?: string;
  subresource?: string;
  query?: Query;
}

export function versionPath(kind: Kind, version: string): string {
  return `/${kind.group ? "apis" : "api"}/${escaped(formatApiVersion(kind, version).split("/"))}`;
}

export function resourcePath(kind: Kind, version: string, target: Target): string {
  const { namespace, name, subresource, query = {} } = target;
  const scope = namespace === undefined ? [] : ["namespaces", namespace];
  const parts = [...scope, kind.plural, name, subresource].filter((part) => part !== undefined);
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
  return `${versionPath(kind, version)}/${escaped(parts)}${search.size > 0 ? `?${search}` : ""}`;
}

export function selectionQuery({ name, labelSelector }: Selection): Query {
  const fieldSelector = name === undefined ? undefined : `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
  return { labelSelector, fieldSelector };
}

function escaped(parts: string[]): string {
  return parts.map(encodeURIComponent).join("/");
}
