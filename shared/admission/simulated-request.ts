import { type KubeObject, parseGroup, parseVersion } from "../cluster/object.ts";
import { cloneJson } from "../patch/json.ts";
import type { Operation, ReviewedObject, ReviewRequest, User } from "./request.ts";

/** A write that no API server has sent. */
export interface SimulatedWrite {
  object: KubeObject;
  /** Default: CREATE. */
  operation?: Exclude<Operation, "CONNECT">;
  /** For an UPDATE. Default: the object itself. */
  oldObject?: KubeObject;
  /** Default: `meshwright`, which is no service account. */
  user?: User;
}

/** A copy of a mutated object, to be stored under its old name unless it was given another. */
export function storable(mutated: ReviewedObject, { metadata }: KubeObject): KubeObject {
  return cloneJson({ ...mutated, metadata: { ...mutated.metadata, name: mutated.metadata.name ?? metadata.name } });
}

/** The request for the write, holding the given objects themselves. It is a dry run, as no write need follow. */
export function describeWrite({
  object,
  operation = "CREATE",
  oldObject = object,
  user,
}: SimulatedWrite): ReviewRequest {
  const { apiVersion, kind, metadata } = object;
  return {
    operation,
    kind: { group: parseGroup(apiVersion), version: parseVersion(apiVersion), kind },
    name: metadata.name || undefined,
    namespace: metadata.namespace || undefined,
    user: user ?? { username: "meshwright" },
    dryRun: true,
    object,
    oldObject: operation === "CREATE" ? undefined : operation === "UPDATE" ? oldObject : object,
  };
}

/** The same with copies, so that handlers cannot change the objects given. */
export function requestFor(write: SimulatedWrite): ReviewRequest {
  const request = describeWrite(write);
  return { ...request, object: cloneJson(request.object), oldObject: cloneJson(request.oldObject) };
}
