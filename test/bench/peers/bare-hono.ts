/** The least that a mutating webhook in Hono can do: no policies, limits, deadline, logs or metrics. */
import jsonPatch from "fast-json-patch";
import { Hono } from "hono";
import * as z from "zod";
import { cloneJson } from "../../../shared/patch/json.ts";

const envelope = z.object({ request: z.object({ uid: z.string(), object: z.unknown() }) });

const app = new Hono().post("/", async (c) => {
  const { uid, object } = envelope.parse(await c.req.json()).request;
  const labelled = cloneJson(object);
  labelled.metadata.labels.team = "shop";
  const patch = Buffer.from(JSON.stringify(jsonPatch.compare(object, labelled))).toString("base64");
  const response = { uid, allowed: true, patchType: "JSONPatch", patch };
  return c.json({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response });
});

const { PORT, CERT, KEY } = process.env;
Bun.serve({
  fetch: app.fetch,
  hostname: "127.0.0.1",
  port: Number(PORT),
  development: false,
  tls: { cert: Bun.file(CERT), key: Bun.file(KEY) },
});
