/** Exact arithmetic. In floating point 100 × 0.29 is 28.999…, which truncates to the wrong quantity. */

/** The denominator is positive. */
export interface Rational {
  readonly numerator: bigint;
  readonly denominator: bigint;
}

export function ratio(numerator: bigint, denominator = 1n): Rational {
  return denominator < 0n ? { numerator: -numerator, denominator: -denominator } : { numerator, denominator };
}

// The bounds cover every double, and keep a hostile exponent from costing time.
const DECIMAL = /^([+-]?)(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:[eE]([+-]?\d{1,3}))?$/;

export function parseDecimal(text: string): Rational | undefined {
  const match = DECIMAL.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = "", exponent = "0"] = match;
  const digits = BigInt(`${sign}${whole}${fraction}`);
  const scale = BigInt(exponent) - BigInt(fraction.length);
  return scale < 0n ? ratio(digits, 10n ** -scale) : ratio(digits * 10n ** scale);
}

export function add(a: Rational, b: Rational): Rational {
  return ratio(a.numerator * b.denominator + b.numerator * a.denominator, a.denominator * b.denominator);
}

export const subtract = (a: Rational, b: Rational) => add(a, ratio(-b.numerator, b.denominator));
export const multiply = (a: Rational, b: Rational) => ratio(a.numerator * b.numerator, a.denominator * b.denominator);
export const divide = (a: Rational, b: Rational) => multiply(a, ratio(b.denominator, b.numerator));

/** -1, 0 or 1. */
export const compare = (a: Rational, b: Rational): number => Math.sign(Number(subtract(a, b).numerator));

export const truncate = ({ numerator, denominator }: Rational): bigint => numerator / denominator;

export function roundHalfUp(value: Rational): bigint {
  return truncate(add(value, ratio(value.numerator < 0n ? -1n : 1n, 2n)));
}
