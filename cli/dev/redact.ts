/**
 * Hides credentials in everything that the dev server shows: its page, `/objects` and its terminal. Other users of the
 * machine can read the first two.
 */
import { LAST_APPLIED } from "../../shared/analysis/diff/objects.ts";
import { Secret } from "../../shared/cluster/core-kinds.ts";
import { isKind, type Kind } from "../../shared/cluster/kind.ts";
import type { KubeObject } from "../../shared/cluster/object.ts";
import { cloneJson, isJsonObject } from "../../shared/patch/json.ts";

const HIDDEN = "(hidden)";

/** These fields of an override or validate policy may hold a credential, at any depth. */
const CREDENTIAL_FIELDS = new Set(["staticToken", "username", "password", "token", "header", "params", "body"]);
const URL_FIELDS = new Set(["url", "authUrl"]);
const CUE_FIELDS = new Set(["cue", "renderedCue"]);

export type Redact = (object: KubeObject) => KubeObject;

/** `policyKinds` are the kinds that hold the webhooks' rules. No policy can read a Secret, so none is copied elsewhere. */
export function createRedactor(policyKinds: readonly Kind[]): Redact {
  return (object) => {
    const shown = cloneJson(object);
    // This annotation repeats the whole object, credentials and all.
    const { annotations = {} } = shown.metadata;
    if (LAST_APPLIED in annotations) annotations[LAST_APPLIED] = HIDDEN;
    for (const field of isKind(object, Secret) ? ["data", "stringData"] : []) {
      const values = shown[field];
      if (values !== undefined) shown[field] = isJsonObject(values) ? mapValues(values, () => HIDDEN) : HIDDEN;
    }
    return policyKinds.some((kind) => isKind(object, kind)) ? { ...shown, spec: hideCredentials(shown.spec) } : shown;
  };
}

function hideCredentials(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(hideCredentials);
  if (!isJsonObject(value)) return value;
  return mapValues(value, (child, key) => {
    if (CREDENTIAL_FIELDS.has(key)) return HIDDEN;
    if (typeof child !== "string") return hideCredentials(child);
    if (URL_FIELDS.has(key)) return keepOrigin(child);
    // CUE can build a call from any of its strings, so no part of such a source is known to be safe.
    return CUE_FIELDS.has(key) && /\bhttp\b/.test(child) ? "(hidden, since it may make an HTTP call)" : child;
  });
}

/** A key may stand in the path or the query, or before the host. */
function keepOrigin(url: string): string {
  if (!URL.canParse(url)) return HIDDEN;
  const { origin } = new URL(url);
  return url === origin || url === `${origin}/` ? url : `${origin}/${HIDDEN}`;
}

function mapValues(object: object, change: (value: unknown, key: string) => unknown): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}
