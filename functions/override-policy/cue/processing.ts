/** The call that a source asks for in `processing.http`. */
import * as z from "zod";
import { parse } from "../../../shared/runtime/parse.ts";
import type { OutboundRequest } from "../outbound/outbound.ts";
import { CueError } from "./cue.ts";

/** What kinitiras allows. The review's own deadline may come first. */
const TIMEOUT_MS = 3000;

const header = z.record(z.string(), z.union([z.string(), z.array(z.string())]));
const pem = z.string().optional();

const processingHttp = z.object({
  method: z.string(),
  url: z.string(),
  request: z.object({ body: z.string().optional(), header: header.optional() }).optional(),
  tls_config: z.object({ ca: pem, client_crt: pem, client_key: pem }).optional(),
});

export function parseHttpRequest(http: unknown): OutboundRequest {
  const parsed = parse(processingHttp, http);
  if (!parsed.ok) throw new CueError(`processing.http: ${parsed.problem}`);
  const { method, url, request, tls_config: tls } = parsed.value;
  return {
    method,
    url,
    header: request?.header ?? { "Content-Type": "application/json" },
    body: request?.body,
    tls: tls && { ca: tls.ca, cert: tls.client_crt, key: tls.client_key },
    timeoutMs: TIMEOUT_MS,
  };
}
