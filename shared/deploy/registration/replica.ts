/** One replica of an installed webhook. It answers reviews only at the secret path that its registrar has published. */
import { Hono, type MiddlewareHandler } from "hono";
import { excludedNamespaces } from "../../admission/matching.ts";
import { reviewRoutes } from "../../admission/routes.ts";
import type { Webhook } from "../../admission/webhook.ts";
import { statusRoutes } from "../../app/app.ts";
import type { Connection, Fetch } from "../../app/server/listen.ts";
import { ConfigMap, Secret } from "../../cluster/core-kinds.ts";
import type { Runtime } from "../../cluster/runtime.ts";
import { equalJson } from "../../patch/json.ts";
import { messageOf } from "../../runtime/logger.ts";
import type { Env } from "../../runtime/settings.ts";
import { installNames } from "../names.ts";
import { checksCallers, createCallerLookup } from "./callers.ts";
import type { KeyPair } from "./certificates.ts";
import { acceptedSecrets, computeRevision, identify, NO_SECRET, readReports, readState } from "./credentials.ts";
import { Watches } from "./watches.ts";

export interface ReplicaOptions {
  /** The function's name. */
  name: string;
  webhook: Webhook;
  /** The name of the Pod, under which it reports. */
  pod: string;
  env: Env;
}

export interface WebhookReplica {
  fetch: Fetch;
  /** Waits for the registrar the first time. */
  readKeyPair(): Promise<KeyPair>;
}

/** Follows the registrar until `stop` aborts. While its Secret cannot be read, the last credentials stay in use. */
export function startReplica(
  runtime: Runtime,
  { name, webhook, pod, env }: ReplicaOptions,
  stop: AbortSignal,
): WebhookReplica {
  const { cluster, settings } = runtime;
  const log = runtime.log.with({ function: name });
  const { namespace } = settings;
  const names = installNames(name);
  const watches = new Watches(runtime);
  const credentials = watches.add(Secret, { namespace, name: names.credentials });
  const reports = watches.add(ConfigMap, { namespace, name: names.reports });

  // Secrets are compared by their digests, so the time that a comparison takes says nothing about them.
  let accepted: string[] = [];
  let exposed: string[] = [];
  let announce = (_: KeyPair) => {};
  let keyPair = new Promise<KeyPair>((resolve) => {
    announce = resolve;
  });

  void watches.run("cannot follow the registrar", stop, async () => {
    const state = readState((await credentials.read())[0]);
    if (!state) return log.info("waiting for the registrar", { secret: names.credentials });
    accepted = acceptedSecrets(state).map(identify);
    exposed = exposed.filter((id) => accepted.includes(id));
    const pair = { cert: state.current.cert, key: state.current.key };
    announce(pair);
    keyPair = Promise.resolve(pair);

    const report = { revision: computeRevision(state), exposed };
    if (equalJson(readReports((await reports.read())[0]).get(pod), report)) return;
    await cluster.patch(ConfigMap, { namespace, name: names.reports }, { data: { [pod]: JSON.stringify(report) } });
  });

  function reportExposed(id: string): void {
    if (exposed.includes(id)) return;
    exposed = [...exposed, id];
    watches.wake();
  }

  const findPod = checksCallers(webhook) ? createCallerLookup(runtime, excludedNamespaces(env, settings)) : undefined;

  const requireApiServer: MiddlewareHandler<{ Bindings: Connection }> = async (c, next) => {
    const id = identify(c.req.param("secret") ?? NO_SECRET);
    if (!accepted.includes(id)) return c.notFound();
    const address = c.env?.remoteAddress;
    const caller = address && (await findPod?.(address));
    if (caller) {
      reportExposed(id);
      log.warn("review from a Pod refused", { pod: caller, address });
      return c.text("reviews are not taken from Pods; the webhook's log names this one\n", 403);
    }
    await next();
    // The caller has hung up. If it was the API server, it has shown the writer the URL.
    if (c.req.raw.signal.aborted) reportExposed(id);
    return c.res;
  };

  const reviews = reviewRoutes(name, webhook, runtime, env);
  const app = new Hono<{ Bindings: Connection }>().route("/", statusRoutes(runtime));
  for (const prefix of [`/:secret/${name}`, `/${name}`]) {
    app.use(`${prefix}/*`, requireApiServer).route(prefix, reviews);
  }
  app.onError((error, c) => {
    log.error("review failed", { problem: messageOf(error) });
    return c.text("the webhook failed; its log has the cause\n", 500);
  });
  return { fetch: app.fetch, readKeyPair: () => keyPair };
}
