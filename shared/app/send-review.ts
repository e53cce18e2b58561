/** For tests of a webhook: plays the API server's part in one write. */
import { randomUUID } from "node:crypto";
import fastJsonPatch from "fast-json-patch";
import * as z from "zod";
import { PHASES } from "../admission/request.ts";
import { describeWrite, type SimulatedWrite } from "../admission/simulated-request.ts";
import { compareText, type KubeObject } from "../cluster/object.ts";
import { cloneJson } from "../patch/json.ts";
import type { MeshApp } from "./app.ts";

export interface ReviewResult<Written> {
  allowed: boolean;
  /** The object with every patch applied that was given before any denial. */
  object: Written & KubeObject;
  /** Why the write was denied. */
  message?: string;
  warnings: string[];
}

const answerSchema = z.object({
  response: z.object({
    allowed: z.boolean(),
    status: z.object({ message: z.string() }).optional(),
    patch: z.base64().optional(),
    warnings: z.array(z.string()).default([]),
  }),
});

/**
 * Posts an AdmissionReview to each of the app's webhooks that has a handler for the phase, first to mutate and then to
 * validate, and applies the patches. It ignores the registrations' selectors. It rejects if a webhook fails.
 *
 * @example
 * const { allowed, object } = await sendReview(app, pod);
 */
export async function sendReview<Written extends KubeObject>(
  app: MeshApp,
  given: Written,
  options: Omit<SimulatedWrite, "object"> = {},
): Promise<ReviewResult<Written>> {
  let object = cloneJson(given);
  const warnings: string[] = [];
  const functions = app.functions.toSorted((a, b) => compareText(a.name, b.name));
  for (const phase of PHASES) {
    for (const { name } of functions.filter(({ webhook }) =>
      webhook?.handlers.some((handler) => handler.phase === phase),
    )) {
      const answer = await post(app, `/${name}/${phase}`, { oldObject: given, ...options, object });
      warnings.push(...answer.warnings);
      if (!answer.allowed) return { allowed: false, object, message: answer.status?.message, warnings };
      const patch = answer.patch ? JSON.parse(Buffer.from(answer.patch, "base64").toString()) : [];
      object = fastJsonPatch.applyPatch(object, patch).newDocument;
    }
  }
  return { allowed: true, object, warnings };
}

async function post(app: MeshApp, path: string, write: SimulatedWrite) {
  const { user, object, ...described } = describeWrite(write);
  const request = {
    ...described,
    uid: randomUUID(),
    userInfo: user,
    dryRun: false,
    object: write.operation === "DELETE" ? null : object,
  };
  const response = await app.request(path, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request }),
  });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${(await response.text()).trim()}`);
  return answerSchema.parse(await response.json()).response;
}
