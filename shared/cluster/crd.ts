/** CustomResourceDefinitions, generated from the zod schemas that the functions parse with. */
import * as z from "zod";
import { cloneJson, isJsonObject, type JsonObject } from "../patch/json.ts";
import { CustomResourceDefinition } from "./core-kinds.ts";
import { type Kind, resourceName, typeMeta } from "./kind.ts";
import type { KubeObject } from "./object.ts";

export interface CrdOptions {
  kind: Kind;
  /** The fields beside `apiVersion`, `kind` and `metadata`. A `status` becomes a subresource. */
  schema: z.ZodObject;
  shortNames?: string[];
  labels?: Record<string, string>;
  printerColumns?: JsonObject[];
}

const OPEN = "x-kubernetes-preserve-unknown-fields";

/**
 * The CRD of the kind's preferred version. Loose objects and `z.unknown()` keep unknown fields, a union of integer and
 * string is an int-or-string, and whatever a schema's `.meta()` holds, such as CEL validations, is copied.
 */
export function buildCrd({ kind, schema, shortNames, labels, printerColumns }: CrdOptions): KubeObject {
  const root = structural(z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }));
  const envelope = { apiVersion: { type: "string" }, kind: { type: "string" }, metadata: { type: "object" } };
  return cloneJson({
    ...typeMeta(CustomResourceDefinition),
    metadata: { name: resourceName(kind), labels },
    spec: {
      group: kind.group,
      scope: kind.namespaced ? "Namespaced" : "Cluster",
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        shortNames,
      },
      versions: [
        {
          name: kind.versions[0],
          served: true,
          storage: true,
          subresources: "status" in schema.shape ? { status: {} } : undefined,
          additionalPrinterColumns: printerColumns,
          schema: { openAPIV3Schema: { ...root, properties: { ...(root.properties as JsonObject), ...envelope } } },
        },
      ],
    },
  });
}

/** Rewrites a JSON Schema into the structural subset that the API server accepts. */
function structural(schema: JsonObject): JsonObject {
  const { properties, additionalProperties, items, propertyNames: _, ...node } = schema;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;

  if (isIntOrString(node.anyOf)) {
    return { ...node, anyOf: [{ type: "integer" }, { type: "string" }], "x-kubernetes-int-or-string": true };
  }
  if (node.type === undefined) return { ...node, anyOf: undefined, [OPEN]: true };
  if (isJsonObject(items)) node.items = structural(items);
  if (isJsonObject(properties) && Object.keys(properties).length > 0) {
    node.properties = Object.fromEntries(
      Object.entries(properties).map(([name, property]) => [name, structural(property as JsonObject)]),
    );
  }
  if (isJsonObject(additionalProperties)) {
    if (Object.keys(additionalProperties).length === 0) node[OPEN] = true;
    else node.additionalProperties = structural(additionalProperties);
  }
  return node;
}

function isIntOrString(alternatives: unknown): boolean {
  if (!Array.isArray(alternatives)) return false;
  const types = alternatives.map((alternative: JsonObject) => alternative.type);
  return types.length === 2 && types.includes("integer") && types.includes("string");
}
