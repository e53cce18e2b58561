/** Who may post to a function. Knative attaches OIDC tokens to events, but leaves checking them to the receiver. */
import type { MiddlewareHandler } from "hono";
import * as z from "zod";
import { sha256 } from "../cluster/generated-names.ts";
import { defineKind, typeMeta } from "../cluster/kind.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { boundedCache } from "../runtime/cache.ts";
import { withDeadline } from "../runtime/clock.ts";
import { messageOf } from "../runtime/logger.ts";
import { commaList, type Env, flag, readSettings } from "../runtime/settings.ts";

export const TokenReview = defineKind({
  group: "authentication.k8s.io",
  versions: ["v1"],
  kind: "TokenReview",
  plural: "tokenreviews",
  namespaced: false,
});

/** The audience that senders ask for in their tokens. */
export const formatAudience = (namespace: string) => `meshwright.io/${namespace}`;

/** How long a token goes on working after it has expired or been revoked. */
export const REMEMBER_MS = 60_000;
const REVIEW_TIMEOUT_MS = 5000;
const BEARER = /^Bearer +([\w.~+/=-]{1,8192})$/i;

const reviewed = z.object({
  status: z.object({
    authenticated: z.literal(true),
    audiences: z.array(z.string()),
    user: z.object({ username: z.string() }),
  }),
});

export function senderSettings(env: Env) {
  const values = readSettings(env, {
    MESHWRIGHT_VERIFY_SENDERS: flag(false),
    MESHWRIGHT_SENDERS: commaList(z.string().regex(/^[^*]+\*?$/, "expected user names, each of which may end in *")),
  });
  return { verified: values.MESHWRIGHT_VERIFY_SENDERS, others: values.MESHWRIGHT_SENDERS };
}

/** Answers 401 without a token that is valid for this install, and 403 for one of an account that may not send. */
export function verifySenders(runtime: Runtime, others: readonly string[]): MiddlewareHandler {
  const { log, metrics, settings } = runtime;
  // Knative makes up each sender's account, always in the namespace of its source or Trigger.
  const allowed = [`system:serviceaccount:${settings.namespace}:*`, ...others];
  const mayBe = (user: string) =>
    allowed.some((name) => (name.endsWith("*") ? user.startsWith(name.slice(0, -1)) : user === name));
  const authenticate = authenticator(runtime);

  return async (c, next) => {
    const refuse = (status: 401 | 403, problem: string, user?: string) => {
      metrics.refusedSenders.inc({ status });
      log.warn("sender refused", { status, problem, user });
      return c.text(`${problem}\n`, status, status === 401 ? { "www-authenticate": "Bearer" } : {});
    };
    const [, token] = BEARER.exec(c.req.header("authorization") ?? "") ?? [];
    if (!token) return refuse(401, "a bearer token is required; Knative sends one once authentication-oidc is enabled");

    let user: string | undefined;
    try {
      user = await authenticate(token);
    } catch (error) {
      metrics.refusedSenders.inc({ status: 503 });
      log.error("sender not verified", { problem: messageOf(error) });
      return c.text("the token could not be checked; send it again. The function's log has the cause.\n", 503);
    }
    if (user === undefined)
      return refuse(401, `the token is not valid for the audience ${formatAudience(settings.namespace)}`);
    if (!mayBe(user)) return refuse(403, "this account may not send; MESHWRIGHT_SENDERS lists those that may", user);
    return next();
  };
}

/** Only accepted tokens are remembered, so that a flood of made-up ones evicts none. */
function authenticator({ cluster, clock, settings }: Runtime): (token: string) => Promise<string | undefined> {
  const audience = formatAudience(settings.namespace);
  const accepted = boundedCache<{ user: string; at: number }>(256);
  return async (token) => {
    const key = sha256(token);
    const known = accepted.get(key);
    if (known && clock.now() - known.at < REMEMBER_MS) return known.user;

    const question = { ...typeMeta(TokenReview), metadata: { name: "sender" }, spec: { token, audiences: [audience] } };
    const answer = await withDeadline(clock, REVIEW_TIMEOUT_MS, undefined, (signal) =>
      cluster.create(TokenReview, question, { signal }),
    );
    const status = reviewed.safeParse(answer).data?.status;
    // An authenticator that knows nothing of audiences accepts any of its tokens, and names the API server's own.
    if (!status?.audiences.includes(audience)) return undefined;
    accepted.set(key, { user: status.user.username, at: clock.now() });
    return status.user.username;
  };
}
