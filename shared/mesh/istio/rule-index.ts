/** Finds the rules that may match a request. A gateway can have thousands, of which a request meets a few. */
import { groupBy } from "../../runtime/collections.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import type { Fact, Observed } from "./observed.ts";
import type { Limit, Rule } from "./rule.ts";

interface Facet {
  attribute: string;
  part: "sources" | "operations";
  read(request: Observed): Fact | undefined;
  /** The form in which a value begins with the literal start of each pattern that it matches. */
  fold(text: string): string;
}

const FACETS: readonly Facet[] = [
  {
    attribute: "request.host",
    part: "operations",
    read: ({ http }) => http?.header(":authority"),
    fold: (host) => host.toLowerCase(),
  },
  { attribute: "request.path", part: "operations", read: ({ http }) => http?.path, fold: (path) => path },
  {
    attribute: "source.principal",
    part: "sources",
    read: ({ principal }) => principal,
    // One trust domain can stand for another.
    fold: (principal) => principal.replace(/^[^/]*/, ""),
  },
];

/** Added to a value, so that no longer prefix is taken to continue it. */
const END = "\n";

/** Gives at least the items whose rule matches, or may, in no stated order. */
export function indexRules<Item extends { rule: Rule }>(items: readonly Item[]): (request: Observed) => Item[] {
  const choices = items.map((item) => FACETS.map((facet) => ({ item, facet, prefixes: prefixesOf(item.rule, facet) })));
  const uses = groupBy(
    choices.flat().flatMap(({ prefixes }) => prefixes),
    (prefix) => prefix,
  );
  // A rule is filed by the attribute that it shares with the fewest others.
  const crowdOf = ({ prefixes }: { prefixes: string[] }) =>
    prefixes.reduce((sum, prefix) => sum + (prefix ? (uses.get(prefix)?.length ?? 0) : Number.MAX_SAFE_INTEGER), 0);
  const chosen = choices.map((options) =>
    options.reduce((best, each) => (crowdOf(each) < crowdOf(best) ? each : best)),
  );

  const lookups = [...groupBy(chosen, ({ facet }) => facet)].map(([{ read, fold }, filed]) => {
    const near = indexByPrefix(filed, ({ prefixes }) => prefixes);
    return (request: Observed) => {
      const fact = read(request);
      return (typeof fact === "string" ? near(fold(fact) + END) : filed).map(({ item }) => item);
    };
  });
  return (request) => lookups.flatMap((lookup) => lookup(request));
}

/** The attribute begins with one of these wherever the rule matches. */
function prefixesOf(rule: Rule, { attribute, part, fold }: Facet): string[] {
  const valuesIn = (limits: readonly Limit[]) =>
    limits.find((limit) => limit.attribute === attribute && !limit.negated)?.values ?? ["*"];
  return rule[part].flatMap(valuesIn).map((pattern) => fold(pattern.replace(/[*{].*/s, "")));
}
