/** Finds and reads the user's files. */
import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { InputError } from "../input-error.ts";

export const STDIN = "-";
export const MAX_FILE_MIB = 64;

export const MANIFEST_NAME = /\.(?:ya?ml|json)$/i;

export interface WalkOptions {
  isExcluded?(path: string): boolean;
  /** Is called with each folder and the names in it. The walk enters the folder unless this returns false. */
  enter?(folder: string, names: readonly string[]): boolean;
  /** The real paths of the files and folders that have been seen already, which the walk adds to. */
  visited?: Set<string>;
}

/** Lists the files under a folder, by name. A file that links lead to twice is listed once. */
export async function listFilesUnder(root: string, options: WalkOptions = {}): Promise<string[]> {
  const { isExcluded, enter, visited = new Set() } = options;
  const files: string[] = [];

  async function visit(path: string): Promise<void> {
    const identity = await identifyFile(path);
    if (visited.has(identity) || isExcluded?.(path)) return;
    // A broken link matters only if it is named like a manifest.
    const status = await stat(path).catch((error) => (MANIFEST_NAME.test(path) ? refuseFile(path, error) : undefined));
    visited.add(identity);
    if (status?.isFile()) files.push(path);
    if (!status?.isDirectory()) return;
    const names = await readdir(path).catch((error) => refuseFile(path, error));
    if (enter?.(path, names) === false) return;
    for (const name of names.filter(isSearched).sort()) await visit(join(path, name));
  }

  await visit(root);
  return files;
}

/** Hidden entries are version control, CI settings and editors' scratch files. */
function isSearched(name: string): boolean {
  return !name.startsWith(".") && name !== "node_modules";
}

/** Returns the real path. A pipe, as from `-f <(helm template .)`, has none, and keeps the path that it was given by. */
export function identifyFile(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}

export async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

export function displayName(path: string): string {
  return path === STDIN ? "<stdin>" : path;
}

/** `name` is what a message calls the file. */
export async function readText(path: string, name = displayName(path)): Promise<string> {
  const stream = path === STDIN ? process.stdin : createReadStream(path);
  const bytes = await readUpTo(stream, MAX_FILE_MIB * 2 ** 20).catch((error) => refuseFile(name, error));
  if (!bytes) throw new InputError(name, `larger than ${MAX_FILE_MIB} MiB; split it into several files`);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InputError(name, "not UTF-8 text; save it as UTF-8");
  }
}

async function readUpTo(stream: Readable, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function refuseFile(path: string, error: NodeJS.ErrnoException): never {
  const [, description] = getSystemErrorMap().get(error.errno ?? 0) ?? [];
  throw new InputError(path, description ?? error.message);
}
