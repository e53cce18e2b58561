/** The `labels` and `annotations` templates as CUE. */
import type { Lookup } from "../references/reference.ts";
import type { Path } from "../values/path.ts";
import { add, createParents, list, literal, patches, program, referenced, remove } from "./syntax.ts";

const OBJECT = { value: "data.object" };

export function renderSet(map: Path, entries: Record<string, string>): string {
  const writes = Object.entries(entries).map(([key, text]) => ({ path: [...map, key], text }));
  const parents = createParents(
    OBJECT,
    writes.map(({ path }) => path),
  );
  return program(
    [],
    `patches: ${list([...parents, ...writes.map(({ path, text }) => add(OBJECT, path, literal(text)))])}`,
  );
}

export function renderDrop(map: Path, keys: readonly string[]): string {
  return program([], `patches: ${list([...new Set(keys)].map((key) => remove(OBJECT, [...map, key])))}`);
}

export function renderCopy(map: Path, key: string, lookup: Lookup): string {
  const path = [...map, key];
  const operations = [...createParents(OBJECT, [path]), add(OBJECT, path, '"\\(found)"')];
  return program([], `_value: ${referenced(lookup)}`, patches("for found in _value", operations));
}
