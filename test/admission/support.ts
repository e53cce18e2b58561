/** Reviews as the API server sends them, and an app that serves one webhook. */
import { expect } from "bun:test";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fastJsonPatch from "fast-json-patch";
import type { Webhook } from "../../shared/admission/webhook.ts";
import { createApp } from "../../shared/app/app.ts";
import { defineKind } from "../../shared/cluster/kind.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { parseGroup, parseVersion } from "../../shared/cluster/object.ts";
import type { RuntimeOptions } from "../../shared/cluster/runtime.ts";
import { createLogger } from "../../shared/runtime/logger.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures/admission");

export const Widget = defineKind({ group: "example.com", versions: ["v1"], kind: "Widget", plural: "widgets" });

export const RECORDED = readdirSync(FIXTURES).map((file) => file.replace(/\.json$/, ""));

/** As text, since parsing would round its integers. */
export function recorded(name: string): string {
  return readFileSync(join(FIXTURES, `${name}.json`), "utf8");
}

/** A CREATE of the object, unless `overrides` say otherwise. */
export function reviewOf(object, overrides = {}) {
  const { apiVersion, kind, metadata } = object;
  const request = {
    uid: randomUUID(),
    operation: "CREATE",
    kind: { group: parseGroup(apiVersion), version: parseVersion(apiVersion), kind },
    name: metadata?.name,
    namespace: metadata?.namespace,
    userInfo: { username: "admin" },
    object,
    oldObject: null,
    ...overrides,
  };
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request };
}

export function configMap(metadata = {}, data = {}) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "shop", name: "settings", ...metadata }, data };
}

export function post(app, path: string, review: unknown, headers = {}): Promise<Response> {
  const body = typeof review === "string" ? review : JSON.stringify(review);
  return app.request(path, { method: "POST", headers: { "content-type": "application/json", ...headers }, body });
}

/** The answer's `response`, with its patch decoded. */
export async function ask(app, path: string, review: unknown) {
  const http = await post(app, path, review);
  expect(http.status).toBe(200);
  return responseOf(await http.json());
}

export function responseOf({ apiVersion, kind, response }) {
  expect({ apiVersion, kind }).toEqual({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview" });
  expect(response.patchType).toBe(response.patch && "JSONPatch");
  if (!response.patch) return response;
  expect(response.patch).toMatch(/^[A-Za-z0-9+/]+={0,2}$/);
  return { ...response, patch: JSON.parse(Buffer.from(response.patch, "base64").toString()) };
}

/** Strictly, as the API server applies it. */
export function patched(object, patch) {
  return fastJsonPatch.applyPatch(structuredClone(object), structuredClone(patch), true).newDocument;
}

/** Serves the webhook as the function `hook`, with every log entry kept. */
export function serve(webhook: Webhook, options: RuntimeOptions = {}) {
  const logs = [];
  const log = createLogger("debug", (entry) => logs.push(entry));
  const app = createApp([() => ({ name: "hook", webhook })], {
    cluster: new MemoryCluster(),
    env: {},
    log,
    ...options,
  });
  return {
    app,
    logs,
    mutate: (review: unknown) => ask(app, "/hook/mutate", review),
    validate: (review: unknown) => ask(app, "/hook/validate", review),
  };
}

export function setLabel(key: string, value: string) {
  return ({ metadata }) => {
    metadata.labels = { ...metadata.labels, [key]: value };
  };
}
