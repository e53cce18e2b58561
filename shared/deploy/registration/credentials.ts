/** What the registrar and a webhook's replicas tell each other, through a Secret and a ConfigMap. */
import * as z from "zod";
import { sha256 } from "../../cluster/generated-names.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { isJsonObject } from "../../patch/json.ts";

const SECRET_KEY = "credentials.json";

/** The secret of the paths in the configurations of version 0.1.0, which had none. */
export const NO_SECRET = "";

const credentials = z.object({
  /** The first step of the path at which reviews are answered. */
  secret: z.string().regex(/^[0-9a-f]*$/),
  cert: z.string(),
  key: z.string(),
});

const state = z.object({
  version: z.literal(1),
  /** Replicas serve this certificate, and answer at this path. */
  current: credentials,
  /** During a rotation, replicas answer at this path too. */
  next: credentials
    .extend({
      /** Every ready replica has it, so the configurations may name it. */
      isAccepted: z.boolean(),
      /** When the configurations were first seen to name it. */
      publishedAt: z.number().optional(),
    })
    .optional(),
  /** It stays in the `caBundle` until the next rotation ends, since a replica changes certificates a moment later. */
  previousCert: z.string().optional(),
  /** When the last rotation began. */
  rotatedAt: z.number(),
  /** A digest of the replicas that were ready at that time. */
  replicas: z.string(),
});

const report = z.object({
  revision: z.string(),
  /** The ids of secrets that someone other than the API server may have seen. */
  exposed: z.array(z.string()),
});

export type Credentials = z.output<typeof credentials>;
export type CredentialState = z.output<typeof state>;
export type ReplicaReport = z.output<typeof report>;

/** `undefined` for a Secret that is empty or damaged, which the registrar then fills anew. */
export function readState(secret: KubeObject | undefined): CredentialState | undefined {
  return parseJson(state, readSecretText(secret, SECRET_KEY));
}

export function writeState(secret: KubeObject, value: CredentialState): KubeObject {
  return { ...secret, data: { [SECRET_KEY]: Buffer.from(JSON.stringify(value)).toString("base64") } };
}

export function readSecretText(secret: KubeObject | undefined, key: string): string {
  const value = isJsonObject(secret?.data) ? secret.data[key] : undefined;
  return typeof value === "string" ? Buffer.from(value, "base64").toString() : "";
}

/** By the name of the Pod. */
export function readReports(configMap: KubeObject | undefined): Map<string, ReplicaReport | undefined> {
  const entries = Object.entries(isJsonObject(configMap?.data) ? configMap.data : {});
  return new Map(entries.map(([pod, text]) => [pod, parseJson(report, String(text))]));
}

export function acceptedSecrets({ current, next }: CredentialState): string[] {
  return next ? [current.secret, next.secret] : [current.secret];
}

/** Names a secret without giving it away. */
export const identify = (text: string) => sha256(text).slice(0, 32);

/** Changes whenever a replica has to change what it serves or accepts. */
export function computeRevision(value: CredentialState): string {
  return identify(JSON.stringify([acceptedSecrets(value), value.current.cert]));
}

function parseJson<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
