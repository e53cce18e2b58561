/** The events of Knative's ApiServerSource and PingSource: reading them, and making them for dev mode and tests. */
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { isPathSegment } from "../cluster/address.ts";
import type { KubeObject, ObjectName } from "../cluster/object.ts";
import { isTextMap } from "../patch/json.ts";
import { dnsLabel } from "../runtime/dns-names.ts";
import { parse } from "../runtime/parse.ts";
import { BadEventError, type CloudEvent } from "./cloud-event.ts";

export const PING = "dev.knative.sources.ping";

const API_SERVER_EVENT = /^dev\.knative\.apiserver\.(ref|resource)\.(add|update|delete)$/;

/** Which object may have changed, and at what version. */
export interface Hint extends ObjectName {
  apiVersion: string;
  kind: string;
  resourceVersion?: string;
}

/** An ApiServerSource's event. It may be lost, repeated, late or forged, so nothing is ever written from its content. */
export interface ObjectEvent extends Hint {
  action: "add" | "update" | "delete";
  /** The object as the sender gave it. It is absent in Reference mode, and if its metadata is malformed. */
  object?: KubeObject;
}

const typeMeta = { apiVersion: z.string().min(1), kind: z.string().min(1) };
const objectName = {
  name: z.string().max(1024).refine(isPathSegment, "no object can have this name"),
  namespace: z.preprocess((namespace) => namespace || undefined, dnsLabel.optional()),
};
const reference = z.object({ ...typeMeta, ...objectName });
const resource = z
  .object({ ...typeMeta, metadata: z.object({ ...objectName, resourceVersion: z.string().optional() }) })
  .transform(({ metadata, ...type }) => ({ ...type, ...metadata }));

const texts = z.custom(isTextMap);
const wellFormed = z.object({
  metadata: z.object({
    labels: texts.optional(),
    annotations: texts.optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(z.object({ ...typeMeta, name: z.string(), uid: z.string() })).optional(),
  }),
});

/** Returns `undefined` for an event that is not an ApiServerSource's. */
export function readObjectEvent({ type, data }: CloudEvent): ObjectEvent | undefined {
  const [, mode, action] = API_SERVER_EVENT.exec(type) ?? [];
  if (!mode) return undefined;
  if (typeof data === "string") throw new BadEventError("the event's data must be an object, sent as application/json");
  const hint = parse(mode === "ref" ? reference : resource, data);
  if (!hint.ok) throw new BadEventError(`the event's data names no object: ${hint.problem}`);
  const object = mode === "resource" && wellFormed.safeParse(data).success ? (data as KubeObject) : undefined;
  return { ...hint.value, action: action as ObjectEvent["action"], object };
}

/** What an ApiServerSource sends when this object is added, updated or deleted. */
export function apiServerEvent(
  action: ObjectEvent["action"],
  object: KubeObject,
  mode: "Resource" | "Reference" = "Resource",
): CloudEvent {
  const { apiVersion, kind } = object;
  const { name, namespace } = object.metadata;
  return {
    ...newEvent(`dev.knative.apiserver.${mode === "Resource" ? "resource" : "ref"}.${action}`),
    extensions: { apiversion: apiVersion, kind, name, namespace: namespace ?? "" },
    data: mode === "Resource" ? object : { kind, namespace, name, apiVersion },
  };
}

/** One tick of a PingSource, which starts a sweep. */
export function pingEvent(): CloudEvent {
  return newEvent(PING);
}

function newEvent(type: string): CloudEvent {
  return { id: randomUUID(), source: "/meshwright", type, time: new Date().toISOString(), extensions: {} };
}
