/** Reading an AuthorizationPolicy. One that cannot be read stays in force as a doubt: it is never an absent one. */
import type { KubeObject } from "../../cluster/object.ts";
import { parse, summarize } from "../../runtime/parse.ts";
import type { Mesh } from "./mesh.ts";
import { compileRule, type Rule } from "./rule.ts";
import { actionSchema, scopeSchema, specSchema } from "./schema.ts";

export type Action = "CUSTOM" | "DENY" | "ALLOW";

/** The workloads with all these labels, or the proxies of these Gateways. */
export type Scope = { readonly labels: Readonly<Record<string, string>> } | { readonly gateways: readonly string[] };

export interface Policy {
  readonly object: KubeObject;
  readonly namespace: string;
  readonly scope: Scope;
  readonly action: Action;
  readonly provider?: string;
  /** In the order of `spec.rules`. */
  readonly rules: readonly Rule[];
  /** Why the policy may not be enforced as `rules` has it. No request is then certain to match it. */
  readonly doubt?: string;
}

const EVERY_REQUEST: Rule = { sources: [[]], operations: [[]], conditions: [], needsHttp: false };
const TRUE_IN_GO = /^(?:1|t|T|true|True|TRUE)$/;

/** What the object enforces: nothing if it only logs, and one policy for each action if its own is unreadable. */
export function readPolicy(object: KubeObject, mesh: Mesh): Policy[] {
  const spec = object.spec ?? {};
  const namespace = object.metadata.namespace ?? "default";
  const stated = actionSchema.safeParse(spec);
  const action = stated.data?.action ?? "ALLOW";
  const dryRun = TRUE_IN_GO.test(object.metadata.annotations?.["istio.io/dry-run"] ?? "");
  if (action === "AUDIT" || (dryRun && action !== "CUSTOM")) return [];

  const base = { object, namespace, scope: scopeOf(spec) };
  const unreadable = (problem: string): Policy[] => {
    const actions: Action[] = stated.success ? [action] : ["CUSTOM", "DENY", "ALLOW"];
    const doubt = `its spec is invalid, or newer than we know (${problem})`;
    return actions.map((possible) => ({ ...base, action: possible, rules: [EVERY_REQUEST], doubt }));
  };
  const parsed = parse(specSchema, spec);
  if (!parsed.ok) return unreadable(parsed.problem);

  const problems: string[] = [];
  const rules = (parsed.value.rules ?? []).map((rule, index) =>
    compileRule(rule, {
      mesh,
      namespace,
      custom: action === "CUSTOM",
      refuse: (field, problem) => problems.push(`rules[${index}].${field}: ${problem}`),
    }),
  );
  if (problems.length > 0) return unreadable(summarize(problems));
  return [{ ...base, action, provider: parsed.value.provider?.name, rules, doubt: doubtOf(object, dryRun) }];
}

function doubtOf(object: KubeObject, dryRun: boolean): string | undefined {
  if (dryRun) return "what a dry run of CUSTOM does depends on Istio's version";
  if (object.metadata.labels?.["istio.io/rev"]) return "only one revision of istiod reads it (istio.io/rev)";
  return undefined;
}

/** A scope that cannot be read is the widest. Targets other than Gateways are for waypoints alone. */
function scopeOf(spec: unknown): Scope {
  const { selector, targetRef, targetRefs } = scopeSchema.safeParse(spec).data ?? {};
  const targets = targetRefs?.length ? targetRefs : targetRef ? [targetRef] : [];
  if (targets.length === 0) return { labels: selector?.matchLabels ?? {} };
  if (selector) return { labels: {} };
  const gateways = targets.filter(({ group, kind }) => group === "gateway.networking.k8s.io" && kind === "Gateway");
  return { gateways: [...new Set(gateways.map(({ name }) => name))] };
}
