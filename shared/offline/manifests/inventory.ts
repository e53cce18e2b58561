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
import { findMisspelling } from "./misspelling.ts";
import type { Input } from "./read.ts";
import { findShapeProblem } from "./shapes.ts";
import { findUnenforcedKind, findUnsupportedVersion } from "./unsupported.ts";

/** The API server cuts a longer `generateName`, so that the whole name is a valid label. */
const MAX_NAME_PREFIX = 58;

export const DEFINED_TWICE = "DefinedTwice";

export interface Item extends Manifest {
  kind: Kind;
  /** The name was made up here, as a cluster would make one from `generateName`. */
  nameInvented: boolean;
}

export interface Inventory {
  /** The objects by `objectKey`, sorted by it, so that the order of the files changes nothing. */
  items: ReadonlyMap<string, Item>;
  diagnostics: Diagnostic[];
}

export interface InventoryOptions {
  /** The namespace of the objects that name none. */
  namespace: string;
  /** The kinds that the functions declare. */
  kinds: readonly Kind[];
}

export function takeInventory({ manifests, ...input }: Input, { namespace, kinds }: InventoryOptions): Inventory {
  const objects = manifests.map(({ object }) => object);
  const resolveKind = kindResolver(kinds, objects);
  const known = [...new Set([...kinds, ...Object.values(core)])];
  const inventName = createNameInventor();
  const items = new Map<string, Item>();
  const diagnostics = [...input.diagnostics];

  for (const manifest of manifests) {
    const { object: written, origin, folder, defaultNamespace = namespace } = manifest;
    const kind = resolveKind(written);
    const nameInvented = written.metadata.name === "";
    const placed = withMetadata(written, {
      namespace: kind.namespaced ? written.metadata.namespace || defaultNamespace : undefined,
    });
    const object = withNameLabel(nameInvented ? inventName(placed) : placed);

    const refusal = explainRefusal(kind, object);
    if (refusal) {
      diagnostics.push({ severity: "error", origin, reason: "Invalid", message: refusal });
      continue;
    }
    // A malformed object stays, so that verdicts which depend on it are unknown and not as if it were absent.
    const message = findShapeProblem(object);
    if (message)
      diagnostics.push({ severity: "error", origin, subject: describeObject(object), reason: "Invalid", message });
    const unsupported = findUnsupportedVersion({ object, origin }, known);
    if (unsupported) {
      diagnostics.push(unsupported);
      continue;
    }
    const remark = findUnenforcedKind({ object, origin }) ?? findMisspelling({ object, origin }, known);
    if (remark) diagnostics.push(remark);

    const [key, item] = [objectKey(object), { object, origin, folder, kind, nameInvented }];
    const earlier = items.get(key);
    if (earlier && !equalJson(earlier.object, object)) diagnostics.push(reportDefinedTwice(earlier, item));
    items.set(key, item);
  }
  return { items: new Map([...items].sort(([a], [b]) => compareText(a, b))), diagnostics };
}

/** The order of separate paths is the user's choice. The order within a folder is not, and staging would hide production. */
function reportDefinedTwice(earlier: Item, { object, origin, folder }: Item): Diagnostic {
  const about = { origin, subject: describeObject(object), reason: DEFINED_TWICE };
  const place = describeOrigin(earlier.origin);
  if (folder === undefined || folder !== earlier.folder) {
    return { ...about, severity: "warning", message: `it replaces a different definition at ${place}` };
  }
  const remedy = "name one environment's folder, or leave the others out with --exclude";
  return { ...about, severity: "error", message: `${place} defines it otherwise; ${remedy}` };
}

function explainRefusal(kind: Kind, object: KubeObject): string | undefined {
  const { namespace } = object.metadata;
  if (namespace !== undefined && !dnsLabel.safeParse(namespace).success) {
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
function createNameInventor(): (object: KubeObject) => KubeObject {
  const counts = new Map<string, number>();
  return (object) => {
    const prefix = (object.metadata.generateName ?? "").slice(0, MAX_NAME_PREFIX);
    const key = objectKey(withMetadata(object, { name: prefix }));
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return withMetadata(object, { name: `${prefix}x${count.toString(36).padStart(4, "0")}` });
  };
}
