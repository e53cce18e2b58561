/** What a route does to a request before it forwards it, as the fields that the backend then sees changed. */
import type { Mesh } from "../mesh/istio/mesh.ts";
import { normalizePath } from "../mesh/istio/path.ts";
import {
  type Derived,
  type Fact,
  type FactChanges,
  type Facts,
  headerField,
  type Replacement,
} from "../mesh/predicate/fields.ts";
import { unknown } from "../mesh/predicate/truth.ts";
import { compileRe2 } from "../mesh/re2.ts";
import { decodePath } from "./request-facts.ts";

/** A route replaces the whole path, the first of some prefixes that it has, or each match of a regex. */
export type PathRewrite = { whole: string } | { prefixes: readonly Replacement[] } | { regex: string; by: string };

export interface HeaderEdits {
  set?: Readonly<Record<string, string>> | null;
  add?: Readonly<Record<string, string>> | null;
  remove?: readonly string[] | null;
}

/** The backend's proxy normalizes the new path again, so `/api` replaced by `/` turns `/api/a` into `//a`, or into `/a`. */
export function rewritePath(rewrite: PathRewrite, { pathNormalization }: Mesh): FactChanges {
  const normalize = (path: Fact) => (typeof path === "string" ? normalizePath(path, pathNormalization) : path);
  const readPath = (facts: Facts) =>
    normalize("whole" in rewrite ? rewrite.whole : applyRewrite(rewrite, facts("path")));
  const derive = (finish: (path: string, facts: Facts) => Fact): Derived => ({
    id: JSON.stringify(rewrite),
    derive(facts) {
      const path = readPath(facts);
      return typeof path === "string" ? finish(path, facts) : path;
    },
  });

  const mergesSlashes = pathNormalization.endsWith("MERGE_SLASHES");
  const replacements = ("prefixes" in rewrite ? rewrite.prefixes : []).flatMap(({ prefix, by }) =>
    mergesSlashes && by.endsWith("/")
      ? [
          { prefix: `${prefix}/`, by },
          { prefix, by },
        ]
      : { prefix, by },
  );
  const searched = replacements.length > 0 && ({ searchedAs: "path", replacements } as const);
  const path = "whole" in rewrite ? normalize(rewrite.whole) : { ...derive((each) => each), ...searched };
  const withQuery = derive((each, facts) => {
    const query = facts("whole query");
    return typeof query === "string" ? each + (query && `?${query}`) : query;
  });
  return { path, "sent path": path, "path and query": withQuery, "decoded path": derive(decodePath) };
}

function applyRewrite(rewrite: Exclude<PathRewrite, { whole: string }>, path: Fact): Fact {
  if (typeof path !== "string") return path;
  if ("prefixes" in rewrite) {
    const found = rewrite.prefixes.find(({ prefix }) => path.startsWith(prefix));
    return found ? found.by + path.slice(found.prefix.length) : path;
  }
  const matcher = compileRe2(rewrite.regex)?.matcher(path);
  if (!matcher) return unknown("the route rewrites the path by a regex that is not valid RE2");
  let rewritten = "";
  let end = 0;
  while (matcher.find()) {
    // RE2 skips an empty match that begins where the last match ended.
    if (end > 0 && matcher.end() === end) continue;
    const readGroup = (_: string, digit: string) =>
      Number(digit) <= matcher.groupCount() ? (matcher.group(Number(digit)) ?? "") : "";
    rewritten += path.slice(end, matcher.start()) + rewrite.by.replace(/\\(\d)/g, readGroup);
    end = matcher.end();
  }
  return rewritten + path.slice(end);
}

/** Envoy removes headers first, then sets some, and then appends to some. */
export function editHeaders({ set, add, remove }: HeaderEdits): FactChanges {
  // A value between percent signs is one of Envoy's variables.
  const readValue = (name: string, value: string) =>
    value.includes("%") ? unknown(`the route computes the header ${name}`) : value;
  const changes = new Map<string, Fact | Derived>();
  for (const name of remove ?? []) changes.set(headerField(name), null);
  for (const [name, value] of Object.entries(set ?? {})) changes.set(headerField(name), readValue(name, value));
  for (const [name, value] of Object.entries(add ?? {})) {
    const field = headerField(name);
    const [earlier, added] = [changes.get(field), readValue(name, value)];
    const append = (to: Fact): Fact => {
      if (to === null) return added;
      const values = typeof to === "string" ? [to] : "values" in to ? to.values : undefined;
      const doubt = unknown(`the route adds a second value to the header ${name}`);
      return values && typeof added === "string" ? { ...doubt, values: [...values, added] } : doubt;
    };
    const isFixed = earlier === null || typeof earlier === "string";
    changes.set(field, isFixed ? append(earlier) : { id: `add ${value}`, derive: (facts) => append(facts(field)) });
  }
  return Object.fromEntries(changes);
}
