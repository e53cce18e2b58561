import type { CloudEvent } from "./cloud-event.ts";
import { encodeHeaderValue } from "./header-value.ts";

export interface HttpMessage {
  method: "POST";
  headers: Record<string, string>;
  body: string;
}

/**
 * An event with JSON data, as the parts of a request or a response.
 *
 * @example
 * await app.request("/traffic-target", toHttp(pingEvent()));
 */
export function toHttp(event: CloudEvent, mode: "binary" | "structured" = "binary"): HttpMessage {
  const { data, extensions, datacontenttype = "application/json", ...context } = event;
  const attributes = { ...extensions, specversion: "1.0", ...context };
  if (mode === "structured") {
    return {
      method: "POST",
      headers: { "content-type": "application/cloudevents+json" },
      body: JSON.stringify({ ...attributes, datacontenttype, data }),
    };
  }
  const headers = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [`ce-${name}`, encodeHeaderValue(String(value))]);
  return {
    method: "POST",
    headers: { ...Object.fromEntries(headers), "content-type": datacontenttype },
    body: data === undefined ? "" : JSON.stringify(data),
  };
}
