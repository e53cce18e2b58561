/** Gives each wanted object a name that is free or already ours. Someone else's object is never touched. */

import { fallbackName } from "../cluster/generated-names.ts";
import { describeObject, type KubeObject, objectKey } from "../cluster/object.ts";
import type { StoredObject } from "./observation.ts";
import { type Ensure, type Finding, invalid, warning } from "./plan.ts";

export interface Naming {
  /** This holds each object under the name that it gets. An object that can have neither of its names is left out. */
  objects: Map<Ensure, KubeObject>;
  findings: Finding[];
}

/** `wanted` maps each write to its source, as its ownership mark gives it. */
export function assignNames(
  wanted: ReadonlyMap<Ensure, string>,
  stored: ReadonlyMap<string, StoredObject>,
  kept: ReadonlySet<string>,
): Naming {
  const writeByKey = new Map<string, Ensure>();
  const isFreeFor = (write: Ensure, object: KubeObject): boolean => {
    const key = objectKey(object);
    if (writeByKey.has(key)) return writeByKey.get(key) === write;
    return !stored.has(key) || (stored.get(key)?.source !== undefined && !kept.has(key));
  };

  // Whoever has a name keeps it, so that a newcomer cannot overwrite protection that is still wanted.
  for (const [write, source] of wanted) {
    const isHeld = (key: string) => stored.get(key)?.source === source && !writeByKey.has(key);
    const first = objectKey(write.object);
    const key = isHeld(first) ? first : objectKey(underFallbackName(write.object));
    if (isHeld(key)) writeByKey.set(key, write);
  }

  const naming: Naming = { objects: new Map(), findings: [] };
  for (const write of wanted.keys()) {
    let object = write.object;
    if (!isFreeFor(write, object)) {
      object = underFallbackName(object);
      const free = isFreeFor(write, object);
      const subject = write.subject ?? stored.get(objectKey(write.object))?.object ?? write.object;
      naming.findings.push(nameConflict(subject, write.object, object.metadata.name, free));
      if (!free) continue;
    }
    writeByKey.set(objectKey(object), write);
    naming.objects.set(write, object);
  }
  return naming;
}

function underFallbackName(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, name: fallbackName(object.metadata.name) } };
}

function nameConflict(subject: KubeObject, wanted: KubeObject, fallback: string, free: boolean): Finding {
  const taken = `The name of ${describeObject(wanted)} is held by another object, which is left alone`;
  return free
    ? warning(subject, "NameConflict", `${taken}; the generated one is named ${fallback}.`)
    : invalid(subject, "NameConflict", `${taken}, and so is ${fallback}. Nothing is written until one is renamed.`);
}
