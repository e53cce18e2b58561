/** Cases: `NAME.in.yaml` holds what a user creates, and `NAME.want.yaml` what the cluster must then hold. */
import { expect } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Namespace } from "../../shared/cluster/core-kinds.ts";
import { isKind, type Kind } from "../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../shared/cluster/object.ts";
import { isJsonObject } from "../../shared/patch/json.ts";
import { type Harness, keysOf, readObjects } from "./harness.ts";
import { referencePath } from "./reference.ts";

const THEN = "cases.test/then";
const ABSENT = "cases.test/absent";

export interface Case {
  name: string;
  /** Without a suffix. */
  path: string;
  input: KubeObject[];
  wanted: KubeObject[];
}

/** The cases in `test/fixtures/<name>`, and those of the reference folder that are not among them. */
export function casesOf(functionName: string): Case[] {
  const folders = [referencePath("samples", functionName, "cases"), join(import.meta.dir, "../fixtures", functionName)];
  const paths = new Map(
    folders.filter(existsSync).flatMap((folder) =>
      readdirSync(folder)
        .filter((file) => file.endsWith(".in.yaml"))
        .map((file) => file.slice(0, -".in.yaml".length))
        .map((name) => [name, join(folder, name)]),
    ),
  );
  return [...paths].map(([name, path]) => ({
    name,
    path,
    input: readObjects(`${path}.in.yaml`),
    wanted: readObjects(`${path}.want.yaml`),
  }));
}

/** Driven by events alone; then a sweep must write nothing. Of the `exhaustive` kinds, only the wanted may exist. */
export async function expectCase(mesh: Harness, { input, wanted }: Case, exhaustive: Kind[] = []): Promise<void> {
  await mesh.apply(...input);
  await mesh.settle();
  await mesh.delete(...input.filter(({ metadata }) => metadata.annotations?.[THEN] === "delete"));
  await mesh.settle();

  const isAbsent = ({ metadata }: KubeObject) => metadata.annotations?.[ABSENT] === "true";
  for (const object of wanted) {
    const actual = await mesh.get(object);
    if (isAbsent(object)) expect(actual, describeObject(object)).toBeUndefined();
    else expect(narrowed(actual, object), describeObject(object)).toEqual(object);
  }
  for (const kind of exhaustive) {
    const expected = wanted.filter((object) => isKind(object, kind) && !isAbsent(object));
    expect(keysOf(await mesh.list(kind))).toEqual(keysOf(expected));
  }
  await mesh.expectQuiet();
}

/** Empties a live cluster for the next case: what this one created, and everything of the generated kinds. */
export async function clearCase(mesh: Harness, { input }: Case, generated: Kind[]): Promise<void> {
  const outputs = await Promise.all(generated.map((kind) => mesh.list(kind)));
  for (const object of [...input, ...outputs.flat()]) {
    const current = await mesh.get(object);
    if (!current) continue;
    // With no controller manager a namespace never finishes terminating, so it only loses its marks.
    if (isKind(object, Namespace)) {
      await mesh.patch(object, { metadata: { labels: null, annotations: null } });
      continue;
    }
    if (current.metadata.finalizers) await mesh.patch(object, { metadata: { finalizers: null } });
    if (await mesh.get(object)) await mesh.delete(object);
  }
  mesh.pending = [];
}

/**
 * `actual` with only what `wanted` speaks of, so that a failure shows as a plain difference. `null` stands for absent or
 * empty. Conditions are matched by type, and their messages by substring.
 */
export function narrowed(actual: unknown, wanted: unknown, key?: string): unknown {
  if (wanted === null) return Array.isArray(actual) && actual.length === 0 ? null : (actual ?? null);
  if (key === "message" && typeof actual === "string" && actual.includes(String(wanted))) return wanted;
  if (Array.isArray(actual) && Array.isArray(wanted)) {
    if (key !== "conditions" || !wanted.every((item) => item?.type)) {
      return actual.map((item, index) => (index < wanted.length ? narrowed(item, wanted[index]) : item));
    }
    return wanted.map((item) =>
      narrowed(
        actual.find(({ type }) => type === item.type),
        item,
      ),
    );
  }
  if (!isJsonObject(wanted) || !(actual === undefined || isJsonObject(actual))) return actual;
  return Object.fromEntries(Object.entries(wanted).map(([name, part]) => [name, narrowed(actual?.[name], part, name)]));
}
