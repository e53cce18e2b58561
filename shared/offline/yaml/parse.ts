/**
 * Reads YAML or JSON text as kubectl does, and remembers the line of every mapping.
 *
 * js-yaml builds the values, and tells a listener when each node opens and closes. The listener adds what the library
 * lacks: positions, limits that stop the parser before memory runs out, and kubectl's own reading of merge keys.
 */
import { FAILSAFE_SCHEMA, loadAll, type State, Type, YAMLException } from "js-yaml";
import { isJsonObject, type JsonObject } from "../../patch/json.ts";
import { firstIndex } from "../../runtime/collections.ts";
import { InputError, type Origin } from "../input-error.ts";
import { applyMergeKeys, markKeyAfterMerge, markMergeKey } from "./merge-keys.ts";
import { resolvePlainScalar } from "./scalar.ts";
import { explainSyntaxError } from "./syntax-errors.ts";

export const MAX_DEPTH = 200;
/** These three limits hold for one file. Without the last two, a few lines of aliases would expand to gigabytes. */
const MAX_VALUES = 5_000_000;
const MAX_ALIASED_VALUES = 1_000_000;
const MAX_ALIASED_MIB = 16;

export interface YamlDocument {
  /** This is `null` for an empty document. An alias shares its anchor's value. */
  value: unknown;
  origin: Origin;
  /** Gives the place where a mapping within the value starts. */
  findOrigin(part: unknown): Origin;
  /** The second `kind` at the top level, which is the sign of two documents that have run together. */
  repeatedKind?: Origin;
}

/** Text that is not YAML. A file in a folder may then be another tool's, whereas a file past a limit is always refused. */
export class YamlSyntaxError extends InputError {}

/**
 * Throws an `InputError` at the first fault. The last value of a repeated key wins, as it does for kubectl. With
 * `uniqueKeys` it is a fault instead, which suits the files that only Meshwright reads.
 */
export function parseYaml(source: string, file: string, { uniqueKeys = false } = {}): YamlDocument[] {
  // When files are joined into one stream, each one's byte-order mark would become part of a key.
  const text = source.replace(/^\ufeff/, "").replace(/\r\n?\ufeff?|\n\ufeff/g, "\n");
  const reader = new NodeReader(text, file);
  const listener = (event: string, state: State) =>
    event === "open" ? reader.open(state) : reader.close(state as NodeState);
  try {
    loadAll(text, null, { schema: KUBECTL_SCHEMA, json: !uniqueKeys, listener, ...NO_DEPTH_LIMIT });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { line } = reader.locate(Math.min(error.mark.position, text.trimEnd().length));
    const nearby = text.split("\n", line).slice(-3).join("\n");
    throw new YamlSyntaxError({ file, line }, `not valid YAML: ${explainSyntaxError(error.reason, nearby)}`);
  }
  return reader.documents;
}

const CORE_TAG = "tag:yaml.org,2002:";
const PLAIN_TAG = "plain";
const NO_DEPTH_LIMIT = { maxDepth: Number.POSITIVE_INFINITY };

const scalarType = (tag: string, construct: (text: string) => unknown) =>
  new Type(tag, { kind: "scalar", construct: (text) => construct(text ?? "") });

const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [scalarType(PLAIN_TAG, resolvePlainScalar)],
  explicit: [
    ...["bool", "int", "float", "null"].map((name) => scalarType(CORE_TAG + name, resolvePlainScalar)),
    scalarType(`${CORE_TAG}binary`, (text) => Buffer.from(text, "base64").toString()),
    // kubectl ignores any other tag. The empty prefix matches them all.
    ...(["scalar", "sequence", "mapping"] as const).map((kind) => new Type("", { kind, multi: true })),
  ],
});

/** The library's type declarations leave out these fields of its state. */
type NodeState = State & { tag: string | null; anchor: string | null };

/** What a value costs once its aliases are expanded. */
interface Size {
  values: number;
  characters: number;
  height: number;
}

interface OpenNode extends Size {
  /** The node starts at the first text after this offset. */
  offset: number;
  /** The parser first tries each block node as a mapping's key, so a node's only child may be the node itself. */
  lastChild?: unknown;
  hasMergeKey: boolean;
  hasKind: boolean;
}

const BLANKS_AND_COMMENTS = /(?:\s+|#.*)*/y;
const COLON = /[ \t]*:|\s*:\s/y;
const TOO_DEEP = `values are nested more than ${MAX_DEPTH} deep`;
const KEY_IS_NOT_TEXT = "a key is not text; if this is a Helm template, name its chart's folder";

class NodeReader {
  readonly documents: YamlDocument[] = [];
  readonly #text: string;
  readonly #file: string;
  readonly #open: OpenNode[] = [];
  readonly #anchored = new Map<object, Size>();
  readonly #offsets = new Map<unknown, number>();
  readonly #aliased = { values: 0, characters: 0 };
  #values = 0;
  #repeatedKind: Origin | undefined;
  readonly #lineStarts = [0];

  constructor(text: string, file: string) {
    this.#text = text;
    this.#file = file;
  }

  open({ position }: State): void {
    // Beside the collections, the stack holds a scalar and the parser's attempt at a key.
    if (this.#open.length > MAX_DEPTH + 2) throw this.#refuse(position, TOO_DEEP);
    this.#open.push({ offset: position, values: 0, characters: 0, height: 0, hasMergeKey: false, hasKind: false });
  }

  close(state: NodeState): void {
    const node = this.#open.pop() as OpenNode;
    const parent = this.#open.at(-1);
    const value: unknown = state.result;
    const isCollection = typeof value === "object" && value !== null;
    const isOwnChild = node.values > 0 && node.lastChild === value;
    if (!isOwnChild) this.#measure(node, state);
    if (isCollection && state.anchor !== null) this.#anchored.set(value, node);

    if (!parent) {
      this.#endDocument(node, value);
      return;
    }
    parent.values += node.values;
    parent.characters += node.characters;
    parent.height = Math.max(parent.height, node.height);
    parent.lastChild = value;
    const mayMatterAsKey = isCollection || value === "<<" || value === "kind" || parent.hasMergeKey;
    if (mayMatterAsKey && this.#isBeforeColon(state.position)) this.#readKey(node, parent, state);
  }

  locate(offset: number): Origin {
    const starts = this.#lineStarts;
    // Lines are found only as far as they are asked for. The last start lies beyond the offset.
    for (let last = starts.at(-1) ?? 0; last <= offset; starts.push(last)) {
      last = this.#text.indexOf("\n", last) + 1 || Number.POSITIVE_INFINITY;
    }
    return { file: this.#file, line: firstIndex(starts, (start) => start > offset) };
  }

  /** Adds the node itself to the sizes of its children, and holds it to the limits. */
  #measure(node: OpenNode, { result: value, kind }: NodeState): void {
    const isAlias = kind === null && value !== null;
    node.values++;
    if (typeof value === "string") {
      node.characters = value.length;
    } else if (typeof value === "number" && !Number.isFinite(value)) {
      throw this.#refuse(node.offset, "JSON has no infinity or NaN; quote the value if it is text", YamlSyntaxError);
    } else if (typeof value === "object" && value !== null) {
      if (isAlias) Object.assign(node, this.#findAnchored(value, node));
      else this.#finishCollection(node, value);
    }

    if (++this.#values > MAX_VALUES) {
      throw this.#refuse(node.offset, `the file has more than ${MAX_VALUES} keys and values; split it`);
    }
    if (node.height > MAX_DEPTH) throw this.#refuse(node.offset, TOO_DEEP);
    if (!isAlias) return;
    this.#aliased.values += node.values;
    this.#aliased.characters += node.characters;
    if (this.#aliased.values > MAX_ALIASED_VALUES) {
      throw this.#refuse(node.offset, `aliases expand to more than ${MAX_ALIASED_VALUES} values`);
    }
    if (this.#aliased.characters > MAX_ALIASED_MIB * 2 ** 20) {
      throw this.#refuse(node.offset, `aliases expand to more than ${MAX_ALIASED_MIB} MiB of text`);
    }
  }

  #findAnchored(value: object, { offset }: OpenNode): Size {
    const size = this.#anchored.get(value);
    if (!size) throw this.#refuse(offset, "an alias stands within its own anchor", YamlSyntaxError);
    return { values: size.values, characters: size.characters, height: size.height };
  }

  #finishCollection(node: OpenNode, value: object): void {
    node.height++;
    if (node.hasMergeKey && !(isJsonObject(value) && applyMergeKeys(value))) {
      throw this.#refuse(node.offset, "a merge key (<<) takes a mapping or a list of them", YamlSyntaxError);
    }
    if (Array.isArray(value)) return;
    // The library turns a key that is a mapping into this text. `{{ .Values.name }}` has such a key, with no colon.
    if ((value as JsonObject)["[object Object]"] !== undefined) {
      throw this.#refuse(node.offset, KEY_IS_NOT_TEXT, YamlSyntaxError);
    }
    this.#offsets.set(value, node.offset);
  }

  /** The library stores the value under whatever `state.result` holds when the listener returns. */
  #readKey(key: OpenNode, mapping: OpenNode, state: NodeState): void {
    if (typeof state.result === "object") throw this.#refuse(key.offset, KEY_IS_NOT_TEXT, YamlSyntaxError);
    if (state.result === "kind" && this.#open.length === 1) {
      if (mapping.hasKind) this.#repeatedKind ??= this.#locateNode(key.offset);
      mapping.hasKind = true;
    }
    if (state.result === "<<" && state.tag === PLAIN_TAG) {
      mapping.hasMergeKey = true;
      state.result = markMergeKey(key.offset);
    } else if (mapping.hasMergeKey) {
      state.result = markKeyAfterMerge(key.offset, String(state.result));
    }
  }

  #endDocument({ offset }: OpenNode, value: unknown): void {
    const origin = this.#locateNode(offset);
    const findOrigin = (part: unknown) => {
      const start = part === value ? undefined : this.#offsets.get(part);
      return start === undefined ? origin : this.#locateNode(start);
    };
    this.documents.push({ value, origin, findOrigin, repeatedKind: this.#repeatedKind });
    this.#repeatedKind = undefined;
  }

  #isBeforeColon(offset: number): boolean {
    COLON.lastIndex = offset;
    return COLON.test(this.#text);
  }

  #locateNode(offset: number): Origin {
    BLANKS_AND_COMMENTS.lastIndex = offset;
    return this.locate(offset + (BLANKS_AND_COMMENTS.exec(this.#text)?.[0].length ?? 0));
  }

  #refuse(offset: number, problem: string, Fault = InputError): InputError {
    return new Fault(this.#locateNode(offset), problem);
  }
}
