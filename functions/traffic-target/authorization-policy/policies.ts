/** The AuthorizationPolicies that this function writes, and how it knows them again. */
import * as z from "zod";
import { fitName, shortHash } from "../../../shared/cluster/generated-names.ts";
import { byAge, type KubeObject, type ObjectMeta } from "../../../shared/cluster/object.ts";
import { authorizationPolicy, type Rule } from "../../../shared/desired/authorization-policy.ts";
import { isSwitchedOff } from "../../../shared/desired/istio.ts";
import { ACCOUNT_LABEL, accountLabel } from "../../../shared/desired/smi.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import { dnsSubdomain } from "../../../shared/runtime/dns-names.ts";
import {
  ACCOUNTS_ANNOTATION,
  CLOSED_ACCOUNT_LABEL,
  CLOSES_ANNOTATION,
  generatedFor,
  TARGET_ANNOTATION,
} from "../labels.ts";

/** Which Pods a policy protects: a value of the account label, or `WHOLE_NAMESPACE`. */
export type Coverage = string;
export const WHOLE_NAMESPACE: Coverage = "*";

/** Reads the ownership mark: which target, or which closed account, a policy was generated for. */
export function readSource({ metadata: { annotations = {} } }: { metadata: ObjectMeta }): string | undefined {
  const [target, closes] = [annotations[TARGET_ANNOTATION], annotations[CLOSES_ANNOTATION]];
  if (target !== undefined) return `TrafficTarget/${target}`;
  return closes === undefined ? undefined : `closes/${closes}`;
}

export function metadataFor(target: KubeObject): ObjectMeta {
  return generatedFor(target, formatPolicyName(target.metadata.name));
}

export function formatPolicyName(targetName: string): string {
  return fitName(`smi-${targetName}`);
}

/** A policy with no rules denies, whereas no policy at all would allow. */
export function targetPolicy(target: KubeObject, account: string, rules: readonly Rule[]): KubeObject {
  const selector = { matchLabels: { [ACCOUNT_LABEL]: accountLabel(account) } };
  return authorizationPolicy(metadataFor(target), { selector, action: "ALLOW", rules });
}

/** Closes the whole namespace, and records the accounts that must stay closed after it. */
export function defaultDenyPolicy(namespace: string, recorded: readonly Coverage[]): KubeObject {
  const record = recorded.length > 0 ? { [ACCOUNTS_ANNOTATION]: recorded.join(",") } : undefined;
  const annotations = { [CLOSES_ANNOTATION]: WHOLE_NAMESPACE, ...record };
  return authorizationPolicy({ name: "smi.default-deny", namespace, annotations }, { action: "ALLOW" });
}

export function readRecordedAccounts({ metadata }: KubeObject): Coverage[] {
  return metadata.annotations?.[ACCOUNTS_ANNOTATION]?.split(",") ?? [];
}

/** A policy of no target, which only closes. The dot keeps its name apart from those of targets' policies. */
export function closingPolicy(namespace: string, coverage: Coverage): KubeObject {
  const annotations = { [CLOSES_ANNOTATION]: coverage };
  // The label of a very long account holds a `_`, which no name may.
  const name = `smi.closed-${dnsSubdomain.safeParse(coverage).success ? coverage : shortHash(coverage)}`;
  const metadata = { name, namespace, labels: { [CLOSED_ACCOUNT_LABEL]: coverage }, annotations };
  return authorizationPolicy(metadata, { selector: { matchLabels: { [ACCOUNT_LABEL]: coverage } }, action: "ALLOW" });
}

/** What a closing policy is meant to close, whatever a hand edit did to its `spec`. A target's policy has no such value. */
export function readClosedCoverage({ metadata: { annotations = {} } }: KubeObject): Coverage | undefined {
  return annotations[TARGET_ANNOTATION] === undefined ? annotations[CLOSES_ANNOTATION] : undefined;
}

const selection = z.object({
  action: z.string().default("ALLOW"),
  selector: z.object({ matchLabels: z.record(z.string(), z.string()) }).optional(),
});

/** The policy with its selector and without its grants. */
export function closed(policy: KubeObject, metadata: ObjectMeta): KubeObject {
  return authorizationPolicy(metadata, { selector: selection.safeParse(policy.spec).data?.selector, action: "ALLOW" });
}

export function hasRules({ spec }: KubeObject): boolean {
  return isJsonObject(spec) && spec.rules !== undefined;
}

/** The part of a policy's metadata that we set. */
export function ownMetadata({
  metadata: { name, namespace, annotations = {}, ownerReferences },
}: KubeObject): ObjectMeta {
  const ownKeys = [TARGET_ANNOTATION, CLOSES_ANNOTATION, ACCOUNTS_ANNOTATION];
  const marks = Object.entries(annotations).filter(([key]) => ownKeys.includes(key));
  return { name, namespace, annotations: Object.fromEntries(marks), ownerReferences };
}

/** Returns `undefined` for a policy that was edited into something that cannot be relied on to protect anyone. */
export function readCoverage(policy: KubeObject): Coverage | undefined {
  const spec = selection.safeParse(policy.spec).data;
  if (spec?.action !== "ALLOW" || isSwitchedOff(policy)) return undefined;
  if (!spec.selector) return readSource(policy) === `closes/${WHOLE_NAMESPACE}` ? WHOLE_NAMESPACE : undefined;
  const { matchLabels } = spec.selector;
  return Object.keys(matchLabels).length === 1 ? matchLabels[ACCOUNT_LABEL] : undefined;
}

/** Policies by the input that they were made for, whichever names they have. */
export class PolicyIndex {
  readonly #bySource: Map<string | undefined, KubeObject>;

  constructor(policies: readonly KubeObject[]) {
    // A copy made by hand carries the original's mark, so the oldest has the last word.
    const oldestLast = [...policies].sort((a, b) => byAge(b, a));
    this.#bySource = new Map(oldestLast.map((policy) => [readSource(policy), policy]));
  }

  findCounterpart(policy: { metadata: ObjectMeta }): KubeObject | undefined {
    return this.#bySource.get(readSource(policy));
  }

  /** Whether the policy's counterpart exists, and protects the same Pods. */
  agreesWith(policy: KubeObject): boolean {
    const counterpart = this.findCounterpart(policy);
    return counterpart !== undefined && readCoverage(counterpart) === readCoverage(policy);
  }
}
