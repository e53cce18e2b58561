import { parseGroup } from "./object.ts";

/** What a client must know to address a kind of object. */
export interface Kind {
  /** `""` for the core group. */
  readonly group: string;
  /** The versions that we understand, the preferred one first. A cluster answers in the first that it serves. */
  readonly versions: readonly [string, ...string[]];
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/**
 * @example
 * const Widget = defineKind({ group: "example.com", versions: ["v1"], kind: "Widget", plural: "widgets" });
 */
export function defineKind(kind: Omit<Kind, "namespaced"> & { namespaced?: boolean }): Kind {
  return { namespaced: true, ...kind };
}

export function formatApiVersion(kind: Kind, version: string = kind.versions[0]): string {
  return kind.group ? `${kind.group}/${version}` : version;
}

/** The `apiVersion` and `kind` that open a new object of this kind. */
export function typeMeta(kind: Kind): { apiVersion: string; kind: string } {
  return { apiVersion: formatApiVersion(kind), kind: kind.kind };
}

/** Whether the object is of this kind, in any version. */
export function isKind(object: { apiVersion: string; kind: string }, kind: Kind): boolean {
  return object.kind === kind.kind && parseGroup(object.apiVersion) === kind.group;
}

/** The name that kubectl, RBAC and CRDs use: `traffictargets.access.smi-spec.io`. */
export function resourceName(kind: Kind): string {
  return kind.group ? `${kind.plural}.${kind.group}` : kind.plural;
}
