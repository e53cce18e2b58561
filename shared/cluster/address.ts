/** Refuses, alike in every cluster, a name that would address something other than one object of the kind. */
import { ApiError } from "./errors.ts";
import type { Kind } from "./kind.ts";
import type { ObjectName } from "./object.ts";

/** The API server's rule for every name, since names are parts of its URLs. No object breaks it. */
export function isPathSegment(name: string): boolean {
  return name !== "" && name !== "." && name !== ".." && !/[/%]/.test(name) && !/\p{Surrogate}/u.test(name);
}

/** The namespace that counts: none for a cluster-scoped kind, whatever the caller gave. */
export function requireNamespace(kind: Kind, { namespace }: { namespace?: string }): string | undefined {
  return kind.namespaced ? requireSegment(kind, "namespace", namespace) : undefined;
}

/** The namespace that narrows a list or a watch, if any. An empty one is refused, not taken for all of them. */
export function selectedNamespace(kind: Kind, selection: { namespace?: string }): string | undefined {
  return selection.namespace === undefined ? undefined : requireNamespace(kind, selection);
}

export function requireAddress(kind: Kind, name: ObjectName): ObjectName {
  return { namespace: requireNamespace(kind, name), name: requireSegment(kind, "name", name.name) };
}

function requireSegment(kind: Kind, field: string, value = ""): string {
  if (isPathSegment(value)) return value;
  const problem = value === "" ? `needs a ${field}` : `cannot have the ${field} ${JSON.stringify(value)}`;
  throw new ApiError(400, "BadRequest", `a ${kind.kind} ${problem}`);
}
