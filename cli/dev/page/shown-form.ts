/** An object as the page lists it: without status and a cluster's bookkeeping, and without credentials. */

import { LAST_APPLIED } from "../../../shared/analysis/diff/objects.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { portable } from "../../../shared/offline/portable.ts";
import { cloneJson, isJsonObject } from "../../../shared/patch/json.ts";

/** The fields of an override or validate policy that may hold a credential. */
const HIDDEN = new Set(["staticToken", "password", "token", "header", "params", "body"]);

export function shownForm(object: KubeObject, admissionPolicyKinds: readonly Kind[]): KubeObject {
  const [plain = object] = portable([object], []);
  // It repeats the whole object, credentials and all.
  const { [LAST_APPLIED]: _, ...annotations } = plain.metadata.annotations ?? {};
  return cloneJson({
    ...plain,
    metadata: { ...plain.metadata, annotations: Object.keys(annotations).length > 0 ? annotations : undefined },
    status: undefined,
    spec: admissionPolicyKinds.some((kind) => isKind(plain, kind)) ? masked(plain.spec) : plain.spec,
  });
}

function masked(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(masked);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [key, HIDDEN.has(key) ? "(hidden)" : masked(child)]),
  );
}
