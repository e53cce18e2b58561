/** Reads CloudEvents from HTTP, in the binary, structured and batch modes. */
import * as z from "zod";
import { isJsonObject, tryParseJson } from "../patch/json.ts";
import { parse } from "../runtime/parse.ts";
import { BadEventError, type CloudEvent } from "./cloud-event.ts";
import { decodeHeaderValue } from "./header-value.ts";

export const MAX_BATCH = 10_000;

export type EventMode = "binary" | "structured" | "batch";

const required = z.string({ error: "required, as a string" }).min(1, "may not be empty");
const rfc3339 = z.iso.datetime({ offset: true });

const attributes = z
  .object({
    specversion: z.literal("1.0", { error: "must be 1.0" }),
    id: required,
    source: required,
    type: required,
    subject: z.string().optional(),
    time: z
      .string()
      .refine((time) => rfc3339.safeParse(time.toUpperCase()).success, "must be an RFC 3339 time")
      .optional(),
    datacontenttype: z.string().optional(),
    dataschema: z.string().optional(),
  })
  .catchall(z.union([z.string(), z.int(), z.boolean()], { error: "must be a string, an integer or a boolean" }));

/** Returns the mode that the headers announce, or `undefined` when nothing in them speaks of CloudEvents. */
export function eventMode(headers: Headers): EventMode | undefined {
  const type = mediaType(headers.get("content-type") ?? "");
  if (type.startsWith("application/cloudevents-batch")) return "batch";
  if (type.startsWith("application/cloudevents")) return "structured";
  return headers.has("ce-specversion") ? "binary" : undefined;
}

/** Rejects with a `BadEventError`. It reads the whole body, so put a size limit in front of it. */
export async function readEvents(request: Request): Promise<CloudEvent[]> {
  const mode = eventMode(request.headers);
  if (!mode) throw new BadEventError("not a CloudEvent: send ce-specversion, ce-id, ce-source and ce-type headers");
  if (mode === "binary") return [fromBinary(request.headers, await request.text())];

  if (!/^application\/cloudevents(-batch)?\+json$/.test(mediaType(request.headers.get("content-type") ?? ""))) {
    throw new BadEventError("only the JSON event format is supported", 415);
  }
  const body = parseJson(await request.text(), "the body");
  if (mode === "structured") return [fromStructured(body)];

  if (!Array.isArray(body)) throw new BadEventError("a batch must be a JSON array");
  if (body.length > MAX_BATCH) throw new BadEventError(`a batch may hold ${MAX_BATCH} events at most`, 413);
  return body.map(fromStructured);
}

function fromBinary(headers: Headers, body: string): CloudEvent {
  const members = [...headers]
    .filter(([name]) => name.startsWith("ce-"))
    .map(([name, value]) => [name.slice("ce-".length), decodeHeaderValue(name, value)]);
  const event = fromAttributes({
    ...Object.fromEntries(members),
    datacontenttype: headers.get("content-type") ?? undefined,
  });
  return { ...event, data: decodeData(body, event.datacontenttype ?? "text/plain") };
}

function fromStructured(body: unknown): CloudEvent {
  if (!isJsonObject(body)) throw new BadEventError("a structured event must be a JSON object");
  const { data, data_base64, ...members } = Object.fromEntries(
    Object.entries(body).filter(([, value]) => value !== null),
  );
  const event = fromAttributes(members);
  if (data_base64 === undefined) return { ...event, data };

  if (data !== undefined) throw new BadEventError("an event may have data or data_base64, not both");
  const encoded = z.base64().safeParse(data_base64);
  if (!encoded.success) throw new BadEventError("data_base64 is not base64");
  const text = Buffer.from(encoded.data, "base64").toString();
  return { ...event, data: decodeData(text, event.datacontenttype ?? "application/json") };
}

function fromAttributes(members: unknown): CloudEvent {
  const parsed = parse(attributes, members);
  if (!parsed.ok) throw new BadEventError(`bad CloudEvent attributes: ${parsed.problem}`);
  const { specversion: _, id, source, type, subject, time, datacontenttype, dataschema, ...extensions } = parsed.value;
  return { id, source, type, subject, time, datacontenttype, dataschema, extensions };
}

function decodeData(text: string, contentType: string): unknown {
  if (text === "") return undefined;
  return /[/+]json$/.test(mediaType(contentType)) ? parseJson(text, "the event's data") : text;
}

function parseJson(text: string, what: string): unknown {
  const value = tryParseJson(text);
  if (value === undefined) throw new BadEventError(`${what} is not valid JSON`);
  return value;
}

function mediaType(contentType: string): string {
  return (contentType.split(";")[0] ?? "").trim().toLowerCase();
}
