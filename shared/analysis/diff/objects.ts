/** The objects that differ between two models. */
import { describeObject, type KubeObject, objectKey } from "../../cluster/object.ts";
import { changesBetween, type ObjectChange } from "../../offline/changes.ts";
import { equalJson, isJsonObject, member } from "../../patch/json.ts";
import { unique } from "../../runtime/collections.ts";
import { fieldPath } from "../../runtime/parse.ts";
import type { Model } from "../model.ts";

export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export interface ChangedObject {
  action: ObjectChange["action"];
  /** `TrafficTarget shop/api`. */
  object: string;
  /** The input that it is generated for. */
  source?: string;
  file?: string;
  line?: number;
  /** Paths only: the values may be secret, and the report may be posted. */
  fields: string[];
}

const ONLY_OUTPUT = [LAST_APPLIED, "kuadrant.io/authpolicy", "kuadrant.io/authpolicies"];

/** Status, finalizers and the like say what controllers have done, not what anyone wants. */
function withoutControllerFields({ status: _, metadata, ...content }: KubeObject): KubeObject {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !ONLY_OUTPUT.includes(key));
  const { name, namespace, labels = {} } = metadata;
  return { ...content, metadata: { name, namespace, labels, annotations: Object.fromEntries(annotations) } };
}

export function objectChanges(before: Model, after: Model): ObjectChange[] {
  return changesBetween(before.objects, after.objects).flatMap((change): ObjectChange | [] => {
    const object = withoutControllerFields(change.object);
    if (change.action !== "changed") return { action: change.action, object };
    const earlier = withoutControllerFields(change.before);
    // A cluster stores one object, whichever version of its kind a file is written in.
    const later = { ...object, apiVersion: earlier.apiVersion };
    return equalJson(earlier, later) ? [] : { action: "changed", object: later, before: earlier };
  });
}

export function describeChange(change: ObjectChange, before: Model, after: Model): ChangedObject {
  const { action, object } = change;
  const model = action === "deleted" ? before : after;
  const source = model.findSource(object);
  return {
    action,
    object: describeObject(object),
    source: source && describeObject(source),
    ...(action === "deleted" ? undefined : model.originOf(object)),
    fields: change.action === "changed" ? differingFields(change.before, object, []) : [],
  };
}

/** Returns a value that is equal only for the same edit. It leaves out the old object, which may be a cluster's Secret. */
export function identifyEdit({ action, object }: ObjectChange): unknown {
  return action === "deleted" ? objectKey(object) : object;
}

function differingFields(a: unknown, b: unknown, path: PropertyKey[]): string[] {
  if (equalJson(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((item, index) => differingFields(item, b[index], [...path, index]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return [fieldPath(path)];
  const keys = unique([...Object.keys(a), ...Object.keys(b)]);
  return keys.flatMap((key) => differingFields(member(a, key), member(b, key), [...path, key]));
}
