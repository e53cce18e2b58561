/**
 * The Secret that holds one policy's tokens. Its name, marks and format are in clusters: a later release must go on
 * reading version 1. Entries share one data key, since a key's name is metadata and theirs derive from passwords.
 */
import * as z from "zod";
import { Secret } from "../../../shared/cluster/core-kinds.ts";
import { typeMeta } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { isJsonObject, member, tryParseJson } from "../../../shared/patch/json.ts";

export const POLICY_UID_LABEL = "meshwright.io/tokens-of";
const POLICY_ANNOTATION = "meshwright.io/policy";
const DATA_KEY = "tokens.json";

/** Times are milliseconds since the epoch. */
const token = z.object({ token: z.string(), fetchedAt: z.number(), expireAt: z.number().min(0).max(8.64e15) });
const failure = z.object({ problem: z.string(), count: z.int().positive(), retryAfter: z.number() });
/** The last token that was issued, and the failures in a row since then. */
const entry = z.object({ issued: token.optional(), failure: failure.optional() });
const document = z.object({ version: z.literal(1), entries: z.record(z.string(), entry) });

export type Token = z.infer<typeof token>;
export type Entry = z.infer<typeof entry>;
/** By the key of their `Login`. */
export type Entries = Record<string, Entry>;

export const tokenSecretName = (policyUid: string): string => `meshwright-tokens-${policyUid}`;

export function tokenSecret(policy: KubeObject, uid: string, namespace: string, entries: Entries): KubeObject {
  // Parsing puts the fields in one order, so that equal entries are equal bytes.
  const text = JSON.stringify(document.parse({ version: 1, entries }));
  return {
    ...typeMeta(Secret),
    metadata: {
      name: tokenSecretName(uid),
      namespace,
      labels: { [POLICY_UID_LABEL]: uid },
      annotations: { [POLICY_ANNOTATION]: describeObject(policy) },
    },
    type: "Opaque",
    data: { [DATA_KEY]: Buffer.from(text).toString("base64") },
  };
}

/** A Secret that is damaged, or from a later release, holds nothing: every token can be fetched again. */
export function entriesIn(secret: KubeObject | undefined): Entries {
  const text = secret && secretText(secret, DATA_KEY);
  return document.safeParse(text && tryParseJson(text)).data?.entries ?? {};
}

/** Only a Secret from a file has `stringData`, which the API server would fold into `data`. */
export function secretText({ data, stringData }: KubeObject, key: string): string | undefined {
  const [plain, encoded] = [stringData, data].map((values) => (isJsonObject(values) ? member(values, key) : undefined));
  if (typeof plain === "string") return plain;
  return typeof encoded === "string" ? Buffer.from(encoded, "base64").toString() : undefined;
}
