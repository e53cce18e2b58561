/** What kubectl makes of an unquoted scalar: YAML 1.1, without its base-60 numbers and with dates left as text. */

type Scalar = string | number | boolean | null;

const spellings = (words: string, value: Scalar) =>
  words.split(" ").flatMap((word) => {
    const capitalized = word.replace(/[a-z]/, (letter) => letter.toUpperCase());
    return [word, capitalized, word.toUpperCase()].map((spelling) => [spelling, value] as const);
  });

const WORDS = new Map<string, Scalar>([
  ["", null],
  ...spellings("~ null", null),
  ...spellings("y yes on true", true),
  ...spellings("n no off false", false),
  ...spellings(".inf +.inf", Number.POSITIVE_INFINITY),
  ...spellings("-.inf", Number.NEGATIVE_INFINITY),
  ...spellings(".nan .NaN", Number.NaN),
]);

const STARTS_LIKE_A_NUMBER = /^(?:[-+\d]|\.\d)/;
const PREFIXED_INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

export function resolvePlainScalar(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!STARTS_LIKE_A_NUMBER.test(text)) return text;
  return readNumber(text.replaceAll("_", "")) ?? text;
}

function readNumber(text: string): number | undefined {
  const [, sign, digits] = PREFIXED_INTEGER.exec(text) ?? [];
  if (digits) {
    const magnitude = Number(digits.replace(/^0(?=\d)/, "0o"));
    if (magnitude <= 2 ** 64) return sign === "-" ? -magnitude : magnitude;
  }
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
