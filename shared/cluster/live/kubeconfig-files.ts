/** Kubeconfig files, merged as kubectl merges them. Only the entries of the current context have to be valid. */
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { parseAllDocuments } from "yaml";
import * as z from "zod";
import { messageOf } from "../../runtime/logger.ts";
import { parse } from "../../runtime/parse.ts";
import { ClusterConfigError } from "./connection.ts";

/** Go reads a null or an empty string as it reads an absent field, and kubectl writes both. */
const unset = <Schema extends z.ZodType>(schema: Schema) =>
  schema.nullish().transform((value) => (value === null || value === "" ? undefined : value));
const text = unset(z.string());
const texts = unset(z.array(z.string()));
const entries = unset(z.array(z.looseObject({ name: z.unknown().optional() }).nullable()));

const fileSchema = z.object({ "current-context": text, contexts: entries, clusters: entries, users: entries });

const contextSchema = z.object({ cluster: z.string(), user: text });

const clusterSchema = z.object({
  server: z.string({ error: "it is missing" }),
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": unset(z.boolean()),
  "tls-server-name": text,
  "proxy-url": text,
  extensions: unset(z.array(z.object({ name: z.string(), extension: z.unknown() }))),
});

const execSchema = z.object({
  apiVersion: text,
  command: z.string(),
  args: texts,
  env: unset(z.array(z.object({ name: z.string(), value: text.transform((value) => value ?? "") }))),
  installHint: text,
  interactiveMode: unset(z.enum(["Never", "IfAvailable", "Always"])),
  provideClusterInfo: unset(z.boolean()),
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  "auth-provider": z.unknown().optional(),
  exec: unset(execSchema),
  as: text,
  "as-uid": text,
  "as-groups": texts,
  "as-user-extra": unset(z.record(z.string(), z.array(z.string()))),
});

/** An entry, and the folder of its file, which its relative paths start from. */
type Entry<Schema extends z.ZodType> = z.output<Schema> & { folder: string };
export type ClusterEntry = Entry<typeof clusterSchema>;
export type UserEntry = Entry<typeof userSchema>;
export type ExecConfig = z.output<typeof execSchema>;

export async function readCurrentContext(paths: readonly string[]) {
  const files = await Promise.all(paths.map(readConfigFile));
  const where = paths.join(", ");

  function findEntry<T>(type: "context" | "cluster" | "user", name: string, schema: z.ZodType<T>) {
    for (const { path, content } of files) {
      const entry = content[`${type}s`]?.find((candidate) => candidate?.name === name);
      if (!entry) continue;
      const parsed = parse(schema, entry[type] ?? {});
      if (!parsed.ok) throw new ClusterConfigError(`${path}: the ${type} "${name}": ${parsed.problem}`);
      return { ...parsed.value, folder: dirname(resolve(path)) };
    }
    throw new ClusterConfigError(`${where}: there is no ${type} named "${name}"`);
  }

  const current = files.map(({ content }) => content["current-context"]).find(Boolean);
  if (!current) throw new ClusterConfigError(`${where}: no current-context is set; run kubectl config use-context`);
  const context = findEntry("context", current, contextSchema);
  const cluster: ClusterEntry = findEntry("cluster", context.cluster, clusterSchema);
  const user: UserEntry = context.user
    ? findEntry("user", context.user, userSchema)
    : { ...userSchema.parse({}), folder: context.folder };
  return { source: `context "${current}" of ${where}`, cluster, user };
}

async function readConfigFile(path: string) {
  try {
    // Go's parser reads the first document alone, follows `<<`, and takes the last of a repeated key.
    const [document] = parseAllDocuments(await readFile(path, "utf8"), { merge: true, uniqueKeys: false });
    // The parser's own message quotes the lines around the error, keys and tokens included, so only the position is shown.
    const error = document?.errors[0];
    if (error) throw new Error(`not valid YAML at line ${error.linePos?.[0].line}`);
    const content = parse(fileSchema, document?.toJS({ maxAliasCount: 1000 }) ?? {});
    if (!content.ok) throw new Error(content.problem);
    return { path, content: content.value };
  } catch (error) {
    throw new ClusterConfigError(`cannot read the kubeconfig ${path}: ${messageOf(error)}`);
  }
}
