/** A subject is a set of requests that is compared as one: those to a destination, or those from outside to one port. */
import { splitField } from "../../mesh/predicate/fields.ts";
import type { Socket } from "../../mesh/routing/route-table.ts";
import { toClientFields, toForwardedFor } from "../example.ts";
import type { Query, UrlQuery } from "../query.ts";
import { formatAuthority } from "../sockets.ts";
import type { LabelledFormulas, Values } from "../solver/search.ts";

export interface Subject {
  /** `shop/api`, or for requests from outside, what a reader needs to know beside the URL. */
  name: string;
  before: LabelledFormulas;
  after: LabelledFormulas;
  /** This is absent for requests from outside. */
  destination?: DestinationFacts;
  /** The usual way to the same destination, if this is another way that mostly fares alike. */
  usual?: Subject;
  /** Nobody is meant to take this way, so it is no news when it closes. */
  omitsNarrowings?: boolean;
  /** Makes a whole request of the values that the search has chosen. */
  toQuery(values: Values): Query;
  /** The same request on the old side, if the destination has been renamed. */
  toEarlierQuery?(values: Values): Query;
}

/** What the wording of a report needs to know about a destination inside the mesh. */
export interface DestinationFacts {
  /** Its last ALLOW policy went, or its first came. */
  defaultChange?: "opened" | "closed";
  /** The hosts of the Routes whose policies select it. */
  routeHosts: ReadonlySet<string>;
  /** Why it has left the mesh. */
  lostSidecar?: string;
  /** The old files have a workload for it, and the new ones have none. */
  isGone: boolean;
  /** The new files have a workload for it that the old ones lack. */
  isNew: boolean;
}

function listNamed(values: Values, wanted: "header" | "query"): [string, string][] {
  return [...values].flatMap(([field, value]): [string, string][] => {
    const { kind, name } = splitField(field);
    return kind === wanted && value !== null ? [[name, value]] : [];
  });
}

export function toPathAndQuery(values: Values): string {
  const query = listNamed(values, "query").map(([name, value]) => `${name}=${value}`);
  return (values.get("path") ?? "/") + (query.length > 0 ? `?${query.join("&")}` : "");
}

export function toHeaders(
  values: Values,
  host: string | null | undefined,
  trustedProxies?: number,
): Record<string, string> | undefined {
  const headers = [
    ...(host ? [["host", host]] : []),
    ...listNamed(values, "header"),
    ...toForwardedFor(values, trustedProxies),
  ];
  return headers.length > 0 ? Object.fromEntries(headers) : undefined;
}

export function toUrlQuery(values: Values, socket: Socket, via?: string, trustedProxies?: number): UrlQuery {
  const host = values.get("host") ?? "other.example";
  const authority = formatAuthority(socket, host);
  return {
    url: `${socket.scheme}://${authority}${toPathAndQuery(values)}`,
    method: values.get("method") ?? "GET",
    headers: toHeaders(values, authority === host ? undefined : host, trustedProxies),
    via,
    ...toClientFields(values),
  };
}
