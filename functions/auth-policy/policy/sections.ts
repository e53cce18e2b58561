/** The six maps of named rules, handled alike. */
import { isJsonObject, type JsonObject } from "../../../shared/patch/json.ts";
import { type AuthRule, type Rules, type Section, V1BETA2_RULES } from "./rules-schema.ts";

export interface NamedRule {
  rule: AuthRule;
  /** As messages name it: `spec.rules.authentication.sso`. */
  field: string;
  name: string;
  section: Section;
}

/** `body` is the field that holds `rules`, such as `spec.defaults`. */
export function listRules(rules: Rules | undefined, body: string, sections = V1BETA2_RULES.sections): NamedRule[] {
  return sections.flatMap((section) => {
    const steps: readonly string[] = section.path;
    const map = steps.reduce<unknown>((parent, step) => (isJsonObject(parent) ? parent[step] : undefined), rules);
    return Object.entries((map ?? {}) as Record<string, AuthRule>).map(([name, rule]) => ({
      rule,
      name,
      field: [body, "rules", ...steps, name].join("."),
      section,
    }));
  });
}

/** A copy with each rule replaced, and without the maps that are empty. */
export function mapRules(rules: Rules, replace: (rule: AuthRule) => JsonObject): JsonObject {
  const { authentication, metadata, authorization, callbacks, response } = rules;
  const each = (map: Record<string, JsonObject> = {}) =>
    compact(Object.fromEntries(Object.entries(map).map(([name, rule]) => [name, replace(rule)])));
  const success = compact({
    headers: each(response?.success?.headers),
    dynamicMetadata: each(response?.success?.dynamicMetadata),
  });
  return {
    ...compact({
      authentication: each(authentication),
      metadata: each(metadata),
      authorization: each(authorization),
      response: compact({ ...response, success }),
      callbacks: each(callbacks),
    }),
  };
}

export function compact(object: JsonObject = {}): JsonObject | undefined {
  const entries = Object.entries(object).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
