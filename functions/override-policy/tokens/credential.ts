/** Where the token for a reference's `auth` comes from. */

import { sha256 } from "../../../shared/cluster/generated-names.ts";
import { type KubeObject, type ObjectMeta, qualifiedName } from "../../../shared/cluster/object.ts";
import { dnsSubdomain } from "../../../shared/runtime/dns-names.ts";
import type { Outbound } from "../outbound/outbound.ts";
import type { Auth } from "../policy/schema.ts";
import { parseDuration } from "./duration.ts";
import { secretText } from "./stored.ts";

const DEFAULT_LIFETIME_MS = 5 * 60_000;

/** What is exchanged for a token. */
export interface Login {
  /** Differs with the policy and with every part of the credentials, so that no two share a token. */
  key: string;
  /** The policy's; none for a cluster policy. */
  namespace?: string;
  authUrl: string;
  username: string;
  password: string;
  /** For a token whose issuer states no expiry. */
  lifetimeMs: number;
}

export type Credential =
  | { type: "fixed"; token: string | undefined }
  | { type: "login"; login: Login }
  | { type: "unusable"; problem: string };

export interface AuthProblem {
  field: keyof Auth;
  message: string;
}

/** What is wrong with `auth` in a policy of this namespace, whatever the allow-list. */
export function authFault({ secretRef, expireDuration }: Auth, namespace: string | undefined): AuthProblem | undefined {
  if (secretRef && namespace !== undefined) return { field: "secretRef", message: "only a cluster policy may use it" };
  if (secretRef && !dnsSubdomain.safeParse(secretRef.name).success)
    return { field: "secretRef", message: "expected a Secret's name" };
  if (expireDuration && parseDuration(expireDuration) === undefined) {
    return { field: "expireDuration", message: "expected a duration such as 1h30m" };
  }
  return undefined;
}

/** Why `auth` cannot be used, as far as that shows without any I/O. */
export function authProblem(auth: Auth, namespace: string | undefined, outbound: Outbound): AuthProblem | undefined {
  const refusal = auth.authUrl && !auth.staticToken && outbound.findRefusal(auth.authUrl, namespace);
  return authFault(auth, namespace) ?? (refusal ? { field: "authUrl", message: refusal } : undefined);
}

export const describeAuthProblem = ({ field, message }: AuthProblem): string => `auth.${field}: ${message}`;

/** For an `auth` with no `authProblem`. `secret` is the one that its `secretRef` names, if that exists. */
export function readCredential(auth: Auth, policy: ObjectMeta, secret: KubeObject | undefined): Credential {
  const { secretRef, staticToken, authUrl, expireDuration = "" } = auth;
  if (staticToken) return { type: "fixed", token: staticToken };
  const unusable = (fault: string): Credential => ({
    type: "unusable",
    problem: `auth.secretRef: the Secret ${secretRef?.name} ${fault}`,
  });
  if (secretRef && !secret) return unusable("does not exist in Meshwright's namespace");

  // A value made with `echo` or an editor ends in a line break that is no part of it.
  const given = (key: "username" | "password" | "token") =>
    (secret && secretText(secret, key)?.replace(/\r?\n$/, "")) ?? auth[key];
  if (!authUrl) {
    const token = given("token");
    return secretRef && !token ? unusable("has no key named token") : { type: "fixed", token };
  }

  const [username = "", password = ""] = [given("username"), given("password")];
  if (secretRef && !password) return unusable("has no key named password");
  const key = sha256(JSON.stringify([policy.uid ?? qualifiedName(policy), authUrl, username, password]));
  const lifetimeMs = parseDuration(expireDuration) || DEFAULT_LIFETIME_MS;
  return { type: "login", login: { key, namespace: policy.namespace, authUrl, username, password, lifetimeMs } };
}
