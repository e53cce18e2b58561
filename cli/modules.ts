/** `--module FILE`: a user's own functions. */
import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import type { FunctionFactory } from "../shared/app/function.ts";
import { MemoryCluster } from "../shared/cluster/memory/memory-cluster.ts";
import { createRuntime } from "../shared/cluster/runtime.ts";
import { InputError } from "../shared/offline/input-error.ts";
import { dnsLabel } from "../shared/runtime/dns-names.ts";
import { messageOf } from "../shared/runtime/logger.ts";

const factory = z.custom<FunctionFactory>((value) => typeof value === "function");
const factories = z.array(factory).min(1);
const defaultExport = z.union([
  factory.transform((only) => [only]),
  factories,
  z.object({ factories }).transform((app) => app.factories),
]);

/** Returns the factories by the name of the function that each builds. One that is named like a built-in function takes its place. */
export async function importFunctions(files: readonly string[]): Promise<Map<string, FunctionFactory>> {
  const functions = new Map<string, FunctionFactory>();
  for (const file of new Set(files)) {
    for (const exported of await importFactories(file)) {
      const name = await nameOf(exported, file);
      if (functions.has(name)) throw new InputError(file, `a second function is named "${name}"`);
      functions.set(name, exported);
    }
  }
  return functions;
}

async function importFactories(file: string): Promise<FunctionFactory[]> {
  if (!existsSync(file)) throw new InputError(file, "no such file or directory");
  const module = await import(pathToFileURL(file).href).catch((error) => {
    const needsBun = error?.code === "ERR_UNKNOWN_FILE_EXTENSION" && /\.[cm]?ts$/.test(file);
    throw new InputError(
      file,
      needsBun ? "this Node cannot load TypeScript; compile it, or use Bun" : messageOf(error),
    );
  });
  const { data } = defaultExport.safeParse(module.default);
  if (data) return data;
  throw new InputError(file, "its default export must be a function factory, a list of them, or an app from createApp");
}

/** A factory does no I/O, so building a function only to read its name is cheap. */
async function nameOf(build: FunctionFactory, file: string): Promise<string> {
  const built = build(createRuntime({ cluster: new MemoryCluster() }), process.env);
  const { data } = z.object({ name: dnsLabel }).safeParse(built);
  if (!data)
    throw new InputError(file, "a factory must return an object whose name is lower-case letters, digits and '-'");
  await built.close?.();
  return data.name;
}
