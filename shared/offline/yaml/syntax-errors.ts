/** The parser's own messages quote the text at fault, which may be a password. These say the same without it. */
import type { ErrorCode } from "yaml";

const QUOTE_IT = "quote the value if it is text";

const EXPLANATIONS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts no known escape; use single quotes for a regular expression",
  BAD_ALIAS: `an anchor or alias has no name; ${QUOTE_IT}`,
  BAD_INDENT: "the indentation does not line up, or a bracket above is not closed",
  BAD_SCALAR_START: `a value starts with a reserved character; ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: `a value holds ": ", or the next line is indented too far; ${QUOTE_IT}`,
  BLOCK_IN_FLOW: "a comma or a closing bracket is missing",
  KEY_OVER_1024_CHARS: "a key is longer than 1024 characters",
  MISSING_CHAR: "a closing quote or bracket, a comma, a colon or a space is missing",
  MULTILINE_IMPLICIT_KEY: 'a key lacks its ": ", or a line is indented wrongly',
  RESOURCE_EXHAUSTION: "values are nested too deeply",
  TAB_AS_INDENT: "a tab is used for indentation; use spaces",
  UNEXPECTED_TOKEN: "there is text where none can be; check the indentation, brackets and quotes",
};

export function explainSyntaxError(code: ErrorCode): string {
  return EXPLANATIONS[code] ?? code.toLowerCase().replaceAll("_", " ");
}
