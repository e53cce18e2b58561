import type { Diagnostic } from "../diagnostic.ts";
import { parseYaml } from "../yaml/parse.ts";
import { type Manifest, readDocument } from "./documents.ts";
import { displayName, listFiles, readText } from "./files.ts";

export interface Input {
  manifests: Manifest[];
  /** Documents that were passed over, and objects left out as invalid. */
  diagnostics: Diagnostic[];
}

/** Reads files, folders and `-`. Throws an `InputError` unless every one of them can be read. */
export async function readManifests(paths: readonly string[]): Promise<Input> {
  const files: Input[] = [];
  for (const { path, named } of await listFiles(paths))
    files.push(parseManifests(await readText(path), displayName(path), named));
  return {
    manifests: files.flatMap(({ manifests }) => manifests),
    diagnostics: files.flatMap(({ diagnostics }) => diagnostics),
  };
}

/** Reads the text of one file. `named` says that the user named the file, and not only its folder. */
export function parseManifests(text: string, file: string, named = true): Input {
  const input: Input = { manifests: [], diagnostics: [] };
  for (const document of parseYaml(text, file)) {
    for (const entry of readDocument(document, named)) {
      if ("object" in entry) input.manifests.push(entry);
      else input.diagnostics.push(entry);
    }
  }
  return input;
}
