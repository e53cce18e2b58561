/** What a policy may put in a request, and what it gets to see of the answer. */
import { isJsonObject, tryParseJson } from "../../../shared/patch/json.ts";
import type { Answer } from "./network.ts";
import { OutboundError, type OutboundRequest, type OutboundResponse } from "./outbound.ts";

const MAX_RESPONSE_BYTES = 1024 * 1024;
const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

export const isHeaderName = (name: string): boolean => /^[\w!#$%&'*+.^`|~-]+$/.test(name);
/** The space around a value is not sent, so the line break that ends a YAML block does no harm. */
export const isHeaderValue = (value: string): boolean => !/[^\t\x20-\x7e\x80-\uffff]/.test(value.trim());

/** With `host` a policy could reach another site behind an allowed address, and with the rest, add a request. */
const TRANSPORT_HEADERS = ["host", "connection", "content-length", "expect", "trailer", "transfer-encoding", "upgrade"];

export function parseMethod(request: OutboundRequest): string {
  const method = request.method.toUpperCase();
  if (!METHODS.includes(method)) throw new OutboundError(`the method must be one of ${METHODS.join(", ")}`);
  return method;
}

export function buildHeaders({ header = {}, body }: OutboundRequest): Record<string, string[]> {
  const headers = new Map([["user-agent", ["meshwright"]]]);
  for (const [given, value] of Object.entries(header)) {
    const name = given.toLowerCase();
    const values = [value].flat().map((text) => text.trim());
    if (!isHeaderName(name)) throw new OutboundError("a header's name is not valid");
    if (!values.every(isHeaderValue)) {
      throw new OutboundError(`the header ${given} holds a line break or another control character`);
    }
    if (!TRANSPORT_HEADERS.includes(name)) headers.set(name, values);
  }
  if (body) headers.set("content-length", [String(Buffer.byteLength(body))]);
  return Object.fromEntries(headers);
}

export async function readAnswer(answer: Answer, origin: string): Promise<OutboundResponse> {
  const status = answer.statusCode ?? 0;
  if (status < 200 || status > 299) {
    answer.destroy();
    const hint = status >= 300 && status < 400 ? ", and redirects are not followed" : "";
    throw new OutboundError(`${origin} answered ${status}${hint}`, status);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of answer) {
    size += chunk.length;
    if (size > MAX_RESPONSE_BYTES) throw new OutboundError(`${origin} answered with more than 1 MiB`);
    chunks.push(chunk);
  }
  const body = tryParseJson(new TextDecoder().decode(Buffer.concat(chunks)));
  if (!isJsonObject(body)) throw new OutboundError(`${origin} did not answer with a JSON object`);
  return { body, header: byCanonicalName(answer.rawHeaders), trailer: byCanonicalName(answer.rawTrailers) };
}

function byCanonicalName(raw: readonly string[]): Record<string, string[]> {
  const fields = new Map<string, string[]>();
  for (let at = 0; at < raw.length; at += 2) {
    const [given = "", value = ""] = raw.slice(at, at + 2);
    const name = given.toLowerCase().replace(/(?:^|-)[a-z]/g, (start) => start.toUpperCase());
    fields.set(name, [...(fields.get(name) ?? []), value]);
  }
  return Object.fromEntries(fields);
}
