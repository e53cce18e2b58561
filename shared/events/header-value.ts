/**
 * Reads and writes attribute values in `ce-*` headers. The standard percent-encodes them, and Knative sends them raw:
 * https://github.com/cloudevents/spec/blob/v1.0.2/cloudevents/bindings/http-protocol-binding.md#3132-http-header-values
 */
import { BadEventError } from "./cloud-event.ts";

const QUOTED = /^"((?:[^"\\]|\\.)*)"$/;
const ESCAPES = /(?:%[0-9a-f]{2})+/gi;

export function decodeHeaderValue(name: string, value: string): string {
  // Headers reach us as Latin-1, and Knative sends raw UTF-8.
  const text = Buffer.from(value.trim(), "latin1").toString();
  const unquoted = QUOTED.exec(text)?.[1]?.replace(/\\(.)/g, "$1") ?? text;
  try {
    return unquoted.replace(ESCAPES, decodeURIComponent);
  } catch {
    throw new BadEventError(`header ${name} has percent-escapes that are not UTF-8`);
  }
}

/** Escapes the space, `"`, `%` and whatever is not printable ASCII. */
export function encodeHeaderValue(value: string): string {
  return value.replace(/[^!#$&-~]+/g, (text) => Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&"));
}
