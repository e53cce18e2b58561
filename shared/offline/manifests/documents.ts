/** From YAML documents to Kubernetes objects, as they are written. */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { isJsonObject, type JsonObject } from "../../patch/json.ts";
import { parse } from "../../runtime/parse.ts";
import type { Diagnostic } from "../diagnostic.ts";
import { InputError, type Origin } from "../input-error.ts";
import type { YamlDocument } from "../yaml/parse.ts";

/** An object of the user's, and where it is written. With `generateName`, its name may still be empty. */
export interface Manifest {
  object: KubeObject;
  origin: Origin;
}

const text = z.string({ error: ({ input }) => (input === undefined ? "required" : "expected text; put it in quotes") });
const textMap = z.record(z.string(), text);

const envelope = z.object({
  apiVersion: text.regex(/^(?:[^/\s]+\/)?[^/\s]+$/, "expected VERSION or GROUP/VERSION"),
  kind: text.regex(/^[A-Za-z][-A-Za-z\d]*$/, "expected the name of a kind"),
  metadata: z
    .object({
      name: text.optional(),
      generateName: text.optional(),
      namespace: text.optional(),
      uid: text.optional(),
      generation: z.int().optional(),
      creationTimestamp: text.optional(),
      deletionTimestamp: text.optional(),
      labels: textMap.optional(),
      annotations: textMap.optional(),
      finalizers: z.array(text).optional(),
      ownerReferences: z.array(z.object({ apiVersion: text, kind: text, name: text, uid: text })).optional(),
    })
    .refine(({ name, generateName }) => name || generateName, { path: ["name"], error: "required" }),
});

/**
 * The objects of one document, and what is wrong with the rest. Other YAML, such as a chart's values, is passed over in
 * a folder, but is an error in a file that the user named.
 */
export function* readDocument(document: YamlDocument, named: boolean): Generator<Manifest | Diagnostic> {
  for (const { value, origin } of entriesOf(document.value, document)) {
    if (value === null) continue;
    if (isJsonObject(value) && String(value.apiVersion).startsWith("kustomize.config.k8s.io/")) {
      const message = "a kustomization is not applied; to see its result, pipe `kubectl kustomize` into `-f -`";
      yield { severity: "warning", origin, reason: "Skipped", message };
    } else if (isJsonObject(value) && isMeantAsObject(value)) {
      yield readObject(withoutNulls(value), origin);
    } else if (named) {
      throw new InputError(origin, "not a Kubernetes object: it needs apiVersion, kind and metadata");
    } else {
      yield { severity: "note", origin, reason: "Skipped", message: "not a Kubernetes object" };
    }
  }
}

function* entriesOf(value: unknown, document: YamlDocument, list?: JsonObject): Generator<Entry> {
  if (Array.isArray(value) && value.every((item) => isJsonObject(item) && isMeantAsObject(item))) {
    for (const item of value) yield* entriesOf(item, document);
  } else if (isJsonObject(value) && isList(value)) {
    for (const item of [value.items].flat()) yield* entriesOf(item, document, value);
  } else {
    yield { value: list ? typedBy(list, value) : value, origin: document.originOf(value) };
  }
}

type Entry = { value: unknown; origin: Origin };

function isList({ kind, items }: JsonObject): boolean {
  return typeof kind === "string" && kind.endsWith("List") && (Array.isArray(items) || items === null);
}

/** The items of a `PodList` do not repeat their kind. */
function typedBy({ apiVersion, kind }: JsonObject, item: unknown): unknown {
  if (kind === "List" || !isJsonObject(item)) return item;
  return { apiVersion, kind: String(kind).replace(/List$/, ""), ...item };
}

/** Two marks are enough, so that a policy with one misspelt is reported rather than passed over. */
function isMeantAsObject(value: JsonObject): boolean {
  return ["apiVersion", "kind", "metadata", "spec"].filter((key) => Object.hasOwn(value, key)).length >= 2;
}

function readObject(value: JsonObject, origin: Origin): Manifest | Diagnostic {
  const checked = parse(envelope, { metadata: {}, ...value });
  if (!checked.ok) {
    return { severity: "error", origin, subject: subjectOf(value), reason: "Invalid", message: checked.problem };
  }
  // The schema's own output has lost the fields that it does not name.
  const object = value as KubeObject;
  return { object: { ...object, metadata: { ...object.metadata, name: object.metadata.name ?? "" } }, origin };
}

function subjectOf({ kind, metadata }: JsonObject): string {
  const { namespace, name } = isJsonObject(metadata) ? metadata : ({} as JsonObject);
  const names = [namespace, name].filter((part) => part !== undefined && typeof part !== "object");
  return `${typeof kind === "string" ? kind : "Object"} ${names.join("/")}`.trim();
}

const TEXT_MAPS = new Set(["labels", "annotations", "data", "stringData", "nodeSelector"]);

/** The API server stores no null: a field left empty is absent, and an entry of a map of text is `""`. */
function withoutNulls<T>(value: T, field = ""): T {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item)) as T;
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value)
    .filter(([, child]) => child !== null || TEXT_MAPS.has(field))
    .map(([key, child]) => [key, withoutNulls(child ?? "", key)]);
  return Object.fromEntries(entries);
}
