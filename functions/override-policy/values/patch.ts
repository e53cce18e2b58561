/**
 * The JSON Patch dialect of `plaintext` and of CUE's output. It is RFC 6902, except that `replace` sets an absent key,
 * `remove` of one does nothing, absent parents are created, a negative index counts from the end, and a list does not
 * gain an entry that it has already.
 */
import { equalJson, isJsonObject, type JsonObject, member } from "../../../shared/patch/json.ts";
import { findSameKey, holdsRun, isSameEntry } from "./list-entries.ts";
import type { Path } from "./path.ts";
import { describeType, RuleError } from "./rule-error.ts";

export type PatchOperation =
  | { op: "add" | "replace" | "test"; path: Path; value: unknown }
  | { op: "remove"; path: Path }
  | { op: "copy" | "move"; path: Path; from: Path };

/** The API server's own limit on an object. A few copies of a map into itself would otherwise fill our memory. */
const MAX_COPIED_BYTES = 3 * 1024 * 1024;

/** Each entry that is added is compared with those of its list, and a long patch must not hold the thread. */
const MAX_COMPARISONS = 1_000_000;

const isNumber = (step: string) => /^(?:0|-?[1-9]\d*)$/.test(step);

/** What one patch has done so far. */
class Draft {
  copiedBytes = 0;
  comparisons = 0;
  /** The entries that this patch has added to lists. One that the patch adds twice is meant to be there twice. */
  readonly added = new Set<unknown>();
  readonly #own = new Set<unknown>();

  /** A container to edit in place. Each is copied once, or a long patch on a large map would hold the thread. */
  editable<T extends unknown[] | JsonObject>(container: T): T {
    if (this.#own.has(container)) return container;
    const copy = (Array.isArray(container) ? [...container] : { ...container }) as T;
    this.#own.add(copy);
    return copy;
  }
}

/**
 * `document` is not changed. An error names the operation as `name[index]`, since its path may hold object data.
 * `isStored` says that the document has been through the API server, and so has its defaults.
 */
export function applyPatch<T extends JsonObject>(
  document: T,
  patch: readonly PatchOperation[],
  name: string,
  isStored = false,
): T {
  const draft = new Draft();
  let result: unknown = document;
  for (let index = 0; index < patch.length; ) {
    try {
      const run = scalarRunAt(patch, index);
      const operations = run.length > 0 ? run : patch.slice(index, index + 1);
      const needed = withoutPresentEntries(result, operations, draft, isStored);
      const end = index + operations.length;
      for (const operation of needed) {
        result = applyOperation(result, operation, draft);
        index++;
      }
      index = end;
    } catch (error) {
      throw error instanceof RuleError ? new RuleError(`${name}[${index}]: ${error.message}`) : error;
    }
  }
  return result as T;
}

type Insertion = PatchOperation & { value: unknown };

function isInsertion(operation: PatchOperation | undefined): operation is Insertion {
  const step = operation?.path.at(-1) ?? "";
  return operation?.op === "add" ? step === "-" || isNumber(step) : operation?.op === "replace" && step === "-";
}

/** The operations from `start` on that insert strings or numbers into one list, such as a flag and its value. */
function scalarRunAt(patch: readonly PatchOperation[], start: number): PatchOperation[] {
  const listPath = patch[start]?.path.slice(0, -1);
  const continuesRun = (operation: PatchOperation | undefined) =>
    isInsertion(operation) && typeof operation.value !== "object" && equalJson(operation.path.slice(0, -1), listPath);
  let end = start;
  while (continuesRun(patch[end])) end++;
  return patch.slice(start, end);
}

/** Takes one operation or one run. An entry that has the merge key of one in the list replaces that one. */
function withoutPresentEntries(
  document: unknown,
  operations: PatchOperation[],
  draft: Draft,
  isStored: boolean,
): PatchOperation[] {
  const [first] = operations;
  if (!isInsertion(first)) return operations;
  const listPath = first.path.slice(0, -1);
  const list = readIfPresent(document, listPath);
  const { value } = first;
  const earlier = Array.isArray(list) ? list.filter((entry) => !draft.added.has(entry)) : [];
  if (isJsonObject(value)) draft.added.add(value);
  if (!Array.isArray(list)) return operations;
  draft.comparisons += list.length * operations.length;
  if (draft.comparisons > MAX_COMPARISONS) throw new RuleError("it adds too many entries to too long a list");

  if (!isJsonObject(value)) {
    const values = operations.filter(isInsertion).map((operation) => operation.value);
    return holdsRun(earlier, values) ? [] : operations;
  }
  const listName = listPath.at(-1) ?? "";
  const index = findSameKey(listName, list, value);
  if (index < 0) return earlier.some((entry) => isSameEntry(listName, entry, value, isStored)) ? [] : operations;
  return isSameEntry(listName, list[index], value, true)
    ? []
    : [{ op: "replace", path: [...listPath, `${index}`], value }];
}

/** A path that leads nowhere is left for the write to report. */
function readIfPresent(document: unknown, path: Path): unknown {
  try {
    return read(document, path);
  } catch {
    return undefined;
  }
}

function applyOperation(document: unknown, operation: PatchOperation, draft: Draft): unknown {
  switch (operation.op) {
    case "add":
    case "replace":
      return write(document, operation.path, operation.value, operation.op, draft);
    case "remove":
      return remove(document, operation.path, draft);
    case "test":
      if (!equalJson(read(document, operation.path), operation.value)) throw new RuleError("the test failed");
      return document;
    case "copy": {
      const text = JSON.stringify(source(document, operation.from));
      draft.copiedBytes += text.length;
      if (draft.copiedBytes > MAX_COPIED_BYTES) throw new RuleError("one patch may copy at most 3 MiB");
      return write(document, operation.path, JSON.parse(text), "add", draft);
    }
    case "move": {
      const { from, path } = operation;
      if (from.length < path.length && from.every((step, at) => step === path[at])) {
        throw new RuleError("a value cannot move into itself");
      }
      const value = source(document, from);
      return write(remove(document, from, draft), path, value, "add", draft);
    }
  }
}

function source(document: unknown, from: Path): unknown {
  const value = read(document, from);
  if (value === undefined) throw new RuleError("nothing is at `from`");
  return value;
}

function read(node: unknown, [step, ...rest]: Path): unknown {
  if (step === undefined) return node;
  if (Array.isArray(node)) return read(node[position(step, node.length)], rest);
  return isJsonObject(node) ? read(member(node, step), rest) : undefined;
}

function write(node: unknown, [step, ...rest]: Path, value: unknown, op: "add" | "replace", draft: Draft): unknown {
  if (step === undefined) return value;
  const parent = node ?? newParent(step);
  if (Array.isArray(parent)) {
    const list = draft.editable(parent);
    if (step === "-") list.push(write(undefined, rest, value, op, draft));
    else if (op === "add" && rest.length === 0) list.splice(position(step, list.length + 1), 0, value);
    else {
      const index = position(step, list.length);
      list[index] = write(list[index], rest, value, op, draft);
    }
    return list;
  }
  if (!isJsonObject(parent)) throw new RuleError(`the path goes through ${describeType(parent)}`);
  const child = member(parent, step);
  // As a last step it is an ordinary key, which a ConfigMap may have. No Kubernetes object nests anything under it.
  if (step === "__proto__" && rest.length > 0 && child === undefined) {
    throw new RuleError("the path goes through __proto__");
  }
  return put(draft.editable(parent), step, write(child, rest, value, op, draft));
}

/** Assigning to `__proto__` would set the map's prototype instead. */
function put(map: JsonObject, key: string, value: unknown): JsonObject {
  return Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}

function newParent(step: string): unknown {
  if (isNumber(step)) throw new RuleError("the path has an index into a list that does not exist; - creates one");
  return step === "-" ? [] : {};
}

function remove(node: unknown, [step, ...rest]: Path, draft: Draft): unknown {
  if (step === undefined) return node;
  if (Array.isArray(node)) {
    const [list, index] = [draft.editable(node), position(step, node.length)];
    if (rest.length === 0) list.splice(index, 1);
    else list[index] = remove(list[index], rest, draft);
    return list;
  }
  if (!isJsonObject(node) || !Object.hasOwn(node, step)) return node;
  const map = draft.editable(node);
  if (rest.length > 0) return put(map, step, remove(map[step], rest, draft));
  delete map[step];
  return map;
}

function position(step: string, count: number): number {
  if (!isNumber(step)) throw new RuleError("the path goes through a list, and its next step is not an index");
  const index = Number(step);
  if (index >= count || index < -count) throw new RuleError("the path has an index that is out of range");
  return index < 0 ? count + index : index;
}
