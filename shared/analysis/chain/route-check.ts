/** A request at a gateway's proxy, where a shared hostname has its route checked before any policy is. */
import { MARK_CONDITION, type Mark } from "../../mesh/authorino/route-keys.ts";
import { compileRe2 } from "../../mesh/re2.ts";
import type { Permission, TextMatcher } from "../../mesh/routing/permissions.ts";
import type { Model } from "../model.ts";
import type { FoundPatch } from "../route-patches.ts";
import type { Workload } from "../workloads.ts";
import { enforce } from "./enforce.ts";
import { ends, type Link, type Passage, preceded } from "./passage.ts";
import { type Http, headerOf, targetOf } from "./request.ts";

export function enforceOnRoute(
  model: Model,
  { workload, port }: { workload: Workload; port?: number },
  patch: FoundPatch | undefined,
  http: Http,
): Passage {
  const marked = (mark: Mark | null, lookupKey?: string) =>
    enforce(model, workload, {
      principal: null,
      port,
      http: { ...http, lookupKey },
      metadata: { [MARK_CONDITION]: mark },
    });
  if (!patch) return marked(null);

  const { filter, routeName, check, key, scope } = patch;
  const link = (text: string): Link[] => [{ stage: "route check", object: filter, text: `${routeName} ${text}` }];
  if (!permits(check, http)) {
    const stale = link("was another rule when this filter was written");
    if (key) return ends("deny", "the route has changed since its EnvoyFilter was written", stale);
    return preceded(() => stale, marked(null));
  }
  return key && (!scope || permits(scope, http))
    ? preceded(() => link("has its AuthConfig looked up by key, and not by Host"), marked("keyed", key))
    : preceded(() => link("is not covered, so other routes' policies pass over it"), marked("open"));
}

function permits(permission: Permission, http: Http): boolean {
  if ("and_rules" in permission) return permission.and_rules.rules.every((each) => permits(each, http));
  if ("or_rules" in permission) return permission.or_rules.rules.some((each) => permits(each, http));
  if ("not_rule" in permission) return !permits(permission.not_rule, http);
  const normalized = targetOf(http);
  const target = typeof normalized === "string" ? normalized : http.path;
  if ("url_path" in permission) return accepts(permission.url_path.path, target.replace(/\?.*/s, ""));
  if (!("header" in permission)) return true;
  const { name, string_match } = permission.header;
  const pseudo = new Map(Object.entries({ ":method": http.method, ":path": target, host: http.host }));
  return accepts(string_match, pseudo.get(name) ?? headerOf(http, name));
}

function accepts(matcher: TextMatcher, text: string | undefined): boolean {
  if (text === undefined) return false;
  if ("safe_regex" in matcher) return compileRe2(matcher.safe_regex.regex)?.matches(text) === true;
  return "prefix" in matcher ? text.startsWith(matcher.prefix) : text === matcher.exact;
}
