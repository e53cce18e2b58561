/** A set of requests that is compared as one: those to a destination, or those from outside to one port. */
import type { Question } from "../question.ts";
import { partsOf } from "./fields.ts";
import type { Values } from "./search.ts";
import type { Signal } from "./signal.ts";

export interface Subject {
  /** `shop/api`, or for requests from outside, what a reader needs beside the URL. */
  name: string;
  isMesh: boolean;
  before: Signal[];
  after: Signal[];
  /** Its last ALLOW policy went, or its first came. */
  gate?: "opened" | "closed";
  questionOf(values: Values): Question;
}

/** The values of the fields of one kind, by name. */
function valuesOfKind(values: Values, wanted: "header" | "query"): [string, string][] {
  return [...values].flatMap(([field, value]): [string, string][] => {
    const { kind, name } = partsOf(field);
    return kind === wanted && value !== null ? [[name, value]] : [];
  });
}

export function targetOf(values: Values): string {
  const query = valuesOfKind(values, "query").map(([name, value], index) => `${index > 0 ? "&" : "?"}${name}=${value}`);
  return (values.get("path") ?? "/") + query.join("");
}

export function headersOf(values: Values, host: string | null | undefined): Record<string, string> | undefined {
  const headers = [...(host ? [["host", host]] : []), ...valuesOfKind(values, "header")];
  return headers.length > 0 ? Object.fromEntries(headers) : undefined;
}
