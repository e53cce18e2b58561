/** The matches that share a hostname and a port, indexed by path so that many routes on one host stay cheap. */

import { byPrecedence, type PlacedMatch, trimPrefix } from "../../../shared/mesh/routing/matches.ts";
import type { RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { append } from "../../../shared/runtime/collections.ts";

export class MatchIndex {
  readonly #at = new Map<string, PlacedMatch[]>();
  readonly #within = new Map<string, PlacedMatch[]>();
  /** The places at which some path's segment could be cut short. */
  readonly #beginnings = new Set<string>();
  /** Those that an Istio rule cannot name, with their stems. */
  readonly #irregular: [PlacedMatch, string][] = [];

  constructor(matches: readonly PlacedMatch[]) {
    const seen = new Set<string>();
    for (const placed of matches.toSorted(byPrecedence)) {
      const declaration = JSON.stringify(placed.match);
      // Of two equal matches, the second never gets a request.
      if (seen.has(declaration)) continue;
      seen.add(declaration);
      const stem = stemOf(placed.match);
      if (!isLiteral(placed.match)) {
        this.#irregular.push([placed, stem]);
        continue;
      }
      append(this.#at, stem, placed);
      for (const prefix of prefixesOf(stem)) append(this.#within, prefix, placed);
      for (let end = 2; end < stem.length; end++) if (stem[end] !== "/") this.#beginnings.add(stem.slice(0, end));
    }
  }

  /** Whether other matches get paths that merely begin with this one's text, as `/pq` does with `/p`. */
  hasNeighbours(match: RouteMatch): boolean {
    const stem = stemOf(match);
    return this.#beginnings.has(stem) || prefixesOf(stem).some((prefix) => prefix !== stem && this.#at.has(prefix));
  }

  /** The prefixes that span all of the match's paths, and for an exact path, its equals. */
  around(match: RouteMatch): PlacedMatch[] {
    return prefixesOf(stemOf(match))
      .flatMap((prefix) => this.#at.get(prefix) ?? [])
      .filter(({ match: { path } }) => path.type === "PathPrefix" || isSamePath(path, match.path));
  }

  /** Those whose paths lie among the match's own. */
  within(match: RouteMatch): readonly PlacedMatch[] {
    return match.path.type === "Exact" ? [] : (this.#within.get(stemOf(match)) ?? []);
  }

  /** The matches that may take some of this one's requests. */
  winnersOver(placed: PlacedMatch): PlacedMatch[] {
    const own = stemOf(placed.match);
    const irregular = this.#irregular.flatMap(([rival, stem]) =>
      stem.startsWith(own) || own.startsWith(stem) ? rival : [],
    );
    const rivals = new Set([...this.around(placed.match), ...this.within(placed.match), ...irregular]);
    return [...rivals].filter((rival) => byPrecedence(rival, placed) < 0);
  }
}

/** Whether an Istio rule can name exactly these paths. It would read a `*` as a wildcard. */
function isLiteral({ path }: RouteMatch): boolean {
  return (path.type === "Exact" || path.type === "PathPrefix") && !path.value.includes("*");
}

function isSamePath(a: RouteMatch["path"], b: RouteMatch["path"]): boolean {
  return a.type === b.type && a.value === b.value;
}

/** The whole segments with which all of a match's paths begin. */
export function stemOf({ path: { type, value } }: RouteMatch): string {
  if (type === "Exact" || type === "PathPrefix") return trimPrefix(value);
  return value.includes("|") ? "" : (/^\^?((?:\/[\w-]+)+)\/(?![?*{])/.exec(value)?.[1] ?? "");
}

function prefixesOf(stem: string): string[] {
  return stem.split("/").map((_, index, segments) => segments.slice(0, index + 1).join("/"));
}
