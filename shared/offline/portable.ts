/** Objects in a form fit to commit or apply: without what one cluster, at one moment, assigned to them. */
import { type KubeObject, objectKey } from "../cluster/object.ts";
import { cloneJson, isJsonObject } from "../patch/json.ts";

const BOOKKEEPING = { uid: undefined, resourceVersion: undefined, generation: undefined, managedFields: undefined };

/**
 * Makes `objects` portable. Times and owners stay only as far as they are facts from `given`, the objects that a run
 * began with: those that the run made up would differ in the next, and the collector deletes a child of a false uid.
 */
export function portable(objects: readonly KubeObject[], given: readonly KubeObject[]): KubeObject[] {
  const originals = new Map(given.map((object) => [objectKey(object), object]));
  const givenUids = new Set(given.map(({ metadata }) => metadata.uid));
  const inventedUids = new Set(objects.map(({ metadata }) => metadata.uid).filter((uid) => !givenUids.has(uid)));

  return objects.map((object) => {
    const original = originals.get(objectKey(object));
    const { apiVersion, kind, metadata, status, ...content } = object;
    const { name, namespace, ...rest } = metadata;
    const owners = metadata.ownerReferences?.filter(({ uid }) => !inventedUids.has(uid));
    // The content is shared with the given object, which nothing changes.
    return {
      apiVersion,
      kind,
      metadata: cloneJson({
        name,
        namespace,
        ...rest,
        ...BOOKKEEPING,
        creationTimestamp: original?.metadata.creationTimestamp,
        deletionTimestamp: original?.metadata.deletionTimestamp,
        ownerReferences: owners?.length ? owners : undefined,
      }),
      ...content,
      ...(status !== undefined && { status: withoutNewTimes(status, JSON.stringify(original?.status ?? null)) }),
    };
  });
}

function withoutNewTimes(value: unknown, originalStatus: string): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNewTimes(item, originalStatus));
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value)
    .filter(([key, time]) => key !== "lastTransitionTime" || originalStatus.includes(String(time)))
    .map(([key, child]) => [key, withoutNewTimes(child, originalStatus)]);
  return Object.fromEntries(entries);
}
