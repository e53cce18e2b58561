/** A seeded source of choices (Mulberry32), so that a seed alone replays a history. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x9e3779b1);
  }

  /** From 0 to just under 1. */
  next(): number {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  seed(): number {
    return this.below(2 ** 31);
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** At least one, in the order given. */
  some<T>(items: readonly T[]): T[] {
    const picked = items.filter(() => this.chance(1 / items.length));
    return picked.length > 0 ? picked : [this.pick(items)];
  }

  /** Runs one of the options, each as likely as its weight says. */
  weighted<T>(...options: [weight: number, make: () => T][]): T {
    let point = this.next() * options.reduce((sum, [weight]) => sum + weight, 0);
    for (const [weight, make] of options) {
      point -= weight;
      if (point < 0) return make();
    }
    throw new RangeError("no option has any weight");
  }
}
