/** From the policies and their stored tokens: what to fetch, to store and to mirror. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { edit, ensure, type Finding, invalid, type Plan, type Write, warning } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { fieldPath } from "../../../shared/runtime/parse.ts";
import type { Credential, Login } from "./credential.ts";
import { afterFetch, isDue } from "./renewal.ts";
import { type Entries, entriesIn, POLICY_UID_LABEL, type Token, tokenSecret } from "./stored.ts";
import { mirrorPatch, type Use } from "./uses.ts";

export interface ObservedPolicy {
  policy: KubeObject;
  uid: string;
  /** When they are not known, or not ours to act on, the policy's Secret is left as it is. */
  needs: { use: Use; credential: Credential }[] | "unreadable" | "unmanaged";
}

export interface TokenSettings {
  namespace: string;
  mirror: boolean;
}

const UNREADABLE =
  'It cannot be read, so its rules do not run and its tokens are not renewed. "meshwright render" names the field.';

/** The Secret of a policy that is gone, or that needs no token any more, is left out and so deleted. */
export function planTokens(
  policies: ObservedPolicy[],
  settings: TokenSettings,
  context: PlanContext<Token>,
): Plan<Login> {
  const secrets = new Map(context.existing.map((secret) => [secret.metadata.labels?.[POLICY_UID_LABEL], secret]));
  const plans = policies.map((policy) => planPolicy(policy, secrets.get(policy.uid), settings, context));
  return {
    writes: plans.flatMap(({ writes }) => writes),
    keep: plans.flatMap(({ keep = [] }) => keep),
    findings: plans.flatMap(({ findings = [] }) => findings),
    calls: new Map(plans.flatMap(({ calls = [] }) => [...calls])),
  };
}

function planPolicy(
  { policy, uid, needs }: ObservedPolicy,
  secret: KubeObject | undefined,
  { namespace, mirror }: TokenSettings,
  { now, sweep, calls: results }: PlanContext<Token>,
): Plan<Login> {
  const keep = secret ? [secret] : [];
  if (needs === "unmanaged") return { writes: [], keep };
  if (needs === "unreadable") return { writes: [], keep, findings: [invalid(policy, "InvalidPolicy", UNREADABLE)] };

  const stored = entriesIn(secret);
  const entries: Entries = {};
  const calls = new Map<string, Login>();
  const mirrored = new Map<Use, Token>();
  const findings: Finding[] = [];
  const report = (use: Use, problem: string) =>
    findings.push(warning(policy, "TokenNotFetched", `${fieldPath(use.path)}: no new token: ${problem}`));

  for (const { use, credential } of needs) {
    if (credential.type === "unusable") report(use, credential.problem);
    if (credential.type !== "login") continue;
    const { login } = credential;
    let entry = stored[login.key];
    if (isDue(entry, now, sweep)) {
      const result = results.get(login.key);
      if (result) entry = afterFetch(entry, result, now);
      else calls.set(login.key, login);
    }
    if (entry) entries[login.key] = entry;
    if (entry?.failure) report(use, entry.failure.problem);
    // The point of `secretRef` is that reading the policy gives no access.
    if (mirror && entry?.issued && !use.auth.secretRef) mirrored.set(use, entry.issued);
  }

  if (Object.keys(entries).length === 0) return { writes: [], keep: calls.size > 0 ? keep : [], findings, calls };
  const store = ensure(tokenSecret(policy, uid, namespace, entries), { subject: policy });
  const writes: Write[] = [store];
  // A token that is mirrored but not stored would be fetched and mirrored again on the event that follows.
  if (mirrored.size > 0) writes.push(edit(policy, mirrorPatch(policy, mirrored), { after: [store], subject: policy }));
  return { writes, findings, calls };
}
