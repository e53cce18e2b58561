/** Three-valued logic, in which "unknown" carries its reason. */

export interface Unknown {
  readonly unknown: string;
}

export type Truth = boolean | Unknown;

export function unknown(reason: string): Unknown {
  return { unknown: reason };
}

export function isUnknown(value: unknown): value is Unknown {
  return typeof value === "object" && value !== null && "unknown" in value;
}

export function negate(truth: Truth): Truth {
  return isUnknown(truth) ? truth : !truth;
}

/** The result is true as soon as one item is, whatever is unknown about the others. */
export function some<T>(items: readonly T[], test: (item: T) => Truth): Truth {
  return decide(items, test, true);
}

/** The result is false as soon as one item is, whatever is unknown about the others. */
export function every<T>(items: readonly T[], test: (item: T) => Truth): Truth {
  return decide(items, test, false);
}

function decide<T>(items: readonly T[], test: (item: T) => Truth, decisive: boolean): Truth {
  let firstUnknown: Unknown | undefined;
  for (const item of items) {
    const truth = test(item);
    if (truth === decisive) return decisive;
    if (isUnknown(truth)) firstUnknown ??= truth;
  }
  return firstUnknown ?? !decisive;
}
