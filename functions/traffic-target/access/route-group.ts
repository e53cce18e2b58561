import { groupBy } from "../../../shared/runtime/collections.ts";
import type { Reading } from "../regex/path.ts";
import type { HttpMatch } from "../smi/routes.ts";
import { type HttpRequests, type Translation, translateMatch } from "./http-match.ts";
import { quote, type Warn } from "./warnings.ts";

interface Entry {
  position: number;
  match: HttpMatch;
  translations: Partial<Record<Reading, Translation>>;
}

/** An HTTPRouteGroup, from which a target picks matches at a cost that does not grow with the rest. */
export class RouteGroup {
  readonly #label: string;
  readonly #entries: Entry[];
  readonly #byName: Map<string, Entry[]>;

  constructor(name: string, matches: readonly HttpMatch[]) {
    this.#label = `HTTPRouteGroup ${quote(name)}`;
    this.#entries = matches.map((match, position) => ({ position, match, translations: {} }));
    this.#byName = groupBy(this.#entries, ({ match }) => match.name);
  }

  /** What the named matches admit, in the group's order. */
  requests(names: readonly string[] | undefined, reading: Reading, warn: Warn): HttpRequests[] {
    return this.#select(names, reading, warn).flatMap(({ match, translations }) => {
      translations[reading] ??= translateMatch(match, `Match ${quote(match.name)} of ${this.#label}`, reading);
      const { requests, warnings } = translations[reading];
      for (const [reason, message] of warnings) warn(reason, message);
      return requests ?? [];
    });
  }

  #select(names: readonly string[] | undefined, reading: Reading, warn: Warn): Entry[] {
    if (this.#entries.length === 0) {
      warn("RouteNotFound", `${this.#label} has no matches, so it grants nothing.`);
      return [];
    }
    if (!names) {
      if (reading === "smi") return this.#entries;
      warn("Narrowed", `The rule for ${this.#label} lists no matches, so in the narrow reading it grants nothing.`);
      return [];
    }
    const named = [...new Set(names)].flatMap((name) => {
      const entries = this.#byName.get(name);
      if (!entries) warn("MatchNotFound", `${this.#label} has no match ${quote(name)}, so that name grants nothing.`);
      return entries ?? [];
    });
    return named.sort((a, b) => a.position - b.position);
  }
}
