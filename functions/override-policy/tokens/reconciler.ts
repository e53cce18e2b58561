/** Keeps a Secret of fresh tokens for each policy that needs any, so that a review seldom waits for an exchange. */
import { Secret } from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import type { Runtime } from "../../../shared/cluster/runtime.ts";
import { defineReconciler, type Reconciler } from "../../../shared/reconcile/reconciler.ts";
import { type Env, flag, isManaged, readSettings } from "../../../shared/runtime/settings.ts";
import type { Outbound } from "../outbound/outbound.ts";
import { POLICY_KINDS } from "../policy/kinds.ts";
import { authProblem, type Credential, describeAuthProblem, type Login, readCredential } from "./credential.ts";
import { fetchToken } from "./exchange.ts";
import { type ObservedPolicy, planTokens } from "./plan.ts";
import { entriesIn, POLICY_UID_LABEL, type Token } from "./stored.ts";
import { findUses, type Use } from "./uses.ts";

export function tokenReconciler({ settings, clock, metrics }: Runtime, outbound: Outbound, env: Env): Reconciler {
  const { MESHWRIGHT_MIRROR_TOKENS: mirror } = readSettings(env, { MESHWRIGHT_MIRROR_TOKENS: flag(false) });
  const { namespace } = settings;

  async function observePolicies(reader: Reader): Promise<ObservedPolicy[]> {
    const referenced = new Map<string, KubeObject | undefined>();
    async function credentialFor({ auth }: Use, { metadata }: KubeObject): Promise<Credential> {
      const problem = authProblem(auth, metadata.namespace, outbound);
      if (problem) return { type: "unusable", problem: describeAuthProblem(problem) };
      const name = auth.secretRef?.name;
      if (name && !referenced.has(name)) referenced.set(name, await reader.get(Secret, { namespace, name }));
      return readCredential(auth, metadata, name ? referenced.get(name) : undefined);
    }

    async function findNeeds(policy: KubeObject): Promise<ObservedPolicy["needs"]> {
      if (!isManaged(settings, policy.metadata.namespace)) return "unmanaged";
      const uses = findUses(policy);
      if (!uses) return "unreadable";
      const needs = [];
      for (const use of uses) needs.push({ use, credential: await credentialFor(use, policy) });
      return needs;
    }

    const observed: ObservedPolicy[] = [];
    for (const policy of (await Promise.all(POLICY_KINDS.map((kind) => reader.list(kind)))).flat()) {
      const { uid } = policy.metadata;
      if (uid) observed.push({ policy, uid, needs: await findNeeds(policy) });
    }
    return observed;
  }

  return defineReconciler<ObservedPolicy[], Login, Token>({
    name: "policy-tokens",
    // The Secrets of all policies lie in one namespace, where no narrower scope could tell which are orphans.
    scope: "cluster",
    watches: POLICY_KINDS.map((kind) => ({ kind, seeds: true })),
    owns: [
      {
        kind: Secret,
        within: { namespace, labelSelector: POLICY_UID_LABEL },
        unwatched: true,
        sourceOf: ({ metadata }) => metadata.labels?.[POLICY_UID_LABEL],
      },
    ],
    edits: mirror ? POLICY_KINDS.map((kind) => ({ kind })) : [],
    sensitive: true,
    observe(reader, { existing }) {
      metrics.tokenExpiry.set(firstExpiry(existing) / 1000);
      return observePolicies(reader);
    },
    plan: (policies, context) => planTokens(policies, { namespace, mirror }, context),
    call: (login, signal) => fetchToken(login, outbound, clock, signal),
  });
}

/** Zero when no token is stored. */
function firstExpiry(secrets: readonly KubeObject[]): number {
  const entries = secrets.flatMap((secret) => Object.values(entriesIn(secret)));
  return entries.flatMap(({ issued }) => issued?.expireAt ?? []).sort((a, b) => a - b)[0] ?? 0;
}
