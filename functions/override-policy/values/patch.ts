/**
 * The JSON Patch dialect of `plaintext` and of CUE's output. It is RFC 6902, except that `replace` sets an absent key,
 * `remove` of one does nothing, absent parents are created, and a negative index counts from the end.
 */
import { equalJson, isJsonObject, type JsonObject, member } from "../../../shared/patch/json.ts";
import { type Path, withoutKeys } from "./path.ts";
import { RuleError, typeOf } from "./rule-error.ts";

export type PatchOperation =
  | { op: "add" | "replace" | "test"; path: Path; value: unknown }
  | { op: "remove"; path: Path }
  | { op: "copy" | "move"; path: Path; from: Path };

/** The API server's own limit on an object. A few copies of a map into itself would otherwise fill our memory. */
const MAX_COPIED_BYTES = 3 * 1024 * 1024;

const isNumber = (step: string) => /^(?:0|-?[1-9]\d*)$/.test(step);

/** `document` is not changed. An error names the operation as `name[index]`, since its path may hold object data. */
export function applyPatch<T extends JsonObject>(document: T, patch: readonly PatchOperation[], name: string): T {
  const copied = { bytes: 0 };
  let result: unknown = document;
  for (const [index, operation] of patch.entries()) {
    try {
      result = applyOperation(result, operation, copied);
    } catch (error) {
      throw error instanceof RuleError ? new RuleError(`${name}[${index}]: ${error.message}`) : error;
    }
  }
  return result as T;
}

function applyOperation(document: unknown, operation: PatchOperation, copied: { bytes: number }): unknown {
  switch (operation.op) {
    case "add":
    case "replace":
      return write(document, operation.path, operation.value, operation.op);
    case "remove":
      return remove(document, operation.path);
    case "test":
      if (!equalJson(read(document, operation.path), operation.value)) throw new RuleError("the test failed");
      return document;
    case "copy": {
      const value = source(document, operation.from);
      copied.bytes += JSON.stringify(value).length;
      if (copied.bytes > MAX_COPIED_BYTES) throw new RuleError("one patch may copy at most 3 MiB");
      return write(document, operation.path, value, "add");
    }
    case "move": {
      const { from, path } = operation;
      if (from.length < path.length && from.every((step, at) => step === path[at])) {
        throw new RuleError("a value cannot move into itself");
      }
      return write(remove(document, from), path, source(document, from), "add");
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

function write(node: unknown, [step, ...rest]: Path, value: unknown, op: "add" | "replace"): unknown {
  if (step === undefined) return value;
  const parent = node ?? newParent(step);
  if (Array.isArray(parent)) {
    if (step === "-") return [...parent, write(undefined, rest, value, op)];
    if (op === "add" && rest.length === 0) return parent.toSpliced(position(step, parent.length + 1), 0, value);
    const index = position(step, parent.length);
    return parent.with(index, write(parent[index], rest, value, op));
  }
  if (!isJsonObject(parent)) throw new RuleError(`the path goes through ${typeOf(parent)}`);
  const child = member(parent, step);
  // As a last step it is an ordinary key, which a ConfigMap may have. No Kubernetes object nests anything under it.
  if (step === "__proto__" && rest.length > 0 && child === undefined) {
    throw new RuleError("the path goes through __proto__");
  }
  return { ...parent, [step]: write(child, rest, value, op) };
}

function newParent(step: string): unknown {
  if (isNumber(step)) throw new RuleError("the path has an index into a list that does not exist; - creates one");
  return step === "-" ? [] : {};
}

function remove(node: unknown, [step, ...rest]: Path): unknown {
  if (step === undefined) return node;
  if (Array.isArray(node)) {
    const index = position(step, node.length);
    return rest.length === 0 ? node.toSpliced(index, 1) : node.with(index, remove(node[index], rest));
  }
  if (!isJsonObject(node) || !Object.hasOwn(node, step)) return node;
  return rest.length === 0 ? withoutKeys(node, [step]) : { ...node, [step]: remove(node[step], rest) };
}

function position(step: string, count: number): number {
  if (!isNumber(step)) throw new RuleError("the path goes through a list, and its next step is not an index");
  const index = Number(step);
  if (index >= count || index < -count) throw new RuleError("the path has an index that is out of range");
  return index < 0 ? count + index : index;
}
