/** Turns the text of one file into Kubernetes objects, as they are written. */
import * as z from "zod";
import { type KubeObject, parseGroup } from "../../cluster/object.ts";
import { isJsonObject, type JsonObject, member } from "../../patch/json.ts";
import { parse } from "../../runtime/parse.ts";
import type { Diagnostic } from "../diagnostic.ts";
import { InputError, type Origin } from "../input-error.ts";
import { parseYaml, type YamlDocument } from "../yaml/parse.ts";
import { isAccessKind } from "./access-kinds.ts";

/** An object of the user's, and where it is written. With `generateName`, its name may still be empty. */
export interface Manifest {
  object: KubeObject;
  origin: Origin;
  /** The folder that the user named, if the object was found in one. */
  folder?: string;
  /** The namespace that it goes into if it names none, where its source has one of its own. */
  defaultNamespace?: string;
}

export interface ParsedFile {
  manifests: Manifest[];
  /** The objects that are left out because they are invalid. */
  diagnostics: Diagnostic[];
  /** The documents that are some other tool's. */
  passedOver: Origin[];
}

/** The API server refuses a larger request. */
const MAX_OBJECT_MIB = 3;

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
 * `isNamed` says that the user named the file, and not only its folder. Other YAML, such as a chart's values, is passed
 * over in a folder, and is an error in a file that the user named.
 */
export function parseManifests(source: string, file: string, isNamed = true): ParsedFile {
  const parsed: ParsedFile = { manifests: [], diagnostics: [], passedOver: [] };
  for (const document of parseYaml(source, file)) {
    if (document.repeatedKind) {
      throw new InputError(
        document.repeatedKind,
        "kind is repeated, so two objects have run together; put --- between them",
      );
    }
    for (const { value, origin } of listEntries(document.value, document)) {
      if (value === null) continue;
      const isObject = isJsonObject(value) && isMeantAsObject(value);
      if (isObject && !isToolConfig(value)) {
        const read = readObject(value, origin);
        if ("object" in read) parsed.manifests.push(read);
        else parsed.diagnostics.push(read);
      } else if (isObject || !isNamed) {
        parsed.passedOver.push(origin);
      } else {
        throw new InputError(origin, "not a Kubernetes object: it needs apiVersion, kind and metadata");
      }
    }
  }
  return parsed;
}

interface Entry {
  value: unknown;
  origin: Origin;
}

/** Gives the items of a list, at any depth, or else the value itself. */
function* listEntries(value: unknown, document: YamlDocument, list?: JsonObject): Generator<Entry> {
  if (Array.isArray(value) && value.every((item) => isJsonObject(item) && isMeantAsObject(item))) {
    for (const item of value) yield* listEntries(item, document);
  } else if (isJsonObject(value) && isList(value)) {
    for (const item of [value.items].flat()) yield* listEntries(item, document, value);
  } else {
    yield { value: list ? withTypeOfList(list, value) : value, origin: document.findOrigin(value) };
  }
}

function isList({ kind, items }: JsonObject): boolean {
  return typeof kind === "string" && kind.endsWith("List") && (Array.isArray(items) || items === null);
}

/** The items of a `PodList` do not repeat their kind. */
function withTypeOfList({ apiVersion, kind }: JsonObject, item: unknown): unknown {
  if (kind === "List" || !isJsonObject(item)) return item;
  return { apiVersion, kind: String(kind).replace(/List$/, ""), ...item };
}

/** Two of the usual fields are enough, so that a policy with one of them misspelt is reported and not passed over. */
function isMeantAsObject(value: JsonObject): boolean {
  return ["apiVersion", "kind", "metadata", "spec"].filter((key) => Object.hasOwn(value, key)).length >= 2;
}

const TOOL_GROUPS = new Set(["kustomize.config.k8s.io", "skaffold", "kpt.dev", "backstage.io", "builtin"]);

/** Many tools give their own settings an `apiVersion` and a `kind`, although no cluster ever stores them. */
function isToolConfig({ apiVersion, kind, metadata }: JsonObject): boolean {
  if (typeof apiVersion !== "string" || typeof kind !== "string") return false;
  if (TOOL_GROUPS.has(parseGroup(apiVersion) || apiVersion)) return true;
  if (!isJsonObject(metadata)) return metadata === undefined && !isAccessKind(kind);
  // https://kubernetes.io/docs/reference/labels-annotations-taints/#config-kubernetes-io-local-config
  const isLocal =
    isJsonObject(metadata.annotations) && member(metadata.annotations, "config.kubernetes.io/local-config");
  return isLocal === "true";
}

function readObject(written: JsonObject, origin: Origin): Manifest | Diagnostic {
  if (JSON.stringify(written).length > MAX_OBJECT_MIB * 2 ** 20) {
    throw new InputError(
      origin,
      `an object is larger than ${MAX_OBJECT_MIB} MiB as JSON, which no cluster would store`,
    );
  }
  const value = withoutNulls(written);
  const checked = parse(envelope, { metadata: {}, ...value });
  if (!checked.ok) {
    return { severity: "error", origin, subject: describeInvalid(value), reason: "Invalid", message: checked.problem };
  }
  // The schema's own output has lost the fields that it does not name.
  const object = value as KubeObject;
  return { object: { ...object, metadata: { ...object.metadata, name: object.metadata.name ?? "" } }, origin };
}

function describeInvalid({ kind, metadata }: JsonObject): string {
  const { namespace, name } = isJsonObject(metadata) ? metadata : ({} as JsonObject);
  const names = [namespace, name].filter((part) => part !== undefined && typeof part !== "object");
  return `${typeof kind === "string" ? kind : "Object"} ${names.join("/")}`.trim();
}

const TEXT_MAPS = new Set(["labels", "annotations", "data", "stringData", "nodeSelector"]);

/**
 * The API server stores no null: a field that is left empty is absent, and an entry of a map of text is `""`. Only the
 * parts that hold a null are copied.
 */
function withoutNulls<T>(value: T, field = ""): T {
  if (typeof value !== "object" || value === null) return value;
  const original = value as JsonObject;
  let copy: JsonObject | undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const child = original[key];
    const isEmptyField = child === null && typeof key === "string";
    const kept = isEmptyField ? (TEXT_MAPS.has(field) ? "" : undefined) : withoutNulls(child, String(key));
    if (kept === child) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as JsonObject;
    if (kept === undefined) delete copy[key];
    else copy[key] = kept;
  }
  return (copy ?? value) as T;
}
