/** The routes that take a webhook's reviews. Every write in a cluster may pass through here. */
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import type { Runtime } from "../cluster/runtime.ts";
import { BadEventError } from "../events/cloud-event.ts";
import { senderSettings } from "../events/senders.ts";
import type { LogFields } from "../runtime/logger.ts";
import { type Env, flag, readSettings } from "../runtime/settings.ts";
import { requestLogFields } from "./context.ts";
import { beforeTimeout, parseTimeoutSeconds } from "./deadline.ts";
import { WebhookFailure } from "./failure.ts";
import { PHASES, type Phase } from "./request.ts";
import { review, type Verdict } from "./review.ts";
import { receive, reviewIntake } from "./transport.ts";
import type { Webhook } from "./webhook.ts";
import { readReview, writeReview } from "./wire.ts";

/** A review holds two objects, and the API server writes `<` as six bytes: a legal 1 MB ConfigMap can give 12 MB. */
const DEFAULT_MAX_REVIEW_BYTES = 16 * 1024 * 1024;

function maxReviewBytes(env: Env): number {
  const bytes = z.coerce.number().int().positive().default(DEFAULT_MAX_REVIEW_BYTES);
  return readSettings(env, { MESHWRIGHT_MAX_REVIEW_BYTES: bytes }).MESHWRIGHT_MAX_REVIEW_BYTES;
}

/**
 * `POST /mutate` and `POST /validate`. A verdict is HTTP 200. Having none is HTTP 500, so that the configuration's
 * `failurePolicy` decides.
 */
export function reviewRoutes(name: string, webhook: Webhook, runtime: Runtime, env: Env): Hono {
  // Any pod can reach a Knative Service, and a forged review can read referenced values out of the patch.
  const isShielded = !env.K_SERVICE || senderSettings(env).verified;
  const { MESHWRIGHT_REVIEWS: enabled } = readSettings(env, { MESHWRIGHT_REVIEWS: flag(isShielded) });
  const limit = reviewIntake(maxReviewBytes(env));
  const routes = new Hono();
  for (const phase of PHASES) {
    if (!enabled) {
      routes.post(`/${phase}`, (c) => c.text("reviews are off here; MESHWRIGHT_REVIEWS=true turns them on\n", 404));
      continue;
    }
    const answer = createReviewHandler(name, webhook, phase, runtime);
    routes.post(`/${phase}`, limit, (c) => answer(c.req.raw));
    // An entry that this version does not know gets 404, where running no handler would allow the write.
    for (const entry of webhook.registrations.filter((candidate) => candidate.phase === phase)) {
      routes.post(`/${phase}/${entry.name}`, limit, (c) => answer(c.req.raw, entry.name));
    }
  }
  return routes.onError((error, c) => {
    if (!(error instanceof HTTPException || error instanceof BadEventError)) throw error;
    runtime.log.warn("review rejected", { function: name, status: error.status, problem: error.message });
    return c.text(`${error.message}\n`, error.status);
  });
}

function createReviewHandler(
  name: string,
  webhook: Webhook,
  phase: Phase,
  base: Runtime,
): (http: Request, entry?: string) => Promise<Response> {
  const log = base.log.with({ function: name, phase });
  const runtime = { cluster: base.cluster, log };

  function observe(outcome: string, startedAt: number): void {
    base.metrics.reviewSeconds.observe({ function: name, phase, outcome }, (performance.now() - startedAt) / 1000);
  }

  function record({ denial, mutation }: Verdict, fields: LogFields, startedAt: number): void {
    const outcome = denial ? "denied" : mutation ? "patched" : "allowed";
    observe(outcome, startedAt);
    if (denial) log.info("review denied", { ...denial.fields, ...fields, code: denial.code });
    else if (log.enabled("debug")) log.debug("review allowed", { ...fields, outcome });
  }

  return async (http, entry) => {
    const startedAt = performance.now();
    const { body, reply } = await receive(http, `/meshwright/${name}`);
    const incoming = readReview(body);
    if (incoming.type === "not-a-review") {
      throw new HTTPException(400, { message: `not an AdmissionReview: ${incoming.problem}` });
    }
    const { uid } = incoming;
    if (incoming.type === "malformed") {
      const verdict = { denial: incoming.denial, warnings: [], audit: [] };
      record(verdict, { uid }, startedAt);
      return reply(writeReview(uid, verdict));
    }

    const request = { ...incoming.request, entry };
    try {
      const verdict = await beforeTimeout(base.clock, parseTimeoutSeconds(http.url), (deadline) =>
        review(webhook, phase, request, { runtime, deadline }),
      );
      record(verdict, requestLogFields(request), startedAt);
      return reply(writeReview(uid, verdict, request));
    } catch (error) {
      if (!(error instanceof WebhookFailure)) throw error;
      observe("failed", startedAt);
      log.error("review failed", { ...requestLogFields(request), problem: error.message, frames: error.frames });
      return new Response(`the webhook failed; its log has the cause, under the uid ${uid}\n`, { status: 500 });
    }
  };
}
