/** From `-f` arguments to text. */
import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { InputError } from "../input-error.ts";

export const STDIN = "-";
export const MAX_FILE_MIB = 64;

const MANIFEST_NAME = /\.(?:ya?ml|json)$/i;

export interface InputFile {
  path: string;
  /** The user named this very file, rather than a folder that holds it. */
  named: boolean;
}

/** Paths in the order given, and a folder's files by name. A file that is reached twice is listed once. */
export async function listFiles(paths: readonly string[]): Promise<InputFile[]> {
  const files: InputFile[] = [];
  const visited = new Set<string>();

  async function visit(path: string, named: boolean): Promise<void> {
    // A pipe, as from `-f <(helm template .)`, has no real path.
    const identity = await realpath(path).catch(() => path);
    if (visited.has(identity)) return;
    const wanted = named || MANIFEST_NAME.test(path);
    const status = await stat(path).catch((error) => (wanted ? unreadable(path, error) : undefined));
    if (status?.isDirectory()) {
      visited.add(identity);
      const names = await readdir(path).catch((error) => unreadable(path, error));
      for (const name of names.filter(isSearched).sort()) await visit(join(path, name), false);
    } else if (named || (wanted && status?.isFile())) {
      visited.add(identity);
      files.push({ path, named });
    }
  }

  for (const path of new Set(paths)) {
    if (path === STDIN) files.push({ path, named: true });
    else await visit(path, true);
  }
  return files;
}

/** Hidden entries are version control, CI settings and editors' scratch files. */
function isSearched(name: string): boolean {
  return !name.startsWith(".") && name !== "node_modules";
}

export function displayName(path: string): string {
  return path === STDIN ? "<stdin>" : path;
}

export async function readText(path: string): Promise<string> {
  const name = displayName(path);
  const stream = path === STDIN ? process.stdin : createReadStream(path);
  const bytes = await readUpTo(stream, MAX_FILE_MIB * 2 ** 20).catch((error) => unreadable(name, error));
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

function unreadable(path: string, error: NodeJS.ErrnoException): never {
  const [, description] = getSystemErrorMap().get(error.errno ?? 0) ?? [];
  throw new InputError(path, description ?? error.message);
}
