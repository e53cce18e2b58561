/** The little of CUE's syntax that must be known outside CUE. It assumes a source that CUE has parsed. */

export interface Outline {
  /** The `package` and `import` clauses, which must stay at the top of a file. */
  header: string;
  body: string;
  imports: string[];
  /** Labels at the top level, also those under an `if` or a `for` there. */
  fields: string[];
}

interface Token {
  text: string;
  start: number;
}

const COMMENT = /\/\/.*/;
const ATTRIBUTE = /@\w+\((?:"(?:\\.|[^"\\])*"|[^")])*\)/;
const OPENING_QUOTE = /(?<fence>#*)(?<quote>"""|'''|"|')/;
const WORD = /[\p{L}\p{N}_$#]+/u;
const TOKEN = new RegExp([COMMENT, ATTRIBUTE, OPENING_QUOTE, WORD, /\S|\n/].map((part) => part.source).join("|"), "gu");

export function parseOutline(source: string): Outline {
  const tokens = [...tokensFrom(source, 0)].filter(({ text }) => !text.startsWith("//") && !text.startsWith("@"));
  const headerLength = countHeader(tokens);
  const bodyStart = tokens[headerLength]?.start ?? source.length;
  return {
    header: source.slice(0, bodyStart),
    body: source.slice(bodyStart),
    imports: tokens.slice(0, headerLength).flatMap(({ text }) => (text.includes('"') ? unquoted(text) : [])),
    fields: topLevelLabels(tokens.slice(headerLength)),
  };
}

/** A string is one token, with all that it interpolates. */
function* tokensFrom(source: string, from: number): Generator<Token> {
  for (let at = from; ; ) {
    TOKEN.lastIndex = at;
    const match = TOKEN.exec(source);
    if (!match) return;
    const { fence = "", quote } = match.groups ?? {};
    at = quote ? endOfString(source, TOKEN.lastIndex, quote + fence, `\\${fence}`) : TOKEN.lastIndex;
    yield { text: source.slice(match.index, at), start: match.index };
  }
}

function endOfString(source: string, from: number, closing: string, backslash: string): number {
  let at = from;
  while (at < source.length && !source.startsWith(closing, at)) {
    if (source.startsWith(`${backslash}(`, at)) at = endOfInterpolation(source, at + backslash.length);
    else at += source.startsWith(backslash, at) ? backslash.length + 1 : 1;
  }
  return at + closing.length;
}

function endOfInterpolation(source: string, opening: number): number {
  let depth = 0;
  for (const { text, start } of tokensFrom(source, opening)) {
    depth += Number(text === "(") - Number(text === ")");
    if (depth === 0) return start + 1;
  }
  return source.length;
}

function countHeader(tokens: readonly Token[]): number {
  let inClause = false;
  let inGroup = false;
  for (const [at, { text }] of tokens.entries()) {
    if (text === "\n" || text === ",") inClause = inGroup;
    else if (inClause) inGroup = text === "(" || (inGroup && text !== ")");
    else if ((text === "package" || text === "import") && !isLabel(tokens, at)) inClause = true;
    else return at;
  }
  return tokens.length;
}

function topLevelLabels(tokens: readonly Token[]): string[] {
  const labels = new Set<string>();
  let depthInValue = 0;
  let afterLabel = false;
  for (const [at, { text }] of tokens.entries()) {
    // A brace that follows no label opens an embedded struct, whose fields are the file's own.
    if (text === "[" || text === "(" || (text === "{" && (afterLabel || depthInValue > 0))) depthInValue++;
    else if (depthInValue > 0) depthInValue -= Number(text === "]" || text === ")" || text === "}");
    else if (text === "\n" || text === "," || text === "}") afterLabel = false;
    else if (text === ":") afterLabel = true;
    else if (!afterLabel && text !== "?" && isLabel(tokens, at)) labels.add(unquoted(text));
  }
  return [...labels];
}

function isLabel(tokens: readonly Token[], at: number): boolean {
  return tokens[at + (tokens[at + 1]?.text === "?" ? 2 : 1)]?.text === ":";
}

function unquoted(text: string): string {
  return text.replace(/^#*"|"#*$/g, "");
}
