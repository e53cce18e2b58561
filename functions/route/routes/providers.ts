/**
 * Istio allows one external authorizer for a workload, and denies the requests of both if it finds two:
 * https://istio.io/latest/docs/reference/config/security/authorization-policy/#AuthorizationPolicy-Action
 * This class records which provider came first.
 */
import { append } from "../../../shared/runtime/collections.ts";

type Labels = Record<string, string>;

export interface Claim {
  provider: string;
  /** The name of the Route that made it. */
  route: string;
}

interface IndexedClaim extends Claim {
  labels: Set<string>;
}

export class ProviderClaims {
  readonly #granted = new Set<string>();
  /** This holds each claim under every label of its selector, to find the selectors that contain a given one. */
  readonly #byEveryLabel = new Map<string, IndexedClaim[]>();
  /** This holds each claim under its rarest label only, to find quickly the selectors that a given one contains. */
  readonly #byRarestLabel = new Map<string, IndexedClaim[]>();

  /** Grants the workload to the provider, unless an earlier claim stands in the way: that one is then returned. */
  claim(selector: Labels, claim: Claim): Claim | undefined {
    const labels = Object.entries(selector).map((label) => label.join("="));
    const identity = JSON.stringify([claim.provider, labels.sort()]);
    if (this.#granted.has(identity) || labels.length === 0) return undefined;

    const holding = (label: string) => this.#byEveryLabel.get(label) ?? [];
    const rarest = labels.reduce((a, b) => (holding(b).length < holding(a).length ? b : a));
    const own = new Set(labels);
    const related = [...holding(rarest), ...labels.flatMap((label) => this.#byRarestLabel.get(label) ?? [])];
    const conflicting = related.find(
      (other) => other.provider !== claim.provider && (contains(own, other.labels) || contains(other.labels, own)),
    );
    if (conflicting) return conflicting;

    const indexed = { ...claim, labels: own };
    this.#granted.add(identity);
    append(this.#byRarestLabel, rarest, indexed);
    for (const label of labels) append(this.#byEveryLabel, label, indexed);
    return undefined;
  }
}

function contains(whole: ReadonlySet<string>, part: ReadonlySet<string>): boolean {
  return [...part].every((label) => whole.has(label));
}
