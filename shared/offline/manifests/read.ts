/** Reads what the user names: files, folders, kustomizations and charts. */
import pLimit from "p-limit";
import { unique } from "../../runtime/collections.ts";
import { summarizeNames } from "../../runtime/parse.ts";
import type { Diagnostic } from "../diagnostic.ts";
import { InputError, type Origin } from "../input-error.ts";
import { type Build, type FindOptions, findSources, type PlainFile, type Source } from "../repository/sources.ts";
import { YamlSyntaxError } from "../yaml/parse.ts";
import { declaresAccessKind } from "./access-kinds.ts";
import { type Manifest, type ParsedFile, parseManifests } from "./documents.ts";
import { displayName, identifyFile, readText } from "./files.ts";

export interface Input {
  manifests: Manifest[];
  /** The objects that are left out as invalid, and what was passed over. */
  diagnostics: Diagnostic[];
}

/** A kustomization, a chart or a template that was found in a folder, and whose objects are missing from the input. */
export interface Unread {
  /** As messages name it. */
  path: string;
  reason: string;
  /** The real paths of the files that it is made from. */
  files: readonly string[];
}

export interface FilesInput extends Input {
  /** The real path of each file whose whole effect is among the manifests. */
  readFiles: ReadonlySet<string>;
  unread: Unread[];
}

export interface ReadOptions extends FindOptions {
  /** The namespace that charts are rendered for. The default is `default`. */
  namespace?: string;
}

/** The result of reading one file, or of one build. */
interface Part extends Partial<ParsedFile> {
  readFiles?: readonly string[];
  unread?: Unread;
}

const READS_AT_ONCE = 4;

/**
 * Throws an `InputError` if something that the user named cannot be read, or if a manifest has a syntax error. A
 * kustomization or a chart that is only found within a folder, and cannot be rendered, is listed as unread.
 */
export async function readManifests(
  given: readonly (string | Source)[],
  options: ReadOptions = {},
): Promise<FilesInput> {
  const sources = given.map((each) => (typeof each === "string" ? { path: each } : each));
  const limit = pLimit(READS_AT_ONCE);
  const reading = (await findSources(sources, options)).map((found) =>
    limit(async (): Promise<Part> => {
      const part = await ("render" in found ? readBuild(found, options) : readFile(found, options));
      const place = { folder: found.folder, defaultNamespace: found.source.namespace };
      return { ...part, manifests: part.manifests?.map((manifest) => ({ ...manifest, ...place })) };
    }),
  );
  // The first fault in the order of the files is reported, whichever read ends first.
  const parts = (await Promise.allSettled(reading)).map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });

  const unread = parts.flatMap((part) => part.unread ?? []);
  return {
    manifests: parts.flatMap(({ manifests = [] }) => manifests),
    diagnostics: [
      ...parts.flatMap(({ diagnostics = [] }) => diagnostics),
      ...unread.map(warnOfUnread),
      ...notePassedOver(parts.flatMap(({ passedOver = [] }) => passedOver)),
    ],
    readFiles: new Set(parts.flatMap(({ readFiles = [] }) => readFiles)),
    unread,
  };
}

/** `{{` or `{%` at the start of a line or of a value, where no manifest has one. */
const TEMPLATE_ACTION = /^[ \t]*(?:- +)?(?:[\w./"-]+: +)?\{[{%]/m;
const MANIFEST_FIELD = /^(?:(?:apiVersion|kind|metadata|spec):|[ \t{]*"apiVersion")/m;

async function readFile({ path, isNamed }: PlainFile, { showPath = displayName }: ReadOptions): Promise<Part> {
  const name = showPath(path);
  const [text, realPath] = await Promise.all([readText(path, name), identifyFile(path)]);
  try {
    const parsed = parseManifests(text, name, isNamed);
    return { ...parsed, readFiles: parsed.passedOver.length === 0 ? [realPath] : [] };
  } catch (error) {
    const isOtherTools = !isNamed && (TEMPLATE_ACTION.test(text) || !MANIFEST_FIELD.test(text));
    if (!(error instanceof YamlSyntaxError && isOtherTools)) throw error;
    if (!declaresAccessKind(text)) return { passedOver: [{ file: name, line: 1 }] };
    return { unread: { path: name, reason: "it is not YAML, and may be a template", files: [realPath] } };
  }
}

async function readBuild(build: Build, { showPath = displayName, namespace = "default" }: ReadOptions): Promise<Part> {
  try {
    return await build.render({ showPath, namespace: build.source.namespace ?? namespace });
  } catch (error) {
    if (build.isNamed || !(error instanceof InputError)) throw error;
    const path = showPath(build.path);
    const reason = error.message.startsWith(`${path}: `) ? error.problem : error.message;
    return { unread: { path, reason, files: build.files } };
  }
}

/** The reason of the warning that an `Unread` gives. */
export const NOT_READ = "NotRead";

function warnOfUnread({ path, reason }: Unread): Diagnostic {
  return { severity: "warning", subject: path, reason: NOT_READ, message: `its objects are left out: ${reason}` };
}

function notePassedOver(origins: readonly Origin[]): Diagnostic[] {
  const files = unique(origins.map(({ file }) => file));
  if (files.length === 0) return [];
  if (files.length === 1) {
    return [{ severity: "note", origin: origins[0], reason: "Skipped", message: "not a Kubernetes object" }];
  }
  const message = `${files.length} files hold something else than Kubernetes objects: ${summarizeNames(files)}`;
  return [{ severity: "note", reason: "Skipped", message }];
}
