/** The optional file at a repository's root, which names its environments, what it accepts, and what it claims. */
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import * as z from "zod";
import { InputError, type Origin } from "../shared/offline/input-error.ts";
import { readText } from "../shared/offline/manifests/files.ts";
import { CONFIG_FILE } from "../shared/offline/repository/sources.ts";
import { parseYaml } from "../shared/offline/yaml/parse.ts";
import { isJsonObject } from "../shared/patch/json.ts";
import { dnsLabel } from "../shared/runtime/dns-names.ts";
import { parse } from "../shared/runtime/parse.ts";
import { isWithinTypos } from "../shared/runtime/spelling.ts";

const text = z.string().min(1);
const path = text.refine(
  (value) => !/^\/|^-$|(?:^|\/)\.\.(?:\/|$)/.test(value),
  "expected a path within the repository",
);

const source = z.preprocess(
  (value) => (typeof value === "string" ? { path: value } : value),
  z.strictObject({
    path,
    namespace: dnsLabel.optional(),
    values: z.array(path).optional(),
    release: text.optional(),
    apiVersions: z.array(text).optional(),
    enableHelm: z.boolean().optional(),
    outsideFiles: z.boolean().optional(),
  }),
);

/**
 * The settings that bear on what is generated or judged. A misspelt one must not leave its default in force. A pull
 * request can edit this file, so those that let policies call out of the machine that reviews it are not here.
 */
const SETTINGS = [
  "AUTH_PROVIDER",
  "RATELIMIT_SERVICE_FAILURE_MODE",
  "MESHWRIGHT_ADMIT_EXCLUDE",
  "MESHWRIGHT_ADMIT_EXISTING",
  "MESHWRIGHT_APPLIED_ANNOTATIONS",
  "MESHWRIGHT_AUTHORINO_NAMESPACE",
  "MESHWRIGHT_BESIDE_KUADRANT",
  "MESHWRIGHT_GATEWAY_CONTROLLERS",
  "MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES",
  "MESHWRIGHT_ISTIO_ROOT_NAMESPACE",
  "MESHWRIGHT_LIMITADOR",
  "MESHWRIGHT_NAMESPACE",
  "MESHWRIGHT_ONLY_NAMESPACES",
  "MESHWRIGHT_OVERRIDE_OPT_IN",
  "MESHWRIGHT_REFERENCE_KINDS",
  "MESHWRIGHT_SMI_NARROW",
  "MESHWRIGHT_SMI_OUTPUT",
];

const environment = z.strictObject({
  paths: z.array(source).min(1),
  namespace: dnsLabel.optional(),
  settings: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String))
    .default({})
    .superRefine((settings, context) => {
      for (const name of Object.keys(settings).filter((each) => !SETTINGS.includes(each))) {
        const meant = SETTINGS.find((each) => isWithinTypos(name, each, 2));
        const message = `not a setting that this file may set${meant ? `; did you mean ${meant}?` : ""}`;
        context.addIssue({ code: "custom", path: [name], message });
      }
    }),
});

const acceptance = z
  .strictObject({
    // YAML would read a fingerprint that has only digits as a number.
    fingerprint: z
      .string("expected text; put it in quotes")
      .regex(/^[\da-f]{16}$/, "expected 16 hexadecimal digits")
      .optional(),
    code: text.optional(),
    affects: z.array(text).optional(),
    reason: z.string("required").trim().min(1, "required"),
  })
  .refine(({ fingerprint, code }) => fingerprint ?? code, "needs a fingerprint or a code");

const orEmpty = <Schema extends z.ZodType>(schema: Schema, empty: unknown) =>
  z.preprocess((value) => value ?? empty, schema);

const configFile = z.strictObject({
  environments: orEmpty(z.record(z.string(), environment), {}),
  exclude: orEmpty(z.array(text), []),
  accept: orEmpty(z.array(acceptance), []),
  statements: orEmpty(z.array(z.unknown()), []),
});

export type Acceptance = z.output<typeof acceptance>;

export interface Config extends Omit<z.output<typeof configFile>, "statements"> {
  /** The folder that its paths start from. */
  root: string;
  /** Only `check` reads these, so it parses them too. */
  statements: { value: unknown; origin: Origin }[];
}

/** Returns the working directory if the file is there, and otherwise the top of the Git working tree around it. */
export function findRoot(): string {
  const root = existsSync(CONFIG_FILE) ? "." : findGitTop();
  // Passing over a misnamed file would let `check` succeed without its statements.
  const misnamed = [".", root].map((folder) => join(folder, "meshwright.yml")).find(looksLikeConfig);
  if (misnamed) throw new InputError(misnamed, `it would not be read; name it ${CONFIG_FILE}`);
  return root;
}

/** A file of that name may as well be a manifest, or the values of Meshwright's chart. */
function looksLikeConfig(file: string): boolean {
  if (!existsSync(file)) return false;
  const documents = parseYaml(readFileSync(file, "utf8"), file);
  return documents.some(
    ({ value }) => isJsonObject(value) && Object.keys(configFile.shape).some((key) => key in value),
  );
}

function findGitTop(): string {
  for (let folder = process.cwd(); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return relative(".", folder) || ".";
  }
  return ".";
}

/** A repository without the file has an empty configuration. `name` is what messages call the file. */
export async function readConfig(root: string, name = join(root, CONFIG_FILE)): Promise<Config> {
  const file = join(root, CONFIG_FILE);
  const documents = existsSync(file) ? parseYaml(await readText(file, name), name, { uniqueKeys: true }) : [];
  const [document, second] = documents.filter(({ value }) => value !== null);
  if (second) throw new InputError(second.origin, "expected one document");
  const value = document?.value ?? {};
  const parsed = parse(configFile, value);
  if (!parsed.ok) throw new InputError(name, parsed.problem);

  const written = isJsonObject(value) && Array.isArray(value.statements) ? value.statements : [];
  const statements = written.map((each) => ({ value: each, origin: document?.findOrigin(each) ?? { file, line: 1 } }));
  return { ...parsed.value, root, statements };
}
