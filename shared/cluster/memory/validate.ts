/** The API server's checks of metadata, so that what it would refuse is refused offline too. */
import { dnsLabel, dnsSubdomain } from "../../runtime/dns-names.ts";
import { summarize } from "../../runtime/parse.ts";
import { isPathSegment } from "../address.ts";
import { ApiError } from "../errors.ts";
import type { Kind } from "../kind.ts";
import { describeObject, type KubeObject, type ObjectMeta } from "../object.ts";
import { isLabelKey, isLabelValue } from "../selector.ts";

const MAX_ANNOTATION_BYTES = 256 * 1024;

export function validate(kind: Kind, object: KubeObject, before?: KubeObject): void {
  const { metadata } = object;
  const texts = [...Object.values(metadata.labels ?? {}), ...Object.values(metadata.annotations ?? {})];
  if (texts.some((text) => typeof text !== "string")) {
    throw new ApiError(400, "BadRequest", `${describeObject(object)} has a label or annotation that is not a string`);
  }
  const problems = [
    ...(before ? changeProblems(metadata, before.metadata) : nameProblems(kind, metadata)),
    ...labelProblems(metadata),
    ...ownerProblems(metadata),
  ];
  if (problems.length === 0) return;
  throw new ApiError(422, "Invalid", `${describeObject(object)} is invalid: ${summarize(problems)}`);
}

function* nameProblems(kind: Kind, { name }: ObjectMeta): Generator<string> {
  if (!isValidName(kind, name)) yield `metadata.name: not a valid name for a ${kind.kind}`;
}

function isValidName({ group, kind }: Kind, name = ""): boolean {
  if (group === "rbac.authorization.k8s.io") return isPathSegment(name);
  const isDnsLabel = group === "" && (kind === "Namespace" || kind === "Service");
  return (isDnsLabel ? dnsLabel : dnsSubdomain).safeParse(name).success;
}

function* changeProblems(after: ObjectMeta, before: ObjectMeta): Generator<string> {
  if (after.uid !== before.uid) yield "metadata.uid: field is immutable";
  if (before.deletionTimestamp && after.finalizers?.some((finalizer) => !before.finalizers?.includes(finalizer))) {
    yield "metadata.finalizers: no new finalizers can be added while the object is being deleted";
  }
}

function* ownerProblems({ ownerReferences = [] }: ObjectMeta): Generator<string> {
  if (!ownerReferences.every(({ apiVersion, kind, name, uid }) => apiVersion && kind && name && uid)) {
    yield "metadata.ownerReferences: each needs an apiVersion, a kind, a name and a uid";
  }
}

function* labelProblems({ labels = {}, annotations = {} }: ObjectMeta): Generator<string> {
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelKey(key)) yield `metadata.labels: ${JSON.stringify(key)} is not a valid key`;
    else if (!isLabelValue(value)) yield `metadata.labels: the value of ${key} is not a valid label value`;
  }
  for (const key of Object.keys(annotations)) {
    if (!isLabelKey(key.toLowerCase())) yield `metadata.annotations: ${JSON.stringify(key)} is not a valid key`;
  }
  if (Buffer.byteLength(Object.entries(annotations).flat().join("")) > MAX_ANNOTATION_BYTES) {
    yield `metadata.annotations: may not be more than ${MAX_ANNOTATION_BYTES} bytes`;
  }
}
