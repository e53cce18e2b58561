/** Reads an AuthorizationPolicy. One that cannot be read may do anything within its scope: it is never taken to be absent. */

import type { KubeObject } from "../../cluster/object.ts";
import { boundedCache } from "../../runtime/cache.ts";
import { cached } from "../../runtime/collections.ts";
import { type Parsed, parse, summarize } from "../../runtime/parse.ts";
import type { Enforcer } from "./attributes.ts";
import type { Mesh } from "./mesh.ts";
import { type Rule, type RuleContext, readRule } from "./rule.ts";
import { actionSchema, specSchema } from "./schema.ts";
import { readScope, type Scope } from "./scope.ts";

export type Action = "CUSTOM" | "DENY" | "ALLOW";

export interface Policy {
  readonly object: KubeObject;
  readonly namespace: string;
  readonly scope: Scope;
  readonly action: Action;
  readonly provider?: string;
  /** In the order of `spec.rules`. */
  readonly rules: readonly Rule[];
  /** Why the policy may not be enforced as `rules` has it. No request is then certain to match it. */
  readonly unknownBecause?: string;
}

export interface PlacedRule {
  readonly policy: Policy;
  /** The index in `spec.rules`. */
  readonly rule: number;
}

const EVERY_REQUEST: Rule = { sources: [[]], operations: [[]], conditions: [], when: true };
export const TRUE_IN_GO = /^(?:1|t|T|true|True|TRUE)$/;

const DRY_RUN = "istio.io/dry-run";
const isDryRun = ({ metadata }: KubeObject) => TRUE_IN_GO.test(metadata.annotations?.[DRY_RUN] ?? "");

/** Returns what an ALLOW or DENY policy that is a dry run would enforce without its annotation. */
export function readDryRun(object: KubeObject, mesh: Mesh): Policy[] {
  if (!isDryRun(object)) return [];
  const enforced = { ...object, metadata: { ...object.metadata, annotations: {} } };
  return readPolicy(enforced, mesh).flatMap((policy) =>
    policy.action === "CUSTOM" || policy.unknownBecause ? [] : { ...policy, object },
  );
}

/** Returns nothing for an object that only logs, and one policy for each action if its own action cannot be read. */
export function readPolicy(object: KubeObject, mesh: Mesh, enforcer: Enforcer = "Envoy"): Policy[] {
  const spec = object.spec ?? {};
  const namespace = object.metadata.namespace ?? "default";
  const stated = actionSchema.safeParse(spec);
  const action = stated.data?.action ?? "ALLOW";
  const dryRun = isDryRun(object);
  if (action === "AUDIT" || (dryRun && action !== "CUSTOM")) return [];
  // ztunnel cannot call an authorizer, so istiod does not send it the policy.
  if (enforcer === "ztunnel" && action === "CUSTOM") return [];

  const base = { object, namespace, scope: readScope(spec) };
  const unreadable = (problem: string): Policy[] => {
    const actions: Action[] = stated.success ? [action] : ["CUSTOM", "DENY", "ALLOW"];
    const unknownBecause = `its spec is invalid, or newer than we know (${problem})`;
    return actions.map((possible) => ({ ...base, action: possible, rules: [EVERY_REQUEST], unknownBecause }));
  };
  const read = cached(recentlyRead, JSON.stringify([mesh, enforcer, namespace, spec]), () =>
    readRules(spec, { mesh, namespace, action, enforcer }),
  );
  if (!read.ok) return unreadable(read.problem);
  return [{ ...base, action, ...read.value, unknownBecause: findReasonToDoubt(object, dryRun) }];
}

type Rules = Pick<Policy, "provider" | "rules">;

/** The two sides of a comparison have most policies in common, so each spec is read once for a mesh's settings. */
const recentlyRead = boundedCache<Parsed<Rules>>(10_000);

function readRules(spec: unknown, context: Omit<RuleContext, "refuse">): Parsed<Rules> {
  const parsed = parse(specSchema, spec);
  if (!parsed.ok) return parsed;
  const problems: string[] = [];
  const rules = (parsed.value.rules ?? []).map((rule, index) =>
    readRule(rule, { ...context, refuse: (field, problem) => problems.push(`rules[${index}].${field}: ${problem}`) }),
  );
  if (problems.length > 0) return { ok: false, problem: summarize(problems) };
  return { ok: true, value: { provider: parsed.value.provider?.name, rules } };
}

function findReasonToDoubt(object: KubeObject, dryRun: boolean): string | undefined {
  if (dryRun) return "what a dry run of CUSTOM does depends on Istio's version";
  if (object.metadata.labels?.["istio.io/rev"]) return "only one revision of istiod reads it (istio.io/rev)";
  return undefined;
}
