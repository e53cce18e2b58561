/** Three-valued logic in which "unknown" carries its reason. */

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

export function not(truth: Truth): Truth {
  return isUnknown(truth) ? truth : !truth;
}

/** True as soon as one item is, whatever is unknown of the others. */
export function some<T>(items: readonly T[], test: (item: T) => Truth): Truth {
  return settle(items, test, true);
}

/** False as soon as one item is, whatever is unknown of the others. */
export function every<T>(items: readonly T[], test: (item: T) => Truth): Truth {
  return settle(items, test, false);
}

function settle<T>(items: readonly T[], test: (item: T) => Truth, decisive: boolean): Truth {
  let doubt: Unknown | undefined;
  for (const item of items) {
    const truth = test(item);
    if (truth === decisive) return decisive;
    if (isUnknown(truth)) doubt ??= truth;
  }
  return doubt ?? !decisive;
}
