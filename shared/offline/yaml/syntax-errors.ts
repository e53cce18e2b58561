/** The parser's own messages may quote the text at fault, which may be a password. These say the same without it. */

const QUOTE_IT = "quote the value if it is text";

const EXPLANATIONS: readonly [reason: RegExp, explanation: string][] = [
  [/^unidentified alias/, `an alias has no anchor before it; ${QUOTE_IT}`],
  [/^(?:name of an|alias node|duplication of an anchor)/, `an anchor or alias is not well formed; ${QUOTE_IT}`],
  [/tag\b/i, `a tag (!) is not well formed; ${QUOTE_IT}`],
  [
    /escape|hexadecimal/,
    "a backslash in double quotes starts no known escape; use single quotes for a regular expression",
  ],
  [/^duplicated mapping key/, "a key is repeated, and one of its values would be lost; join them"],
  [/^tab characters/, "a tab is used for indentation; use spaces"],
  [
    /^bad indentation/,
    `the indentation does not line up, or a value holds ": " or starts with a reserved character; ${QUOTE_IT}`,
  ],
  [/^can not read|^a whitespace character|^incomplete explicit/, 'a key lacks its ": ", or a line is indented wrongly'],
  [/^missed comma|found ','/, "a comma or a closing bracket is missing, or a comma is doubled"],
  [/^unexpected end/, "a closing quote or bracket is missing"],
  [/block scalar|^a line break|^repeat of/, `a block of text (| or >) has a wrong header or indentation; ${QUOTE_IT}`],
  [
    /non-printable|null byte|JSON character/,
    "the text has a control character; write it as an escape in double quotes",
  ],
];

/** Text that is copied from a web page has these where YAML needs a space, and no editor shows the difference. */
const NO_BREAK_SPACE = /(?:^[ -]*|:)\u00a0/m;

/** `nearby` is the last few lines up to the fault, since the parser often notices one a line or two late. */
export function explainSyntaxError(reason: string, nearby: string): string {
  if (NO_BREAK_SPACE.test(nearby))
    return "this line or one just above has a no-break space (U+00A0); use a plain space";
  const known = EXPLANATIONS.find(([pattern]) => pattern.test(reason));
  return known?.[1] ?? "there is text where none can be; check the indentation, brackets and quotes";
}
