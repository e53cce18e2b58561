/** What a cluster would store if the manifests were applied to it, before any webhook or controller has acted. */
import { NAMESPACE_NAME_LABEL } from "../../admission/matching.ts";
import * as core from "../../cluster/core-kinds.ts";
import { isKind, type Kind } from "../../cluster/kind.ts";
import { kindResolver } from "../../cluster/kind-resolver.ts";
import { withMetadata } from "../../cluster/memory/store.ts";
import { validate } from "../../cluster/memory/validate.ts";
import { compareText, describeObject, type KubeObject, objectKey } from "../../cluster/object.ts";
import { equalJson } from "../../patch/json.ts";
import { dnsLabel } from "../../runtime/dns-names.ts";
import { messageOf } from "../../runtime/logger.ts";
import type { Diagnostic } from "../diagnostic.ts";
import { describeOrigin } from "../input-error.ts";
import type { Manifest } from "./documents.ts";
import { misspellingOf } from "./misspelling.ts";
import type { Input } from "./read.ts";

/** The API server cuts a longer `generateName`, so that the whole name is a valid label. */
const MAX_NAME_PREFIX = 58;

export interface Item extends Manifest {
  kind: Kind;
  /** The name is a stand-in for the one that a cluster would make from `generateName`. */
  nameInvented: boolean;
}

export interface Inventory {
  /** By `objectKey`, and in its order, so that the order of the files changes nothing. */
  items: ReadonlyMap<string, Item>;
  diagnostics: Diagnostic[];
}

export interface InventoryOptions {
  /** For objects that name none. */
  namespace: string;
  /** The kinds that the functions declare. */
  kinds: readonly Kind[];
}

export function takeInventory({ manifests, ...input }: Input, { namespace, kinds }: InventoryOptions): Inventory {
  const objects = manifests.map(({ object }) => object);
  const kindOf = kindResolver(kinds, objects);
  const known = [...kinds, ...Object.values(core)];
  const inventName = nameInventor();
  const items = new Map<string, Item>();
  const diagnostics = [...input.diagnostics];

  for (const { object: written, origin } of manifests) {
    const kind = kindOf(written);
    const nameInvented = written.metadata.name === "";
    const placed = withMetadata(written, {
      namespace: kind.namespaced ? written.metadata.namespace || namespace : undefined,
    });
    const object = withNameLabel(nameInvented ? inventName(placed) : placed);

    const refusal = refusalOf(kind, object);
    if (refusal) {
      diagnostics.push({ severity: "error", origin, reason: "Invalid", message: refusal });
      continue;
    }
    const misspelling = misspellingOf({ object, origin }, known);
    if (misspelling) diagnostics.push(misspelling);
    const earlier = items.get(objectKey(object));
    if (earlier && !equalJson(earlier.object, object)) {
      const message = `it replaces a different definition at ${describeOrigin(earlier.origin)}`;
      diagnostics.push({
        severity: "warning",
        origin,
        subject: describeObject(object),
        reason: "DefinedTwice",
        message,
      });
    }
    items.set(objectKey(object), { object, origin, kind, nameInvented });
  }
  return { items: new Map([...items].sort(([a], [b]) => compareText(a, b))), diagnostics };
}

function refusalOf(kind: Kind, object: KubeObject): string | undefined {
  if (!dnsLabel.optional().safeParse(object.metadata.namespace).success) {
    return `${describeObject(object)} is invalid: metadata.namespace: not a valid name for a Namespace`;
  }
  try {
    validate(kind, object);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** The API server labels each Namespace with its own name, and selectors rely on it. */
function withNameLabel(object: KubeObject): KubeObject {
  if (!isKind(object, core.Namespace)) return object;
  const { labels, name } = object.metadata;
  return withMetadata(object, { labels: { ...labels, [NAMESPACE_NAME_LABEL]: name } });
}

/** Numbers the objects that share a prefix. Unlike a cluster's random names, these are the same in every run. */
function nameInventor(): (object: KubeObject) => KubeObject {
  const counts = new Map<string, number>();
  return (object) => {
    const prefix = (object.metadata.generateName ?? "").slice(0, MAX_NAME_PREFIX);
    const key = objectKey(withMetadata(object, { name: prefix }));
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return withMetadata(object, { name: `${prefix}x${count.toString(36).padStart(4, "0")}` });
  };
}
