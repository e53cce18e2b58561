/** AuthConfigs, as Authorino reads them: by host, with their conditions as trees. */
import * as z from "zod";
import { isKind } from "../cluster/kind.ts";
import { byAge, type KubeObject } from "../cluster/object.ts";
import { AuthConfig, hostsOf, readinessOf } from "../mesh/authorino/auth-config.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { isJsonObject, type JsonObject, member } from "../patch/json.ts";

export interface Comparison {
  selector: string;
  operator: string;
  value: string;
}

export type Condition = Comparison | { all: Condition[] } | { any: Condition[] } | { unread: string };

export interface AuthRule {
  section: (typeof SECTIONS)[number];
  name: string;
  /** `apiKey`, `opa` and so on. */
  method: string;
  when: Condition;
  /** What a `patternMatching` rule requires. */
  requires?: Condition;
  /** Equal for two rules that do the same once they run. */
  effect: string;
}

export interface Config {
  object: KubeObject;
  when: Condition;
  rules: AuthRule[];
}

/** The AuthConfig that holds each host. */
export type AuthConfigs = ReadonlyMap<string, Config>;

const SECTIONS = ["authentication", "metadata", "authorization"] as const;
const NOT_A_METHOD = new Set(["when", "priority", "metrics", "cache", "credentials", "defaults", "overrides"]);

export function indexAuthConfigs(objects: readonly KubeObject[]): AuthConfigs {
  const index = new Map<string, Config>();
  for (const object of objects.filter((each) => isKind(each, AuthConfig)).sort(byAge)) {
    const config = readConfig(object);
    const { unlinked } = readinessOf(object);
    for (const host of hostsOf(object)) if (!index.has(host) && !unlinked.includes(host)) index.set(host, config);
  }
  return index;
}

const mapAt = (parent: JsonObject, key: string): JsonObject => {
  const value = member(parent, key);
  return isJsonObject(value) ? value : {};
};

function readConfig(object: KubeObject): Config {
  const spec = mapAt(object, "spec");
  const patterns = mapAt(spec, "patterns");
  const all = (items: unknown): Condition => ({ all: conditionsOf(items, patterns) });
  const text = JSON.stringify(spec);

  const rules = SECTIONS.flatMap((section) =>
    Object.keys(mapAt(spec, section)).map((name): AuthRule => {
      const { when, metrics: _, ...rule } = mapAt(mapAt(spec, section), name);
      const method = Object.keys(rule).find((key) => !NOT_A_METHOD.has(key)) ?? "unknown";
      const requires = method === "patternMatching" ? all(mapAt(rule, method).patterns) : undefined;
      // A name counts only where other rules can read the result by it, and Secrets are looked up in the namespace.
      const visibleName = text.includes(`auth.${section}`) || section === "metadata" ? name : undefined;
      const effect = canonicalJson([section, visibleName, object.metadata.namespace, rule, requires]);
      return { section, name, method, when: all(when), requires, effect };
    }),
  );
  return { object, when: all(spec.when), rules };
}

const items = z.array(z.unknown());
const item = z.object({
  selector: z.string().default(""),
  operator: z.string().optional(),
  value: z.string().default(""),
  patternRef: z.string().optional(),
  predicate: z.string().optional(),
  all: items.optional(),
  any: items.optional(),
});

const itemList = z.array(item).nullish();

/** Authorino splices a named pattern's items into the list that names it, and passes over a name that it lacks. */
function conditionsOf(list: unknown, patterns: JsonObject): Condition[] {
  const parsed = itemList.safeParse(list);
  if (!parsed.success) return [{ unread: JSON.stringify(list) }];
  return (parsed.data ?? []).flatMap(({ selector, operator, value, patternRef, predicate, all, any }) => {
    const named = patternRef === undefined ? undefined : member(patterns, patternRef);
    const own = operator ? [{ selector, operator, value }] : predicate ? [{ unread: predicate }] : [];
    return [
      ...(named ? conditionsOf(named, {}) : own),
      ...(all?.length ? [{ all: conditionsOf(all, patterns) }] : []),
      ...(any?.length ? [{ any: conditionsOf(any, patterns) }] : []),
    ];
  });
}
