/**
 * A review must never pass what it did not read. This finds the files that a change touches, that went into neither
 * side's objects, and that may bear on access: the values of a remote chart, say, or an overlay that was not built.
 */
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { isJsonObject } from "../../patch/json.ts";
import { declaresAccessKind } from "../manifests/access-kinds.ts";
import { identifyFile, isFolder } from "../manifests/files.ts";
import type { FilesInput } from "../manifests/read.ts";
import { parseYaml } from "../yaml/parse.ts";
import { KUSTOMIZATION_FILES } from "./build.ts";
import { CONFIG_FILE } from "./sources.ts";

/** Where a file would lie on each side. It need not exist on both, and it need not differ. */
export interface FilePair {
  name: string;
  before: string;
  after: string;
}

export interface UnreadChange {
  name: string;
  reason: string;
  /** The file's text on each side. */
  versions: (string | undefined)[];
}

/** What each environment has read of one side. */
type Side = readonly Pick<FilesInput, "readFiles" | "unread">[];

export async function findUnreadChanges(
  pairs: readonly FilePair[],
  before: Side,
  after: Side,
): Promise<UnreadChange[]> {
  const found: UnreadChange[] = [];
  for (const pair of pairs) {
    const { name } = pair;
    const [earlier, later] = await Promise.all([inspect(pair.before, before), inspect(pair.after, after)]);
    // If either side could not be rendered, the two cannot be compared, although the other was read.
    const failure = later.failure ?? earlier.failure;
    if (!failure && (later.isRead || !(CONFIGURATION_NAME.test(name) || isKustomization(name)))) continue;

    const versions = await Promise.all(
      [pair.before, pair.after].map((path) => readFile(path, "utf8").catch(() => undefined)),
    );
    const [was, is] = versions;
    if (was === is || (!failure && is === undefined && earlier.isRead)) continue;
    const mayMatter = failure ? !DOCUMENTATION_NAME.test(name) : versions.some((text) => mayBearOnAccess(name, text));
    if (!mayMatter || isRoutineEdit(was, is)) continue;
    const reason = failure ? `${failure.path} was not read: ${failure.reason}` : "nothing that was rendered uses it";
    found.push({ name, reason, versions });
  }
  return found;
}

async function inspect(path: string, side: Side) {
  const realPath = await identifyFile(path);
  return {
    isRead: side.some(({ readFiles }) => readFiles.has(realPath)) || (await isFolder(path)),
    failure: side.flatMap(({ unread }) => unread).find(({ files }) => files.includes(realPath)),
  };
}

const CONFIGURATION_NAME =
  /\.(?:ya?ml|json|[a-z]*sonnet|cue|tpl|[a-z]*tmpl|template|j2|jinja2?|tf|tfvars|pkl|k|dhall|nix)$/i;
const DOCUMENTATION_NAME = /\.(?:md|txt|png|svg)$/i;
const HELM_NAME = /values|helmfile|^Chart\.yaml$|^\.argocd-source/i;
const ACCESS_WORDS = /authoriz|network_?polic|ingress|gateway|istio|mtls|service_?account|principal|rate_?limit/i;

const isKustomization = (name: string) => KUSTOMIZATION_FILES.includes(basename(name));

function mayBearOnAccess(name: string, text: string | undefined): boolean {
  // The settings of CI systems name kinds and charts, and deploy nothing by themselves.
  if (
    text === undefined ||
    basename(name) === CONFIG_FILE ||
    /(?:^|\/)\.(?:github|gitlab-ci\.yml)(?:\/|$)/.test(name)
  ) {
    return false;
  }
  if (isKustomization(name) || HELM_NAME.test(basename(name)) || declaresAccessKind(text)) return true;
  // Dashboards and lock files are JSON, and are full of such words.
  return !name.endsWith(".json") && ACCESS_WORDS.test(text);
}

/** Whether two versions of a YAML file differ only in comments, layout, or fields that `withoutRoutineFields` drops. */
function isRoutineEdit(earlier: string | undefined, later: string | undefined): boolean {
  // A comment may be a directive to a tool, as `#@` is to ytt, and a template's action may stand in one.
  if (earlier === undefined || later === undefined || /#@|\{[{%]/.test(earlier + later)) return false;
  try {
    const [was, is] = [earlier, later].map((text) =>
      parseYaml(text, "").map(({ value }) => withoutRoutineFields(value)),
    );
    return canonicalJson(was) === canonicalJson(is);
  } catch {
    return false;
  }
}

const ROUTINE_KEYS = new Set(["tag", "newTag", "imageTag", "digest", "replicas", "replicaCount"]);

/** Drops what everyday releases change in any chart or workload: the versions of images, replicas, CPU and memory. */
export function withoutRoutineFields(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutRoutineFields);
  if (!isJsonObject(value)) return value;
  const kept = Object.entries(value).flatMap(([key, child]) => {
    // The tag of a Git source is beside its other references, and is not an image's.
    if (key === "ref") return [[key, child]];
    if (ROUTINE_KEYS.has(key) || (key === "resources" && isJsonObject(child) && isSizing(child))) return [];
    const isImage = key === "image" && typeof child === "string";
    return [[key, isImage ? child.replace(/(?::[^/@]*)?(?:@.*)?$/, "") : withoutRoutineFields(child)]];
  });
  return Object.fromEntries(kept);
}

const isSizing = (resources: object) => Object.keys(resources).every((key) => key === "requests" || key === "limits");
