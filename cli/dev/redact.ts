/**
 * Hides credentials in everything that the dev server shows: its page, `/objects` and its terminal. Other users of the
 * machine can read the first two.
 */
import { LAST_APPLIED } from "../../shared/analysis/diff/objects.ts";
import { Secret } from "../../shared/cluster/core-kinds.ts";
import { isKind, type Kind } from "../../shared/cluster/kind.ts";
import { type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { cloneJson, isJsonObject, member } from "../../shared/patch/json.ts";

export const HIDDEN = "(hidden)";

/** These fields of an override or validate policy may hold a credential, at any depth. */
const CREDENTIAL_FIELDS = new Set(["staticToken", "username", "password", "token", "header", "params", "body"]);
const URL_FIELDS = new Set(["url", "authUrl"]);
const CUE_FIELDS = new Set(["cue", "renderedCue"]);

/** A trace cuts values short, so a Secret's value is recognized by its start. */
const RECOGNIZED_LENGTH = 16;

export interface Redactor {
  object(object: KubeObject): KubeObject;
  /** Hides the value in a line of a trace, `add /path = VALUE`, if it came from a Secret. */
  traceLine(line: string): string;
}

/** `written` holds the objects as the files have them, and `policyKinds` the kinds that hold the webhooks' rules. */
export function createRedactor(written: readonly KubeObject[], policyKinds: readonly Kind[]): Redactor {
  const secrets = written.filter((object) => isKind(object, Secret)).flatMap(listSecretValues);
  const holdsSecret = (text: string) => secrets.some((secret) => text.includes(secret));
  const writtenByKey = new Map(written.map((object) => [objectKey(object), object]));

  /** A policy can copy a Secret's value into the object that it changes. What the user wrote there is shown. */
  function hideCopies(value: unknown, original: unknown): unknown {
    if (typeof value === "string") return value !== original && holdsSecret(value) ? HIDDEN : value;
    const originalAt = (key: string | number) => (original as Record<string, unknown> | null | undefined)?.[key];
    if (Array.isArray(value)) return value.map((item, index) => hideCopies(item, originalAt(index)));
    return isJsonObject(value) ? mapValues(value, (child, key) => hideCopies(child, originalAt(key))) : value;
  }

  return {
    object(object) {
      const original = writtenByKey.get(objectKey(object));
      const shown = cloneJson(original && secrets.length > 0 ? (hideCopies(object, original) as KubeObject) : object);
      // This annotation repeats the whole object, credentials and all.
      const { annotations = {} } = shown.metadata;
      if (LAST_APPLIED in annotations) shown.metadata.annotations = { ...annotations, [LAST_APPLIED]: HIDDEN };
      for (const field of isKind(object, Secret) ? ["data", "stringData"] : []) {
        const values = shown[field];
        if (values !== undefined) shown[field] = isJsonObject(values) ? mapValues(values, () => HIDDEN) : HIDDEN;
      }
      const isPolicy = policyKinds.some((kind) => isKind(object, kind));
      return isPolicy ? { ...shown, spec: hideCredentials(shown.spec) } : shown;
    },
    traceLine: (line) => line.replace(/(?<= = ).*/s, (value) => (holdsSecret(value) ? HIDDEN : value)),
  };
}

/** Lists each value in every form in which a policy may copy it. */
function listSecretValues(secret: KubeObject): string[] {
  const listValues = (field: string) => {
    const values = member(secret, field);
    return isJsonObject(values) ? Object.values(values).map(String) : [];
  };
  const decoded = listValues("data").map((value) => Buffer.from(value, "base64").toString());
  return [...listValues("data"), ...decoded, ...listValues("stringData")]
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .map((value) => value.slice(0, RECOGNIZED_LENGTH))
    .filter(Boolean);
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
