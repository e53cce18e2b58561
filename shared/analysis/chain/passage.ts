/** What becomes of a request on one stretch of its way, and how stretches combine. */
import type { KubeObject } from "../../cluster/object.ts";
import type { Verdict } from "../../mesh/istio/index.ts";
import { unique } from "../../runtime/collections.ts";
import type { Backend } from "../backends.ts";

export type Stage =
  | "gateway"
  | "route"
  | "route check"
  | "backend"
  | "workload"
  | "mutual TLS"
  | "policy"
  | "rule"
  | "nearest"
  | "auth config"
  | "authentication"
  | "metadata"
  | "authorization"
  | "descriptors"
  | "limit";

export interface Link {
  stage: Stage;
  object?: KubeObject;
  text: string;
  details?: string[];
}

export interface Passage {
  verdict: Verdict;
  /** Why, as a clause. */
  summary: string;
  /** What still stands between the request and its end. Equal for two passages that leave the same to decide. */
  checks: readonly string[];
  /** It is allowed only because no policy has a say. */
  unprotected?: boolean;
  /** A gateway lets it through unchecked, whatever the backend then says. */
  passesGateway?: boolean;
  /** Authorino's conditions took part. */
  viaAuthorino?: boolean;
  /** Where its route sends it. */
  onward?: readonly Backend[];
  notes?: readonly string[];
  /** Worded only on demand: a comparison judges many requests and shows few. */
  links(): Link[];
}

export function ends(verdict: Verdict, summary: string, links: Link[] = []): Passage {
  return { verdict, summary, checks: verdict === "unknown" ? [summary] : [], links: () => links };
}

export function preceded(links: () => Link[], passage: Passage): Passage {
  return { ...passage, links: () => [...links(), ...passage.links()] };
}

export function noted(passage: Passage, ...notes: string[]): Passage {
  return { ...passage, notes: [...(passage.notes ?? []), ...notes] };
}

function joined(parts: readonly Passage[], outcome: Pick<Passage, "verdict" | "summary" | "unprotected">): Passage {
  const { verdict, summary, unprotected } = outcome;
  return {
    verdict,
    summary,
    unprotected,
    checks: verdict === "deny" ? [] : unique(parts.flatMap(({ checks }) => checks)).sort(),
    passesGateway: parts.some(({ passesGateway }) => passesGateway),
    viaAuthorino: parts.some(({ viaAuthorino }) => viaAuthorino),
    onward: parts.flatMap(({ onward }) => onward ?? []),
    notes: parts.flatMap(({ notes }) => notes ?? []),
    links: () => parts.flatMap((part) => part.links()),
  };
}

const STRICTEST_FIRST: readonly Verdict[] = ["deny", "unknown", "external", "allow"];

/** The request must pass both. */
export function inSeries(first: Passage, next: () => Passage): Passage {
  if (first.verdict === "deny") return first;
  const second = next();
  const rank = ({ verdict }: Passage) => STRICTEST_FIRST.indexOf(verdict);
  const saysMore = rank(second) < rank(first) || (first.verdict === "allow" && !second.unprotected);
  return joined([first, second], saysMore ? second : first);
}

/** The request takes one of these ways, and nothing here says which. */
export function oneOf(ways: readonly Passage[], dependsOn: string): Passage {
  const [first] = ways;
  if (!first) throw new RangeError("a request needs a way");
  const verdicts = unique(ways.map(({ verdict }) => verdict)).sort();
  if (verdicts.length === 1) return ways.length === 1 ? first : joined(ways, first);
  const mixed = joined(ways, {
    verdict: "unknown",
    summary: `it is ${verdicts.join(" or ")}, depending on ${dependsOn}`,
  });
  return { ...mixed, checks: [...mixed.checks, ...ways.map(({ verdict }) => verdict)] };
}
