/** Functions as one Hono app. Knative, the dev server and the tests all run this same object. */
import { Hono } from "hono";
import { existingObjectReconcilers } from "../admission/existing.ts";
import { reviewRoutes } from "../admission/routes.ts";
import { createRuntime, type Runtime, type RuntimeOptions } from "../cluster/runtime.ts";
import { senderSettings, verifySenders } from "../events/senders.ts";
import { dnsLabel } from "../runtime/dns-names.ts";
import type { Env } from "../runtime/settings.ts";
import { eventRoutes } from "./event-routes.ts";
import type { FunctionFactory, MeshFunction } from "./function.ts";

export interface MeshApp extends Hono {
  /** What it was made from, so that a command can make it again on a cluster of its own. */
  readonly factories: readonly FunctionFactory[];
  readonly functions: readonly MeshFunction[];
  readonly runtime: Runtime;
  /** Stops what the functions keep between requests. */
  close(): Promise<void>;
}

/**
 * Checks the settings and does no I/O.
 *
 * @example
 * const app = createApp([trafficTarget], { cluster: new MemoryCluster() });
 * await app.request("/traffic-target", toHttp(pingEvent()));
 */
export function createApp(factories: readonly FunctionFactory[], options: RuntimeOptions = {}): MeshApp {
  const { env = process.env } = options;
  const runtime = createRuntime(options);
  const functions = factories.map((factory) => withExistingObjects(factory(runtime, env), runtime, env));
  requireRoutableNames(functions);

  const app = statusRoutes(runtime);
  const senders = senderSettings(env);
  if (senders.verified) app.post("*", verifySenders(runtime, senders.others));
  for (const meshFunction of functions) {
    const { name, webhook, reconcilers = [] } = meshFunction;
    runtime.metrics.begin(name, reconcilers);
    const events = eventRoutes(meshFunction, runtime);
    app.route(`/${name}`, events);
    if (functions.length === 1) app.route("/", events);
    if (webhook) app.route(`/${name}`, reviewRoutes(name, webhook, runtime, env));
  }

  const close = async () => {
    await Promise.all(functions.map((meshFunction) => meshFunction.close?.()));
  };
  return Object.assign(app, { factories, functions, runtime, close });
}

/** The routes that every server has. */
export function statusRoutes({ metrics: { registry } }: Runtime): Hono {
  return new Hono()
    .get("/healthz", (c) => c.text("ok\n"))
    .get("/metrics", async (c) => c.body(await registry.metrics(), 200, { "content-type": registry.contentType }));
}

function withExistingObjects(meshFunction: MeshFunction, runtime: Runtime, env: Env): MeshFunction {
  const { name, webhook, reconcilers = [] } = meshFunction;
  if (!webhook) return meshFunction;
  return { ...meshFunction, reconcilers: [...reconcilers, ...existingObjectReconcilers(name, webhook, runtime, env)] };
}

function requireRoutableNames(functions: readonly MeshFunction[]): void {
  const seen = new Set<string>();
  for (const { name } of functions) {
    if (!dnsLabel.safeParse(name).success) {
      throw new TypeError(`the function name "${name}" must be lower-case letters, digits and '-'`);
    }
    if (seen.has(name)) throw new TypeError(`two functions are named "${name}"`);
    seen.add(name);
  }
}
