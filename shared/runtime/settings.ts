/** Settings are environment variables, each checked by a schema at start-up. */
import * as z from "zod";
import { dnsLabel } from "./dns-names.ts";
import { LOG_LEVELS } from "./logger.ts";

export type Env = Readonly<Record<string, string | undefined>>;

export class SettingsError extends Error {
  override readonly name = "SettingsError";
}

/**
 * Reads the variables that `shape` names. An empty variable counts as unset, as templated manifests leave them.
 *
 * @example
 * const { AUTH_PROVIDER } = readSettings(env, { AUTH_PROVIDER: z.string().default("kuadrant-authorization") });
 */
export function readSettings<Shape extends z.ZodRawShape>(env: Env, shape: Shape): z.output<z.ZodObject<Shape>> {
  const values = Object.fromEntries(Object.keys(shape).map((name) => [name, env[name]?.trim() || undefined]));
  // Compiling a parser would cost more than this one use of it.
  const result = z.object(shape).safeParse(values, { jitless: true });
  if (result.success) return result.data;
  throw new SettingsError(result.error.issues.map(({ path, message }) => `${String(path[0])}: ${message}`).join("; "));
}

/** `true`, `1`, `yes` or `on`, and their opposites. */
export const flag = (fallback: boolean) => z.stringbool({ error: "expected true or false" }).default(fallback);

export function commaList<Item extends z.ZodType<unknown, string>>(item: Item, fallback = "") {
  return z
    .string()
    .default(fallback)
    .transform((text) => text.split(",").flatMap((part) => part.trim() || []))
    .pipe(z.array(item));
}

/** The settings that every function shares. A function reads its own beside these. */
export function coreSettings(env: Env) {
  const values = readSettings(env, {
    MESHWRIGHT_CLUSTER: z.enum(["live", "memory"]).default("live"),
    MESHWRIGHT_NAMESPACE: dnsLabel.default("meshwright"),
    MESHWRIGHT_ONLY_NAMESPACES: commaList(dnsLabel),
    MESHWRIGHT_ISTIO_ROOT_NAMESPACE: dnsLabel.default("istio-system"),
    MESHWRIGHT_LOG_LEVEL: z.enum(LOG_LEVELS).default("info"),
    MESHWRIGHT_SKIP_SEEN_EVENTS: flag(true),
    MESHWRIGHT_SWEEP_SECONDS: z.coerce.number().positive().max(240).default(45),
  });
  return {
    cluster: values.MESHWRIGHT_CLUSTER,
    namespace: values.MESHWRIGHT_NAMESPACE,
    onlyNamespaces: values.MESHWRIGHT_ONLY_NAMESPACES,
    istioRootNamespace: values.MESHWRIGHT_ISTIO_ROOT_NAMESPACE,
    logLevel: values.MESHWRIGHT_LOG_LEVEL,
    skipSeenEvents: values.MESHWRIGHT_SKIP_SEEN_EVENTS,
    sweepBudgetMs: values.MESHWRIGHT_SWEEP_SECONDS * 1000,
  };
}

export type CoreSettings = ReturnType<typeof coreSettings>;

/**
 * False for a namespace that a trial leaves out. The engine skips such scopes; a reconciler whose scope is the cluster
 * must ask for itself.
 */
export function isManaged({ onlyNamespaces }: Pick<CoreSettings, "onlyNamespaces">, namespace?: string): boolean {
  return namespace === undefined || onlyNamespaces.length === 0 || onlyNamespaces.includes(namespace);
}
