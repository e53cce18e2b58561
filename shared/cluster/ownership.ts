import type { KubeObject, OwnerReference } from "./object.ts";

/** A reference that lets the garbage collector remove a child. It works only within the owner's namespace. */
export function ownerReference({ apiVersion, kind, metadata }: KubeObject): OwnerReference {
  if (!metadata.uid) throw new TypeError(`${kind} ${metadata.name} has no uid: an owner must be read from a cluster`);
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid };
}

export function controllerReference(owner: KubeObject): OwnerReference {
  return { ...ownerReference(owner), controller: true };
}
