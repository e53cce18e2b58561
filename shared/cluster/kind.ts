import type * as z from "zod";
import { parseGroup } from "./object.ts";

/** What a client must know to address a kind of object. `Fields` is the type of its objects, apart from their metadata. */
export interface Kind<Fields = unknown> {
  /** `""` for the core group. */
  readonly group: string;
  /** The versions that we understand, the preferred one first. A cluster answers in the first that it serves. */
  readonly versions: readonly [string, ...string[]];
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Checks the objects that handlers and `observe` are given. They get each object as it is, without the schema's defaults. */
  readonly schema?: z.ZodType<unknown, Fields>;
}

/**
 * @example
 * const Widget = defineKind({ group: "example.com", versions: ["v1"], kind: "Widget", plural: "widgets" });
 */
export function defineKind<Fields = unknown>(
  kind: Omit<Kind<Fields>, "namespaced"> & { namespaced?: boolean },
): Kind<Fields> {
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
