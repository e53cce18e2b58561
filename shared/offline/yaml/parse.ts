/** YAML or JSON text to JSON values, read as kubectl reads it, with the line of every mapping. */
import {
  Composer,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  Scalar,
  type YAMLMap,
} from "yaml";
import { isJsonObject, type JsonObject } from "../../patch/json.ts";
import { InputError, type Origin } from "../input-error.ts";
import { resolvePlainScalar } from "./scalar.ts";
import { explainSyntaxError } from "./syntax-errors.ts";

export const MAX_DEPTH = 200;
/** In one file. Without a limit, a few lines of aliases of aliases expand to gigabytes. */
export const MAX_ALIASED_VALUES = 1_000_000;

const TOO_DEEP = `values are nested more than ${MAX_DEPTH} deep`;
const CORE_TAG = "tag:yaml.org,2002:";
const RESOLVING_TAGS = new Set(["bool", "int", "float", "null"].map((name) => CORE_TAG + name));

export interface YamlDocument {
  /** `null` when the document is empty. An alias shares its anchor's value. */
  value: unknown;
  origin: Origin;
  /** Where a mapping within the value starts. */
  originOf(value: unknown): Origin;
}

/** Throws an `InputError` at the first fault. */
export function* parseYaml(source: string, file: string): Generator<YamlDocument> {
  // The library takes a lone CR for text, and the byte-order mark of a file within a joined stream for part of a key.
  const text = source.replace(/(?:\r\n?|\n)\ufeff?/g, "\n");
  const lines = new LineCounter();
  const at = (offset: number): Origin => ({ file, line: lines.linePos(offset).line });
  const converter = new Converter(at);
  // Scalars arrive as text, since no stock schema resolves them as kubectl does. A repeated key's last value wins.
  const composer = new Composer({ schema: "failsafe", resolveKnownTags: false, uniqueKeys: false });
  for (const { errors, contents } of composer.compose(syntaxOf(text, lines, at), true, text.length)) {
    const [error] = errors;
    if (error) throw new InputError(at(error.pos[0]), `not valid YAML: ${explainSyntaxError(error.code)}`);
    if (contents) yield converter.document(contents);
  }
}

/** The library's parser, stopped at deep nesting before it has built a node for each of a million brackets. */
function* syntaxOf(text: string, lines: LineCounter, at: (offset: number) => Origin) {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // Beside the collections, its stack holds the document and a scalar.
    if (parser.stack.length > MAX_DEPTH + 3) throw new InputError(at(parser.offset), TOO_DEEP);
  }
  yield* parser.end();
}

/** An anchor's value, with what an alias of it costs. */
interface Anchored {
  value: unknown;
  size: number;
  height: number;
}

/** The library's own conversion searches the whole document for each alias, which is quadratic. */
class Converter {
  readonly #at: (offset: number) => Origin;
  readonly #anchors = new Map<string, Anchored>();
  #offsets = new Map<unknown, number>();
  #values = 0;
  #aliasedValues = 0;
  #deepest = 0;

  constructor(at: (offset: number) => Origin) {
    this.#at = at;
  }

  document(root: ParsedNode): YamlDocument {
    const offsets = new Map<unknown, number>();
    this.#offsets = offsets;
    this.#anchors.clear();
    const value = this.#convert(root, 0);
    const originOf = (part: unknown) => this.#at(offsets.get(part) ?? root.range[0]);
    return { value, origin: originOf(value), originOf };
  }

  #convert(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    if (!node.anchor) return this.#valueOf(node, depth);
    const [valuesBefore, deepestBefore] = [this.#values, this.#deepest];
    this.#deepest = depth;
    const value = this.#valueOf(node, depth);
    this.#anchors.set(node.anchor, { value, size: this.#values - valuesBefore, height: this.#deepest - depth });
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return value;
  }

  #valueOf(node: ParsedNode, depth: number): unknown {
    if (isAlias(node)) {
      const anchored = this.#anchors.get(node.source);
      if (!anchored) throw this.#error(node, "an alias has no anchor before it; quote the value if it is text");
      this.#aliasedValues += anchored.size;
      this.#count(node, anchored.size, depth + anchored.height);
      return anchored.value;
    }
    this.#count(node, 1, depth);
    if (isScalar(node)) return this.#scalar(node);
    if (isMap(node)) return this.#mapping(node, depth);
    return node.items.map((item) => this.#convert(item, depth + 1));
  }

  #count(node: ParsedNode, values: number, depth: number): void {
    this.#values += values;
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth > MAX_DEPTH) throw this.#error(node, TOO_DEEP);
    if (this.#aliasedValues > MAX_ALIASED_VALUES) {
      throw this.#error(node, `aliases expand to more than ${MAX_ALIASED_VALUES} values`);
    }
  }

  #scalar(node: Scalar.Parsed): unknown {
    const { source, tag } = node;
    if (tag === `${CORE_TAG}binary`) return Buffer.from(source, "base64").toString();
    const resolves = tag ? RESOLVING_TAGS.has(tag) : node.type === Scalar.PLAIN;
    const value = resolves ? resolvePlainScalar(source) : source;
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw this.#error(node, "JSON has no infinity or NaN; quote the value if it is text");
    }
    return value;
  }

  #mapping(node: YAMLMap.Parsed, depth: number): JsonObject {
    const entries: [string, unknown][] = [];
    for (const pair of node.items) {
      const key = this.#convert(pair.key, depth + 1);
      const value = this.#convert(pair.value, depth + 1);
      if (typeof key === "object") {
        throw this.#error(pair.key ?? node, "a key is not text; if this is a Helm template, render it first");
      }
      if (key !== "<<" || !isScalar(pair.key) || pair.key.type !== Scalar.PLAIN) {
        entries.push([String(key), value]);
        continue;
      }
      // Against the YAML standard, kubectl lets a merge override the keys above it.
      for (const source of [value].flat().reverse()) {
        if (!isJsonObject(source)) throw this.#error(pair.key, "a merge key (<<) takes a mapping or a list of them");
        for (const entry of Object.entries(source)) entries.push(entry);
      }
    }
    const mapping = Object.fromEntries(entries);
    this.#offsets.set(mapping, node.range[0]);
    return mapping;
  }

  #error(node: ParsedNode, problem: string): InputError {
    return new InputError(this.#at(node.range[0]), problem);
  }
}
