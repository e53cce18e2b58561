/** The rules of an AuthConfig, each with the requests that it runs on. */

import type { KubeObject } from "../../cluster/object.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { isJsonObject, type JsonObject, member } from "../../patch/json.ts";
import { all, type Predicate } from "../predicate/predicate.ts";
import { readConditions } from "./conditions.ts";
import { listSecretUses } from "./secrets.ts";

const SECTIONS = ["authentication", "metadata", "authorization"] as const;

/** Every rule may have these keys. The one other key that it has names its method. */
const COMMON_KEYS = new Set(["when", "priority", "metrics", "cache", "credentials", "defaults", "overrides"]);

/** The Rego by which Kuadrant's guides deny every request. */
const DENY_ALL = /^\s*allow\s*:?=\s*false\s*$/;

export interface AuthRule {
  section: (typeof SECTIONS)[number];
  name: string;
  /** `apiKey`, `opa` and so on. */
  method: string;
  when: Predicate;
  /** What a `patternMatching` rule requires of a request. Other rules require nothing that is known here. */
  requires: Predicate;
  /** Two rules have the same effect if they do the same once they run, apart from `requires`. */
  effect: string;
}

export interface AuthRules {
  /** Authorino lets any other request through unchecked. */
  when: Predicate;
  rules: AuthRule[];
}

export function readAuthRules(config: KubeObject, lookupKey?: string): AuthRules {
  const spec = readMap(config, "spec");
  const readAll = (list: unknown) => all(readConditions(list, { patterns: readMap(spec, "patterns"), lookupKey }));
  const specText = JSON.stringify(spec);

  const rules = SECTIONS.flatMap((section) =>
    Object.keys(readMap(spec, section)).map((name): AuthRule => {
      const { when, metrics: _, ...rule } = readMap(readMap(spec, section), name);
      const method = Object.keys(rule).find((key) => !COMMON_KEYS.has(key)) ?? "unknown";
      const requires =
        method === "patternMatching"
          ? readAll(readMap(rule, method).patterns)
          : !DENY_ALL.test(String(readMap(rule, "opa").rego));
      // A name counts only where other rules can read the result by it. The namespace counts if Secrets are found there.
      const visibleName = specText.includes(`auth.${section}`) || section === "metadata" ? name : undefined;
      const body = { ...rule, patternMatching: undefined };
      const { selects, names } = listSecretUses(rule);
      const namespace = selects === "locally" || names.length > 0 ? config.metadata.namespace : undefined;
      const effect = canonicalJson([section, method, visibleName, namespace, body]);
      return { section, name, method, when: readAll(when), requires, effect };
    }),
  );
  return { when: readAll(spec.when), rules };
}

function readMap(parent: JsonObject, key: string): JsonObject {
  const value = member(parent, key);
  return isJsonObject(value) ? value : {};
}
