/** The functions that a command runs: the built-in ones, and a user's own. */

import type { Webhook } from "../shared/admission/webhook.ts";
import type { MeshApp } from "../shared/app/app.ts";
import type { FunctionFactory, MeshFunction } from "../shared/app/function.ts";
import { UsageError } from "./exit.ts";

/** Each is imported only when it is asked for, so that a server with one function pays for one. */
export const FUNCTION_MODULES = new Map<string, () => Promise<{ default: MeshApp }>>([
  ["traffic-target", () => import("../functions/traffic-target/index.ts")],
  // An adoption writes the limits first, since that of `auth-policy` then takes Kuadrant's module out of the gateways.
  ["rate-limit-policy", () => import("../functions/rate-limit-policy/index.ts")],
  ["auth-policy", () => import("../functions/auth-policy/index.ts")],
  ["route", () => import("../functions/route/index.ts")],
  ["override-policy", () => import("../functions/override-policy/index.ts")],
]);

export const FUNCTION_NAMES = [...FUNCTION_MODULES.keys()];

/** The built-in functions and those of the modules, as one cluster would run them side by side. */
export function allFunctions(modules: readonly string[] = []): Promise<FunctionFactory[]> {
  return choose(modules, (own) => [...FUNCTION_NAMES, ...own]);
}

/** The named functions. With no name: those of the modules, or every built-in one if there is no module. */
export function selectFunctions(names: readonly string[], modules: readonly string[] = []): Promise<FunctionFactory[]> {
  return choose(modules, (own) => (names.length > 0 ? names : own.length > 0 ? own : FUNCTION_NAMES));
}

/** For the commands that run the webhook of exactly one function. */
export function requireOneWebhook(functions: readonly MeshFunction[]): MeshFunction & { webhook: Webhook } {
  const [only, ...others] = functions;
  if (!only?.webhook || others.length > 0) throw new UsageError("name one function, which must have a webhook");
  return { ...only, webhook: only.webhook };
}

async function choose(modules: readonly string[], pick: (own: string[]) => readonly string[]) {
  const own = modules.length > 0 ? await (await import("./modules.ts")).importFunctions(modules) : undefined;
  const ownNames = [...(own?.keys() ?? [])];
  const load = async (name: string): Promise<FunctionFactory> => {
    const factory = own?.get(name) ?? (await FUNCTION_MODULES.get(name)?.())?.default.factories[0];
    if (factory) return factory;
    const known = [...new Set([...FUNCTION_NAMES, ...ownNames])].join(", ");
    throw new UsageError(`no function is named "${name}"; choose from ${known}`);
  };
  return Promise.all([...new Set(pick(ownNames))].map(load));
}
